"""`longthread profile`."""

from longthread.cli import calls, output
from longthread.cli.declaring import Arguments, declare
from longthread.cli.options import AGENT, JSON, RESOURCE

_NONE = "There is no profile yet. The background model writes one when the resource is idle."


@declare(RESOURCE, AGENT, JSON)
def command(arguments: Arguments) -> None:
    """Show the profile that opens every prompt."""
    profile = calls.send(arguments, "GET", "profile")
    if not profile["text"]:
        calls.require_resource(arguments)
    output.answer(arguments, profile, profile["text"] or _NONE)
