"""`longthread migrate`."""

import time

from tqdm import tqdm

from longthread.cli.calls import connect
from longthread.cli.declaring import Arguments, declare
from longthread.cli.failure import CommandError
from longthread.cli.terminal import show


@declare()
def command(_: Arguments) -> None:
    """Bring all stored data to this release's format now, rather than in the background."""
    migration = connect().migration
    state = migration.advance()
    with tqdm(
        desc="Migrating", unit=" resources", total=state.resources, initial=state.done
    ) as bar:
        while state.running:
            time.sleep(0.2)
            state = migration.advance()
            bar.total = state.resources
            bar.update(state.done - bar.n)
    if state.failed:
        raise CommandError(
            f"{state.failed} of {state.resources} resources could not be converted. "
            "The service's log says why."
        )
    show(f"All stored data is in format {state.format}.")
