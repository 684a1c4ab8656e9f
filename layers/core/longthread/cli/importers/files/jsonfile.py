"""Parsing JSON and JSON Lines."""

import re
from collections.abc import Iterator

from longthread.cli.failure import Unreadable
from longthread.cli.files import Text
from longthread.cli.importers.fields import CONTENT, HISTORY, SPEAKER, TURNS, folded
from longthread.cli.importers.files.json_events import Event, JsonEvents
from longthread.cli.importers.files.parsed import Node, ParsedFile, StoredList
from longthread.values import limits
from longthread.values.jsontext import Json, JsonObject

# The lists that can be of any length. All else is read whole.
_LISTS = {
    *("messages", "conversations", "conversation", "threads", "chats", "history", "turns"),
    *("transcript", "chat", "chathistory", "dialog", "dialogue", "sessions", "log"),
    *("results", "memories", "data", "items", "records", "rows", "entries"),
}
_MASTRA_KEY = re.compile(r"(mastra_\w+|msg-idx|thread):")
_START = re.compile(r"([\s\ufeff]*(```|//|#).*\n)*[\s\ufeff]*(\{|\[\s*([\[{\]\"]|$))")


def is_json(start: str) -> bool:
    return bool(_START.match(start))


def parse(text: Text, file: ParsedFile) -> None:
    events = JsonEvents(text)
    try:
        for event in events.stream:
            file.put(_node(event, events, file, 0))
    except RecursionError:
        cause = f"more than {limits.NESTING_LEVELS} levels of nesting"
        raise Unreadable(events.where(), cause) from None


def _node(first: Event, events: JsonEvents, file: ParsedFile, depth: int) -> Node:
    """The value that starts with `first`, with its long lists on disk."""
    (kind, scalar), where = first, events.where()
    if depth > limits.NESTING_LEVELS:
        raise RecursionError
    if kind == "start_array":
        elements = file.new_list()
        for event in _until("end_array", events):
            file.put(_node(event, events, file, depth + 1), elements)
        return Node(where, elements)
    if kind != "start_map":
        return Node(where, scalar)
    node = Node(where, _members(events, file, depth))
    return Node(where, file.whole(node.value)) if node.lists and _is_record(node.value) else node


def _members(events: JsonEvents, file: ParsedFile, depth: int) -> JsonObject:
    members: JsonObject = {}
    redis_keys = None
    for _, name in _until("end_map", events):
        where, first = events.where(), next(events.stream)
        if not redis_keys and _MASTRA_KEY.match(name):
            # An object of Redis keys is as good as a list of them.
            redis_keys = file.new_list()
            for earlier, value in members.items():
                file.put(_redis_key(where, earlier, file.whole(value)), redis_keys)
            members = {"keys": redis_keys}
        if redis_keys:
            file.put(_redis_key(where, name, _whole(first, events)), redis_keys)
        elif first[0] != "start_array" or folded(name) not in _LISTS:
            members[name] = _whole(first, events)
        elif name in members:
            raise Unreadable(where, f"the object has {name!r} twice")
        else:
            members[name] = _node(first, events, file, depth + 1).value
    return members


def _whole(first: Event, events: JsonEvents) -> Json:
    kind, scalar = first
    if kind == "start_array":
        return [_whole(event, events) for event in _until("end_array", events)]
    if kind == "start_map":
        return {name: _whole(next(events.stream), events) for _, name in _until("end_map", events)}
    return scalar


def _until(end: str, events: JsonEvents) -> Iterator[Event]:
    return iter(events.stream.__next__, (end, None))


def _redis_key(where: str, name: str, value: Json) -> Node:
    is_typed = isinstance(value, dict) and "value" in value
    return Node(where, {"key": name, "value": value["value"] if is_typed else value})


def _is_record(members: JsonObject) -> bool:
    """As against something that only holds records. A message may have `results` of its own."""
    names = set(map(folded, members))
    lists = {folded(name) for name, it in members.items() if isinstance(it, StoredList)}
    if lists.issubset(HISTORY) and any(map(names.issuperset, TURNS)):
        return True
    is_spoken = not names.isdisjoint(SPEAKER) and not names.isdisjoint(CONTENT)
    return "messages" not in names and (is_spoken or bool(names & {"role", "memory", "value"}))
