"""Turning messages and memories into what the background model is asked."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from longthread.features.history.briefs import BRIEF, is_brief
from longthread.features.history.entry import Entry
from longthread.features.memories.record import Record
from longthread.features.observation.reply_schemas import consolidating, observing, reflecting
from longthread.providers.models import Prompt
from longthread.runtime import tokens
from longthread.values import clock, markup

TOOL_TOKENS = 1_000
SPEECH_TOKENS = 4_000
_SHORTENED = " [… shortened …] "
STRENGTHS = (
    "Aim for about two thirds of the present length.",
    "A first try was too long. Aim for under half of the present length.",
    "Two tries were too long. Aim for a quarter of the present length: only the essentials.",
)


def instructions(name: str, *additions: str) -> str:
    return "\n\n".join(text.strip() for text in (_prompt_file(name), *additions) if text.strip())


def cost(entry: Entry) -> int:
    """About what the entry takes in a transcript."""
    return min(entry.header.tokens, _cap(entry)) if entry.is_memorable else 0


def transcript(entries: Iterable[Entry], *, with_results: bool = True) -> str:
    def line(entry: Entry) -> str:
        message, at = entry.message, entry.header.created_at
        who = (
            message.role
            if message.speaker == message.role
            else f"{markup.name(message.speaker)} ({message.role})"
        )
        if is_brief(message.role, entry.metadata):
            who = BRIEF
        uses_tools = message.is_tool_traffic or message.tool_outputs
        text = _spoken(entry) if uses_tools and not with_results else entry.text
        text = tokens.abridge(text, _cap(entry), _SHORTENED)
        return f"{at.date().isoformat()} {at:%H:%M %A}, {who}: {text}"

    return _numbered(map(line, entries))


def observe(
    entries: Sequence[Entry],
    own: Sequence[Record],
    related: Sequence[Record],
    task: str,
    additions: str,
) -> Prompt:
    # Labels, so that a number always means a message.
    known = {f"K{at}": record for at, record in enumerate((*own, *related), start=1)}
    lines = [markup.entry(f"[{label}] {_head(it)}", it.line.text) for label, it in known.items()]
    user = markup.lines(
        markup.frame("known_memories", markup.lines(*lines[: len(own)])),
        markup.frame("from_other_threads", markup.lines(*lines[len(own) :])),
        markup.frame("current_task", markup.entry("", task)),
        transcript(entries),
    )
    return Prompt(
        "observe", instructions("observe", additions), user, observing(len(entries), [*known])
    )


def reflect(records: Sequence[Record], strength: int, additions: str) -> Prompt:
    system = instructions("reflect", STRENGTHS[strength], additions)
    return Prompt("reflect", system, _memories(records), reflecting(len(records)))


def consolidate(records: Sequence[Record], additions: str) -> Prompt:
    system = instructions("consolidate", additions)
    return Prompt("reflect", system, _memories(records), consolidating(len(records)))


@cache
def _prompt_file(name: str) -> str:
    return (Path(__file__).parent / "prompts" / f"{name}.md").read_text(encoding="utf-8")


def _spoken(entry: Entry) -> str:
    return entry.words or "[tool use]"


def _cap(entry: Entry) -> int:
    return TOOL_TOKENS if entry.message.role == "tool" else SPEECH_TOKENS


def _memories(records: Iterable[Record]) -> str:
    today = f"Today is {clock.now().date().isoformat()}."
    return markup.lines(today, _numbered(_head(it) + it.text for it in records))


def _head(record: Record) -> str:
    marks = (record.priority, "standing" if record.standing else "", record.remarks)
    return f"{record.said_at.date().isoformat()} ({', '.join(filter(None, marks))}) "


def _numbered(texts: Iterable[str]) -> str:
    lines = (markup.entry(f"[{at}] ", text) for at, text in enumerate(texts, start=1))
    return markup.frame("numbered", "\n".join(lines))
