"""`longthread reflect`."""

from longthread.cli.commands.status import WAIT, ask_for
from longthread.cli.declaring import Arguments, declare
from longthread.cli.options import ANY_THREAD, JSON, RESOURCE


@declare(RESOURCE, ANY_THREAD, WAIT, JSON)
def command(arguments: Arguments) -> None:
    """Have observations condensed now, in a thread or across all."""
    ask_for(arguments, "reflect")
