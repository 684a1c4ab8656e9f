"""Some drafts on their way into a thread: what append.lua, replace.lua and restore.lua share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from longthread.features.agents.store import default_numbers
from longthread.features.history import draft as drafting
from longthread.features.history import quotes
from longthread.features.history.draft import Draft
from longthread.features.history.entry import Entry
from longthread.storage import keys
from longthread.storage.creation import creation_args
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script, Writes
from longthread.values.address import Address, Operation
from longthread.values.errors import Fault, Problem

# Takes what was forgotten or deleted out of drafts. Forgetting builds on history, and hands it in.
# It is told whether to check what results of our tools quote, too.
Sift = Callable[[Address, Sequence[Draft], bool], list[Draft]]


class RedactionChanged(Exception):
    """Carries the agent's settings as they are now. Nothing was stored."""


@dataclass(frozen=True)
class Written:
    """The outcome of an append, a replacement or a removal."""

    nonce: str
    seqs: list[int]
    # Whether an earlier request, not this one, did the work.
    repeated: bool
    popped: Entry | None = None
    # Whether stored results of our tools may quote words that have just gone.
    is_quoted: bool = False


class Write:
    """Runs a script on its drafts. `args` are given to each such script."""

    def __init__(
        self,
        redis: Redis,
        sift: Sift,
        address: Address,
        drafts: Sequence[Draft],
        operation: Operation,
        args: Named,
        *,
        recap: bool = True,
    ) -> None:
        self.address, self.operation = address, operation
        self._redis, self._sift, self._drafts, self._recap = redis, sift, drafts, recap
        self._own_args = args
        self._args = self._args_for(drafts)

    def run(
        self, script: Script, args: Named, removed: Sequence[str] = (), writes: Writes | None = None
    ) -> Reply:
        """The script says whether the drafts need sifting, so most cost no request for it."""
        place = self.address.place
        named = {
            **keys.of(place),
            "messages": [keys.message(place, draft.ref) for draft in self._drafts],
            "removed": [keys.message(place, ref) for ref in removed],
        }
        while "unsifted" in (
            reply := self._redis.run(
                script, named, {**self._args, **args}, operation=self.operation, writes=writes
            )
        ):
            self._args = {**self._args_for(self._sifted(reply)), "sifted_for": reply["state"]}
        if "settings" in reply:
            raise RedactionChanged(reply["settings"])
        if (last := reply.get("last_seq")) is not None:
            detail = f"if_seq is {self._args['if_seq']}, but the thread's last seq is {last}."
            raise Problem(Fault.STALE_SEQ, detail, last_seq=last)
        return reply

    def written(self, reply: Reply, popped: Entry | None = None) -> Written:
        nonce, *seqs = reply["outcome"].split()
        repeated = nonce != self._args["nonce"]
        return Written(
            nonce, list(map(int, seqs)), repeated, None if repeated else popped, "unquotes" in reply
        )

    def _sifted(self, reply: Reply) -> list[Draft]:
        positions = reply["unsifted"]
        sifted = self._sift(self.address, [self._drafts[at] for at in positions], "quotes" in reply)
        by_position = dict(zip(positions, sifted, strict=True))
        return [by_position.get(at, draft) for at, draft in enumerate(self._drafts)]

    def _args_for(self, drafts: Sequence[Draft]) -> Named:
        address = self.address
        quoting = [draft for draft in drafts if quotes.is_quoting(draft.sent)]
        return {
            **creation_args(address, created_at=drafts[0].created_at if drafts else None),
            **default_numbers(),
            **drafting.script_args(drafts, address, recap=self._recap),
            **drafting.opening_args(drafts, address),
            "has_own_ids": any(draft.has_own_id for draft in drafts),
            "quoting": [draft.ref for draft in quoting],
            "quoted": [mark for draft in quoting for mark in quotes.marks_of(draft.sent, address)],
            "thread_id": address.thread,
            **self._own_args,
        }
