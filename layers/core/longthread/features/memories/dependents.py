"""What rests on a memory without replacing it: lines of the profile, and the assistant's advice.

When the memory turns out to be wrong, they leave the prompts in the same transaction. A line's
other sources then wait for the profile again, and prompts show them meanwhile.
"""

from collections.abc import Iterable, Sequence

from longthread.features.memories.graph import Graph
from longthread.features.memories.record import Record
from longthread.language.stems import stems

_UNFOUNDED = "what it rested on no longer holds"
# Every memory names these, so they show nothing about what it says.
_SUBJECTS = frozenset(("user", "assist"))


def telling_terms(text: str) -> set[str]:
    return set(stems(text)) - _SUBJECTS


def instruction_terms(text: str) -> set[str]:
    """Without those that any instruction may have."""
    return telling_terms(text) - telling_terms("always never answer reply use want ask")


def withdraw(graph: Graph, wrong: Sequence[Record], spared: Sequence[Record]) -> None:
    """Archive what rests on the wrong memories, but for what is new in the same transaction."""
    new = {record.id for record in spared}
    advice = [one for record in wrong for one in _advice_on(graph, record) if one.id not in new]
    for record in advice:
        graph.set_status(record.item, "archived", _UNFOUNDED)
    # A line may be older than the merge of its source.
    restated = graph.walk(
        [*wrong, *advice], lambda record: record.parents if record.kind == "reflection" else ()
    )
    withdraw_lines(graph, [line for line in lines_on(graph, restated) if line.id not in new])
    # A line expires together with any of its sources, and the others still hold.
    ids = {record.id for record in wrong}
    release_sources(graph, (line for line in wrong if line.is_view and ids & {*line.parents}))


def lines_on(graph: Graph, sources: Iterable[Record]) -> list[Record]:
    ids = {source.id: source.children for source in sources}
    return [
        child
        for child in graph.load_ids(id for children in ids.values() for id in children)
        if (child.kind, child.status) == ("profile", "active") and ids.keys() & child.parents
    ]


def withdraw_lines(graph: Graph, lines: Sequence[Record]) -> None:
    for line in lines:
        graph.set_status(line.item, "archived", _UNFOUNDED)
    release_sources(graph, lines)


def release_sources(graph: Graph, lines: Iterable[Record]) -> None:
    """The lines are gone, so the profile no longer speaks for what they were drawn from."""
    for source in graph.heirs(graph.load_ids(id for line in lines for id in line.parents)):
        graph.amend(source, profiled=False)


def source_of(graph: Graph, line: Record, correction: str) -> list[Record]:
    """Which of a line's sources a correction of the line is about, if that is plain."""
    sources, terms = graph.load_ids(line.parents), telling_terms(correction)
    shared = [len(terms & telling_terms(source.text)) for source in sources]
    closest = [one for one, count in zip(sources, shared, strict=True) if count == max(shared)]
    return closest if len(closest) == 1 else []


def _advice_on(graph: Graph, fact: Record) -> list[Record]:
    """The observer cites, for a piece of advice, the message that gave the fact behind it."""
    if fact.vouched_by != "user" or fact.kind == "profile":
        return []
    terms = telling_terms(fact.text)
    return [
        record
        for record in graph.citing_the_same(fact)
        if (record.kind, record.vouched_by, record.status) == ("observation", "assistant", "active")
        if not terms.isdisjoint(telling_terms(record.text))
    ]
