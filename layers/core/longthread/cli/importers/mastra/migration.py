"""Mastra's rows as records. Rows may come in any order, but generations come last."""

from collections.abc import Iterable

from longthread.cli.importers import records
from longthread.cli.importers.mastra import rows
from longthread.cli.importers.mastra.message_index import IndexedMessage, MessageIndex
from longthread.cli.importers.mastra.observations import Log
from longthread.cli.importers.staging import Staging
from longthread.cli.importers.times import Times
from longthread.cli.shapes import unwrapped
from longthread.formats.parts import as_text
from longthread.values import clock, limits
from longthread.values.jsontext import Json, JsonObject

_USER_SIGNALS = ("user", "user-message")


class Migration:
    """Stages the rows of one Mastra database, whichever way they were read."""

    def __init__(self, staging: Staging) -> None:
        self._staging, self._index = staging, MessageIndex()
        self._times = Times(staging.options)
        # By table, which is also how a Redis key starts.
        self.tables = {
            "mastra_threads": self._take_thread,
            "mastra_messages": self._take_message,
            "mastra_resources": self._take_resource,
        }

    def close(self) -> None:
        self._index.close()

    def take(self, table: str, where: str, row: Json) -> None:
        with self._staging.reading(where):
            self.tables[table](where, rows.decoded(row))

    def finish(self, logs: Iterable[Iterable[tuple[str, JsonObject]]] = ()) -> None:
        """`logs` has each observation log's generations, oldest first, with where they are."""
        for where in self._index.adopt_orphans():
            self._staging.note("Threads made anew for messages that had lost theirs", where)
        for generations in logs:
            self._take_log(generations)
        for where, resource, indexed, is_observed in self._index.messages():
            time = clock.from_ms(indexed.moment).astimezone(self._staging.options.zone)
            more = {"created_at": time, "observed": is_observed or None}
            with self._staging.reading(where):
                self._staging.add(where, resource, _message_record(indexed) | more)

    def _take_thread(self, where: str, row: Json) -> None:
        thread = rows.Thread.model_validate(row)
        metadata = dict(thread.metadata)
        working_memory, observed_at, task = metadata.pop("workingMemory", None), None, ""
        match metadata.pop("mastra", None):
            case {"om": dict(state)}:
                observed_at = self._times.read(state.get("lastObservedAt"))
                task = as_text(state.get("currentTask"))[: limits.MEMORY_CHARACTERS]
        record = {
            "type": "thread",
            "id": thread.id,
            "title": thread.title,
            "metadata": metadata,
            "current_task": task or None,
            "created_at": self._times.read(thread.created_at),
            "updated_at": self._times.read(thread.updated_at),
        }
        self._staging.add(where, thread.resource_id, record)
        self._index.add_thread(thread.id, thread.resource_id, observed_at)
        self._take_working_memory(where, thread.resource_id, thread.id, working_memory)

    def _take_resource(self, where: str, row: Json) -> None:
        resource = rows.Resource.model_validate(row)
        if resource.metadata:
            record = {"type": "document", "namespace": ["mastra"], "key": "metadata"}
            self._staging.add(where, resource.id, record | {"value": resource.metadata})
        self._take_working_memory(where, resource.id, None, resource.working_memory)

    def _take_working_memory(
        self, where: str, resource: str | None, thread: str | None, value: Json
    ) -> None:
        # With a schema it is an object, kept as text. With a template it is just text.
        if value := unwrapped(value):
            record = {"type": "working_memory", "thread": thread, "value": value}
            self._staging.add(where, resource, record)

    def _take_message(self, where: str, row: Json) -> None:
        given = rows.Message.model_validate(row)
        if not (created_at := self._times.read(given.created_at)):
            raise ValueError("the message has no createdAt")
        role = given.role.strip().lower()
        message = {
            "role": "user" if role == "signal" and _is_from_user(given) else role,
            "content": self._without_bookkeeping(where, given.content),
        }
        indexed = IndexedMessage(given.thread_id, given.id, clock.to_ms(created_at), message)
        # Now, so that no memory cites a message that is then skipped.
        records.checked(_message_record(indexed))
        self._index.add_message(where, indexed, given.index or 0, given.resource_id)

    def _without_bookkeeping(self, where: str, content: Json) -> Json:
        if not isinstance(content, dict) or not isinstance(content.get("parts"), list):
            return content
        parts = [_without_estimate(part) for part in content["parts"] if not _is_marker(part)]
        markers = len(content["parts"]) - len(parts)
        self._staging.note("Mastra's progress markers, taken out of messages", where, markers)
        return {**content, "parts": parts}

    def _take_log(self, generations: Iterable[tuple[str, JsonObject]]) -> None:
        log, newest = Log(self._index), None
        for where, row in generations:
            with self._staging.reading(where):
                generation = rows.Generation.model_validate(row)
                # Of two with one number, Mastra goes by the earlier.
                if newest and generation.generation_count == newest[1].generation_count:
                    self._staging.note("Observation logs that lost a race, left out", where)
                    continue
                self._take_memories(where, generation, log.advance(generation))
                newest = where, generation
        if newest:
            where, generation = newest
            with self._staging.reading(where):
                self._take_memories(where, generation, [*log.active(), *log.buffered(generation)])
                thread, resource = generation.thread_id, generation.resource_id
                self._index.mark_observed(thread, resource, log.observed_until)

    def _take_memories(
        self, where: str, generation: rows.Generation, memories: list[JsonObject]
    ) -> None:
        if generation.thread_id and not self._index.has_thread(generation.thread_id):
            self._staging.note("Observations of deleted threads, left out", where, len(memories))
            return
        resource = self._index.resource_of(generation.thread_id) or generation.resource_id
        for memory in memories:
            self._staging.add(where, resource, memory)


def _message_record(indexed: IndexedMessage) -> JsonObject:
    record = {"type": "message", "thread": indexed.thread, "id": indexed.id}
    return {**record, "message": indexed.message}


def _is_from_user(signal: rows.Message) -> bool:
    match signal.content:
        case {"metadata": {"signal": {"type": kind}}}:
            return kind in _USER_SIGNALS
    return signal.type in _USER_SIGNALS


def _is_marker(part: Json) -> bool:
    """These quote observations, which could then never be forgotten."""
    return isinstance(part, dict) and str(part.get("type")).startswith("data-om-")


def _without_estimate(part: Json) -> Json:
    match part:
        case {"providerMetadata": {"mastra": {"tokenEstimate": _, **own}, **others}, **rest}:
            metadata = {**others, "mastra": own} if own else others
            return {**rest, "providerMetadata": metadata} if metadata else rest
    return part
