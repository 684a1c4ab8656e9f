"""Upstash Redis. Reads too go as scripts that may write, so that they run on the primary."""

import copy
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeAlias

from upstash_redis.errors import UpstashError
from upstash_redis.http import SyncHttpClient, make_headers

from longthread.storage import full, key_check, upstash
from longthread.storage import keys as key_names
from longthread.storage.creation import place_args
from longthread.storage.format_check import FORMAT_VERSION, FormatCheck, Outdated, place_named_by
from longthread.storage.scripts import Mode, Named, Script, Value, Writes
from longthread.values import clock
from longthread.values.address import Operation, Place
from longthread.values.errors import Fault, Problem

Reply: TypeAlias = dict[str, Any]

_SCANNED_AT_ONCE, _PAGE_SCANNED = 2_000, 1_000
# How a script refuses from deep inside a function, with one sentence if it has more to say.
_RAISED = re.compile(r"FAULT:([A-Z_]+)(?::([^.]+\.))?")
_UNFINISHED = re.compile(r"UNFINISHED:(messages|memories)")
_READ = Script(__file__, "read.lua")
_GET_MANY = Script(__file__, "get_many.lua")
_APPLY = Script(__file__, "apply.lua")


def pairs(flat: list[Any]) -> Reply:
    """A Lua table, which arrives as its names and values in turn."""
    return dict(zip(flat[::2], flat[1::2], strict=True))


class _Unfinished(Exception):
    """A script has met what a stopped write left of some "messages" or "memories"."""


class _Stopped(Problem):
    """A script ended in an error. It may have made some of its writes, which then stay."""


class _Connection(SyncHttpClient):
    """The SDK's connection, on our HTTP client. Its own would read all the certificates again."""

    def __init__(self, url: str, token: str) -> None:
        self._url, self._headers = url, make_headers(token, None, allow_telemetry=False)
        self._client, self._encoding, self._retries = upstash.http_client("Redis"), None, 0
        # A replica that is sent this token waits until it has our earlier writes.
        self._headers["Upstash-Sync-Token"] = ""
        self._sync_token_cb = partial(self._headers.__setitem__, "Upstash-Sync-Token")

    def execute(self, command: list[Value]) -> Any:  # type: ignore[override]
        return super().execute(self._url, self._headers, command)


class Redis:
    """Runs scripts on the database.

    A script may find data in an old format, or a write that was stopped half way. It is then sent
    again, after `bring_forward` has converted the one or `clear_up` has undone the other.
    """

    def __init__(
        self,
        url: str,
        token: str,
        bring_forward: Callable[[Outdated], None],
        clear_up: Callable[[str, Place], None],
    ) -> None:
        self._sdk = _Connection(url, token)
        self._mode = Mode.WRITING
        self._format_check: FormatCheck | None = FormatCheck()
        self._bring_forward = bring_forward
        self._clear_up = clear_up

    @cached_property
    def unchecked(self) -> "Redis":
        """The same database as it stands, for the code that converts it or clears it up."""
        view = copy.copy(self)
        view._format_check = None
        return view

    @cached_property
    def read_only(self) -> "Redis":
        """The same database, for reading what many users read at once.

        Its scripts share their locks, so they do not wait for each other. But they cannot write,
        and a replica that is a moment behind may answer them.
        """
        view = copy.copy(self)
        view._mode = Mode.READ_ONLY
        return view

    def run(
        self,
        script: Script,
        keys: Named,
        args: Named | None = None,
        *,
        operation: Operation | None = None,
        writes: Writes | None = None,
    ) -> Reply:
        """Run a script. It may be sent again if a reply is lost, so it must be safe to repeat."""
        keys = dict(keys)
        args = {"now": clock.now_ms(), "own_format": FORMAT_VERSION, **(args or {})}
        if operation:
            keys["operation"] = key_names.operation(operation)
            args |= {"fingerprint": operation.fingerprint, "keep": operation.keep_seconds}
        if writes:
            keys |= writes.keys
            args |= writes.args
        if check := key_check.current.get():
            keys |= check.keys_for(keys)
        reply = self._run_to_its_end(script, keys, args)
        if check:
            check.is_confirmed = True
        if "key_reused" in reply:
            raise Problem(Fault.IDEMPOTENCY_KEY_REUSED, Fault.IDEMPOTENCY_KEY_REUSED.meaning)
        return reply

    def run_at(
        self,
        place: Place,
        script: Script,
        args: Named | None = None,
        *,
        keys: Named | None = None,
        operation: Operation | None = None,
        writes: Writes | None = None,
    ) -> Reply:
        """Run a script with the keys and digests of a resource or a thread, beside any others."""
        keys, args = {**key_names.of(place), **(keys or {})}, {**place_args(place), **(args or {})}
        return self.run(script, keys, args, operation=operation, writes=writes)

    def apply(
        self, writes: Writes, operation: Operation | None = None, outcome: str = ""
    ) -> str | None:
        """Answers the outcome, which for a repeat is the first's. None if `writes` do not hold."""
        reply = self.run(_APPLY, {}, {"outcome": outcome}, operation=operation, writes=writes)
        return reply.get("outcome")

    def outcome_of(self, operation: Operation) -> str | None:
        """What the operation recorded, if it has been carried out."""
        return self.run(_APPLY, {}, operation=operation).get("outcome")

    def read(self, command: str, key: str, *operands: Value) -> Any:
        """One reading command on one key."""
        return self.read_many([(command, key, *operands)])[0]

    def read_many(self, commands: Iterable[Sequence[Value]]) -> list[Any]:
        """Several such commands, each with its key and operands, as one step and one request."""
        targets: list[str] = []
        words: list[Value] = []
        for command, key, *operands in commands:
            targets.append(str(key))
            words += [command, len(operands), *operands]
        settled = key_names.owners_of_copies(targets) if self._format_check else []
        named = {"read": targets, "settled": settled}
        return self.run(_READ, named, {"commands": words})["results"] if words else []

    def get_many(self, keys: Sequence[str]) -> list[str | None]:
        found: list[str] = []
        while len(found) < len(keys):
            found += self.run(_GET_MANY, {"read": keys[len(found) :]})["values"]
        return [value or None for value in found]

    def numbered(self, key: str, after: int | str, count: int) -> Iterator[dict[str, int]]:
        """Pages of a sorted set whose scores are distinct: the members past `after`, in order."""
        limit = ("+inf", "WITHSCORES", "LIMIT", 0, count)
        while found := self.read("ZRANGEBYSCORE", key, f"({after or 0}", *limit):
            yield {member: int(score) for member, score in pairs(found).items()}
            if len(found) < 2 * count:
                return
            after = found[-1]

    def scanned(
        self, command: str, key: str, pattern: str = "*", cursor: str = "0"
    ) -> Iterator[tuple[str, Reply]]:
        """Pages of a hash or a sorted set, each with the cursor after it. The last has "0"."""
        while True:
            cursor, found = self.read(
                command, key, cursor, "MATCH", pattern, "COUNT", _PAGE_SCANNED
            )
            yield cursor, pairs(found)
            if cursor == "0":
                return

    def info(self) -> dict[str, str]:
        """The fields of INFO. Empty if the server keeps them to itself."""
        try:
            text = upstash.persist("Redis", lambda: self._sdk.execute(["INFO"]), attempts=2)
        except UpstashError:
            return {}
        return dict(line.split(":", 1) for line in str(text).splitlines() if ":" in line)

    def scan(self, cursor: str, pattern: str) -> tuple[str, list[str]]:
        """Some of the keys that match. Only for a migration: it goes over the whole database."""
        command: list[Value] = ["SCAN", cursor, "MATCH", pattern, "COUNT", _SCANNED_AT_ONCE]
        try:
            reply: Any = upstash.persist("Redis", lambda: self._sdk.execute(command), attempts=6)
        except UpstashError as error:
            raise upstash.refusal("Redis", str(error)) from None
        return str(reply[0]), reply[1]

    def _run_to_its_end(self, script: Script, keys: Named, args: Named) -> Reply:
        """A time limit may have stopped a script by chance, so it is given a second try."""
        may_repeat = True
        while True:
            try:
                return self._run_checked(script, keys, args)
            except _Unfinished as unfinished:
                thread = str(keys.get("thread", "")).rpartition(":")[2]
                with full.freeing():
                    self._clear_up(str(unfinished), replace(place_named_by(keys), thread=thread))
            except _Stopped:
                if not may_repeat:
                    raise
                may_repeat = False

    def _run_checked(self, script: Script, keys: Named, args: Named) -> Reply:
        """A script that meets data in an earlier format is sent again once that is converted."""
        while check := self._format_check:
            reply = self._run_even_if_full(script, {**keys, **check.keys_for(script, keys)}, args)
            if not (outdated := check.outdated_in(reply, keys)):
                return reply
            self._bring_forward(outdated)
        return self._run_even_if_full(script, keys, args)

    def _run_even_if_full(self, script: Script, keys: Named, args: Named) -> Reply:
        operands = script.operands(keys, args)
        try:
            return self._evaluate(script, operands, self._mode)
        except full.Full as refusal:
            mode = Mode.EVEN_IF_FULL if full.is_freeing() else Mode.READ_ONLY
            try:
                return self._evaluate(script, operands, mode)
            except Problem as problem:
                # It had something to write, or the store does not know the flag.
                raise refusal if problem.fault is Fault.STORE_UNAVAILABLE else problem from None

    def _evaluate(self, script: Script, operands: list[Value], mode: Mode) -> Reply:
        source, suffix = script.source(mode), "_RO" if mode is Mode.READ_ONLY else ""

        def request() -> Any:
            try:
                return self._sdk.execute(["EVALSHA" + suffix, source.sha, *operands])
            except UpstashError as error:
                if "NOSCRIPT" not in str(error):
                    raise
                return self._sdk.execute(["EVAL" + suffix, source.text, *operands])

        try:
            return pairs(upstash.persist("Redis", request, attempts=6))
        except UpstashError as error:
            if raised := _RAISED.search(str(error)):
                raise Problem(Fault[raised[1]], raised[2] or Fault[raised[1]].meaning) from None
            if unfinished := _UNFINISHED.search(str(error)):
                raise _Unfinished(unfinished[1]) from None
            refusal = upstash.refusal("Redis", str(error))
        if isinstance(refusal, full.Full) or refusal.fault is Fault.THROTTLED:
            raise refusal
        raise _Stopped(refusal.fault, refusal.detail)
