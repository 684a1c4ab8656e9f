"""What a message quotes in a result of one of our own tools, and what of that is hidden."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from longthread.features.agents import privacy
from longthread.features.history.draft import Draft
from longthread.features.history.entry import ref_of
from longthread.features.history.withheld import Veil
from longthread.features.memories.transaction import Transaction
from longthread.features.redaction.withholding import Passage
from longthread.formats import own_text
from longthread.formats.message import Message
from longthread.formats.rewriting import Rewriter
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.values import markup
from longthread.values.address import Address, thread_mark
from longthread.values.jsontext import Json, JsonObject

# What is quoted, by its thread and its id. A memory has no thread here, and a title has no id.
Source = tuple[str | None, str | None]
# Stands for a forgetting's id, in a passage that is withheld because its thread is hidden.
HIDING = "hidden_thread"


class Quote(NamedTuple):
    """One line of a result: a message, a memory, which has no thread here, or a thread's title."""

    thread: str | None
    id: str | None
    text: str

    @classmethod
    def of(cls, record: JsonObject) -> "Quote":
        """The thread is "" for a message whose line names none."""
        is_memory = record.get("kind", "message") != "message" or not (
            record.keys() & {"thread", "seq"}
        )
        return cls(
            None if is_memory else str(record.get("thread", "")),
            str(record["id"]) if "id" in record else None,
            str(record.get("text") or record.get("title") or ""),
        )


def is_quoting(message: Message) -> bool:
    return any(map(own_text.is_lookup, message.parts))


def quotes_in(message: Message) -> set[Quote]:
    return _quotes_of(message.raw) if is_quoting(message) else set()


def _quotes_of(value: Json) -> set[Quote]:
    found: set[Quote] = set()

    def note(quote: Quote, record: JsonObject) -> JsonObject:
        found.add(quote)
        return record

    rewritten(value, note)
    return found


def marks_of(message: Message, address: Address) -> set[str]:
    """What `R:quoted` holds for it: the refs of messages, and the digests of threads."""
    return {
        ref_of(quote.id) if quote.id else address.place.in_thread(quote.thread).thread
        for quote in quotes_in(message)
        if quote.thread is not None
    }


def hidden_among(redis: Redis, address: Address, sources: set[Source]) -> set[Source]:
    """Those that are in a hidden thread, or were drawn from one, outside this conversation."""
    place = address.place.whole_resource.hiding_threads()
    ids = [id for thread, id in sources if id and not thread]
    records = Transaction(redis, place).load_ids(ids) if ids else []
    named = {address.thread, *(thread for thread, _ in sources), *(one.thread for one in records)}
    names = list(filter(None, named))
    stored = redis.get_many([keys.about(place.in_thread(name).thread) for name in names])
    abouts = {name: about for name, about in zip(names, stored, strict=True) if about}
    # A fork hides the branch that it leaves, and goes on from the results that were stored there.
    roots = {name: json.loads(text).get("branch", {}).get("root") for name, text in abouts.items()}
    root = roots.get(address.thread)
    branches = [address.thread, *(name for name in roots if root and roots[name] == root)]
    own = {thread_mark(place.in_thread(name).thread) for name in branches}

    of_threads = {name: privacy.owners_of_thread(place, about) for name, about in abouts.items()}
    of_memories = {record.id: record.agents for record in records}

    def is_hidden(thread: str | None, id: str | None) -> bool:
        owners = of_threads.get(thread, ()) if thread else of_memories.get(id or "", ())
        return bool(place.hidden_among(owners) - own)

    return {source for source in sources if is_hidden(*source)}


def withholding(draft: Draft, hidden: set[Quote]) -> Draft:
    """With just these quotes kept from models. They stay stored, since hiding can be undone."""
    passages = [passage for passage in draft.passages if passage.forgetting != HIDING]
    words = {quote.text for quote in hidden if quote.text.strip()}

    def note(text: str, _: str) -> str:
        # A result that is JSON as a whole comes here field by field.
        lines = (line for line in text.split("\n") if _quotes_of(line) & hidden)
        found = [text] if text in words else lines
        passages.extend(Passage(text=passage, forgetting=HIDING) for passage in found)
        return text

    if hidden:
        Rewriter().message(draft.sent.raw, note)
    if set(passages) == set(draft.passages):
        return draft
    shown, withheld = Veil().over(draft.sent, tuple(dict.fromkeys(passages)))
    return replace(draft, message=shown, withheld=withheld)


def rewritten(value: Json, edit: Callable[[Quote, JsonObject], JsonObject]) -> Json:
    """A client may store a result as lines, as parsed JSON, or as JSON within its own."""
    if isinstance(value, list):
        return [rewritten(child, edit) for child in value]
    if isinstance(value, dict):
        if not own_text.is_record(value):
            return {name: rewritten(child, edit) for name, child in value.items()}
        # A shared resource's lines are not this one's to check, and working memory has no id.
        is_checked = not value.get("shared") and value.keys() & {"id", "thread"}
        return edit(Quote.of(value), value) if is_checked else value
    if not (isinstance(value, str) and "{" in value):
        return value
    with suppress(ValueError, RecursionError):
        old = json.loads(value)
        return value if (new := rewritten(old, edit)) == old else markup.json_line(new)
    lines = value.split("\n")
    return "\n".join(rewritten(line, edit) for line in lines) if lines[1:] else value
