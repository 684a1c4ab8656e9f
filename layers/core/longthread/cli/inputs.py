"""What a user gives: values in arguments or on standard input."""

import io
import sys

from longthread.cli.failure import CommandError, Exit, Unreadable
from longthread.cli.files import Text
from longthread.cli.shapes import loaded
from longthread.values import jsontext, limits
from longthread.values.jsontext import Json, JsonObject


def text(given: str) -> str:
    """As given, or for `-`, all of standard input."""
    return piped() if given == "-" else given


def piped() -> str:
    data = sys.stdin.buffer.read(limits.REQUEST_BYTES + 1)
    if len(data) > limits.REQUEST_BYTES:
        raise CommandError(f"Standard input is over {limits.REQUEST_BYTES:,} bytes.", Exit.USAGE)
    given = Text("Standard input", io.BytesIO(data))
    # A carriage return on its own is part of the text, as in a program's output.
    given.stream.reconfigure(newline="")
    try:
        return given.read().replace("\r\n", "\n").removesuffix("\n")
    except Unreadable as fault:
        raise CommandError(str(fault), Exit.USAGE) from None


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


def _object(content: str) -> JsonObject:
    if not isinstance(value := _json(content), dict):
        raise ValueError("""must be a JSON object, such as '{"city": "Oslo"}'""")
    return value


def _json(content: str) -> Json:
    try:
        value = loaded(content)
        # NaN and 1e999 are read, but cannot be sent.
        jsontext.dump(value)
    except ValueError as error:
        raise ValueError(f"not JSON: {error}") from None
    except RecursionError:
        raise ValueError(f"over {limits.NESTING_LEVELS} levels of nesting") from None
    return value
