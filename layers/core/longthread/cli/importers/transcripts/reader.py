"""Reading messages, or conversations that hold them, into threads."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from longthread.cli.failure import quoted
from longthread.cli.importers.fields import CONTENT, Fields, folded, is_sentence
from longthread.cli.importers.files.parsed import Node, ParsedFile, StoredList
from longthread.cli.importers.staging import MADE_UP, Staging
from longthread.cli.importers.times import Times
from longthread.cli.importers.transcripts import examples, messages, messengers, rows
from longthread.cli.importers.transcripts.rows import THREAD, TIME, flattened
from longthread.cli.importers.transcripts.speakers import Speakers
from longthread.cli.importers.transcripts.tool_calls import OpenCalls
from longthread.values import jsontext
from longthread.values.address import DEFAULT_THREAD, digest
from longthread.values.jsontext import Json, JsonObject

_RESOURCE = ("resource", "resourceid", "userid")
_SAID = set(CONTENT) - {"value"}
_REJECTED = ("rejected", "rejectedresponse", "nonpreferredoutput")


@dataclass(frozen=True)
class _Defaults:
    """What a message takes from the conversation around it."""

    thread: str
    resource: str | None = None
    started_at: datetime | None = None
    is_ordered: bool = False


def recognises(value: JsonObject) -> bool:
    fields = flattened(value)
    is_message = rows.is_message(fields) or (
        fields.has("type", *rows.ACCOUNT) and fields.has(*rows.BODY)
    )
    return is_message or bool(rows.turn(fields)) or examples.is_example(value)


def read(file: ParsedFile, staging: Staging) -> None:
    examples.regroup(file)
    staging.begin_transcript()
    _Reader(file, staging).read_list(file.top, _Defaults(staging.options.thread))
    staging.adopt_unnamed()


class _Reader:
    """Walks one file, and stages its conversations as threads and its rows as messages."""

    def __init__(self, file: ParsedFile, staging: Staging) -> None:
        self._file, self._staging = file, staging
        self._speakers = Speakers(staging.options)
        self._times = Times(staging.options, self._spellings)
        self._open_calls = OpenCalls()
        self._openings = Counter[str]()
        conversations = filter(self._holds_messages, file.walk())
        self._is_one_conversation = len(list(islice(conversations, 2))) == 1

    def read_list(self, holder: Node, defaults: _Defaults) -> None:
        for node in self._file.children(holder):
            with self._staging.reading(node.where):
                if node.lists:
                    self.read_list(node, self._enter(node, defaults))
                else:
                    self._read_row(node.value, defaults)

    def _spellings(self) -> Iterator[Json]:
        values = (node.value for node in self._file.walk())
        return (flattened(row).peek(*TIME) for row in values if isinstance(row, dict))

    def _holds_messages(self, node: Node) -> bool:
        first = next(self._file.children(node), None)
        return first is not None and not first.lists

    def _enter(self, node: Node, outer: _Defaults) -> _Defaults:
        given = messengers.unescaped(node.value) if isinstance(node.value, dict) else {}
        own = {name: held for name, held in given.items() if not isinstance(held, StoredList)}
        fields = Fields(rows.placed(own, with_title=True))
        outer = replace(outer, resource=fields.take_label(*_RESOURCE) or outer.resource)
        holds_messages = self._holds_messages(node)
        if not holds_messages and (not given or any(self._file.children(node))):
            return self._around_rows(fields, outer)
        thread = fields.take_label(*THREAD, "id", "uuid")
        if not thread and not holds_messages:
            self._staging.note("Empty conversations left out")
            return outer
        if holds_messages:
            first = next(self._file.children(node)).value
            inner = flattened(first if isinstance(first, dict) else {})
            # Rows that name their threads are a table, whatever is wrapped around them.
            if not thread and (inner.peek(*THREAD) or (not given and self._is_one_conversation)):
                return self._around_rows(fields, outer)
            outer = replace(outer, resource=outer.resource or inner.take_label(*_RESOURCE))
        title, started_at = fields.take_label("title", "name", "subject"), self._take_time(fields)
        # Several files may each hold one conversation, and only their titles tell them apart.
        is_alone = self._is_one_conversation and not (title and outer.thread == DEFAULT_THREAD)
        thread = thread or (outer.thread if is_alone else self._name_for(node, title, started_at))
        record = {
            "type": "thread",
            "id": thread,
            "title": title,
            "created_at": started_at,
            "updated_at": self._times.read(fields.take("updatedat", "updatetime")),
            "metadata": self._metadata(fields),
        }
        self._staging.add(outer.resource, record)
        return _Defaults(thread, outer.resource, started_at, not self._is_newest_first(node))

    def _is_newest_first(self, conversation: Node) -> bool:
        """As messengers export them. Any other order is taken to be the conversation's own."""
        first = previous = None
        for node in self._file.children(conversation):
            try:
                time = self._take_time(flattened(node.value))
            except ValueError:
                # It is reported when its row is read.
                return False
            if not time or (previous and time > previous):
                return False
            first, previous = first or time, time
        return first != previous

    def _around_rows(self, fields: Fields, defaults: _Defaults) -> _Defaults:
        others = len(fields.as_metadata())
        self._staging.note("Fields around the list, left out", others)
        return defaults

    def _name_for(self, conversation: Node, title: str | None, started_at: datetime | None) -> str:
        """From how it opens, if a title or a time sets it apart. Otherwise from all that it says,
        since many open alike: continuing.py then finds it again when it has grown."""
        self._staging.begin_transcript()
        said = (self._file.whole(node.value) for node in self._file.children(conversation))
        first = next(said)
        names = [digest("", jsontext.canonical(first), length=16)]
        for message in said:
            names.append(digest(names[-1], jsontext.canonical(message), length=16))
        if title or started_at or (isinstance(first, dict) and flattened(first).peek(*TIME)):
            opening = digest(names[0], title or "", str(started_at), length=16)
            self._openings[opening] += 1
            names.append(digest(opening, str(self._openings[opening]), length=16))
        name, *shorter = (MADE_UP + name for name in reversed(names))
        # It may also have been its file's only conversation.
        self._staging.former_names[name] = [*shorter, self._staging.options.thread]
        return name

    def _read_row(self, row: Json, defaults: _Defaults) -> None:
        fields = flattened(messengers.unescaped(row))
        thread = fields.take_label(*THREAD) or defaults.thread
        resource = fields.take_label(*_RESOURCE) or defaults.resource
        is_item = rows.is_item(row)
        name = fields.take_label("id", "messageid", "uuid")
        created_at = self._take_time(fields)
        if not created_at and fields.has(*TIME):
            self._staging.note("Messages with no time, given the one before")
        record: JsonObject = {
            "type": "message",
            "thread": thread,
            "created_at": created_at or defaults.started_at,
            "agent": fields.take_label("agent", "agentid"),
            "surface": fields.take_label("surface"),
            "remember": False if fields.take_flag("remember") is False else None,
        }
        said = [row] if is_item else messages.take(fields, self._speakers, self._staging.note)
        attachments = messengers.take_attachments(fields) if said and not is_item else []
        replies = fields.take("replies") if _holds_words(fields.peek("replies")) else []
        record["metadata"] = None if is_item else self._metadata(fields)
        for message, own_id in zip(said, _ids(name, said), strict=True):
            own: JsonObject = {"id": own_id, "message": self._open_calls.pair(thread, message)}
            own["attachments"], attachments = attachments or None, []
            own |= {"id_may_be_reused": True} if own_id else {}
            self._staging.add(resource, record | own, by_time=not defaults.is_ordered)
        for reply in replies if isinstance(replies, list) else [replies]:
            self._read_row(reply, replace(defaults, thread=thread, resource=resource))

    def _metadata(self, fields: Fields) -> JsonObject:
        """All that is left. Words in it are not searched, so the report says where they are."""
        if fields.take(*_REJECTED):
            self._staging.note("Rejected answers left out")
        for name, value in fields.untaken.items():
            if folded(name) != "metadata" and _holds_words(value, name):
                what = f"Text in {quoted(name)} kept only as metadata, which is not searched"
                self._staging.note(what)
        return fields.as_metadata()

    def _take_time(self, fields: Fields) -> datetime | None:
        is_split = fields.peek("date") and ":" in str(fields.peek("time"))
        if is_split and ":" not in str(fields.peek("date")):
            return self._times.read_local(f"{fields.take('date')} {fields.take('time')}")
        return self._times.read_local(fields.take(*TIME))


def _ids(name: str | None, said: list[JsonObject]) -> list[str | None]:
    """A row has one id, and may hold several messages."""
    if not name:
        return [None] * len(said)
    system = [":system"] if len(said) > 1 and said[0].get("role") == "system" else []
    endings = [*system, "", ":reply", *(f":{number}" for number in range(3, len(said) + 1))]
    return [name + ending for ending in endings[: len(said)]]


def _holds_words(value: Json, name: str = "") -> bool:
    """A sentence, or anything under a name that a message's text has."""
    if isinstance(value, dict):
        return any(map(_holds_words, value.values(), value))
    if isinstance(value, list):
        return any(_holds_words(item, name) for item in value)
    return is_sentence(value) or (isinstance(value, str) and folded(name) in _SAID)
