"""Parsing JSON and JSON Lines."""

import re
from functools import lru_cache

from longthread.cli.failure import Unreadable
from longthread.cli.files import Text
from longthread.cli.importers.fields import CONTENT, HISTORY, SPEAKER, TURNS, folded
from longthread.cli.importers.files.json_text import JsonText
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
    source = JsonText(text)
    try:
        while source.peek():
            file.put(_node(source, file, 0))
    except RecursionError:
        cause = f"more than {limits.NESTING_LEVELS} levels of nesting"
        raise Unreadable(source.where(), cause) from None


def _node(source: JsonText, file: ParsedFile, depth: int) -> Node:
    """The next value, with its long lists on disk."""
    opening, where = source.peek(), source.where()
    if depth > limits.NESTING_LEVELS:
        raise RecursionError
    if opening == "[":
        elements = file.new_list()
        for _ in source.members("[]"):
            file.put(_node(source, file, depth + 1), elements)
        return Node(where, elements)
    if opening != "{":
        return Node(where, source.whole())
    if (whole := source.glance()) and not any(map(_may_hold_records, whole[0])):
        source.move_to(whole[1])
        return Node(where, whole[0])
    node = Node(where, _members(source, file, depth))
    return Node(where, file.whole(node.value)) if node.lists and _is_record(node.value) else node


def _members(source: JsonText, file: ParsedFile, depth: int) -> JsonObject:
    members: list[tuple[str, Json]] = []
    redis_keys = None
    for _ in source.members("{}"):
        where, name = source.where(), source.name()
        if not redis_keys and _MASTRA_KEY.match(name):
            # An object of Redis keys is as good as a list of them.
            redis_keys = file.new_list()
            for earlier, value in members:
                file.put(_redis_key(where, earlier, file.whole(value)), redis_keys)
            members = [("keys", redis_keys)]
        if redis_keys:
            file.put(_redis_key(where, name, source.whole()), redis_keys)
        elif source.peek() == "[" and folded(name) in _LISTS:
            members.append((name, _node(source, file, depth + 1).value))
        else:
            members.append((name, source.whole()))
    return source.gathered(members)


@lru_cache(maxsize=1024)
def _may_hold_records(name: str) -> bool:
    return folded(name) in _LISTS or bool(_MASTRA_KEY.match(name))


def _redis_key(where: str, name: str, value: Json) -> Node:
    is_typed = isinstance(value, dict) and "value" in value
    return Node(where, {"key": name, "value": value["value"] if is_typed else value})


def _is_record(members: JsonObject) -> bool:
    """As against something that only holds records. A message may have `results` of its own."""
    names = set(map(folded, members))
    lists = {folded(name) for name, held in members.items() if isinstance(held, StoredList)}
    if lists.issubset(HISTORY) and any(map(names.issuperset, TURNS)):
        return True
    is_spoken = not names.isdisjoint(SPEAKER) and not names.isdisjoint(CONTENT)
    return "messages" not in names and (is_spoken or bool(names & {"role", "memory", "value"}))
