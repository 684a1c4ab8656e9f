"""`longthread status`, `observe` and `reflect`: a resource's background work."""

import click

from longthread.cli import options, output
from longthread.cli.call import Call, connect, request
from longthread.cli.declaring import declare
from longthread.cli.failure import CommandError
from longthread.cli.options import ANY_THREAD, JSON, RESOURCE, THREAD
from longthread.values.jsontext import JsonObject

_INDEX = {
    "index_incomplete": "being rebuilt, and until then recall misses things",
    "index_outdated": "being rebuilt, since an earlier release built it; it answers meanwhile",
}
_WAIT = click.option("--wait", is_flag=True, help="until the work is done or fails")


@declare(RESOURCE, _WAIT, JSON)
def status(call: Call) -> None:
    """Show a resource's background work."""
    _show(call)


@declare(RESOURCE, THREAD, _WAIT, JSON)
@options.switch("--again", help="from the start, replacing the old")
def observe(call: Call) -> None:
    """Have a thread's new messages observed now."""
    _ask_for(call, "observe")


@declare(RESOURCE, ANY_THREAD, _WAIT, JSON)
def reflect(call: Call) -> None:
    """Have observations condensed now, in a thread or across all."""
    _ask_for(call, "reflect")


def _ask_for(call: Call, job: str) -> None:
    call.require_resource()
    reply = call.send("POST", job)
    if not reply["model"]:
        call.answer(reply, "It waits until LONGTHREAD_MODEL is set for the service.")
    elif call.wait:
        _show(call)
    else:
        call.answer(reply, f"Begun. {call.hint('status')} shows when it is done.")


def _show(call: Call) -> None:
    if call.wait:
        connect().resource(call.resource).settle()
    state = request("GET", "status", resource=call.resource)
    call.answer(state, output.labelled(_described(state)))
    if call.wait and state["last_error"] and any(state["pending"].values()):
        raise CommandError(f"The work is held up: {state['last_error']['detail']}")


def _described(state: JsonObject) -> JsonObject:
    pending = [f"{count:,} {job}" for job, count in state["pending"].items() if count]
    error, waiting, today = state["last_error"], state["waiting_for_model"], state["daily_tokens"]
    aside = [*map("{thread!r} {first_seq} to {last_seq} ({reason})".format_map, state["set_aside"])]
    if unlisted := state["set_aside_count"] - len(aside):
        aside.append(f"{unlisted:,} more")
    return {
        "resource": "known" if state["resource"] == "known" else "nothing is stored for it",
        "pending": ", ".join(pending) or "nothing",
        "model": state["model"] or "none: set LONGTHREAD_MODEL for the service",
        "waiting for a model": output.counted(waiting, "job") if waiting else None,
        "model tokens": "{input:,} in, {output:,} out".format_map(state["model_tokens"]),
        "model tokens today": "{used:,} of {limit:,}".format_map(today) if today["used"] else None,
        "last error": error and f"{output.minute(error['at'])} {error['job']}: {error['detail']}",
        "set aside": "\n".join(aside),
        "index": next((words for name, words in _INDEX.items() if state.get(name)), None),
    }
