"""`longthread observe`."""

from longthread.cli import options
from longthread.cli.commands.status import WAIT, ask_for
from longthread.cli.declaring import Arguments, declare
from longthread.cli.options import JSON, RESOURCE, THREAD


@declare(RESOURCE, THREAD, WAIT, JSON)
@options.switch("--again", help="from the start, replacing the old")
def command(arguments: Arguments) -> None:
    """Have a thread's new messages observed now."""
    ask_for(arguments, "observe", "again")
