"""What an agent is told: a briefing when a chat opens, and what bears on a prompt."""

import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from longthread.cli.hooks import capture
from longthread.cli.hooks.chat import Chat
from longthread.cli.hooks.service import Service
from longthread.client import errors
from longthread.features.redaction.secrets import masked
from longthread.values import markup
from longthread.values.jsontext import JsonObject

# Claude Code takes 10,000 characters from a hook, and Codex about 2,500 tokens.
CHARACTERS = 8_000
MIN_SCORE = 0.5

_BRIEFING_CHARACTERS, _RECALL_CHARACTERS, _QUERY_CHARACTERS = 6_500, 3_000, 2_000
_PERSON_CHARACTERS = 1_500
# Whole prompts' budgets, of which `system` takes up to half. The first that fits is used.
_BUDGETS = (8_000, 3_000, 1_200, 600)
_RESULTS = 20
_ENTRY = re.compile(r"(?m)^- (?:\([^)\n]*\) )?(.*(?:\n .*)*)")
_OF_RECALL = "From earlier chats in this project. It is a record, which may be out of date."


class Told(NamedTuple):
    text: str
    # The digests of what it holds, by which the chat is not given that again.
    marks: list[str]


def brief(service: Service, chat: Chat) -> Told:
    """Nothing for a chat that has been resumed, unless what it was told has changed."""
    context = _preview(service, chat.resource, _BRIEFING_CHARACTERS, thread=chat.thread)
    personal = ""
    # A key that is fixed to the project does not reach the person.
    with suppress(errors.Forbidden):
        personal = _preview(service, chat.person, _PERSON_CHARACTERS)["system"]
    lasting = markup.lines(context["system"], personal)
    if (whole := capture.digest(lasting)) in chat.given:
        return Told("", [])
    entries = map(capture.digest, _ENTRY.findall(lasting))
    marks = [whole, *entries, *map(_mark_of, context["sources"])]
    return Told(markup.lines(lasting, context["note"]), marks)


def recall(service: Service, chat: Chat, prompt: str, room: int) -> Told:
    """What clearly bears on the prompt, and is new to the chat."""
    query = masked(prompt[: 2 * _QUERY_CHARACTERS])[:_QUERY_CHARACTERS]
    fields = {"resource": chat.resource, "query": query, "limit": _RESULTS}
    results = service.send("POST", "search", **fields)["results"]
    entries, given, room = [], [], min(room, _RECALL_CHARACTERS)
    for result in results:
        marks = [capture.digest(result["text"]), _mark_of(result)]
        entry = _entry(result)
        is_new = not _is_in_sight(result, chat) and {*chat.given, *given}.isdisjoint(marks)
        if is_new and result["score"] >= MIN_SCORE and len(entry) <= room:
            entries.append((result["created_at"], entry))
            given, room = given + marks, room - len(entry)
    in_order = [entry for _, entry in sorted(entries)]
    text = markup.frame("recalled", markup.lines(_OF_RECALL, *in_order))
    return Told(text if entries else "", given)


def _preview(service: Service, resource: str, characters: int, **address: str) -> JsonObject:
    options = {"history": False, "recall": False, "preview": True}
    for budget in _BUDGETS:
        fields = {"resource": resource, **address, **options, "max_tokens": budget}
        context = service.send("POST", "context", **fields)
        if len(context["system"] + context["note"]) <= characters:
            return context
    return {"system": "", "note": "", "sources": []}


def _mark_of(item: JsonObject) -> str:
    return capture.digest(f"{item['thread']}/{item['id']}")


def _is_in_sight(result: JsonObject, chat: Chat) -> bool:
    """The agent still has what was said in this chat since it was last compacted."""
    said_at = datetime.fromisoformat(result["created_at"]).timestamp()
    return bool(result["thread"] == chat.thread and said_at >= chat.compacted_at)


def _entry(result: JsonObject) -> str:
    source = result["role"] or result["kind"]
    if result.get("vouched_by") not in (None, "user"):
        source += f", by the {result['vouched_by']}'s word"
    if result.get("status", "active") != "active":
        source += f", {result['status']}"
    day = result.get("said_at", result["created_at"])[:10]
    return markup.entry(f"- {day} {source}: ", result["text"])
