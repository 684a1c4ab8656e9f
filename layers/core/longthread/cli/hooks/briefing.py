"""What an agent is told: a briefing when a chat opens, and what bears on a prompt."""

import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from longthread.cli.hooks import capture
from longthread.cli.hooks.chat import Chat
from longthread.cli.service import Service
from longthread.client import errors
from longthread.features.redaction.secrets import masked
from longthread.values import markup
from longthread.values.jsontext import JsonObject

# Claude Code takes 10,000 characters from a hook, and Codex about 2,500 tokens. Bytes bound both.
_MOST_BYTES = 8_000

_CLEAR_SCORE, _ANY_SCORE = 0.55, 0.05
_BRIEFING_BYTES, _PERSON_BYTES, _RECALL_BYTES = 6_500, 1_500, 3_000
_QUERY_CHARACTERS, _RESUMING_CHARACTERS = 2_000, 200
# Whole prompts' budgets, of which `system` takes up to half. The first that fits is used.
_BUDGETS = (8_000, 3_000, 1_200, 600)
_RESULTS = 30
_ENTRY = re.compile(r"(?m)^- (?:\([^)\n]*\) )?(.*(?:\n .*)*)")
# "Thanks" and "run the tests" match earlier chats word for word, and need nothing from them.
_NAMES_A_TOPIC = re.compile(
    r"\A(\S+\s+){3}\S|\A\S+\s.*[?？]\Z"  # Four words, or a question.
    r"|\w[_./]\w|[a-z][A-Z]"  # A name in code.
    r"|[^\x00-\u0dff\s]{6}"  # Some words of a script that has no spaces.
)
_STOP = re.compile(r"(?ms)^<unfinished>$.*^It stopped at:$.*^</unfinished>")
_OF_RECALL = "From earlier chats in this project. It is a record, which may be out of date."


class Told(NamedTuple):
    text: str
    # The digests of what it holds, by which the chat is not given that again.
    marks: list[str]


def brief(service: Service, chat: Chat) -> Told:
    """Nothing for a chat that has been resumed, unless what it was told has changed."""
    context = _preview(service, chat.resource, _BRIEFING_BYTES, thread=chat.thread)
    personal = ""
    # A key that is fixed to the project does not reach the person.
    with suppress(errors.Forbidden):
        personal = _preview(service, chat.person, _PERSON_BYTES)["system"]
    lasting = markup.lines(context["system"], personal)
    if (whole := capture.digest(lasting)) in chat.given:
        return Told("", [])
    entries = map(capture.digest, _ENTRY.findall(lasting))
    marks = [whole, *entries, *map(_mark_of, context["sources"])]
    return Told(markup.lines(lasting, context["note"]), marks)


def handover(service: Service, chat: Chat, prompt: str) -> Told:
    """Where the last chat stopped, if this chat's first prompt takes that work up."""
    if chat.turns > 1 or len(prompt) > _RESUMING_CHARACTERS:
        return Told("", [])
    context = _preview(service, chat.resource, _BRIEFING_BYTES, thread=chat.thread)
    found = _STOP.search(context["note"])
    return Told(found[0], list(map(_mark_of, context["sources"]))) if found else Told("", [])


def recall(service: Service, chat: Chat, prompt: str, beside: str) -> Told:
    """What clearly bears on the prompt, and is new to the chat. It must fit `beside` that text."""
    query = masked(prompt[: 2 * _QUERY_CHARACTERS])[:_QUERY_CHARACTERS]
    if not _NAMES_A_TOPIC.search(query):
        return Told("", [])
    fields = {"query": query, "limit": _RESULTS, "min_score": _ANY_SCORE}
    results = service.send("POST", "search", resource=chat.resource, **fields)["results"]
    given: list[str] = []
    entries, room = [], min(_MOST_BYTES - _size(beside), _RECALL_BYTES)
    for result in _bearing([found for found in results if not _is_in_sight(found, chat)]):
        marks = [capture.digest(result["text"]), _mark_of(result)]
        is_new = {*chat.given, *given}.isdisjoint(marks)
        if is_new and _size(entry := _entry(result)) <= room:
            entries.append((result["created_at"], entry))
            given, room = given + marks, room - _size(entry)
    in_order = [entry for _, entry in sorted(entries)]
    text = markup.frame("recalled", markup.lines(_OF_RECALL, *in_order))
    return Told(text if entries else "", given)


def _bearing(results: list[JsonObject]) -> list[JsonObject]:
    """The clear matches, best first. After the best come the user's other words in its chat:
    a request matches a later one like it, but what was decided came after, and may be only "Seven".
    """
    clear = [result for result in results if result["score"] >= _CLEAR_SCORE]
    thread = clear[0]["thread"] if clear else None
    decided = [each for each in results if each["role"] == "user" and each["thread"] == thread]
    return [*clear[:1], *decided, *clear[1:]]


def _preview(service: Service, resource: str, most_bytes: int, **address: str) -> JsonObject:
    options = {"history": False, "recall": False, "preview": True}
    for budget in _BUDGETS:
        fields = {"resource": resource, **address, **options, "max_tokens": budget}
        context = service.send("POST", "context", **fields)
        if _size(context["system"] + context["note"]) <= most_bytes:
            return context
    return {"system": "", "note": "", "sources": []}


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _mark_of(item: JsonObject) -> str:
    return capture.digest(f"{item['thread']}/{item['id']}")


def _is_in_sight(result: JsonObject, chat: Chat) -> bool:
    """The agent still has what was said in this chat since it was last compacted."""
    said_at = datetime.fromisoformat(result["created_at"]).timestamp()
    return bool(result["thread"] == chat.thread and said_at >= chat.compacted_at)


def _entry(result: JsonObject) -> str:
    voucher = result.get("vouched_by") or "user"
    remarks = {
        "unverified": result["role"] == "tool",
        f"the {voucher}'s word": voucher != "user",
        "out of date": result["replaced_by"] or result.get("status", "active") != "active",
    }
    source = ", ".join([result["role"] or result["kind"], *filter(remarks.get, remarks)])
    day = result.get("said_at") or result["created_at"]
    later = (markup.entry("- Corrected since: ", each["text"]) for each in result["replaced_by"])
    return markup.lines(markup.entry(f"- {day[:10]} {source}: ", result["text"]), *later)
