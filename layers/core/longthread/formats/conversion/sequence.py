"""What a provider asks of converted messages taken together: their order, and what may not repeat.

Each repair depends only on what precedes it, so that the front of the prompt stays as it is.
"""

from collections import defaultdict, deque
from itertools import count, groupby
from typing import TypeVar

from longthread.formats import editing
from longthread.formats.conversion import rules
from longthread.formats.conversion.converter import TARGETS
from longthread.formats.message import Format, Message
from longthread.formats.parts import Kind, Part, as_text
from longthread.formats.placeholders import AFTER_RESULTS
from longthread.formats.repair import Repair
from longthread.values.address import digest

Tag = TypeVar("Tag")
_REPLY, _RESULTS, _AFTER_RESULTS, _REST = range(4)
_MOST_CACHE_POINTS = 4
_DOCUMENT_NAME_KEPT = 190


def in_order(step: list[tuple[Message, Tag]], format: Format) -> list[tuple[Message, Tag]]:
    """Each reply as one, then all its results, then whatever came with those."""
    reply, previous = 0, ""
    reply_of: dict[str, int] = {}
    placed = []
    for message, tag in step:
        if previous == "tool" and message.raw.get("content") == [{"text": AFTER_RESULTS}]:
            place = (reply, _AFTER_RESULTS)
        elif message.role == "assistant":
            reply += previous != "assistant"
            reply_of |= {part.call_id: reply for part in message.of_kind(Kind.CALL)}
            place = (reply, _REPLY)
        elif message.role == "tool":
            ids = [result.call_id for result in message.of_kind(Kind.RESULT)]
            place = (reply_of.get(ids[0], reply) if ids else reply, _RESULTS)
        else:
            place = (reply, _REST)
        placed.append((place, message, tag))
        previous = "tool" if place[1] == _AFTER_RESULTS else message.role

    ordered: list[tuple[Message, Tag]] = []
    for (_, stage), group in groupby(sorted(placed, key=lambda row: row[0]), lambda row: row[0]):
        _, messages, tags = zip(*group, strict=True)
        if stage == _REPLY and len(messages) > 1:
            messages = tuple(TARGETS[format].one_reply(list(messages)))
        ordered += zip(messages[:1] if stage == _AFTER_RESULTS else messages, tags, strict=False)
    return ordered


class Sequence:
    """Takes a prompt's messages in order, and repairs each by what came before it."""

    def __init__(self, asked: Format | None) -> None:
        self._asked = asked
        # Each call's tool, by the id that the call is sent with.
        self._tools: dict[str, str] = {}
        # By their stored id, the ids that calls were given, until their results come.
        self._waiting: dict[str, deque[str]] = defaultdict(deque)
        self._item_ids: set[str] = set()
        self._document_names: set[str] = set()
        self._cache_points = 0
        self._has_brief_cache_point = False

    def repaired(
        self, message: Message, format: Format, *, is_own: bool
    ) -> tuple[Message, list[Repair]]:
        made = []
        if edits := self._ids(message, format, is_own=is_own) | self._item_id(message, format):
            message = editing.edited(message, edits)
            made.append(Repair.ID)
        if self._asked == "ai-sdk":
            message = editing.edited(message, self._tool_names(message))
        if format == "converse" and (edits := self._names(message)):
            message = editing.edited(message, edits)
            made.append(Repair.DOCUMENT)
        if format in ("anthropic", "converse") and (edits := self._extra_cache_points(message)):
            message = editing.edited(message, edits)
            made.append(Repair.CACHE_POINT)
        return message, made

    def _ids(self, message: Message, format: Format, *, is_own: bool) -> rules.Edits:
        target, edits = TARGETS[format], rules.Edits()
        # The AI SDK stores an approved call's result under the id that it finds in the prompt.
        approved = {approval.needs for approval in message.of_kind(Kind.APPROVAL)}
        # By their stored id, the ids of this message's calls that no approval has asked about.
        unasked: dict[str, list[str]] = defaultdict(list)
        for part in message.of_kind(Kind.CALL, Kind.RESULT, Kind.APPROVAL):
            if part.kind is Kind.APPROVAL:
                is_request = format == "ai-sdk" and unasked[part.needs]
                if is_request and (new := unasked[part.needs].pop()) != part.needs:
                    edits[(*part.path, *target.call_id_at)] = new
                continue
            waiting = self._waiting[part.call_id]
            if part.kind is Kind.CALL:
                is_kept = part.call_id in approved or self._is_legal(part, format, is_own=is_own)
                approved.discard(part.call_id)
                waiting.append(new := part.call_id if is_kept else self._new_id(part))
                unasked[part.call_id].append(new)
                at, self._tools[new] = target.call_id_at, part.tool
            else:
                new, at = waiting.popleft() if waiting else part.call_id, target.result_id_at
            if new != part.call_id:
                edits[(*part.path, *at)] = new
        return edits

    def _tool_names(self, message: Message) -> rules.Edits:
        """In the AI SDK a result repeats its tool's name."""
        return {
            (*part.path, "toolName"): self._tools.get(part.call_id, "tool")
            for part in message.of_kind(Kind.RESULT)
            if "toolName" not in part.block
        }

    def _is_legal(self, call: Part, format: Format, *, is_own: bool) -> bool:
        target = TARGETS[format]
        # A format may be asked for on the way to any provider, and some of those refuse repeats.
        if call.call_id in self._tools and (self._asked or target.refuses_repeated_ids):
            return False
        return bool((target.own_call_ids if is_own else target.call_ids).fullmatch(call.call_id))

    def _new_id(self, call: Part) -> str:
        return f"call_{digest(call.call_id, str(len(self._tools)), length=24)}"

    def _item_id(self, message: Message, format: Format) -> rules.Edits:
        if format != "responses" or not (item_id := as_text(message.raw.get("id"))):
            return {}
        is_repeated = item_id in self._item_ids
        self._item_ids.add(item_id)
        return rules.without_id(message) if is_repeated else {}

    def _names(self, message: Message) -> rules.Edits:
        edits: rules.Edits = {}
        for path, document in rules.documents(message):
            name = document["name"]
            if name in self._document_names:
                numbered = (f"{name[:_DOCUMENT_NAME_KEPT].strip()} ({n})" for n in count(2))
                name = next(new for new in numbered if new not in self._document_names)
                edits[(*path, "name")] = name
            self._document_names.add(name)
        return edits

    def _extra_cache_points(self, message: Message) -> rules.Edits:
        """Those stored with each turn add up, and a request may have only four."""
        edits: rules.Edits = {}
        for path, block in rules.blocks_in(message):
            if "cachePoint" in block or block.get("cache_control"):
                name = "cachePoint" if "cachePoint" in block else "cache_control"
                self._cache_points += 1
                if self._cache_points > _MOST_CACHE_POINTS:
                    edits[path if name == "cachePoint" else (*path, name)] = editing.REMOVED
                elif not (isinstance(point := block.get(name), dict) and point.get("ttl") == "1h"):
                    self._has_brief_cache_point = True
                elif self._has_brief_cache_point:
                    # One that lasts an hour is refused after one that does not.
                    edits[(*path, name, "ttl")] = editing.REMOVED
        return edits
