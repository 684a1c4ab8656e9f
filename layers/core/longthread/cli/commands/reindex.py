"""`longthread reindex`."""

import time

from tqdm import tqdm

from longthread.cli.calls import connect
from longthread.cli.declaring import Arguments, declare
from longthread.cli.terminal import show

_STALLED_SECONDS = 90


@declare()
def command(_: Arguments) -> None:
    """Rebuild the search index with the service's embedder, or resume doing so."""
    index = connect().index
    was_running = index.progress().running
    state = index.rebuild()
    if was_running:
        show("Resuming the rebuild that was under way.")
    moved_at = time.monotonic()
    with tqdm(desc="Indexing", unit=" threads", total=state.pending) as bar:
        while state.running:
            time.sleep(0.2)
            before = state.pending
            state = index.rebuild() if state.walking else index.progress()
            bar.update(max(before - state.pending, 0))
            bar.total = bar.n + state.pending
            moved_at = moved_at if before == state.pending else time.monotonic()
            is_stalled = time.monotonic() - moved_at > _STALLED_SECONDS
            bar.set_postfix_str("a long thread, or a failure: see the log" if is_stalled else "")
    show(f"The index is now built by {state.embedder}.")
