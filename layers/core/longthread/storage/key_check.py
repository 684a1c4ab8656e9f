"""The check that a request's key is still valid. It rides on the request's own scripts.

A function keeps keys for a while, so as not to look one up before each request. prelude.lua then
refuses the request's first script, and each of its writes, if the key has been revoked since.
"""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from longthread.storage import full, keys
from longthread.storage.scripts import Named


@dataclass
class KeyCheck:
    key_id: str
    is_fixed_to_a_resource: bool
    # Whether Redis has said during this request that the key is valid.
    is_confirmed: bool

    def keys_for(self, named: Named) -> Named:
        # A deletion may take its own key with it, and must still go on to its end.
        if self.is_confirmed and ("operation" not in named or full.is_freeing()):
            return {}
        if self.is_fixed_to_a_resource:
            return {"callers_record": keys.api_key(self.key_id)}
        # All users' requests would queue for the lock on the record of a whole vault's key.
        # So each shard has a copy of its revocation, and a script that is in no shard takes any.
        copies = keys.in_each_shard(keys.revocation(self.key_id))
        shard = str(named.get("resources"))[-2:]
        own = [copy for copy in copies if copy.endswith(shard)]
        return {"callers_revocation": random.choice(own or copies)}


current: ContextVar[KeyCheck | None] = ContextVar("key_check", default=None)


@contextmanager
def riding(check: KeyCheck) -> Iterator[None]:
    outer = current.set(check)
    try:
        yield
    finally:
        current.reset(outer)
