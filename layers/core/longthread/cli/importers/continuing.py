"""Finding the thread of a conversation that has no id, and has grown since it was imported.

Such a thread is named from all that the conversation said at its first import. So the reader lists
the names that each shorter form would have had, and the service is asked which of them it knows.
One that has changed in another way than by growing is refused, since no id tells what is new in it.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, takewhile

from longthread.cli.failure import quoted
from longthread.cli.importers import archive
from longthread.cli.importers.held import Held, Said
from longthread.cli.importers.staging import MADE_UP, Staged, Staging
from longthread.client import Longthread, NotFound
from longthread.values import limits
from longthread.values.batching import batches
from longthread.values.jsontext import JsonObject

_CHANGED = (
    "this conversation has no ids, and the thread {} holds it already, but an earlier row has "
    "changed, so the rest would be doubled; import only its new rows or, if it is another "
    "conversation, give it and its rows ids"
)


class Continuing:
    """Moves one staged resource's conversations into the threads that they continue."""

    def __init__(self, staging: Staging, staged: str, service: Longthread, to: str | None) -> None:
        self._staging, self._staged, self._service, self._resource = staging, staged, service, to
        self._moved = dict(self._moves())
        self._refused = set(self._changed())

    def records(self) -> Iterator[Staged]:
        for staged in self._staging.of(self._staged):
            field = "id" if staged.record["type"] == "thread" else "thread"
            if (thread := staged.record.get(field)) in self._moved:
                staged.record[field] = self._moved[thread]
            if thread not in self._refused:
                yield staged

    def _changed(self) -> Iterator[str]:
        """Refuses those that were imported before in another form, which no id can tell."""
        staging = self._staging
        names = {
            thread: self._moved.get(thread, thread) for thread in staging.threads(self._staged)
        }
        if not (without_ids := sorted(names.keys() & staging.without_ids)):
            return
        # Its former self may be in any thread that no conversation of this import goes into.
        others = set(filter(self._may_be_former, self._held.threads)) - set(names.values())
        for thread in without_ids:
            among = others if thread in staging.former_names else set()
            if name := self._held.doubled_by(names[thread], self._said(thread), among):
                _, first_message, *_ = staging.of(self._staged, thread)
                staging.refuse(first_message.where, _CHANGED.format(quoted(name)))
                yield thread

    def _moves(self) -> Iterator[tuple[str, str]]:
        taken, former = set(self._staging.threads(self._staged)), self._staging.former_names
        made_up = [thread for thread in former if thread in taken]
        unchanged = self._known(made_up)
        others = [thread for thread in made_up if thread not in unchanged]
        known = self._known(list({*chain(*map(former.__getitem__, others))} - taken))
        for thread in others:
            named = (name for name in former[thread] if name in known)
            same = (name for name in named if name not in taken and self._is_the_same(thread, name))
            if name := next(chain(same, self._respelt(thread, taken)), None):
                taken.add(name)
                yield thread, name

    def _respelt(self, thread: str, taken: set[str]) -> Iterator[str]:
        """Its name also changes with what is not said, such as how its times are written."""
        title, said = (
            next(self._staging.of(self._staged, thread)).record.get("title"),
            self._said(thread),
        )
        # With no times, only a title tells apart two conversations that say the same.
        if not title or any(row.time for row in said):
            names = self._held.opening(said)
            yield from (name for name in names if name.startswith(MADE_UP) and name not in taken)

    def _known(self, names: list[str], most: int = limits.RECORDS_PER_IMPORT) -> set[str]:
        """Those that exist or were deleted. A dry run only counts, so a mixed batch is split."""
        known: set[str] = set()
        for batch in batches(names, most):
            # Dated before any deletion, so that a deleted thread is not taken for a new one.
            threads = [{"type": "thread", "id": name, "created_at": "1970-01-02"} for name in batch]
            fields = {"resource": self._resource, "records": threads, "dry_run": True}
            added = self._service.request("POST", "import", **fields)["added"].get("thread", 0)
            if added < len(batch):
                known |= self._known(batch, (len(batch) + 1) // 2) if added else set(batch)
        return known

    def _is_the_same(self, thread: str, name: str) -> bool:
        """One must hold the other's last message, or the two only open alike."""
        said, held = self._said(thread), self._held.threads[name]
        if not held or not said:
            # It was emptied or deleted. But any conversation may have been in the default thread.
            return name != self._staging.options.thread
        has_grown = any(row.is_stored_as(held[-1]) for row in said)
        return has_grown or any(map(said[-1].is_stored_as, held))

    def _said(self, thread: str) -> list[Said]:
        return [
            Said.of(record)
            for _, record, _ in self._staging.of(self._staged, thread)
            if record["type"] == "message"
        ]

    def _may_be_former(self, thread: str) -> bool:
        return thread.startswith(MADE_UP) or thread == self._staging.options.thread

    @cached_property
    def _held(self) -> Held:
        records = archive.records_of(self._service, self._resource)
        # An export has these after all its messages.
        records = takewhile(lambda record: record["type"] not in ("memory", "document"), records)
        with suppress(NotFound):
            return Held(filter(self._is_wanted, records))
        return Held([])

    def _is_wanted(self, record: JsonObject) -> bool:
        return record["type"] == "message" and (
            record["thread"] in self._staging.without_ids or self._may_be_former(record["thread"])
        )
