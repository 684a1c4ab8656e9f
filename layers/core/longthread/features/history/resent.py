"""Finding what is new in a list of messages that may repeat the thread.

A chat sends its whole conversation on every turn, a framework its saved history, and a caller the
same request again after a failure. The last message that the thread knows is the anchor. What
follows the anchor is new. What is missing before it was deleted or has expired, and stays out.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile

from pydantic import Field

from longthread.features.history import likeness
from longthread.features.history.draft import Envelope, content_fingerprint, read_within_limits
from longthread.features.history.entry import Entry, ref_of
from longthread.features.history.reader import HistoryReader
from longthread.formats.message import Message
from longthread.formats.parts import Kind
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values.address import Place
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Model

_RESENT = Script(__file__, "resent.lua")
# How many of the caller's last messages are compared by their content.
_COMPARED = 100
# How many more of the thread's are read, since other callers may have added some.
_MARGIN = 20
# In the metadata of tool traffic that ended its turn as planned, and not by a failure.
_ENDS_TURN = "ends_turn"
_TRAFFIC = (Kind.CALL, Kind.RESULT, Kind.EXCHANGE, Kind.APPROVAL)


class Changed(Model):
    """A stored message that the input edits, with the fields that its envelope should keep."""

    id: str
    metadata: JsonObject
    remember: bool
    surface: str | None


class News(Model):
    held: int = Field(description="How many of the input's first messages are not to be stored.")
    changed: list[Changed] = Field(description="Those among them that edit a stored message.")
    after: str | None = Field(
        description="The input ends on this stored message, as to regenerate the reply to it."
    )

    def among(self, envelopes: Sequence[Envelope]) -> list[Envelope]:
        changed = {message.id for message in self.changed}
        edits = [envelope for envelope in envelopes[: self.held] if envelope.id in changed]
        return [*edits, *envelopes[self.held :]]


@dataclass(frozen=True)
class _Thread:
    """As much of a thread as one comparison needs. Its lists run from old to new."""

    head: int
    # The positions of the given messages whose ids it holds.
    known: list[int]
    # The refs and fingerprints, among those of the given messages, that were deleted from it.
    gone: set[str]
    newest: list[Entry]
    # Its last messages in the user's role, if its last message is no reply.
    requests: list[Entry]
    by_id: dict[str, Entry]


def find_news(redis: Redis, place: Place, envelopes: Sequence[Envelope]) -> News:
    messages = [
        read_within_limits(f"input[{at}]", envelope.message)[0]
        for at, envelope in enumerate(envelopes)
    ]
    # The request at the end is never matched by its words: two turns may both say "ok".
    asked = sum(1 for _ in takewhile(lambda message: message.opens_turn, reversed(messages)))
    earlier = messages[: len(messages) - asked]
    thread = _read(redis, place, envelopes, earlier)
    deleted = (
        at for at, sent in enumerate(envelopes) if sent.id and ref_of(sent.id) in thread.gone
    )
    held = max((*thread.known, *deleted), default=-1) + 1
    held = max(held, _held_by_content(earlier, envelopes, thread))
    held += _deleted_by_content(earlier[held:], thread)
    held += _retried(messages[held:], thread)

    last = len(messages) - 1
    edited = {
        at: stored
        for at in thread.known
        if (stored := thread.by_id.get(envelopes[at].id or ""))
        and likeness.is_edit(stored, messages[at], is_last=at == last)
    }
    rewinds = last in thread.known and (messages[last].opens_turn or last in edited)
    return News(
        held=held,
        changed=[Changed.model_validate(entry, from_attributes=True) for entry in edited.values()],
        after=envelopes[last].id if rewinds else None,
    )


def ending_turn(envelopes: Sequence[Envelope]) -> list[Envelope]:
    """A turn that ends on tool traffic looks as if it had failed, unless it is marked."""
    if not envelopes or not _ends_on_traffic(Message.read((last := envelopes[-1]).message)):
        return list(envelopes)
    metadata = {**(last.metadata or {}), _ENDS_TURN: True}
    return [*envelopes[:-1], last.model_copy(update={"metadata": metadata})]


def _read(
    redis: Redis, place: Place, envelopes: Sequence[Envelope], earlier: Sequence[Message]
) -> _Thread:
    named = {at: ref_of(envelope.id) for at, envelope in enumerate(envelopes) if envelope.id}
    compared = earlier[-_COMPARED:]
    marks = [*named.values(), *(content_fingerprint(message.raw) for message in compared)]
    args: Named = {
        "refs": list(named.values()),
        "marks": marks,
        "newest": len(compared) + _MARGIN if compared else 0,
        "requests": len(envelopes) - len(earlier) + _MARGIN,
    }
    reply = redis.run(_RESENT, keys.of(place), args)
    known = [at for at, seq in zip(named, reply.get("seqs", ()), strict=False) if seq]
    newest, requests = reply.get("newest", [])[::-1], reply.get("requests", [])[::-1]
    refs = dict.fromkeys([*newest, *requests, *(named[at] for at in known[-1:])])
    entries = {entry.header.ref: entry for entry in HistoryReader(redis).by_refs(place, [*refs])}
    return _Thread(
        int(reply.get("head", 0)),
        known,
        {mark for mark, seq in zip(marks, reply.get("gone", ()), strict=False) if seq},
        [entries[ref] for ref in newest if ref in entries],
        [entries[ref] for ref in requests if ref in entries],
        {entry.id: entry for entry in entries.values()},
    )


def _held_by_content(
    messages: Sequence[Message], envelopes: Sequence[Envelope], thread: _Thread
) -> int:
    """How many of the messages the thread holds under other ids, up to the last of them."""
    start, known = max(len(messages) - _COMPARED, 0), set(thread.known)
    given: list[Hashable] = []
    # Where words were forgotten, only an earlier fingerprint tells the message.
    by_fingerprint = {}
    for at in range(start, len(messages)):
        if at in known or likeness.is_from_chat(messages[at]):
            given.append(envelopes[at].id or at)
        else:
            given.append(likeness.gist(messages[at]))
            by_fingerprint[content_fingerprint(messages[at].raw)] = given[-1]

    def key(entry: Entry) -> Hashable:
        same = (gist for mark, gist in by_fingerprint.items() if mark in entry.header.fingerprint)
        return entry.id if entry.id in given else next(same, None) or likeness.gist(entry.sent)

    stored = thread.newest
    latest = max((at for at, entry in enumerate(stored) if entry.sent.opens_turn), default=0)
    runs = SequenceMatcher(
        None, given, list(map(key, stored)), autojunk=False
    ).get_matching_blocks()
    # One short message may be there by chance, unless it is in the thread's latest turn.
    sure = [run for run in runs if run.size > 1 or (run.size and run.b >= latest)]
    if not sure:
        return 0
    held, anchor = start + sure[-1].a + sure[-1].size, stored[sure[-1].b + sure[-1].size - 1]
    # The thread has, or had, its own record of the reply, of which the caller kept some other form.
    if anchor.sent.opens_turn and anchor.seq < thread.head:
        held += sum(1 for _ in takewhile(_is_answer, messages[held:]))
    return held


def _deleted_by_content(messages: Sequence[Message], thread: _Thread) -> int:
    """How many of the first messages were deleted. A reply goes with its request."""
    for at, message in enumerate(messages):
        is_gone = content_fingerprint(message.raw) in thread.gone
        if likeness.is_from_chat(message) or not (is_gone or (at and not message.opens_turn)):
            return at
    return len(messages)


def _retried(messages: Sequence[Message], thread: _Thread) -> int:
    """How many of the messages repeat the request of a turn that was never answered."""
    last = thread.newest[-1] if thread.newest else None
    if not last or _is_answer(last.sent) or last.metadata.get(_ENDS_TURN):
        return 0
    asked = list(takewhile(lambda message: message.opens_turn, messages))
    if not asked or any(map(likeness.is_from_chat, asked)):
        return 0
    own = [entry.sent for entry in thread.requests if "written_by" not in entry.metadata]
    request, again = list(map(likeness.gist, own)), list(map(likeness.gist, asked))
    # A request may be several messages, and a framework may keep a copy from each failed attempt.
    sizes = range(min(len(request), len(again)), 0, -1)
    size = next((size for size in sizes if request[-size:] == again[:size]), 0)
    count = 0
    while size and again[count : count + size] == request[-size:]:
        count += size
    return count


def _is_answer(message: Message) -> bool:
    return message.role == "assistant" and not _ends_on_traffic(message)


def _ends_on_traffic(message: Message) -> bool:
    """One message may hold a whole tool loop, and then the answer."""
    said = [part for part in message.of_kind(Kind.TEXT, *_TRAFFIC) if part.text or part.call_id]
    return message.role == "tool" or (bool(said) and said[-1].kind in _TRAFFIC)
