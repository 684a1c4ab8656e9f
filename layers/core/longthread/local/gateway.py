"""Upstash's REST API in front of a real Redis, as strict as the service."""

import base64
import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import redis

from longthread.local.web import BODY_BYTES, Request, Response
from longthread.values.jsontext import Json

_WRAPPER = Path(__file__).with_name("gateway.lua").read_text()
_SHEBANG = re.compile(r"\A#!lua(?: flags=(\S*))?\s*?\n")
_CPU_SECONDS = re.compile(r"^used_cpu_(?:sys|user):([\d.]+)", re.MULTILINE)
_FULL = "DB capacity quota exceeded"
_ABSENT = {
    *("WATCH", "UNWATCH", "MULTI", "EXEC", "DISCARD", "SUBSCRIBE", "PSUBSCRIBE", "MONITOR"),
    *("BLPOP", "BRPOP", "BLMOVE", "BZPOPMIN", "BZPOPMAX", "CLUSTER", "CLIENT", "SELECT", "AUTH"),
    *("HELLO", "QUIT", "CONFIG", "DEBUG", "MODULE", "SHUTDOWN", "REPLICAOF", "SLAVEOF", "MIGRATE"),
}


@dataclass(frozen=True)
class Usage:
    """One request, as Upstash would bill it: a script counts once, and once per command inside."""

    commands: int
    bytes_up: int
    bytes_down: int


class Gateway:
    def __init__(self, client: redis.Redis, token: str) -> None:
        self.client = client
        self._token = token
        # The digest that Redis knows each script by, once wrapped.
        self._scripts: dict[str, str] = {}
        self._flags: dict[str, list[str]] = {}
        # Is given a writing script's size in bytes, and whether it may run on a full database.
        self.has_room: Callable[[int, bool], bool] = lambda *_: True
        self.on_usage: Callable[[Usage], None] = lambda _: None
        # Told each script's digest before it first runs.
        self.on_loaded: Callable[[str], None] = lambda _: None
        # Scripts are stopped, as by a time limit, after each of these numbers of further writes.
        self.stops: list[int] = []
        # If set, a script that takes more of Redis's CPU time is answered with an error.
        self.script_limit_seconds: float | None = None
        # Under such a limit, this is told each script's digest and seconds.
        self.on_timed: Callable[[str, float], None] = lambda *_: None

    def __call__(self, request: Request) -> Response:
        if not request.carries(self._token):
            return Response.of(401, {"error": "WRONGPASS invalid or missing auth token"})
        if request.method != "POST" or request.target not in ("/", "/pipeline"):
            return Response.of(405, {"error": "ERR this gateway takes POST / and POST /pipeline"})
        if request.size > BODY_BYTES:
            return Response.of(
                400, {"error": f"ERR max request size exceeded. Limit: {BODY_BYTES} bytes"}
            )
        try:
            commands = request.json() if request.target == "/pipeline" else [request.json()]
            commands = [
                [word if isinstance(word, str) else str(word) for word in words]
                for words in commands
            ]
        except (ValueError, TypeError):
            return Response.of(400, {"error": "ERR failed to parse command"})
        is_base64 = request.headers.get("upstash-encoding") == "base64"
        try:
            outcomes = [self._outcome(command, is_base64) for command in commands]
        except (redis.ConnectionError, redis.TimeoutError):
            return Response.of(503, {"error": "ERR the database is not reachable"})
        replies = [reply for reply, _ in outcomes]
        if request.target == "/pipeline":
            response = Response.of(200, replies)
        else:
            response = Response.of(400 if "error" in replies[0] else 200, replies[0])
        self.on_usage(
            Usage(sum(billed for _, billed in outcomes), request.size, len(response.body))
        )
        return response

    def _outcome(self, command: list[str], is_base64: bool) -> tuple[Json, int]:
        try:
            result, billed = self._run(command)
        except redis.exceptions.NoScriptError:
            return {"error": "NOSCRIPT No matching script. Please use EVAL."}, 1
        except redis.ResponseError as error:
            is_full = "used memory > 'maxmemory'" in str(error)
            return {"error": f"ERR {_FULL if is_full else error}"}, 1
        return {"result": _encoded(result) if is_base64 else result}, billed

    def _run(self, command: list[str]) -> tuple[Json, int]:
        name = command[0].upper() if command else ""
        if not name or name in _ABSENT or (name.startswith("EVAL") and len(command) < 3):
            raise redis.ResponseError(f"command is not available: '{name}'")
        if name == "SCRIPT" and len(command) == 3 and command[1].upper() == "LOAD":
            return self._load(command[2]), 1
        if not name.startswith("EVAL"):
            return self._execute(*command), 1
        sha = command[1] if name.startswith("EVALSHA") else self._load(command[1])
        flags = self._flags.get(sha, ["no-writes"])
        if "no-writes" not in flags and not self.has_room(
            sum(map(len, command)), "allow-oom" in flags
        ):
            raise redis.ResponseError(_FULL)
        evaluate = "EVALSHA_RO" if name.endswith("_RO") and self._knows_flags else "EVALSHA"
        call = [evaluate, self._scripts.get(sha, "0" * 40), *command[2:]]
        call.append(str(self.stops[0]) if self.stops else "")
        limit = self.script_limit_seconds
        try:
            reply = self._execute(*call) if limit is None else self._timed(sha, call, limit)
        except redis.ResponseError as error:
            if "stopped half way" in str(error):
                del self.stops[:1]
            raise
        billed, result, *writes_left = reply
        self.stops[: len(writes_left)] = writes_left
        return result, billed + 1

    def _load(self, source: str) -> str:
        wrapped = _WRAPPER.replace("--script", _SHEBANG.sub("", source))
        named = (shebang[1] or "").split(",") if (shebang := _SHEBANG.match(source)) else []
        # Redis does not know Upstash's own flag, so the wrapper enforces that one.
        flags = [flag for flag in named if flag != "allow-key-locking"]
        if shebang and self._knows_flags:
            wrapped = f"#!lua flags={','.join(flags)}\n{wrapped}"
        sha = hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()
        self._flags[sha] = flags
        self._scripts[sha] = self._execute("SCRIPT", "LOAD", wrapped)
        self.on_loaded(sha)
        return sha

    @cached_property
    def _knows_flags(self) -> bool:
        """They came with Redis 7."""
        return "redis_version:6." not in self._execute("INFO", "server")

    def _timed(self, sha: str, command: list[str], limit: float) -> Json:
        """By CPU time, which other programs on the machine do not stretch. Nothing is undone."""
        transaction = self.client.pipeline()
        for step in (("INFO", "cpu"), command, ("INFO", "cpu")):
            transaction.execute_command(*step)  # type: ignore[no-untyped-call]
        before, result, after = transaction.execute(raise_on_error=False)
        if isinstance(result, Exception):
            raise result
        seconds = _cpu_seconds(after) - _cpu_seconds(before)
        self.on_timed(sha, seconds)
        if seconds > limit:
            raise redis.ResponseError(f"script timed out: it took {seconds * 1000:.0f} ms")
        return result

    def _execute(self, *command: str) -> Json:
        return self.client.execute_command(*command)  # type: ignore[no-untyped-call]


def _cpu_seconds(info: str) -> float:
    return sum(map(float, _CPU_SECONDS.findall(info)))


def _encoded(result: Json) -> Json:
    if isinstance(result, list):
        return [_encoded(element) for element in result]
    is_text = isinstance(result, str) and result != "OK"
    return base64.b64encode(result.encode()).decode() if is_text else result
