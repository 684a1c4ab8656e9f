"""Taking what was deleted or edited out of the stored results of our own tools, which quote it.

A write lists each message that holds such a result in `R:quoting`, and a deletion owes a walk
through that list. A result that is stored after a deletion is checked on its way in: see sifter.py.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from longthread.features.forgetting import messages, threads
from longthread.features.history import quotes
from longthread.features.history.draft import Draft
from longthread.features.history.entry import Entry
from longthread.features.history.quotes import Quote, Source
from longthread.features.history.reader import HistoryReader
from longthread.features.history.withheld import Veil
from longthread.features.memories.doomed import Doomed
from longthread.features.memories.transaction import Transaction
from longthread.features.schedule import walks
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.formats.message import Message
from longthread.storage import keys
from longthread.storage.commit import until_committed
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values import jsontext
from longthread.values.address import Address, Place
from longthread.values.batching import batches
from longthread.values.jsontext import JsonObject

_QUOTING = Script(__file__, "quoting.lua")
_AT_ONCE, _REQUEST_SECONDS = 50, 2
# The keys that a thread's title may come from. Every thread has the first.
_TITLES = ("about", "title", "opening")
# How far before its result the call of a tool is looked for.
_CALLS_READ = 20
_THREAD_ARGUMENT = r'"thread":\s*("(?:[^"\\]|\\.)*")'


@dataclass(frozen=True)
class Quotations:
    """Keeps each line of a stored result only while what it quotes still has those words."""

    redis: Redis
    history: HistoryReader
    schedule: Schedule

    def withdraw_now(self, place: Place) -> None:
        """For the request that deleted something. One store request, if nothing is quoted."""
        job = Job("unquote", place.whole_resource)
        walks.run_in_request(self.schedule, job, self.walk, _REQUEST_SECONDS)

    def walk(self, place: Place, position: str) -> Iterator[str]:
        """A position is the count of deletions when the pass began, and the last member done."""
        began, _, after = position.partition(" ")
        stale: list[str] = []
        while True:
            args: Named = {"began": began, "after": after, "count": _AT_ONCE}
            reply = self.redis.run_at(place, _QUOTING, {**args, "stale": stale})
            if not (members := reply["members"]):
                return
            began, after, stale = reply["began"], members[-1], []
            for thread in dict.fromkeys(member.split()[0] for member in members):
                own = [member for member in members if member.startswith(thread)]
                stale += until_committed(partial(self._try, replace(place, thread=thread), own))
            yield f"{began} {after}"

    def checked(
        self, address: Address, drafts: Sequence[Draft], read: Sequence[str] = ()
    ) -> list[Draft]:
        """Each as it should be. A line that names no thread is of this one, or of one of `read`."""
        own = [quotes.quotes_in(draft.sent) for draft in drafts]
        if not (quoted := set[Quote]().union(*own)):
            return list(drafts)
        sources = self._holding(address.place, quoted, [address.thread, *read])
        gone = {quote for quote in quoted if not sources[quote]}
        unseen = quotes.hidden_among(self.redis, address, set[Source]().union(*sources.values()))
        hidden = {quote for quote in quoted - gone if sources[quote] <= unseen}
        return [
            quotes.withholding(_without(draft, gone) if gone & its_quotes else draft, hidden)
            for draft, its_quotes in zip(drafts, own, strict=True)
        ]

    def _try(self, place: Place, members: Sequence[str]) -> list[str] | None:
        """Answers the members whose messages are gone, or None if one changed meanwhile."""
        entries = self.history.by_refs(place, [member.split()[1] for member in members])
        [[stored]] = threads.read(self.redis, [place])
        if address := stored.address:
            drafts = list(map(Draft.of, entries))
            read = [thread for entry in entries for thread in self._threads_read(place, entry)]
            checked = self.checked(address, drafts, read)
            for entry, old, new in zip(entries, drafts, checked, strict=True):
                rewrite = messages.Rewrite(entry, new)
                if new is not old and not messages.commit(self.redis, address, [rewrite]):
                    return None
        kept = {entry.header.ref for entry in entries}
        is_gone = "cloning" not in stored.reply
        return [member for member in members if is_gone and member.split()[1] not in kept]

    def _threads_read(self, place: Place, result: Entry) -> list[str]:
        """A result whose lines name no thread may be of the one that its call named."""
        if all(quote.thread != "" for quote in quotes.quotes_in(result.sent)):
            return []
        span = self.history.span(place, _CALLS_READ, high=result.seq, newest_first=True)
        parts = (part for entry in span.entries for part in entry.sent.parts)
        calls = (part.arguments or part.text for part in parts if "read_messages" in part.tool)
        return [json.loads(name) for call in calls for name in re.findall(_THREAD_ARGUMENT, call)]

    def _holding(
        self, place: Place, quoted: set[Quote], unnamed: Sequence[str]
    ) -> dict[Quote, set[Source]]:
        """For each, its sources that still exist and have the words that are quoted."""
        moved = self._moved(place)

        def candidates(quote: Quote) -> list[tuple[str | None, str | None]]:
            if quote.thread is None:
                return [(None, id) for id in (quote.id, *moved["memory", quote.id])]
            named = [quote.thread] if quote.thread else unnamed
            return [(new, quote.id) for name in named for new in (name, *moved["thread", name])]

        wanted = {candidate for quote in quoted for candidate in candidates(quote)}
        texts = self._texts(place, wanted)
        return {
            quote: {
                one for one in candidates(quote) if one in texts and _has_words(texts[one], quote)
            }
            for quote in quoted
        }

    def _moved(self, place: Place) -> dict[tuple[str, str | None], list[str]]:
        """By kind and name, the names that merges have given to threads and memories."""
        moved = defaultdict(list)
        for conflict in map(json.loads, self.redis.read("HVALS", keys.of(place)["merged"])):
            moved[conflict["of"], conflict["name"]].append(conflict["moved_to"])
        return moved

    def _texts(
        self, place: Place, wanted: set[tuple[str | None, str | None]]
    ) -> dict[tuple[str | None, str | None], str]:
        """All the words of each that exists, by thread and id."""
        texts: dict[tuple[str | None, str | None], str] = {}
        if ids := [id for thread, id in wanted if id and not thread]:
            records = Transaction(self.redis, place).load_ids(ids)
            # No further walk follows when the purge takes a deleted thread's memories.
            for record in Doomed.read(self.redis, place).left_out_of(records):
                texts[None, record.id] = f"{record.given_text} {jsontext.dump(record.metadata)}"
        said = [(thread, id) for thread, id in wanted if id and thread]
        for thread, entry in self.history.scattered(place, said):
            texts[thread, entry.id] = f"{entry.text_with_secrets} {entry.sent.text}"
        titled = [thread for thread, id in wanted if thread and not id]
        named = [keys.of(place.in_thread(thread)) for thread in titled]
        stored = self.redis.get_many([own[key] for own in named for key in _TITLES])
        for thread, titles in zip(titled, batches(stored, len(_TITLES)), strict=True):
            if titles[0]:
                texts[thread, None] = " ".join(filter(None, titles))
        return texts


def _has_words(text: str, quote: Quote) -> bool:
    """A quote may be cut anywhere, and has marks in brackets where words are masked or withheld."""
    return all(word in text for word in re.findall(r"\w+", re.sub(r"\[[^]]*]", " ", quote.text)))


def _without(draft: Draft, gone: set[Quote]) -> Draft:
    def edit(quote: Quote, record: JsonObject) -> JsonObject:
        return {"deleted": True} if quote in gone else record

    raw = quotes.rewritten(draft.sent.raw, edit)
    # A passage with a quotation mark is escaped in the dump, so it stays in case it is there.
    left = jsontext.dump(raw)
    passages = [
        passage for passage in draft.passages if passage.text in left or '"' in passage.text
    ]
    shown, withheld = Veil().over(Message.read(raw), passages)
    return replace(draft, message=shown, withheld=withheld)
