"""`longthread doctor`."""

from longthread.cli import calls, hints, output
from longthread.cli.declaring import Arguments, declare
from longthread.cli.failure import CommandError, Exit
from longthread.cli.options import (
    JSON,
)
from longthread.cli.terminal import show_json
from longthread.client import Forbidden

_MOST_LINES = 50
_COLUMNS: output.Columns = {
    "state": "state",
    "check": "name",
    "finding": lambda check: hints.runnable(f"{check['detail']} {check['remedy'] or ''}".strip()),
}


@declare(JSON)
def command(arguments: Arguments) -> None:
    """Check the stores, the queues and the model, and say how to mend what is wrong."""
    try:
        checkup = calls.send(arguments, "GET", "doctor")
    except Forbidden:
        line = "The service answers and knows this key, but the checks need the root key."
        raise CommandError(line, Exit.DENIED) from None
    if arguments.json:
        show_json(checkup)
    else:
        output.show_table(checkup["checks"], _COLUMNS, _MOST_LINES)
    if failed := [check["name"] for check in checkup["checks"] if check["state"] == "failed"]:
        raise CommandError(f"{output.counted(len(failed), 'check')} failed: {', '.join(failed)}.")
