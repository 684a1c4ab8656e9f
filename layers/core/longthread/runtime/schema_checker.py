"""A process that checks values against JSON Schemas: a line of JSON in, a line out.

A few hundred bytes of schema can take years to apply, and native code cannot be interrupted.
So this runs apart from the function, and the kernel ends it when a check costs too much.
"""

import json
import os
import resource
import signal
import sys
from contextlib import suppress
from functools import lru_cache
from itertools import islice

import jsonschema_rs

_MEMORY_BYTES = 256 * 1024 * 1024
_MOST_ERRORS = 1_000


def main(cpu_seconds: float) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # macOS has no such limit.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    for line in sys.stdin.buffer:
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        try:
            print(json.dumps(_verdict(*json.loads(line))), flush=True)
        except MemoryError:
            os.abort()


def _verdict(schema: str, value: str) -> dict[str, object]:
    try:
        validator = _validator(schema)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        return {"unusable": str(error).partition("\n")[0][:300]}
    errors = islice(validator.iter_errors(json.loads(value)), _MOST_ERRORS)
    return {"broken": [violation for error in errors for violation in _violations(error)]}


def _violations(error: jsonschema_rs.ValidationError) -> list[dict[str, object]]:
    """`mark` stays the same for as long as this fault does, whatever else in the value changes."""
    match error.kind:
        case jsonschema_rs.ValidationErrorKind.AdditionalProperties(unexpected=names):
            subjects: list[object] = [*names]
        case jsonschema_rs.ValidationErrorKind.Required(property=name):
            subjects = [name]
        case _:
            subjects = [None if isinstance(error.instance, dict | list) else error.instance]
    # Without positions, which move when an earlier item goes.
    fields = [step for step in error.instance_path if isinstance(step, str)]
    found = {"message": error.message[:300], "at": error.instance_path}
    return [
        {**found, "mark": json.dumps([fields, error.schema_path, subject])} for subject in subjects
    ]


@lru_cache(maxsize=32)
def _validator(schema: str) -> "jsonschema_rs.Validator":
    patterns = jsonschema_rs.FancyRegexOptions(backtrack_limit=100_000)
    return jsonschema_rs.validator_for(json.loads(schema), offline=True, pattern_options=patterns)


if __name__ == "__main__":
    main(float(sys.argv[1]))
