"""Finding the thread of a conversation that has no id, and has grown since it was imported.

Such a thread is named from all that the conversation said at its first import. So the reader lists
the names that each shorter form would have had, and the service is asked which of them it knows.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from longthread.cli.importers.staging import Staged, Staging
from longthread.client import Longthread
from longthread.values import limits
from longthread.values.batching import batches
from longthread.values.jsontext import JsonObject


class Continuing:
    """Moves one staged resource's conversations into the threads that they continue."""

    def __init__(self, staging: Staging, staged: str, service: Longthread, to: str | None) -> None:
        self._staging, self._staged, self._service, self._resource = staging, staged, service, to
        # The default thread is asked about for every conversation.
        self._newest = lru_cache(maxsize=8)(self._fetch_newest)

    def records(self) -> Iterator[Staged]:
        moved = dict(self._moves())
        for staged in self._staging.of(self._staged):
            field = "id" if staged.record["type"] == "thread" else "thread"
            if thread := moved.get(staged.record.get(field, "")):
                staged.record[field] = thread
            yield staged

    def _moves(self) -> Iterator[tuple[str, str]]:
        taken, former = set(self._staging.threads(self._staged)), self._staging.former_names
        made_up = [thread for thread in former if thread in taken]
        unchanged = self._known(made_up)
        others = [thread for thread in made_up if thread not in unchanged]
        free = self._known(list({*chain(*map(former.__getitem__, others))} - taken))
        for thread in others:
            for name in filter(free.__contains__, former[thread]):
                if self._is_the_same(thread, name):
                    free.remove(name)
                    yield thread, name
                    break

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
        said = [record for _, record, _ in self._staging.of(self._staged, thread)][1:]
        if not (held := self._newest(name)) or not said:
            # It was emptied or deleted. But any conversation may have been in the default thread.
            return name != self._staging.options.thread
        last = dict(list(held.items())[-1:])
        return _is_among(said[-1], held) or any(_is_among(record, last) for record in said)

    def _fetch_newest(self, thread: str) -> dict[str, JsonObject]:
        fields = {"resource": self._resource, "thread": thread, "limit": limits.PAGE_ITEMS}
        page = self._service.request("GET", "messages", **fields)
        return {stored["id"]: stored["message"] for stored in page["items"]}


def _is_among(record: JsonObject, held: dict[str, JsonObject]) -> bool:
    """An id that the import made stands for the words, and for all that came before them."""
    if record.get("id_may_be_reused"):
        return bool(held.get(record["id"]) == record["message"])
    return record["id"] in held
