"""What has changed since `system` was pinned, which the note tells so that no cut is needed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from longthread.features.context import memory_lines
from longthread.features.context.memory_lines import OWN, Memories, by_day, undated
from longthread.features.context.pin import NotePin
from longthread.features.context.snapshot import Snapshot
from longthread.features.context.system import System, document_text
from longthread.features.memories.line import Line
from longthread.features.recall.card import point_of
from longthread.features.working_memory.change import differences
from longthread.values import markup
from longthread.values.jsontext import Json
from longthread.values.wire import Scope


class DocumentChange(NamedTuple):
    revision: int
    is_whole: bool
    # The document, or those of its fields that differ from what `system` shows.
    value: Json

    @classmethod
    def of(cls, pinned: Json, value: Json, revision: int, is_whole: bool) -> "DocumentChange":
        return cls(revision, is_whole, value if is_whole else differences(pinned, value))


@dataclass(frozen=True)
class Changes:
    """New working memory, and the memories that cannot wait for the next cut."""

    documents: Mapping[Scope, DocumentChange]
    news: Memories

    @classmethod
    def since(
        cls, system: System, cut: int, snapshot: Snapshot, kept: Collection[NotePin]
    ) -> "Changes":
        """All that neither `system` nor a note that is kept has told."""
        return cls(_document_changes(system, snapshot, kept), _news(system, cut, snapshot, kept))

    def with_rules_of(
        self, speaker: str | None, system: System, snapshot: Snapshot, room: int
    ) -> "Changes":
        """With the speaker's own instructions, which each of their turns repeats."""
        own = {line.item: line for line in (*snapshot.own_memories, *snapshot.other_memories)}
        listed = Memories.own(own.values()) | snapshot.shared_memories
        rules = listed.where(lambda line: _is_personal(line) and line.binds(speaker))
        if not rules.lines:
            return self
        told = set(system.items)
        chosen = rules.where(lambda line: line.item not in told).best(room).of
        news = {name: [*self.news.of.get(name, []), *chosen[name]] for name in chosen}
        return Changes(self.documents, Memories(news))

    @cached_property
    def text(self) -> str:
        documents = (
            markup.element(
                "working_memory_changes", document_text(change.value), f'scope="{scope}"'
            )
            for scope, change in self.documents.items()
        )
        return markup.lines(
            *documents,
            markup.frame("standing", self.news.standing.render(undated)),
            markup.frame("new_memories", self.news.others.render(by_day)),
        )


def _is_personal(line: Line) -> bool:
    return line.standing and bool(line.speaker)


def _news(system: System, cut: int, snapshot: Snapshot, kept: Collection[NotePin]) -> Memories:
    if snapshot.progress == system.pin.progress:
        return Memories()
    noted = (reference for note in kept for reference in note.references)
    told = {reference.point for reference in (*system.pin.references, *noted)}
    # An observation of what the history still holds is no news.
    own = (
        line
        for line in snapshot.own_memories
        if line.kind != "observation" or line.first_seq < max(cut, 1)
    )
    listed = Memories.own([*own, *snapshot.other_memories]) | snapshot.shared_memories
    news: dict[str, list[Line]] = {}
    for name, then, now in zip(
        snapshot.resources, system.pin.progress, snapshot.progress, strict=True
    ):
        newest_known = then[1] if then[0] == now[0] else 0
        # A shared fact counts whatever its priority, since a team states few and means each.
        new = {
            line.item: line
            for line in listed.of.get(name, [])
            if line.number > newest_known
            and (line.is_urgent or (name != OWN and line.kind == "fact"))
            and not _is_personal(line)
            and point_of(line.item) not in told
        }
        news[name] = memory_lines.in_order(new.values())
    return Memories(news)


def _document_changes(
    system: System, snapshot: Snapshot, kept: Collection[NotePin]
) -> dict[Scope, DocumentChange]:
    changes = {}
    for scope, pinned in system.pin.documents.items():
        current = snapshot.documents[scope]
        told = [note.documents[scope][0] for note in kept if scope in note.documents]
        if current.value and current.revision != (told[-1] if told else pinned.revision):
            # After an earlier note, only the whole document can undo what that one said.
            before = system.documents[scope]
            changes[scope] = DocumentChange.of(before, current.value, current.revision, bool(told))
    return {scope: change for scope, change in changes.items() if change.value}
