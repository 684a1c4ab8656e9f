"""Reading a model's reply: tolerant of how it is wrapped, strict about what it claims."""

import json
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from longthread.features.memories.record import PRIORITIES, VOUCHERS, Priority, Voucher
from longthread.providers.models import BadReply, Completion, Prompt
from longthread.values import clock, jsontext, limits, markup
from longthread.values.errors import Problem
from longthread.values.jsontext import Json, JsonObject

_THINKING = re.compile(r"\A\s*<(think|thinking)>.*?</\1>", re.DOTALL)
# An object, or a list of them: not the "[1]" of a sentence before it.
_OPENING = re.compile(r"\{|\[\s*[{\]]")
_MOST_MEMORIES = 300
_MOST_ENTITIES = 16
_LINE_CHARACTERS, _TASK_CHARACTERS = 500, 800
_ECHO_CHARACTERS = 60


@dataclass(frozen=True)
class Draft:
    """A memory as the model wrote it."""

    text: str
    # Zero-based, among what the model was shown.
    sources: tuple[int, ...]
    priority: Priority | None
    date: datetime | None
    entities: tuple[str, ...]
    conflict: bool
    # A reflector's: the sources that no longer hold, or None if it did not say.
    outdated: tuple[int, ...] | None
    # The observer's. `replaces` is zero-based among the known memories.
    standing: bool
    vouched_by: Voucher | None
    replaces: tuple[int, ...]
    merged: str | None
    # The profile's. There `date` is the last day on which the line holds.
    section: str | None


@dataclass(frozen=True)
class Skill:
    """A procedure as the model wrote it."""

    name: str
    when: str
    steps: tuple[str, ...]
    sources: tuple[int, ...]


@dataclass(frozen=True)
class Answer:
    """A reply of the model, checked against what it was shown."""

    memories: list[Draft] = field(default_factory=list)
    keep: frozenset[int] = frozenset()
    # The reason for each memory that has passed.
    lapsed: dict[int, str] = field(default_factory=dict)
    skills: list[Skill] = field(default_factory=list)
    current_task: str | None = None
    # The labels of other threads' tasks that this one has gone on with.
    took_over: frozenset[str] = frozenset()
    title: str | None = None


def json_in(completion: Completion) -> Json:
    """The reply's JSON value, whatever prose, fence or reasoning stands around it."""
    if completion.stopped:
        raise BadReply(f"the reply stopped early ({completion.stopped})")
    text = _THINKING.sub("", completion.text).strip()
    opening = _OPENING.search(text)
    try:
        start = opening.start() if opening and not text.startswith(("[", '"')) else 0
        value = json.JSONDecoder(strict=False).raw_decode(text, start)[0]
        jsontext.require_shallow("The reply", value)
        limits.require_within("The reply", len(jsontext.dump(value)), limits.MESSAGE_BYTES // 10)
    except (ValueError, RecursionError, Problem):
        raise BadReply("the reply is not whole JSON of a usable size") from None
    return value


def read_answer(completion: Completion, prompt: Prompt, shown: int, known: int = 0) -> Answer:
    reply = json_in(completion)
    reply = {"memories": reply} if isinstance(reply, list) else reply
    if not isinstance(reply, dict) or not isinstance(reply.get("memories"), list):
        raise BadReply("the reply has no list of memories")
    drafts = [_draft(entry, shown, known) for entry in reply["memories"]]
    if any(draft.text.startswith(prompt.system[:_ECHO_CHARACTERS]) for draft in drafts):
        raise BadReply("a memory recites the instructions")
    return Answer(
        memories=_distinct(drafts),
        keep=frozenset(_positions(reply.get("keep") or [], shown)),
        lapsed=dict(_lapse(entry, shown) for entry in _listed(reply.get("retire"))),
        skills=[_skill(entry, shown) for entry in _listed(reply.get("skills"))],
        current_task=_line(reply.get("current_task"), _TASK_CHARACTERS),
        took_over=frozenset(str(label).strip("[] ") for label in _listed(reply.get("took_over"))),
        title=_line(reply.get("title")),
    )


def _draft(entry: Json, shown: int, known: int) -> Draft:
    if not isinstance(entry, dict) or not (text := _text(entry.get("text"))):
        raise BadReply("a memory has no text")
    if not (sources := _positions(entry.get("sources"), shown)):
        raise BadReply("a memory cites nothing")
    names = (_line(name) for name in _listed(entry.get("entities")))
    entities = {name.casefold(): name[: limits.ID_CHARACTERS] for name in names if name}
    priority, voucher = str(entry.get("priority")).lower(), entry.get("vouched_by")
    outdated, labels = entry.get("outdated"), map(str, _listed(entry.get("replaces")))
    return Draft(
        text=text,
        sources=sources,
        priority=priority if priority in PRIORITIES else None,
        date=_date(entry),
        entities=tuple(entities.values())[:_MOST_ENTITIES],
        conflict=entry.get("conflict") is True,
        outdated=None if outdated is None else _among(_positions(outdated, shown), sources),
        standing=entry.get("standing") is True,
        vouched_by=voucher if voucher in VOUCHERS else None,
        replaces=_positions([label.strip("[K") for label in labels], known),
        merged=_text(entry.get("merged")),
        section=_line(entry.get("section")),
    )


def _text(value: Json) -> str | None:
    text = jsontext.well_formed(value.strip()) if isinstance(value, str) else ""
    if len(text) > limits.MEMORY_CHARACTERS or _loops(text):
        raise BadReply("a memory runs on or repeats itself")
    return text or None


def _among(positions: tuple[int, ...], sources: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(at for at in positions if at in sources)


def _lapse(entry: Json, shown: int) -> tuple[int, str]:
    fields = entry if isinstance(entry, dict) else {}
    positions, reason = _positions(fields.get("source"), shown), _line(fields.get("reason"))
    if len(positions) != 1 or not reason:
        raise BadReply("a retirement does not name one memory and a reason")
    return positions[0], reason


def _skill(entry: Json, shown: int) -> Skill:
    if not isinstance(entry, dict):
        raise BadReply("a skill is not an object")
    words = re.findall(r"[^\W_]+", (_line(entry.get("name")) or "").lower())
    name, when = "-".join(words)[:64].strip("-"), _line(entry.get("when")) or ""
    steps = tuple(filter(None, map(_line, _listed(entry.get("steps")))))[:15]
    if not name or not steps:
        raise BadReply("a skill has no name or no steps")
    return Skill(name, when, steps, _positions(entry.get("sources"), shown))


def _positions(cited: Json, shown: int) -> tuple[int, ...]:
    positions = {str(at + 1): at for at in range(shown)}
    numbers = {str(number).strip("[] ").lstrip("0") for number in _listed(cited)}
    if not numbers <= positions.keys():
        raise BadReply("the reply cites what it was not shown")
    return tuple(sorted(positions[number] for number in numbers))


def _distinct(drafts: list[Draft]) -> list[Draft]:
    """A few repeats are merged. A reply that is mostly repeats is a loop."""
    first: dict[str, Draft] = {}
    for draft in drafts:
        earlier = first.setdefault(draft.text, draft)
        sources = tuple(sorted({*earlier.sources, *draft.sources}))
        first[draft.text] = replace(earlier, sources=sources)
    if len(drafts) > _MOST_MEMORIES or len(drafts) >= max(8, 3 * len(first)):
        raise BadReply("the reply repeats itself")
    return list(first.values())


def _loops(text: str) -> bool:
    encoded = text.encode()
    return len(encoded) > 400 and len(zlib.compress(encoded)) < len(encoded) / 6


def _date(entry: JsonObject) -> datetime | None:
    # The date is optional, so one that cannot be read is one not given.
    with suppress(ValueError):
        return clock.parse(str(entry.get("until" if "section" in entry else "date")))
    return None


def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _line(value: Json, most: int = _LINE_CHARACTERS) -> str | None:
    if not isinstance(value, str):
        return None
    return jsontext.well_formed(markup.one_line(value)[:most])
