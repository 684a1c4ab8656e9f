"""`longthread status`."""

import click

from longthread.cli import calls, hints, output
from longthread.cli.declaring import Arguments, declare
from longthread.cli.failure import CommandError
from longthread.cli.options import (
    JSON,
    RESOURCE,
)
from longthread.values.jsontext import JsonObject

_INDEX = {
    "index_incomplete": "being rebuilt, and until then recall misses things",
    "index_outdated": "being rebuilt, since an earlier release built it; it answers meanwhile",
}
_NO_MODEL = "none: set LONGTHREAD_MODEL for the service"

WAIT = click.option("--wait", is_flag=True, help="until the work is done or fails")


@declare(RESOURCE, WAIT, JSON)
def command(arguments: Arguments) -> None:
    """Show a resource's background work."""
    _show(arguments)


def _show(arguments: Arguments) -> None:
    if arguments.wait:
        calls.connect().resource(arguments.resource).settle()
    status = calls.send(arguments, "GET", "status", thread=None)
    output.answer(arguments, status, _written(status))
    if arguments.wait and status["last_error"] and any(status["pending"].values()):
        raise CommandError(f"The work is held up: {status['last_error']['detail']}")


def ask_for(arguments: Arguments, job: str, *names: str) -> None:
    """Start a background job, and with --wait see it through."""
    calls.require_resource(arguments)
    reply = calls.send(arguments, "POST", job, *names)
    if not reply["model"]:
        output.answer(arguments, reply, "It waits until LONGTHREAD_MODEL is set for the service.")
    elif arguments.wait:
        _show(arguments)
    else:
        status = hints.command("status", resource=arguments.resource)
        output.answer(arguments, reply, f"Begun. `{status}` shows when it is done.")


def _written(status: JsonObject) -> str:
    pending = [f"{count:,} {job}" for job, count in status["pending"].items() if count]
    error, waiting = status["last_error"], status["waiting_for_model"]
    today = status["daily_tokens"]
    aside = "{thread!r} {first_seq} to {last_seq} ({reason})"
    unlisted = status["set_aside_count"] - len(status["set_aside"])
    stretches = [*map(aside.format_map, status["set_aside"])] + [f"{unlisted:,} more"] * bool(
        unlisted
    )
    return output.labelled(
        {
            "resource": "known" if status["resource"] == "known" else "nothing is stored for it",
            "pending": ", ".join(pending) or "nothing",
            "model": status["model"] or _NO_MODEL,
            "waiting for a model": output.counted(waiting, "job") if waiting else None,
            "model tokens": "{input:,} in, {output:,} out".format_map(status["model_tokens"]),
            "model tokens today": "{used:,} of {limit:,}".format_map(today)
            if today["used"]
            else None,
            "last error": error
            and f"{output.minute(error['at'])} {error['job']}: {error['detail']}",
            "set aside": "\n".join(stretches),
            "index": next((words for name, words in _INDEX.items() if status.get(name)), None),
        }
    )
