"""What hiding a thread does to memories. All of it can be turned back, since nothing is deleted."""

from collections.abc import Sequence

from longthread.features.memories import dependents
from longthread.features.memories.graph import Graph
from longthread.features.memories.record import Record
from longthread.values.address import thread_mark


def mark(graph: Graph, items: Sequence[str], thread: str, is_hidden: bool) -> None:
    """Give these memories and all descended from them the thread's mark, or take it off."""
    own = thread_mark(thread)
    for record in graph.walk(
        (record for record in graph.load(items) if (own in record.agents) != is_hidden),
        lambda record: record.children,
        lambda parent, child: parent.id in child.parents and (own in child.agents) != is_hidden,
    ):
        graph.amend(record, agents=tuple(sorted({*record.agents} ^ {own})))
    restore_copies(graph, () if is_hidden else items)


def restore_copies(graph: Graph, items: Sequence[str]) -> None:
    """A clone's copy relies on what was drawn from the original, and that may now be hidden."""
    for record in graph.load(items):
        if record.serves_own_thread and record.status == "superseded" and not record.children:
            graph.restore(record, "its thread now stands by itself")
        elif not record.children:
            graph.amend(record, profiled=False)


def follow(graph: Graph, changed: Sequence[Record]) -> None:
    """These have other marks than before. A memory is replaced only by one that is seen with it."""
    earlier = graph.load_ids(id for record in changed for id in record.predecessors)
    graph.load_ids(id for record in (*earlier, *changed) for id in record.children)
    for record in earlier:
        replacing = graph.replacing(record)
        seen = [child for child in replacing if child.is_seen_with(record)]
        heir = next((child for child in seen if _still_replaces(graph, child, record)), None)
        if heir and record.status == "active":
            is_merged = heir.thread is None and record.id not in heir.supersedes
            reason = f"replaced by {heir.id}"
            graph.set_status(record.item, "superseded", reason, serves_own_thread=is_merged)
        elif replacing:
            graph.restore(record, "what replaced it is in a hidden thread")
    dependents.release_sources(graph, (line for line in changed if line.is_view and line.marks))


def _still_replaces(graph: Graph, child: Record, record: Record) -> bool:
    """A merge that was found wrong no longer speaks for the memories that it merely took in."""
    is_wrong = any(child.id not in other.parents for other in graph.replacing(child))
    return record.id in child.supersedes or not is_wrong
