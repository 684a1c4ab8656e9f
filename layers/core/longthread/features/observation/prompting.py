"""Turning messages and memories into what the background model is asked.

The system text of a job is the same for every call under the same settings, so that a provider
can cache it. All that varies, today's date included, goes in the user's message.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

from longthread.features.agents.settings import ProfileSettings
from longthread.features.history.briefs import stand_in
from longthread.features.history.entry import Entry
from longthread.features.memories.record import Record
from longthread.features.observation import reply_schemas
from longthread.formats.abridging import abridge
from longthread.providers.models import Prompt
from longthread.runtime import tokens
from longthread.values import clock, markup

TOOL_TOKENS = 1_000
SPEECH_TOKENS = 4_000
_LONGEST_FILE = 8 * SPEECH_TOKENS
# A date takes as many tokens as a short message, so it is given again only after a pause.
_PAUSE = timedelta(hours=1)
# Less than the true figure, since a model cannot count and a profile that is too long is cut.
_WORDS_PER_TOKEN = 0.5
# Said only where it applies, since every call pays for it.
_OF_OTHER_TASKS = (
    "List in took_over the labels of those that the messages continue, finish or give up."
)
STRENGTHS = (
    "Aim for about two thirds of the present length.",
    "A first try was too long. Aim for under half of the present length.",
    "Two tries were too long. Aim for a quarter of the present length: only the essentials.",
)


def instructions(name: str, *additions: str) -> str:
    return "\n\n".join(text.strip() for text in (_prompt_file(name), *additions) if text.strip())


def cost(entry: Entry) -> int:
    """About what the entry takes in a transcript."""
    given = sum(tokens.count(file["text"][:_LONGEST_FILE]) for file in entry.attachments)
    return min(entry.header.tokens + given, _cap(entry)) if entry.is_memorable else 0


def transcript(entries: Sequence[Entry], room: int, *, with_results: bool = True) -> str:
    """Messages that cannot be parted, such as a call and its results, share `room` tokens."""
    sizes = list(map(cost, entries))
    share = tokens.fair_share(sizes, room) if sum(sizes) > room else SPEECH_TOKENS

    def line(entry: Entry, earlier: datetime | None) -> str:
        message, at = entry.message, entry.header.created_at
        who = stand_in(message.role, entry.metadata) or message.role
        if who == message.role != message.speaker:
            who = f"{markup.name(message.speaker)} ({message.role})"
        text = entry.text if with_results else entry.words or "[no words]"
        said = f"{who}: {abridge(text, min(_cap(entry), share))}"
        if earlier and earlier.date() == at.date() and abs(at - earlier) < _PAUSE:
            return said
        return f"{at.date().isoformat()} {at:%H:%M %A}, {said}"

    return _numbered(map(line, entries, (None, *(entry.header.created_at for entry in entries))))


def observe(
    transcript: str,
    own: Sequence[Record],
    related: Sequence[Record],
    task: str,
    other_tasks: Mapping[str, str],
    additions: str,
) -> Prompt:
    # Labels, so that a number always means a message.
    def known(records: Sequence[Record], first: int) -> str:
        heads = enumerate(_heads(records, with_priority=False), start=first)
        entries = zip(heads, records, strict=True)
        return markup.lines(
            *(markup.entry(f"[K{at}] {head}", record.line.text) for (at, head), record in entries)
        )

    left = markup.lines(*(markup.entry(f"[{label}] ", text) for label, text in other_tasks.items()))
    user = markup.lines(
        markup.frame("known_memories", known(own, 1)),
        markup.frame("from_other_threads", known(related, len(own) + 1)),
        markup.frame("current_task", left, 'of="other threads"'),
        left and _OF_OTHER_TASKS,
        markup.frame("current_task", markup.entry("", task)),
        transcript,
    )
    return Prompt("observe", instructions("observe", additions), user, reply_schemas.OBSERVE)


def reflect(records: Sequence[Record], strength: int, additions: str) -> Prompt:
    system = instructions("reflect", STRENGTHS[strength], additions)
    user = markup.lines(_today(), _numbered(_described(records)))
    return Prompt("reflect", system, user, reply_schemas.REFLECT)


def consolidate(records: Sequence[Record], skills: Sequence[Record], additions: str) -> Prompt:
    known = markup.frame("skills", _listed(skills))
    user = markup.lines(known, _today(), _numbered(_described(records)))
    return Prompt("reflect", instructions("consolidate", additions), user, reply_schemas.REFLECT)


def profile(
    lines: Sequence[Record],
    given: Sequence[Record],
    new: Sequence[Record],
    settings: ProfileSettings,
    additions: str,
) -> Prompt:
    """`given` are the lines that the model did not write, and may not change."""
    sections = (f"- {section.name}: {section.instructions}" for section in settings.sections)
    words = int(settings.max_tokens * _WORDS_PER_TOKEN)
    shape = markup.lines(f"The whole profile has at most {words} words. Its sections:", *sections)
    fixed = markup.frame("profile", _listed(given))
    user = markup.lines(
        _today(),
        fixed and f"These lines are fixed. Neither repeat nor contradict them.\n{fixed}",
        _numbered((*map(_profile_line, lines), *_described(new))),
    )
    return Prompt("profile", instructions("profile", shape, additions), user, reply_schemas.PROFILE)


@cache
def _prompt_file(name: str) -> str:
    return (Path(__file__).parent / "prompts" / f"{name}.md").read_text(encoding="utf-8")


def _cap(entry: Entry) -> int:
    return TOOL_TOKENS if entry.message.role == "tool" else SPEECH_TOKENS


def _today() -> str:
    return f"Today is {clock.today()}."


def _described(records: Sequence[Record]) -> Iterator[str]:
    heads = _heads(records, with_priority=True)
    return (head + record.text for head, record in zip(heads, records, strict=True))


def _heads(records: Sequence[Record], *, with_priority: bool) -> Iterator[str]:
    earlier = None
    for record in records:
        day = record.said_at.date()
        marks = (record.priority * with_priority, "standing" * record.standing, record.remarks)
        said = ", ".join(filter(None, marks))
        yield f"{day.isoformat()} " * (day != earlier) + f"({said}) " * bool(said)
        earlier = day


def _profile_line(line: Record) -> str:
    as_of = f"as of {line.said_at.date().isoformat()}" * bool(line.expires_at)
    marks = (f"in {line.section}", as_of, line.remarks)
    return f"({', '.join(filter(None, marks))}) {line.text}"


def _listed(records: Iterable[Record]) -> str:
    return markup.lines(*(markup.entry("- ", record.text) for record in records))


def _numbered(texts: Iterable[str]) -> str:
    lines = (markup.entry(f"[{at}] ", text) for at, text in enumerate(texts, start=1))
    return markup.frame("numbered", "\n".join(lines))
