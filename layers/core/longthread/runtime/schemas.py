"""Users' JSON Schemas: nothing is fetched for them, and each check has bounded time and memory."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from longthread.values import jsontext, limits
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import Json, JsonObject

_TOO_COSTLY = (
    f"applying it takes more than {limits.SCHEMA_CHECK_MILLISECONDS} ms or too much memory; "
    "simplify its patterns, or the references that it repeats"
)


def require_usable(field: str, schema: JsonObject) -> None:
    verdict = _checker.verdict(schema, {})
    if reason := verdict.get("unusable") or verdict.get("costly"):
        raise Problem(Fault.INVALID, f"{field} is not a usable JSON Schema: {reason}")


class Violation(NamedTuple):
    # A JSON Pointer.
    path: str
    message: str
    # The same for the same fault in two versions of a value.
    mark: str

    def __str__(self) -> str:
        return f"at {self.path or 'its root'}: {self.message}"


def violations(value: Json, schema: JsonObject) -> list[Violation]:
    verdict = _checker.verdict(schema, value)
    if reason := verdict.get("unusable") or verdict.get("costly"):
        detail = f"The result cannot be checked against the schema: {reason}."
        raise Problem(Fault.SCHEMA_VIOLATION, detail, path="")
    return [
        Violation(jsontext.pointer(fault["at"]), fault["message"], fault["mark"])
        for fault in verdict["broken"]
    ]


def require_valid(value: Json, schema: JsonObject) -> None:
    refuse_any(violations(value, schema))


def refuse_any(found: Sequence[Violation]) -> None:
    if found:
        detail = f"The result breaks the schema {found[0]}."
        raise Problem(Fault.SCHEMA_VIOLATION, detail, path=found[0].path)


class _Checker:
    """Keeps a schema_checker.py running, from the first check on."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def verdict(self, schema: JsonObject, value: Json) -> JsonObject:
        texts = [
            jsontext.well_formed(json.dumps(part, ensure_ascii=False)) for part in (schema, value)
        ]
        with self._lock:
            if not self._process or self._process.poll() is not None:
                self._process = _start()
            process = self._process
            assert process.stdin and process.stdout
            # If it has died, its exit status says why.
            with suppress(BrokenPipeError):
                process.stdin.write(json.dumps(texts).encode() + b"\n")
                process.stdin.flush()
            if line := process.stdout.readline():
                return dict(json.loads(line))
            process.communicate()
        if process.returncode < 0:
            return {"costly": _TOO_COSTLY}
        raise ChildProcessError(f"the schema checker exited with {process.returncode}")


def _start() -> subprocess.Popen[bytes]:
    script = Path(__file__).with_name("schema_checker.py")
    return subprocess.Popen(
        [sys.executable, "-P", "-S", script, str(limits.SCHEMA_CHECK_MILLISECONDS / 1000)],
        # Lambda's runtime adds its layers to the path in code, which a child would not inherit.
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # A native library's last words may quote the value.
        stderr=subprocess.DEVNULL,
    )


_checker = _Checker()
