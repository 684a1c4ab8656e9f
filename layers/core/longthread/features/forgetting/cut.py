"""What a forgetting does to the texts of one message, memory or document."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from longthread.features.forgetting.clauses import terms_of
from longthread.features.forgetting.facts import Facts
from longthread.features.forgetting.target import Target, Undoing
from longthread.features.redaction.withholding import MARK, Passage, places
from longthread.formats.rewriting import Edit, rewritten_data
from longthread.language.splitting import Span
from longthread.values import jsontext

Value = TypeVar("Value")


@dataclass
class Cut:
    """Erases from each text what the caller named, and gathers the passages to withhold."""

    target: Target
    # What was withheld before.
    held: Sequence[Passage] = ()
    # Whether it stands close to where a fact is told, as the rest of that turn does.
    is_near: bool = False
    is_cited: bool = False
    is_note: bool = False
    has_found: bool = field(default=False, init=False)
    _passages: dict[Passage, None] = field(default_factory=dict, init=False)

    @property
    def passages(self) -> tuple[Passage, ...]:
        """All that is withheld now, of the texts that `erase` was given."""
        kept = (passage for passage in self.held if passage in self._passages)
        return tuple(dict.fromkeys((*kept, *self._passages)))

    @property
    def added(self) -> list[Passage]:
        return [passage for passage in self._passages if passage not in self.held]

    def erase(self, text: str, field: str = "") -> str:
        target, erased = self.target, self.target.erased(text, is_cited=self.is_cited)
        undone = target.sought.forgetting if isinstance(target.sought, Undoing) else None
        spans = [
            (span, passage.forgetting)
            for passage in self.held
            if passage.forgetting != undone
            for span in places(text, passage)
        ]
        own = {span for span, forgetting in spans if forgetting == target.id}
        for start, end in self._found(text, field):
            if (start, end) not in own and not any(a <= start and end <= b for a, b in own):
                spans.append(((start, end), target.id))
        for span, forgetting in spans:
            for rest in _unerased(text, span, erased):
                self._passages[Passage(text=rest, forgetting=forgetting)] = None
        return _marked(text, erased)

    def remove(self, text: str, field: str = "") -> str:
        """Also take out what was only found. For a text that is derived, or keeps its history."""
        if self.target.is_phrase:
            return self.erase(text)
        spans = self._found(text, field)
        self._passages |= {
            Passage(text=text[a:b], forgetting=self.target.id): None for a, b in spans
        }
        return _marked(text, spans)

    def data(self, value: Value, limit: int) -> Value:
        """`remove`, for text or JSON. The same object if it holds nothing to forget."""
        return within(limit, rewritten_data, value, self.remove)

    def _found(self, text: str, field: str) -> list[Span]:
        if not isinstance(facts := self.target.sought, Facts):
            return []
        spans = facts.passages(text, field, is_near=self.is_near, is_note=self.is_note)
        self.has_found |= bool(spans)
        return spans


def within(limit: int, rewrite: Callable[[Value, Edit], Value], value: Value, edit: Edit) -> Value:
    """The mark may be longer than what it replaces. Past a size limit, a shorter one serves."""
    new = rewrite(value, edit)
    if new is value or jsontext.wire_size(jsontext.dump(new)) <= limit:
        return new
    return rewrite(value, lambda text, field: edit(text, field).replace(MARK, "…"))


def edited_text(text: str, edit: Edit) -> str:
    return edit(text, "")


def _marked(text: str, spans: Iterable[Span]) -> str:
    """The spans are in order, and do not overlap."""
    pieces, done = [], 0
    for start, end in spans:
        pieces += [text[done:start], MARK]
        done = end
    return "".join((*pieces, text[done:]))


def _unerased(text: str, span: Span, erased: Sequence[Span]) -> Iterator[str]:
    """What is left of a passage on each side of the erased words, if that says anything."""
    start, end = span
    if not (gaps := [gap for gap in erased if gap[0] < end and start < gap[1]]):
        yield text[start:end]
        return
    for low, high in (*gaps, (end, end)):
        if terms_of(rest := text[start:low].strip()):
            yield rest
        start = high
