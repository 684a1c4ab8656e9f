"""Choosing one piece of what the index is owed: bounded in texts and in bytes."""

import json
from collections.abc import Sequence
from itertools import islice

from longthread.features.agents import privacy
from longthread.features.documents import paths
from longthread.features.documents.document import Body, Stored
from longthread.features.history.entry import PARTIAL, Entry, Header
from longthread.features.history.reader import HistoryReader
from longthread.features.recall import chunks
from longthread.features.recall.card import Card, point_of, speaker_tag
from longthread.features.recall.edition import Stamp
from longthread.features.recall.index import Passages
from longthread.storage import keys, listing
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Writes
from longthread.values.address import Place, document_ref, is_memory

# Of cards as they are stored. Text outside ASCII, with its terms, is many times its length.
_MOST_BYTES = 500_000
# What deleting a card counts for, since a piece of deletions must be bounded too.
_DROP_BYTES = 250
# And listing a card under one more tag, which takes a script as long as storing this much.
_TAG_BYTES = 200
_MOST_PASSAGES = 100


class Piece:
    """What one run of an index job is to embed, remove and store."""

    def __init__(self, redis: Redis, place: Place, backlog: Reply, room: int) -> None:
        """Takes up to `room` texts from the backlog that came with the job's claim."""
        self._redis, self._history = redis, HistoryReader(redis)
        self._place, self._backlog = place, backlog
        self.room = room
        self.cursor = int(backlog.get("indexed", 0))
        # A long message takes several pieces. This is its version, then how many cards are done.
        self.part_done = ""
        # Items whose old vectors must go first.
        self.stale: list[str] = []
        self.cards: list[Card] = []
        # Only a point has a hidden thread's mark. A card is hidden by `R:live`, and so at once.
        self.owners: Sequence[str] = ()
        self.documents: dict[str, Passages] = {}
        self.cleaned: list[str] = []
        self.writes = Writes()
        # How each record that was read began, by its key.
        self.versions: dict[str, str] = {}
        self.texts = self.bytes = 0
        if "generation" not in backlog:
            return
        dirty = backlog["dirty"]
        if place.thread:
            self.owners = privacy.owners_of_thread(place, backlog["about"])
            (self._take_edits if dirty else self._take_new)()
            self._list()
        # Apart, so that a document which keeps changing cannot hold memories back.
        elif memories := list(filter(is_memory, dirty)):
            self._take_memories(memories[:room])
        else:
            self._take_documents(dirty)

    @property
    def is_full(self) -> bool:
        return self.texts >= self.room or self.bytes >= _MOST_BYTES

    @property
    def items(self) -> list[str]:
        """One for each part that could be a piece by itself."""
        return [*(card.item for card in self.cards), *self.documents]

    def _take_new(self) -> None:
        head = int(self._backlog.get("head", 0))
        lines = [Header.split(line) for line in self._backlog.get("lines", ())]
        if "lines" in self._backlog and not any(body[0] == PARTIAL for _, body in lines):
            entries, last = [Entry.load(header, body) for header, body in lines], head
        else:
            span = self._history.span(self._place, self.room, low=self.cursor + 1, high=head)
            entries, last = span.entries, span.stopped_at or head
        old_cards = self._of_older_edition(entries)
        for entry in entries:
            if self.is_full or not self._take(entry, old_cards.get(entry.header.item)):
                self.cursor = entry.seq - 1
                return
        self.cursor = last

    def _of_older_edition(self, entries: list[Entry]) -> dict[str, str | None]:
        """The first cards that these messages have, while an older index is being rebuilt."""
        if not Stamp.load(self._backlog.get("embedder")).is_outdated:
            return {}
        items = [entry.header.item for entry in entries]
        return dict(zip(items, self._redis.get_many(list(map(keys.card, items))), strict=True))

    def _take_edits(self) -> None:
        dirty, refs = self._backlog["dirty"], self._backlog["refs"]
        fetched = self._history.leading(self._place, refs)
        entries = {entry.header.item: entry for entry in fetched if entry}
        if len(fetched) < len(refs):
            # The others may be deleted, or only not fetched yet.
            dirty = [item for item in dirty if item in entries]
        old_cards = self._redis.get_many([keys.card(item) for item in dirty])
        for item, stored in zip(dirty, old_cards, strict=True):
            if self.is_full:
                break
            entry = entries.get(item)
            if not (entry and self._cards_done(entry.header)):
                self._drop(item, stored)
            if not entry or entry.seq > self.cursor or self._take(entry):
                self.cleaned.append(item)

    def _take_documents(self, items: list[str]) -> None:
        named = {item: keys.document(self._place, document_ref(item)) for item in items}
        for item, line in zip(named, self._redis.get_many([*named.values()]), strict=True):
            if self.is_full:
                break
            stored = Stored.load(line) if line else None
            self.stale.append(item)
            is_live = stored and stored.generation == self._backlog["generation"]
            if stored and is_live and (texts := _passages(stored.body)):
                self.documents[item] = stored.body.namespace, texts
                self.texts += len(texts)
            self.versions[named[item]] = stored.version if stored else ""
            self.cleaned.append(item)

    def _take_memories(self, items: list[str]) -> None:
        records = self._redis.get_many([keys.card(item) for item in items])
        for item, stored in zip(items, records, strict=True):
            # Its number is not enough: forgetting changes a memory's words under the same one.
            self.versions[keys.card(item)] = (stored or "").partition('"sources":[')[0]
            card = Card.load(point_of(item), stored) if stored else None
            if not card:
                self.stale.append(item)
            # A line of the profile only restates other memories.
            elif not (card.memory and card.memory.is_view):
                self.cards.append(card)
                self.texts += 1
        self.cleaned = items

    def _take(self, entry: Entry, old_card: str | None = None) -> bool:
        """Add the message's next cards, and answer whether those were its last."""
        self.versions[keys.message(self._place, entry.header.ref)] = entry.header.version
        about, first = json.loads(self._backlog["about"]), self._cards_done(entry.header)
        cards: list[Card] = []
        if entry.is_memorable:
            made = Card.of_message(entry, about["id"], about["agent"], first)
            cards += islice(made, self.room - self.texts)
        # New cards replace the old in place, but an older edition may have made more of them.
        item, count = entry.header.item, cards[0].chunks if cards else 0
        if old_card and not first and Card.load(point_of(item), old_card).chunks > count:
            self._drop(item, old_card)
        for card in cards:
            self.cards.append(card)
            self.texts += 1
            self.bytes += len(card.dump()) + (0 if card.chunk else len(card.metadata) * _TAG_BYTES)
            if self.is_full and card.chunk + 1 < card.chunks:
                self.part_done = f"{entry.header.version}{card.chunk + 1}"
                return False
        return True

    def _cards_done(self, header: Header) -> int:
        done: str = self._backlog.get("indexed_part", "")
        return int(done.removeprefix(header.version)) if done.startswith(header.version) else 0

    def _drop(self, item: str, first_card: str | None) -> None:
        # Even with no card: a worker may have written vectors and then lost its commit.
        self.stale.append(item)
        if first_card:
            old = Card.load(point_of(item), first_card)
            listing.remove(self.writes, self._place, [old.listed(self._place)])
            for chunk in range(old.chunks):
                self.writes.drop(keys.card(item, chunk))
            self.bytes += old.chunks * _DROP_BYTES

    def _list(self) -> None:
        place = self._place
        firsts = (card.listed(place) for card in self.cards if not card.chunk)
        listing.add(self.writes, place, firsts)
        names = {speaker_tag(place, card.name_term) for card in self.cards if card.name_term}
        self.writes.add_each("SADD", keys.of(place)["speakers"], names)


def _passages(body: Body) -> list[str]:
    texts = paths.texts(body.value, body.index)
    if len(texts) > _MOST_PASSAGES // 4:
        texts = ["\n".join(texts)]
    return [piece for text in texts for piece in chunks.split(text)][:_MOST_PASSAGES]
