"""API keys. Only a key's digest is stored, and that digest is its id."""

import hmac
import json
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from longthread.features.access.caller import Access, Caller
from longthread.runtime import deadline
from longthread.runtime.environment import Environment
from longthread.storage import key_check, keys
from longthread.storage.key_check import KeyCheck
from longthread.storage.redis import Redis
from longthread.storage.scripts import Writes
from longthread.values import clock, jsontext
from longthread.values.address import DEFAULT_VAULT, Address, Operation, digest, vault_digest
from longthread.values.errors import Fault, Problem
from longthread.values.wire import Model, Page, Time

if TYPE_CHECKING:
    from longthread.features.access.issuer import Issuer

_EXPIRE_BATCH = 500
_PREFIX = "lt_"
_CACHE_SECONDS = 30
_CACHE_SIZE = 10_000
# For functions that still have a revoked key in memory, which they do for far less.
_REVOCATION_SECONDS = 24 * 60 * 60


class Grant(Model):
    """What the maker of a key chooses."""

    vault: str
    resource: str | None
    access: Access
    name: str | None = None
    shared: tuple[str, ...] = ()
    private: bool = False


class Key(Grant):
    id: str
    created_at: Time
    expires_at: Time | None = None

    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= clock.now()

    def caller(self, secret: str) -> Caller:
        rights = self.model_dump(include={"vault", "resource", "access", "shared", "private"})
        return Caller(**rights, secret=secret, expires_at=self.expires_at)


class NewKey(Key):
    key: str


class Keyring:
    """Makes, lists and revokes keys, and tells whose a request is."""

    def __init__(self, redis: Redis, environment: Environment) -> None:
        self._redis = redis
        self._environment = environment
        self._root_id = digest(environment.longthread_root_key.get_secret_value())
        self._cache: dict[str, tuple[float, Key]] = {}

    @contextmanager
    def admitting(self, secret: str) -> Iterator[Caller]:
        """Who is asking. If their key has been revoked, the block reads and writes nothing."""
        key_id = digest(secret)
        if hmac.compare_digest(key_id, self._root_id):
            yield Caller(DEFAULT_VAULT, None, "admin", secret, is_root=True)
        elif secret.count(".") == 2 and self._issuer:
            yield self._issuer.identify(secret)
        else:
            key, is_fresh = self._find(key_id) if secret.startswith(_PREFIX) else (None, True)
            if key is None:
                raise Problem(Fault.UNAUTHORIZED, "The key is unknown or revoked, or has expired.")
            # On every request, so that the cache adds nothing to a key's life.
            if key.has_expired():
                raise Problem(Fault.UNAUTHORIZED, "The key has expired.")
            with self._confirming(KeyCheck(key_id, key.resource is not None, is_fresh)):
                yield key.caller(secret)

    def create(
        self, maker: Caller, grant: Grant, ttl_seconds: float | None, operation: Operation
    ) -> NewKey:
        def derive(nonce: str) -> NewKey:
            # From the maker's own secret, so a retry shows the same key though none is stored.
            secret = _PREFIX + hmac.digest(maker.secret.encode(), nonce.encode(), "sha256").hex()
            created_at = clock.from_ms(int(nonce.partition("-")[0]))
            return NewKey(
                **grant.model_dump(),
                id=digest(secret),
                key=secret,
                created_at=created_at,
                expires_at=_expiry(maker, created_at, ttl_seconds),
            )

        nonce = f"{clock.now_ms()}-{secrets.token_hex(16)}"
        key, writes = derive(nonce), Writes()
        writes.put(keys.api_key(key.id), jsontext.dump(key.model_dump(exclude={"key"})))
        writes.score(keys.api_keys(vault_digest(key.vault)), {key.id: 0})
        if key.resource is not None:
            writes.add("SADD", _of_resource(key.vault, key.resource), key.id)
        if key.expires_at:
            writes.score(keys.EXPIRING_API_KEYS, {key.id: clock.to_ms(key.expires_at)})
        nonce, key_id = str(self._redis.apply(writes, operation, f"{nonce} {key.id}")).split()
        if (key := derive(nonce)).id != key_id:
            raise Problem(Fault.IDEMPOTENCY_KEY_REUSED, "Another key made this request before.")
        return key

    def list(self, vault: str, resource: str | None, limit: int, cursor: str | None) -> Page[Key]:
        start = f"({cursor}" if cursor else "-"
        registry = keys.api_keys(vault_digest(vault))
        ids = self._redis.read("ZRANGEBYLEX", registry, start, "+", "LIMIT", 0, limit + 1)
        found = [key for key in self._load_many(ids[:limit]) if not key.has_expired()]
        return Page[Key](
            items=[key for key in found if resource in (None, key.resource)],
            next_cursor=ids[limit - 1] if len(ids) > limit else None,
        )

    def revoke(self, caller: Caller, key_id: str, operation: Operation) -> None:
        key, writes = self._load(key_id), Writes()
        if key and (
            caller.is_root
            or (key.vault == caller.vault and caller.resource in (None, key.resource))
        ):
            for mark in keys.in_each_shard(keys.revocation(key_id)) if key.resource is None else ():
                writes.add("SET", mark, 1, "EX", _REVOCATION_SECONDS)
            _remove(writes, key)
            self._redis.apply(writes, operation)
        # This may be a repeat of the request that revoked it.
        elif self._redis.outcome_of(operation) is None:
            raise Problem(Fault.NOT_FOUND, "There is no key with that id.")

    def remove_expired(self) -> None:
        expiring = keys.EXPIRING_API_KEYS
        while deadline.remaining() > 5:
            due = ("-inf", clock.now_ms(), "LIMIT", 0, _EXPIRE_BATCH)
            if not (ids := self._redis.read("ZRANGEBYSCORE", expiring, *due)):
                return
            writes = Writes()
            writes.add_each("ZREM", expiring, ids)
            for key in self._load_many(ids):
                _remove(writes, key)
            self._redis.apply(writes)

    @cached_property
    def _issuer(self) -> "Issuer | None":
        if not (url := self._environment.longthread_oauth_issuer):
            return None
        # Only a request with a token pays for loading the cryptography.
        from longthread.features.access.issuer import Issuer

        return Issuer(url, self._environment)

    @contextmanager
    def _confirming(self, check: KeyCheck) -> Iterator[None]:
        """A request that has run no script by its end runs one now, whatever it was to answer."""
        with key_check.riding(check):
            try:
                yield
            except Problem as problem:
                if not check.is_confirmed and problem.fault.status not in (401, 429, 503):
                    self._load(check.key_id)
                raise
            if not check.is_confirmed:
                self._load(check.key_id)

    def _find(self, key_id: str) -> tuple[Key | None, bool]:
        """And whether Redis was asked just now."""
        if (entry := self._cache.get(key_id)) and time.monotonic() < entry[0]:
            return entry[1], False
        if len(self._cache) >= _CACHE_SIZE:
            self._cache.clear()
        expires = time.monotonic() + _CACHE_SECONDS
        if key := self._load(key_id):
            self._cache[key_id] = (expires, key)
        return key, True

    def _load(self, key_id: str) -> Key | None:
        return next(iter(self._load_many([key_id])), None)

    def _load_many(self, ids: Sequence[str]) -> Sequence[Key]:
        records = self._redis.get_many([keys.api_key(key_id) for key_id in ids])
        return [Key.model_validate(json.loads(record)) for record in records if record]


def _expiry(maker: Caller, created_at: datetime, ttl_seconds: float | None) -> datetime | None:
    """No later than its maker's, or a key could renew itself for ever."""
    asked = created_at + timedelta(seconds=ttl_seconds) if ttl_seconds else None
    return min(filter(None, (asked, maker.expires_at)), default=None)


def _remove(writes: Writes, key: Key) -> None:
    writes.drop(keys.api_key(key.id))
    writes.add("ZREM", keys.api_keys(vault_digest(key.vault)), key.id)
    writes.add("ZREM", keys.EXPIRING_API_KEYS, key.id)
    if key.resource is not None:
        writes.add("SREM", _of_resource(key.vault, key.resource), key.id)


def _of_resource(vault: str, resource: str) -> str:
    return keys.of(Address.of(vault, resource).place)["api_keys"]
