"""The tools that find what was said: by meaning, by time, and by its place in a thread."""

from pydantic import Field

from longthread.api.tools import results
from longthread.api.tools.tool import Position, Tools, Use
from longthread.features.history.briefs import stand_in
from longthread.features.history.entry import Entry
from longthread.features.memories.record import Priority
from longthread.features.recall.search import (
    Kind,
    MemoryResult,
    MessageResult,
    Results,
    SearchOptions,
    search,
)
from longthread.features.redaction import secrets
from longthread.features.redaction.withholding import veiled
from longthread.features.threads.store import Thread
from longthread.values import limits, markup
from longthread.values.address import DEFAULT_THREAD
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import JsonObject
from longthread.values.wire import EndTime, Id, Model, Time

tool = Tools()

# Less than the shortest line takes, so that a budget is never short of candidates.
_LINE_TOKENS = 30
_MOST_LINES = 200
_MOST_CHOICES = 20


class Search(Model):
    query: str = Field(
        pattern=r"\S", description="What to look for, in plain words, or an exact name or code."
    )
    kinds: list[Kind] | None = Field(
        default=None, max_length=_MOST_CHOICES, description="By default, all."
    )
    priority: list[Priority] | None = Field(
        default=None,
        max_length=_MOST_CHOICES,
        description="Only memories of these priorities. Messages have none.",
    )


class Period(Model):
    since: Time = Field(description="A date or time in ISO 8601, such as 2026-03-01. UTC.")
    until: EndTime | None = Field(default=None, description="A date includes its whole day.")
    kinds: list[Kind] | None = Field(
        default=None, max_length=_MOST_CHOICES, description="By default, all."
    )
    skip: int = Field(
        default=0, ge=0, lt=limits.PAGE_ITEMS, description="To go on, as a result says."
    )


class ThreadPage(Model):
    cursor: str | None = Field(
        default=None, pattern=r"^[0-9]{1,15}$", description="To go on, as a result says."
    )


class Reading(Model):
    resource: Id | None = Field(default=None, description="A shared one that a result names.")
    thread: Id | None = Field(default=None, description="By default, the current one.")
    ids: list[Id] = Field(default=[], max_length=_MOST_LINES, description="Only these messages.")
    first_seq: Position | None = Field(default=None, description="Read forward from this position.")
    last_seq: Position | None = Field(default=None, description="Read no further than this one.")
    offset: Position = Field(default=0, description="With one id: its `next_offset`, to read on.")


@tool("read")
def search_memory(use: Use, arguments: Search) -> str:
    """Search all that is remembered about this user, in every conversation, by meaning and by
    keyword. Use it when they refer to something that you cannot see. Results come best first,
    and the later ones may be unrelated. Of a long message only the matching part is shown."""
    found = _search(use, limit=_lines_for(use), **vars(arguments))
    lines = results.leading([_found(use, result) for result in found.results], use.max_tokens)
    return markup.lines(
        *lines or ["Nothing was found."], *(notice.detail for notice in found.warnings)
    )


@tool("read")
def recall_period(use: Use, arguments: Period) -> str:
    """What was said and learnt in a period of time, in every conversation, in order. Use it for
    questions such as "what did we do last week?". If not all fits, the end is shown."""
    since, until, skip = arguments.since, arguments.until, arguments.skip
    if until and until < since:
        raise Problem(Fault.INVALID, "until: must not be before since.")
    limit = min(skip + _lines_for(use), limits.PAGE_ITEMS)
    found = _search(use, limit=limit, since=since, until=until, kinds=arguments.kinds)
    lines = results.leading(
        [_found(use, result) for result in found.results[skip:]], use.max_tokens
    )
    seen, remark = skip + len(lines), ""
    if seen == limits.PAGE_ITEMS:
        remark = "For what came earlier, call again with an earlier until."
    elif lines and (seen < len(found.results) or seen == limit):
        remark = f"For what came earlier, call again with skip {seen}."
    shown = lines[::-1] or ["Nothing is remembered from that period."]
    return markup.lines(*shown, remark, *(notice.detail for notice in found.warnings))


@tool("read")
def list_threads(use: Use, arguments: ThreadPage) -> str:
    """List this user's conversations (threads), the most recently active first."""
    threads, place = use.call.services.threads, use.address.place
    if use.thread(None):
        return markup.lines(*results.leading([_thread(use, threads.get(place))], use.max_tokens))
    position = None if arguments.cursor is None else int(arguments.cursor)

    def page_of(limit: int) -> tuple[list[JsonObject], str | None]:
        page = use.call.services.thread_list.page(place, limit, position)
        return [_thread(use, thread) for thread in page.items], page.next_cursor

    records, cursor = page_of(_lines_for(use))
    lines = results.leading(records, use.max_tokens)
    if len(lines) < len(records):
        cursor = page_of(len(lines))[1]
    remark = f'For more, call again with cursor "{cursor}".' if cursor else ""
    return markup.lines(*lines or ["There are no threads."], remark)


@tool("read")
def read_messages(use: Use, arguments: Reading) -> str:
    """Read a conversation's messages word for word: by id, by a range of positions (seq), or
    with neither, the latest. Use it to see a shortened message whole, or what surrounds one."""
    use = use.of(arguments.resource)
    # A shared resource has no current thread, and its first may be a private agent's.
    unnamed = None if use.address.thread else DEFAULT_THREAD
    thread = use.thread(arguments.thread or unnamed) or use.address.thread
    if arguments.ids and (arguments.first_seq or arguments.last_seq):
        raise Problem(Fault.INVALID, "Give ids or a range, not both.")
    if arguments.offset and len(arguments.ids) != 1:
        raise Problem(Fault.INVALID, "offset: needs exactly one id.")
    if not arguments.ids:
        return _read_range(use, thread, arguments.first_seq, arguments.last_seq)
    entries = use.call.services.history_reader.by_ids(
        use.address.place.in_thread(thread), arguments.ids
    )
    records = [message_record(use, thread, entry) for entry in entries]
    if len(records) == 1:
        return results.excerpt(records[0], use.max_tokens, arguments.offset)
    return results.listed(records, use.max_tokens)


def message_record(use: Use, thread: str, entry: Entry) -> JsonObject:
    """No more than a prompt would hold: never instructions, nor another thread's secrets."""
    record, message = {**use.whose, "id": entry.id, "seq": entry.seq}, entry.message
    is_own = thread == use.address.thread
    if message.role == "system" or not (entry.remember or is_own):
        return {**record, "withheld": True}
    return {
        **record,
        "at": results.minute(entry.header.created_at),
        # So that a stored result can follow a deletion: see forgetting/quotations.py.
        **({} if is_own else {"thread": thread}),
        "role": stand_in(message.role, entry.metadata) or message.role,
        "name": None if message.speaker == message.role else message.speaker,
        "text": entry.text_with_secrets if use.secrets_of in (True, thread) else entry.text,
    }


def _read_range(use: Use, thread: str, first: int | None, last: int | None) -> str:
    is_backward = first is None
    span = use.call.services.history_reader.span(
        use.address.place.in_thread(thread),
        _lines_for(use),
        low=first or 0,
        high=last,
        newest_first=is_backward,
    )
    if span.standing.thread == "new" and thread != use.address.thread:
        raise Problem(Fault.NOT_FOUND, "There is no such thread. list_threads names them.")
    entries = span.entries[::-1] if is_backward else span.entries
    records = [message_record(use, thread, entry) for entry in entries]
    lines = results.leading(records, use.max_tokens)
    stop = entries[len(lines) - 1].seq if len(lines) < len(entries) else span.stopped_at
    remark = ""
    if stop and is_backward:
        remark = f"For earlier ones, call again with last_seq {stop - 1}."
    elif stop:
        remark = f"For later ones, call again with first_seq {stop + 1}."
    shown = lines[::-1] if is_backward else lines
    return markup.lines(*shown or ["There are no such messages."], remark)


def _search(use: Use, **fields: object) -> Results:
    options = SearchOptions.model_validate(
        {"thread": use.thread(None), "agent": use.address.agent, **fields}
    )
    return search(use.call.services.searcher, use.address, options, use.secrets_of)


def _thread(use: Use, thread: Thread) -> JsonObject:
    return {
        "thread": thread.id,
        "current": thread.id == use.address.thread or None,
        "title": thread.title and secrets.masked(veiled(thread.title, thread.withheld)),
        "active_at": results.minute(thread.updated_at),
    }


def _found(use: Use, result: MessageResult) -> JsonObject:
    whose = use.of(result.resource).whose
    record = {**whose, "kind": result.kind, "id": result.id, "thread": result.thread}
    replaced_by = [later.id for later in result.replaced_by]
    record |= {"replaced_by": replaced_by} if replaced_by else {}
    if isinstance(result, MemoryResult):
        at = result.occurred_at
        about: JsonObject = {"priority": result.priority, "status": result.status}
        # Only where it is not the user's word, since every field costs the model tokens.
        about["vouched_by"] = None if result.vouched_by == "user" else result.vouched_by
        return {**record, "at": results.minute(at), **about, "text": result.text}
    at, role = result.created_at, stand_in(result.role, result.metadata) or result.role
    return {**record, "at": results.minute(at), "role": role, "text": result.text}


def _lines_for(use: Use) -> int:
    return min(use.max_tokens // _LINE_TOKENS + 1, _MOST_LINES)
