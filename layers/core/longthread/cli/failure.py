"""How a command fails: with one line, and an exit code that a script can act on."""

from enum import IntEnum

from longthread import client
from longthread.cli import hints


class Exit(IntEnum):
    FAILED = 1
    USAGE = 2
    NOT_FOUND = 3
    DENIED = 4
    UNAVAILABLE = 5
    CONFLICT = 6
    INTERRUPTED = 130
    PIPE_CLOSED = 141


_QUOTED_CHARACTERS = 60
_EXITS = {
    Exit.USAGE: (client.NotConfigured, client.Invalid, client.TooLarge),
    Exit.NOT_FOUND: (client.NotFound,),
    Exit.DENIED: (client.Unauthorized, client.Forbidden),
    Exit.UNAVAILABLE: (client.Unreachable, client.Unavailable, client.Throttled),
    Exit.CONFLICT: (client.Conflict,),
}


class CommandError(Exception):
    """Shown as one line, with no traceback."""

    def __init__(self, line: str, exit: Exit = Exit.FAILED) -> None:
        super().__init__(line)
        self.exit = exit


class Unreadable(CommandError):
    """A fault in a file, with its place."""

    def __init__(self, where: str, cause: str) -> None:
        super().__init__(f"{where}: {cause.rstrip('.')}.")


def quoted(value: object) -> str:
    """For a fault's line, which stays short."""
    text = repr(value)
    return text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "…"


def exit_for(error: Exception) -> Exit:
    if isinstance(error, CommandError):
        return error.exit
    return next((exit for exit, kinds in _EXITS.items() if isinstance(error, kinds)), Exit.FAILED)


def line_for(error: Exception) -> str:
    return hints.runnable(" ".join(f"longthread: {error} {_advice(error)}".split()))


def _advice(error: Exception) -> str:
    if isinstance(error, client.Unauthorized):
        return "Check LONGTHREAD_API_KEY."
    if isinstance(error, client.Unreachable):
        return "Check LONGTHREAD_URL, or start `longthread serve`."
    if isinstance(error, client.Invalid) and error.detail.startswith("resource: "):
        return "Give it with --resource."
    return ""
