"""Mastra's rows as records."""

from collections import defaultdict
from collections.abc import Iterable

from longthread.cli.importers.mastra import rows
from longthread.cli.importers.mastra.observations import Log, Said
from longthread.cli.importers.staging import Staging
from longthread.cli.importers.times import Times
from longthread.cli.shapes import unwrapped
from longthread.formats.parts import as_text
from longthread.values import clock, limits
from longthread.values.jsontext import Json, JsonObject

# In the order in which to take their rows. A Redis key starts with its table's name too.
TABLES = THREADS, MESSAGES, RESOURCES = ("mastra_threads", "mastra_messages", "mastra_resources")
_USER_SIGNALS = ("user", "user-message")


class Migration:
    """Stages the rows of one Mastra database, whichever way they were read."""

    def __init__(self, staging: Staging) -> None:
        self._staging, self._times = staging, Times(staging.options)
        # By thread: its resource, and the time up to which Mastra has observed it.
        self._resources: dict[str, str | None] = {}
        self._observed: dict[str, int] = {}
        # The threads that only their messages tell of.
        self._orphans: set[str] = set()

    def take(self, table: str, where: str, row: Json) -> None:
        take = {
            THREADS: self._take_thread,
            MESSAGES: self._take_message,
            RESOURCES: self._take_resource,
        }
        with self._staging.reading(where):
            take[table](rows.decoded(row))

    def finish(self, logs: Iterable[Iterable[tuple[str, JsonObject]]] = ()) -> None:
        """`logs` has each observation log's generations, oldest first, with where they are."""
        self._staging.adopt_unnamed()
        threads = defaultdict(list)
        for thread, resource in self._resources.items():
            threads[resource].append(thread)
        for generations in logs:
            self._take_log(generations, threads)
        for thread, until in self._observed.items():
            self._staging.mark_observed(self._resources.get(thread), thread, clock.from_ms(until))

    def _take_thread(self, row: Json) -> None:
        thread = rows.Thread.model_validate(row)
        metadata = dict(thread.metadata)
        working_memory, task = metadata.pop("workingMemory", None), ""
        match metadata.pop("mastra", None):
            case {"om": dict(state)}:
                if observed_at := self._times.read(state.get("lastObservedAt")):
                    self._observed.setdefault(thread.id, clock.to_ms(observed_at))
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
        self._staging.add(thread.resource_id, record)
        self._resources.setdefault(thread.id, thread.resource_id)
        self._take_working_memory(thread.resource_id, thread.id, working_memory)

    def _take_resource(self, row: Json) -> None:
        resource = rows.Resource.model_validate(row)
        if resource.metadata:
            record = {"type": "document", "namespace": ["mastra"], "key": "metadata"}
            self._staging.add(resource.id, record | {"value": resource.metadata})
        self._take_working_memory(resource.id, None, resource.working_memory)

    def _take_working_memory(self, resource: str | None, thread: str | None, value: Json) -> None:
        # With a schema it is an object, kept as text. With a template it is just text.
        if value := unwrapped(value):
            record = {"type": "working_memory", "thread": thread, "value": value}
            self._staging.add(resource, record)

    def _take_message(self, row: Json) -> None:
        given = rows.Message.model_validate(row)
        if not (created_at := self._times.read(given.created_at)):
            raise ValueError("the message has no createdAt")
        role, thread = given.role.strip().lower(), given.thread_id
        message = {
            "role": "user" if role == "signal" and _is_from_user(given) else role,
            "content": self._without_bookkeeping(given.content),
        }
        if thread not in self._resources:
            self._staging.note("Threads made anew for messages that had lost theirs")
            self._orphans.add(thread)
        if thread in self._orphans:
            self._resources[thread] = self._resources.get(thread) or given.resource_id
        record = {"type": "message", "thread": thread, "id": given.id, "message": message}
        time = clock.from_ms(clock.to_ms(created_at)).astimezone(self._staging.options.zone)
        resource, position = self._resources[thread], given.index or 0
        self._staging.add(resource, record | {"created_at": time}, by_time=True, position=position)

    def _without_bookkeeping(self, content: Json) -> Json:
        if not isinstance(content, dict) or not isinstance(content.get("parts"), list):
            return content
        parts = [_without_estimate(part) for part in content["parts"] if not _is_marker(part)]
        markers = len(content["parts"]) - len(parts)
        self._staging.note("Mastra's progress markers, taken out of messages", markers)
        return {**content, "parts": parts}

    def _take_log(
        self,
        generations: Iterable[tuple[str, JsonObject]],
        by_resource: dict[str | None, list[str]],
    ) -> None:
        log, newest, where = None, None, ""
        for where, row in generations:
            with self._staging.reading(where):
                generation = rows.Generation.model_validate(row)
                # Of two with one number, Mastra goes by the earlier.
                if newest and generation.generation_count == newest.generation_count:
                    self._staging.note("Observation logs that lost a race, left out")
                    continue
                own = (
                    [generation.thread_id]
                    if generation.thread_id
                    else by_resource[generation.resource_id]
                )
                log = log or Log(
                    {thread: self._said(thread) for thread in own if thread in self._resources}
                )
                self._take_memories(generation, log.advance(generation))
                newest = generation
        if log and newest:
            with self._staging.reading(where):
                self._take_memories(newest, [*log.active(), *log.buffered(newest)])
                # A resource's log speaks only for threads that keep no marks of their own.
                if newest.thread_id or self._observed.keys().isdisjoint(log.threads):
                    for thread in log.threads:
                        self._observed[thread] = max(
                            self._observed.get(thread, 0), log.observed_until
                        )

    def _said(self, thread: str) -> list[Said]:
        staged = self._staging.of(self._resources[thread], thread)
        said = (Said.of(record) for _, record, _ in staged if record["type"] == "message")
        return sorted(said, key=lambda message: message.moment)

    def _take_memories(self, generation: rows.Generation, memories: list[JsonObject]) -> None:
        if generation.thread_id and generation.thread_id not in self._resources:
            self._staging.note("Observations of deleted threads, left out", len(memories))
            return
        resource = self._resources.get(generation.thread_id or "") or generation.resource_id
        for memory in memories:
            self._staging.add(resource, memory)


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
