"""`longthread doctor`, `migrate` and `reindex`: looking after the whole service."""

import time

from longthread.cli import hints, output
from longthread.cli.call import Call, request
from longthread.cli.declaring import declare
from longthread.cli.failure import CommandError, Exit
from longthread.cli.options import JSON
from longthread.cli.progress import progress
from longthread.client import Forbidden

_MOST_LINES = 50
_COLUMNS: output.Columns = {
    "state": "state",
    "check": "name",
    "finding": lambda check: hints.runnable(f"{check['detail']} {check['remedy'] or ''}".strip()),
}
_POLL_SECONDS, _STALLED_SECONDS = 0.2, 90


@declare(JSON)
def doctor(call: Call) -> None:
    """Check the stores, the queues and the model, and say how to mend what is wrong."""
    try:
        checkup = call.send("GET", "doctor")
    except Forbidden:
        line = "The service answers and knows this key, but the checks need the root key."
        raise CommandError(line, Exit.DENIED) from None
    if call.json:
        output.show_json(checkup)
    else:
        output.show_table(checkup["checks"], _COLUMNS, _MOST_LINES)
    if failed := [check["name"] for check in checkup["checks"] if check["state"] == "failed"]:
        raise CommandError(f"{output.counted(len(failed), 'check')} failed: {', '.join(failed)}.")


@declare()
def migrate(_: Call) -> None:
    """Bring all stored data to this release's format now, rather than in the background."""
    with progress("Migrating", "resources") as bar:
        while (state := request("POST", "migrate"))["running"]:
            bar.total = state["resources"]
            bar.update(state["done"] - bar.n)
            time.sleep(_POLL_SECONDS)
    if state["failed"]:
        failure = "{failed} of {resources} resources could not be converted.".format_map(state)
        raise CommandError(f"{failure} The service's log says why.")
    output.show(f"All stored data is in format {state['format']}.")


@declare()
def reindex(_: Call) -> None:
    """Rebuild the search index with the service's embedder, or resume doing so."""
    if request("GET", "reindex")["running"]:
        output.show("Resuming the rebuild that was under way.")
    state, moved_at = request("POST", "reindex"), time.monotonic()
    with progress("Indexing", "threads", state["pending"]) as bar:
        while state["running"]:
            time.sleep(_POLL_SECONDS)
            before, state = (
                state["pending"],
                request("POST" if state["walking"] else "GET", "reindex"),
            )
            bar.update(max(before - state["pending"], 0))
            bar.total = bar.n + state["pending"]
            if before != state["pending"]:
                moved_at = time.monotonic()
            elif time.monotonic() - moved_at > _STALLED_SECONDS:
                moved_at = time.monotonic()
                output.tell("No progress: a long thread, or a failure. See the service's log.")
    output.show(f"The index is now built by {state['embedder']}.")
