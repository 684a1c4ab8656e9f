"""A thread's newest messages, as read from its tail and kept by a warm function for the next turn.

The tail has a large message only as a preview: without its media and, if need be, shortened. The
whole is fetched only while a prompt shows more of it than that.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from longthread.features.context.pin import Pin
from longthread.features.context.shown import TailEntry
from longthread.features.history.entry import PARTIAL, Entry, Header
from longthread.features.history.preview import PREVIEW_TOKENS
from longthread.features.history.reader import HistoryReader
from longthread.formats import editing
from longthread.storage import keys
from longthread.storage.redis import Redis, Reply, pairs
from longthread.storage.scripts import Named
from longthread.values import limits
from longthread.values.address import Place

# So many user messages in a row, at most, count as one request. read.lua has the same number.
REQUEST_MESSAGES = 16


def message_cap(budget: int) -> int:
    """What a message that is larger than the budget is shortened to, and the most that any message
    counts towards how far history is read. read.lua weighs messages the same way."""
    return budget * 2 // 5


class Copy(NamedTuple):
    """One message, in as much as has been read of it."""

    header: Header
    kind: str
    whole: Entry | None
    preview: Entry | None = None
    # Whether the preview lacks only media.
    has_all_words: bool = False

    @classmethod
    def load(cls, line: str) -> "Copy":
        (header, body), kind = Header.split(line), line.split(" ", 6)[5]
        if body[0] != PARTIAL:
            return cls(header, kind, TailEntry.load(header, body))
        preview = TailEntry.load_preview(header, body[1:]) if body != PARTIAL else None
        return cls(header, kind, None, preview, bool(preview) and editing.SHORTENED not in body)

    @classmethod
    def of(cls, entry: Entry) -> "Copy":
        return cls(entry.header, "turn" if entry.message.opens_turn else "", TailEntry.of(entry))

    @property
    def size(self) -> int:
        return self.header.size if self.whole else limits.MEMBER_BYTES


@dataclass(frozen=True)
class Tail:
    """The messages that one context has read, oldest first."""

    copies: Sequence[Copy] = ()
    # From this seq on none is missing. Before it stands at most the request that opened that turn.
    complete_from: int = 0
    # The thread's generation and last change, and its highest seq, when they were read.
    version: str = ""
    head: int = 0
    # The seqs whose media were not fetched, although the budget's tokens would allow them.
    bare: Collection[int] = field(default_factory=set)

    @property
    def args(self) -> Named:
        """Tells read.lua what it need not send again."""
        return {"seen": f"{self.version} {self.complete_from}", "seen_head": self.head}

    @property
    def size(self) -> int:
        return sum([copy.size for copy in self.copies])

    def entries(self, budget: int) -> list[Entry]:
        """Each as history shows it, unless it is the running turn's request."""
        chosen = (
            copy.preview
            if copy.preview and (not copy.whole or _preview_serves(copy, budget))
            else copy.whole
            for copy in self.copies
        )
        return [entry for entry in chosen if entry]

    def with_whole(self, entries: list[Entry], seqs: Collection[int]) -> list[Entry]:
        """The entries, with the whole message in place of its preview at those seqs."""
        copies = (copy for copy in self.copies if copy.preview and copy.header.seq in seqs)
        whole = {id(copy.preview): copy.whole for copy in copies if copy.whole}
        return [whole.get(id(entry), entry) for entry in entries] if whole else entries

    def reused_for(self, copies: list[Copy]) -> list[Copy]:
        """The copies, with what was fetched before for each message that is still the same."""
        # A forgetting can change a message and leave it the same header.
        kept = {
            copy.header.seq: copy for copy in self.copies if not copy.header.earlier_fingerprints
        }
        return [
            old if (old := kept.get(copy.header.seq)) and old.header == copy.header else copy
            for copy in copies
        ]

    def from_cut(self, cut: int) -> "Tail":
        """What the next context will need, if history is to start there."""
        kept = [copy for copy in self.copies if copy.header.seq >= cut]
        if cut < self.complete_from or (cut and not (kept and kept[0].header.seq == cut)):
            return Tail()
        openers = [copy for copy in self.copies if copy.header.seq < cut and copy.kind == "turn"]
        needs_opener = kept and kept[0].kind != "turn"
        return Tail([*openers[-1:], *kept] if needs_opener else kept, cut, self.version, self.head)


def read_tail(redis: Redis, place: Place, reply: Reply, seen: Tail, pin: Pin | None) -> Tail:
    """Complete the lines that read.lua answers, with further requests only for what they lack."""
    history = HistoryReader(redis)
    thread, cut = pairs(reply["thread"]), reply.get("cut", 0)
    budget = max(reply["budget"], pin.budget if pin else 0)
    copies = [Copy.load(line) for line in reversed(reply.get("lines", []))]
    copies = seen.reused_for(copies) if "follows_seen" not in reply else copies
    complete_from = copies[0].header.seq if "has_more" in reply else cut
    if "follows_seen" in reply:
        copies = [*seen.copies, *copies]
    elif "has_more" not in reply and (floor := int(thread.get("floor", 0))) > max(cut, 1):
        copies, complete_from = _below_tail(redis, place, copies, cut, floor, budget)
    elif "opener" in reply:
        copies.insert(0, Copy.load(reply["opener"]))
    elif "opener_ref" in reply:
        copies[:0] = map(Copy.of, history.by_refs(place, [reply["opener_ref"]]))

    pinned_bare = pin.bare if pin and pin.suits(reply["budget"]) else ()
    wanted, bare = _wanted_whole(copies, budget, pinned_bare)
    missing = [copy.header.ref for copy in copies if not copy.whole and copy.header.seq in wanted]
    fetched = {entry.seq: TailEntry.of(entry) for entry in history.by_refs(place, missing)}
    copies = [
        copy
        if copy.whole and not copy.preview
        else copy._replace(
            whole=fetched.get(seq, copy.whole) if (seq := copy.header.seq) in wanted else None
        )
        for copy in copies
    ]
    return Tail(copies, complete_from, reply.get("version", ""), int(thread.get("head", 0)), bare)


def _below_tail(
    redis: Redis, place: Place, copies: list[Copy], cut: int, floor: int, budget: int
) -> tuple[list[Copy], int]:
    """Read on into the log, for a budget larger than the tail or a tail thinned by removals."""
    history = HistoryReader(redis)
    start: int | None = floor
    while start and _has_room(copies, budget):
        span = history.span(place, 500, low=cut, high=start - 1, newest_first=True)
        copies, start = [*map(Copy.of, span.entries), *copies], span.stopped_at
    if copies and copies[0].kind != "turn":
        operands = (f"({copies[0].header.seq}", "-inf", "LIMIT", 0, 1)
        opener = redis.read("ZREVRANGEBYSCORE", keys.of(place)["turns"], *operands)
        copies = [*map(Copy.of, history.by_refs(place, opener)), *copies]
    return copies, start or cut


def _wanted_whole(
    copies: Sequence[Copy], budget: int, pinned_bare: Collection[int]
) -> tuple[set[int], set[int]]:
    """Of the large messages, the seqs of those to show whole and of those to show without media."""
    large = [copy for copy in reversed(copies) if copy.preview or not copy.whole]
    request = set(_request(copies)) if large else set()
    wanted, bare, room = set(), set(), limits.PAGE_BYTES
    for copy in sorted(large, key=lambda copy: copy.header.seq not in request):
        seq, is_optional = copy.header.seq, copy.header.seq not in request
        if is_optional and _preview_serves(copy, budget):
            continue
        if is_optional and copy.has_all_words and (seq in pinned_bare or copy.header.size > room):
            bare.add(seq)
        else:
            wanted.add(seq)
        room -= copy.header.size if seq not in pinned_bare else 0
    return wanted, bare


def _request(copies: Sequence[Copy]) -> Iterator[int]:
    """The seqs of what may be the running turn's request. The conversation decides."""
    if copies[-1].kind != "reply":
        newest = next((at for at in reversed(range(len(copies))) if copies[at].kind == "turn"), -1)
        run = reversed(copies[: newest + 1][-REQUEST_MESSAGES:])
        for copy in takewhile(lambda copy: copy.kind == "turn", run):
            if copy.header.created_at == copies[newest].header.created_at:
                yield copy.header.seq


def _preview_serves(copy: Copy, budget: int) -> bool:
    """Whether the message is too large for the budget, and its preview has all that fits."""
    has_enough = copy.has_all_words or message_cap(budget) <= PREVIEW_TOKENS
    return copy.preview is not None and copy.header.tokens > budget and has_enough


def _has_room(copies: Sequence[Copy], budget: int) -> bool:
    tokens = sum(min(copy.header.tokens, message_cap(budget)) for copy in copies)
    only_results = all(
        copy.whole.message.role == "tool" if copy.whole else copy.kind == "result"
        for copy in copies
    )
    size = sum(copy.size for copy in copies)
    return (only_results or tokens < budget * 1.25) and size < 4 * limits.PAGE_BYTES
