"""A pin: what a prompt was made from at its last cut, so that the next call can make it again.

A pin holds references, numbers and digests, and never words. Each call reads what the pin refers to
and renders it anew. If something has gone, or the text has another digest, the call is a cut. So
nothing that deletes, forgets or hides has to know that pins exist.
"""

from collections.abc import Iterator
from datetime import date
from typing import Literal, NamedTuple

from longthread.features.context.contract import ContextOptions
from longthread.features.working_memory.document import SCOPES
from longthread.values import jsontext
from longthread.values.address import Address, digest
from longthread.values.wire import Model, Scope

PINNED_SECONDS = 7 * 24 * 60 * 60

Section = Literal["standing", "profile", "skills", "shared", "elsewhere", "here"]


class Reference(NamedTuple):
    """Names one card: a memory, or a piece of a message."""

    # The place of its resource among those that the request reads. The user's own is 0.
    resource: int
    point: str


class Quote(NamedTuple):
    """A recalled card, as the stretches of its stored text that a note shows."""

    cards: tuple[Reference, ...]
    # Each is a start and an end in the cards' joined text, or punctuation that packing added.
    stretches: tuple[tuple[int, int] | str, ...]
    is_part: bool
    quotes_tool: bool
    # How many corrections it had. The note has those, and lacks any later one.
    corrections: int = 0


class PinnedDocument(NamedTuple):
    """The revision of working memory that `system` shows."""

    # Zero if the document was empty.
    revision: int
    # A note can tell of a new value, but only a cut takes a removed one out of the prompt.
    removals: int


class HandoverPin(NamedTuple):
    """What a note shows of another thread's unfinished work."""

    # The digests of the thread and of its task, which is empty if there is none.
    thread: str
    day: date
    task: str
    # The seq up to which its last messages were looked for, or zero if none is shown.
    stop: int


class SystemPin(Model):
    """What `system` was rendered from."""

    digest: str
    tokens: int
    memories: dict[Section, tuple[Reference, ...]]
    documents: dict[Scope, PinnedDocument]
    # The tokens that each document was shortened to, if any had to be.
    document_share: int | None
    # The digest of the thread's current task, and how many of its characters are shown.
    task: tuple[str, int] | None
    # The observer's cursor when `system` was rendered.
    observed: int
    # For each resource, its generation and the number of its newest memory. Later ones are news.
    progress: tuple[tuple[str, int], ...]

    @property
    def references(self) -> list[Reference]:
        return [reference for section in self.memories.values() for reference in section]


class NotePin(Model):
    """What a note was rendered from.

    A turn may be noted before it is stored, and then has no seq to go by. So the note belongs to
    the first turn after seq `after` whose words have the digest `turn`. One that a
    tool step asked for has no `turn`, and follows the step that has the seq after `after`.
    """

    after: int
    turn: str
    # The digest of the query that the caller gave, if any.
    query: str = ""
    day: date
    digest: str
    tokens: int
    # Since the message before the turn, if that is worth saying.
    gap_hours: int
    # For each document that it tells of: the revision, and whether it is given whole.
    documents: dict[Scope, tuple[int, bool]]
    news: tuple[Reference, ...]
    recalled: tuple[Quote, ...]
    handover: tuple[HandoverPin, ...] = ()
    # The recap's messages, each with the length of its excerpt.
    recap: tuple[tuple[Reference, int], ...]

    @property
    def references(self) -> list[Reference]:
        quoted = (card for quote in self.recalled for card in quote.cards)
        return [*self.news, *quoted, *(message for message, _ in self.recap)]


class Pin(Model):
    """The front of a prompt (`system`, and where history starts) and the notes that must stay."""

    # Of the thread that the seqs below are in. Empty if that did not exist yet.
    generation: str
    # The seq at which history starts. Zero is the thread's start.
    cut: int
    # The budget that it was cut for. What is too large stays capped by this one, to read alike.
    budget: int
    # The thread's head when an earlier message last changed.
    head_at_edit: int
    # Signed reasoning up to this seq has lost the prefix that it was signed on.
    reasoning_lost: int
    # For each call in an earlier turn that has no result, the seq of its message.
    unpaired: tuple[int, ...] = ()
    # The seqs of old messages whose media are placeholders, and the tokens that old tool output is
    # held to.
    bare: tuple[int, ...] = ()
    trimmed: dict[int, int] = {}  # noqa: RUF012
    # The seqs of requests that are larger than the budget, and whole only while their turn runs.
    oversized: tuple[int, ...] = ()
    # The seq and tokens of each message, if the latest turn had to be shortened to fit.
    squeezed: tuple[tuple[int, int], ...] = ()
    # When its life was last lengthened, in milliseconds.
    renewed_at: int = 0
    system: SystemPin
    notes: tuple[NotePin, ...] = ()

    @classmethod
    def load(cls, stored: str) -> "Pin":
        return cls.model_validate_json(stored[stored.index("{") :])

    def dump(self) -> str:
        """Opens with the words that read.lua acts on, since a script parses no JSON."""
        recap = {message.point for note in self.notes for message, _ in note.recap}
        lists = (*(set(self._revisions(scope)) for scope in SCOPES), recap)
        joined = (",".join(sorted(values)) or "-" for values in lists)
        words = (self.generation or "-", self.cut, self.budget, *joined, self.model_dump_json())
        return " ".join(map(str, words))

    @property
    def front(self) -> tuple[object, ...]:
        """Two pins that agree in this open their prompts alike."""
        reduced = self.bare, self.trimmed, self.oversized, self.squeezed
        return self.system.digest, self.cut, self.budget, reduced, self.head_at_edit

    def suits(self, budget: int) -> bool:
        """A much larger budget deserves the history that a smaller one cut. read.lua agrees."""
        return budget <= self.budget * 1.25

    def shown_revision(self, scope: Scope) -> int:
        """The newest revision of working memory that the prompt tells of."""
        return max(map(int, self._revisions(scope)), default=0)

    def _revisions(self, scope: Scope) -> Iterator[str]:
        if (pinned := self.system.documents.get(scope)) and pinned.revision:
            yield str(pinned.revision)
        yield from (str(note.documents[scope][0]) for note in self.notes if scope in note.documents)


def digest_of(text: str) -> str:
    return digest(text, length=12)


def name_of(address: Address, options: ContextOptions) -> str:
    """Requests that differ in these want different prompts, so each has a pin of its own."""
    metadata = options.metadata or None
    shape = [options.scope, options.history, options.last_messages, options.drop_tools, metadata]
    shared = (place.resource for place in address.place.shared)
    return digest(address.agent, jsontext.canonical(shape), *shared, length=16)
