"""What a message quotes, if it holds a result of one of our own tools."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from longthread.features.history.entry import ref_of
from longthread.formats import own_text
from longthread.formats.message import Message
from longthread.values import markup
from longthread.values.address import Address
from longthread.values.jsontext import Json, JsonObject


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
    found: set[Quote] = set()

    def note(quote: Quote, record: JsonObject) -> JsonObject:
        found.add(quote)
        return record

    if is_quoting(message):
        rewritten(message.raw, note)
    return found


def marks_of(message: Message, address: Address) -> set[str]:
    """What `R:quoted` holds for it: the refs of messages, and the digests of threads."""
    return {
        ref_of(quote.id) if quote.id else address.place.in_thread(quote.thread).thread
        for quote in quotes_in(message)
        if quote.thread is not None
    }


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
