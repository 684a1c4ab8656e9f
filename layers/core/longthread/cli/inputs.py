"""What a user gives: values in arguments or on standard input, and answers to questions."""

import io
import json
import sys
from types import SimpleNamespace

from longthread.cli import decoding
from longthread.cli.failure import CommandError, Exit
from longthread.cli.terminal import tell
from longthread.values import jsontext, limits
from longthread.values.jsontext import Json, JsonObject


def text(given: str) -> str:
    """As given, or for `-`, all of standard input."""
    return piped() if given == "-" else given


def piped() -> str:
    data = sys.stdin.buffer.read(limits.REQUEST_BYTES + 1)
    if len(data) > limits.REQUEST_BYTES:
        raise CommandError(f"Standard input is over {limits.REQUEST_BYTES:,} bytes.", Exit.USAGE)
    stream = decoding.decoded(io.BufferedReader(io.BytesIO(data)))
    # A carriage return on its own is part of the text, as in a program's output.
    stream.reconfigure(newline="")
    try:
        content = stream.read().replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise CommandError(f"Standard input is not valid {error.encoding}.", Exit.USAGE) from None
    if bad := decoding.BAD_BYTE.search(content):
        line = content.count("\n", 0, bad.start()) + 1
        raise CommandError(f"Standard input is not UTF-8, at line {line}.", Exit.USAGE)
    return content.removesuffix("\n")


def json_object(given: str) -> JsonObject:
    return _object(text(given))


def object_or_text(given: str) -> JsonObject | str:
    """What opens like an object must be one: a slip must not be stored as text."""
    content = text(given)
    return _object(content) if content.lstrip().startswith("{") else content


def assignment(given: str) -> tuple[str, Json]:
    """NAME=VALUE, where the value is JSON if it can be, and otherwise text."""
    name, equals, value = given.partition("=")
    if not name or not equals:
        raise ValueError(f"{given!r} is not of the form NAME=VALUE")
    try:
        return name, _json(value)
    except ValueError:
        if value.lstrip().startswith(("{", "[")):
            raise
        return name, value


def confirm(arguments: SimpleNamespace, deed: str) -> None:
    if arguments.yes:
        return
    if not sys.stdin.isatty():
        raise CommandError(f"This would {deed}. Add --yes to go ahead.", Exit.USAGE)
    tell(f"This will {deed}. It cannot be undone. Go ahead? [y/N] ", end="")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise CommandError("Nothing was changed.")


def _object(content: str) -> JsonObject:
    if not isinstance(value := _json(content), dict):
        raise ValueError("""must be a JSON object, such as '{"city": "Oslo"}'""")
    return value


def _json(content: str) -> Json:
    try:
        value = json.loads(content)
        # NaN and 1e999 are read, but cannot be sent.
        jsontext.dump(value)
    except ValueError as error:
        raise ValueError(f"not JSON: {error}") from None
    except RecursionError:
        raise ValueError(f"over {limits.NESTING_LEVELS} levels of nesting") from None
    return value
