"""The note: what is new or relevant this turn, kept out of the prompt's front."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property

from longthread.features.context import handover
from longthread.features.context.changes import Changes, DocumentChange
from longthread.features.context.contract import ContextOptions, NoteSource
from longthread.features.context.handover import Handovers, Unfinished
from longthread.features.context.originals import Gone, Originals, references_to
from longthread.features.context.pin import NotePin, Reference, digest_of
from longthread.features.context.quote import quote_of, quoted
from longthread.features.context.recap import Excerpt
from longthread.features.context.snapshot import Snapshot
from longthread.features.context.system import System
from longthread.features.recall import rendering
from longthread.features.recall.card import Card, point_of
from longthread.runtime import tokens
from longthread.values import markup

# The note's own tags and date, and the break before the user's words.
FRAMING_TOKENS = 45
_CAP_WITHOUT_RECALL = 600
_HOUR = timedelta(hours=1)


@dataclass(frozen=True)
class Contents:
    """All that one note says."""

    day: date
    gap_hours: int
    changes: Changes
    # As packing left them: some are shortened, and the pieces of a message are joined.
    recalled: Sequence[Card] = ()
    recap: Sequence[Excerpt] = ()
    handover: Sequence[Unfinished] = ()

    @cached_property
    def text(self) -> str:
        body = markup.lines(
            gap_text(self.gap_hours),
            self.changes.text,
            markup.frame("recalled", rendering.render(self.recalled)),
            handover.text_of(self.handover),
            recap_text(self.recap),
        )
        return markup.frame("memory_note", f"Date: {self.day.isoformat()}\n{body}") if body else ""

    @property
    def items(self) -> list[str]:
        news = (line.item for line in self.changes.news.lines)
        handed = (item for each in self.handover for item in each.whole_items)
        recap = (excerpt.item for excerpt in self.recap)
        return [*news, *(card.item for card in self.recalled), *handed, *recap]

    def sources(self, own: str) -> list[NoteSource]:
        """`own` is the name of the user's resource."""
        quoted = [(card.shared or own, card.kind, card.thread, card.id) for card in self.recalled]
        quoted += [
            (own, "message", each.name, last.id) for each in self.handover for last in each.stop
        ]
        quoted += [(own, "message", excerpt.thread, excerpt.id) for excerpt in self.recap]
        return [
            NoteSource(resource=resource, kind=kind, thread=thread, id=id)
            for resource, kind, thread, id in dict.fromkeys(quoted)
        ]


@dataclass(frozen=True)
class Note:
    """A turn's note, with the pin that can make it again."""

    contents: Contents
    pin: NotePin

    @classmethod
    def of(cls, contents: Contents, snapshot: Snapshot, seq: int, turn: str, query: str) -> "Note":
        """For the turn or the step at this seq. `turn` and `query` are as a `NotePin` has them."""
        text, changes = contents.text, contents.changes
        pin = NotePin(
            after=max(seq - 1, 0),
            turn=turn,
            query=query,
            day=contents.day,
            digest=digest_of(text),
            tokens=tokens.count(text + "\n\n") if text else 0,
            gap_hours=contents.gap_hours,
            documents={scope: change[:2] for scope, change in changes.documents.items()},
            news=references_to(changes.news, snapshot),
            recalled=tuple(
                quote_of(card, snapshot.resources.index(card.shared)) for card in contents.recalled
            ),
            handover=tuple(each.pin for each in contents.handover),
            recap=tuple(
                (Reference(0, point_of(excerpt.item)), len(excerpt.text))
                for excerpt in contents.recap
            ),
        )
        return cls(contents, pin)

    @classmethod
    def restore(
        cls, pin: NotePin, system: System, originals: Originals, handovers: Handovers
    ) -> "Note":
        """Raises `Gone` unless it comes out as it was."""
        documents = {
            scope: DocumentChange.of(
                system.documents[scope], originals.document(scope, at), at, whole
            )
            for scope, (at, whole) in pin.documents.items()
        }
        contents = Contents(
            pin.day,
            pin.gap_hours,
            Changes(documents, originals.memories(pin.news)),
            [quoted(quote, originals) for quote in pin.recalled],
            [originals.excerpt(message, length) for message, length in pin.recap],
            handovers.restore(pin.handover),
        )
        if digest_of(contents.text) != pin.digest:
            raise Gone
        return cls(contents, pin)

    @property
    def text(self) -> str:
        return self.contents.text

    @property
    def follows_step(self) -> bool:
        """Whether it is a message of its own, after the tool step that asked for it."""
        return bool(self.text and self.pin.after and not self.pin.turn)

    @property
    def tokens(self) -> int:
        return self.pin.tokens


def cap(snapshot: Snapshot, options: ContextOptions) -> int:
    """The most tokens that a note may take."""
    recall = options.recall_options
    return (
        recall and (recall.max_tokens or snapshot.settings.recall.max_tokens)
    ) or _CAP_WITHOUT_RECALL


def gap_hours(sent_at: datetime, previous: datetime | None) -> int:
    """Zero for a gap that is not worth telling."""
    return round((sent_at - previous) / _HOUR) if previous and sent_at - previous >= _HOUR else 0


def gap_text(hours: int) -> str:
    amount, unit = (hours, "hour") if hours < 48 else (round(hours / 24), "day")
    plural = "s" if amount > 1 else ""
    return f"The message before this one was {amount} {unit}{plural} earlier." if hours else ""


def recap_text(excerpts: Sequence[Excerpt]) -> str:
    return markup.frame("recent_elsewhere", "\n".join(excerpt.render() for excerpt in excerpts))
