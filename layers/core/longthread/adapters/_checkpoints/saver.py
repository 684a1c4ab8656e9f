"""LangGraph's `BaseCheckpointSaver`."""

from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_serializable_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from longthread.adapters._checkpoints import tree
from longthread.adapters._checkpoints.run import Run
from longthread.adapters._checkpoints.thread import Saved, used
from longthread.client.errors import invalid
from longthread.client.replies import JsonObject
from longthread.client.resource import ResourceRoutes, awaited
from longthread.client.sync_async import blocking, run_blocking

_THREADS_REMEMBERED = 64


@dataclass(frozen=True)
class _Stored:
    """What a thread is believed to hold, and so need not be sent. The service checks."""

    parts: frozenset[str] = frozenset()
    objects: Mapping[bytes, tree.Node] = field(default_factory=dict)


class LongthreadSaver(BaseCheckpointSaver[int]):
    """Keeps a graph's checkpoints in the thread of the same id, and so in one resource.

    `memory` is the resource, or a function that finds it from the run's config.
    """

    def __init__(
        self,
        memory: ResourceRoutes[Any] | Callable[[RunnableConfig], ResourceRoutes[Any]],
        *,
        serde: SerializerProtocol | None = None,
    ) -> None:
        if not (isinstance(memory, ResourceRoutes) or callable(memory)):
            raise invalid('Give the saver a resource, such as Longthread().resource("alice").')
        super().__init__(serde=serde)
        self._memory = memory
        self._stored: OrderedDict[object, _Stored] = OrderedDict()

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        run = self._run(config)
        newest = run.thread.newest_first(1, namespace=run.namespace or "", id=run.checkpoint_id)
        found = [saved async for saved in newest]
        if not found:
            return None
        self._remember(run, _Stored(frozenset(used(found[0].entries, found[0].parts))))
        return self._tuple(run, found[0])

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        left, earlier_than = limit, before and before["configurable"].get("checkpoint_id")
        for run in await self._runs(config):
            which = {"namespace": run.namespace, "id": run.checkpoint_id, "before": earlier_than}
            async for saved in run.thread.newest_first(None if filter else left, **which):
                if left is not None and left <= 0:
                    return
                found = self._tuple(run, saved)
                if all(found.metadata.get(name) == value for name, value in (filter or {}).items()):
                    left = left and left - 1
                    yield found

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        run = self._run(config)
        frame = {name: value for name, value in checkpoint.items() if name != "channel_values"}
        plain = [run.checkpoint_id, frame]
        metadata = get_serializable_checkpoint_metadata(config, metadata)

        def entries(splitter: tree.Splitter) -> list[JsonObject]:
            channels = [
                splitter.group([splitter.word(name), self._split(splitter, name, value)])
                for name, value in checkpoint["channel_values"].items()
            ]
            # Ids, versions and the names of nodes are no one's words, so they are kept opaque.
            nodes = [splitter.opaque(self.serde.dumps_typed(plain))]
            nodes += [self._split(splitter, "", metadata), splitter.group(channels)]
            named = {"kind": "checkpoint", "id": checkpoint["id"], "replaces": True}
            return [{**named, "namespace": run.namespace or "", **splitter.group(nodes).entry}]

        self._remember(run, await self._send(run, entries))
        return run.config(run.namespace or "", checkpoint["id"])

    async def aput_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        run = self._run(config)

        def entry(splitter: tree.Splitter, at: int, channel: str, value: Any) -> JsonObject:
            index = WRITES_IDX_MAP.get(channel, at)
            order = [splitter.word(task_path), splitter.word(task_id), tree.Node(index)]
            nodes = [*order, splitter.word(channel), self._split(splitter, channel, value)]
            named = {"kind": "write", "id": run.checkpoint_id, "key": f"{task_id} {index}"}
            # An error, an interrupt or its answer replaces the last. A task's output is kept.
            kept = {"namespace": run.namespace or "", "replaces": index < 0}
            return named | kept | splitter.group(nodes).entry

        await self._send(
            run, lambda splitter: [entry(splitter, at, *write) for at, write in enumerate(writes)]
        )

    async def adelete_thread(self, thread_id: str) -> None:
        await self._named(thread_id).thread.calls.delete(all=True)

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        wanted = set(map(str, run_ids))
        for run in await self._runs(None) if wanted else ():
            ids = [
                found.checkpoint["id"]
                async for found in self.alist(run.config(None, None))
                if str(found.metadata.get("run_id")) in wanted
            ]
            await run.thread.calls.delete(ids)

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        source, target = self._named(source_thread_id), self._named(target_thread_id)
        sent: set[str] = set()
        async for saved in source.thread.newest_first():
            if not await target.thread.put(saved.entries, saved.parts, sent):
                await target.thread.put_whole(saved.entries, saved.parts)
            sent.update(used(saved.entries, saved.parts, sent))

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        if strategy not in ("keep_latest", "delete"):
            raise invalid(f'strategy: give "keep_latest" or "delete", not {strategy!r}.')
        for run in map(self._named, thread_ids):
            if strategy == "delete":
                await run.thread.calls.delete(all=True)
                continue
            everything = [saved.address async for saved in run.thread.newest_first(parts=False)]
            kept = set()
            for namespace, latest in dict(reversed(everything)).items():
                kept |= await self._needed(run.config(namespace, latest))
            await run.thread.calls.delete(id for _, id in everything if id not in kept)

    get_tuple = blocking(aget_tuple)
    put = blocking(aput)
    put_writes = blocking(aput_writes)
    delete_thread = blocking(adelete_thread)
    delete_for_runs = blocking(adelete_for_runs)
    copy_thread = blocking(acopy_thread)
    prune = blocking(aprune)

    async def _needed(self, latest: RunnableConfig) -> set[str]:
        """Its id and, for each `DeltaChannel`, those of its ancestors back to a snapshot."""
        found = await self.aget_tuple(latest)
        unsettled = set(found.metadata.get("counters_since_delta_snapshot", ()) if found else ())
        needed = set()
        while found:
            needed.add(found.checkpoint["id"])
            unsettled -= set(found.checkpoint["channel_values"])
            parent = found.parent_config if unsettled else None
            found = await self.aget_tuple(parent) if parent else None
        return needed

    async def _send(
        self, run: Run, entries: Callable[[tree.Splitter], list[JsonObject]]
    ) -> _Stored:
        stored = self._stored.get(run.identity, _Stored())
        made = entries(splitter := tree.Splitter(stored.objects))
        if not await run.thread.put(made, splitter.parts, stored.parts):
            made = entries(splitter := tree.Splitter({}))
            await run.thread.put_whole(made, splitter.parts)
        return _Stored(frozenset(used(made, splitter.parts)), splitter.objects)

    def _remember(self, run: Run, stored: _Stored) -> None:
        self._stored.pop(run.identity, None)
        self._stored[run.identity] = stored
        if len(self._stored) > _THREADS_REMEMBERED:
            self._stored.popitem(last=False)

    def _split(self, splitter: tree.Splitter, name: str, value: Any) -> tree.Node:
        return splitter.serialized(name, self.serde.dumps_typed(value))

    def _load(self, value: Sequence[Any]) -> Any:
        return self.serde.loads_typed(tree.serialized(value))

    def _tuple(self, run: Run, saved: Saved) -> CheckpointTuple:
        plain, metadata, channels = tree.joined(saved.checkpoint, saved.parts)
        (parent, checkpoint), (namespace, id) = self._load(plain), saved.address
        checkpoint["channel_values"] = {name: self._load(value) for name, value in channels}
        writes = sorted((tree.joined(write, saved.parts) for write in saved.writes), key=_order)
        return CheckpointTuple(
            run.config(namespace, id),
            checkpoint,
            self._load(metadata),
            run.config(namespace, parent) if parent else None,
            [(task, channel, self._load(value)) for _, task, _, channel, value in writes],
        )

    def _run(self, config: RunnableConfig) -> Run:
        given = config.get("configurable", {})
        configurable = {**getattr(given.get("thread_id"), "configurable", {}), **given}
        if isinstance(self._memory, ResourceRoutes):
            return Run(awaited(self._memory), configurable, carries_settings=False)
        try:
            memory = self._memory({**config, "configurable": configurable})
        except KeyError as error:
            detail = (
                f"The saver's function needs {error} in the config to find the resource. For a "
                "call that has no config, make a saver with the resource itself."
            )
            raise invalid(detail) from error
        return Run(awaited(memory), configurable, carries_settings=True)

    def _named(self, thread_id: str | None) -> Run:
        """For the calls that have no config but, inside a graph, that of the running node."""
        config = ensure_config()
        around = {**config.get("configurable", {}), "checkpoint_ns": None, "checkpoint_id": None}
        return self._run({**config, "configurable": {**around, "thread_id": thread_id}})

    async def _runs(self, config: RunnableConfig | None) -> list[Run]:
        """The one that names its thread, or else one for each of the resource's threads."""
        run = self._run(config) if config else self._named(None)
        if run.configurable.get("thread_id") is not None:
            return [run]
        threads = [thread.id async for thread in run.memory.threads.list()]
        return [
            self._run({"configurable": {**run.configurable, "thread_id": id}}) for id in threads
        ]

    # Last, since it would hide the built-in `list` from the annotations below it.
    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        found = self.alist(config, filter=filter, before=before, limit=limit)

        async def following() -> CheckpointTuple | None:
            return await anext(found, None)

        while checkpoint := run_blocking(following()):
            yield checkpoint


def _order(write: Sequence[Any]) -> tuple[Any, ...]:
    """By task path, task and index: as the run itself applied them."""
    return tuple(write[:3])
