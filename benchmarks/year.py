"""A new thread's `system`, and what the background model costs, over a simulated year.

python -m benchmarks.year [WEEKS]

One invented person has two sittings a week, and the service's clock is moved to each. Two scripted
models keep her memory: one answers every field and revises its lines, and the other gives only the
least reply that is valid. They show what the service does with replies, not whether prompts work.
"""

import json
import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from longthread.local.web import Response
from longthread.runtime import tokens
from tests.rig import forking
from tests.rig.calendar import calendar
from tests.rig.model import Asked, ScriptedModel
from tests.rig.stack import running

NAME, ALLERGY, PLAN, OLD_HOME, NEW_HOME = "Ingrid", "walnuts", "kayak", "Bergen", "Utrecht"

# By how a sentence opens: its section of the profile, if it belongs in one.
_TOPICS = {
    "My name is": "identity",
    "I live in": "identity",
    "I work as": "identity",
    "I am allergic to": "constraints",
    "I love eating": "preferences",
    "I enjoy reading about": "preferences",
    "I often listen to": "preferences",
    "I plan to": "open",
    "Yesterday I saw": None,
}
_FIRST = [
    f"My name is {NAME}.",
    f"I live in {OLD_HOME}.",
    "I work as a harbour pilot.",
    f"I am allergic to {ALLERGY}.",
    f"I plan to buy a {PLAN} some day.",
]
_KINDS = ["smoked", "Baltic", "early", "winter", "Georgian", "quiet", "baroque", "wild", "coastal"]
_THINGS = {
    "I love eating": ["herring", "plums", "dumplings", "rye bread", "lentils", "quince"],
    "I enjoy reading about": ["railways", "glaciers", "empires", "beetles", "lighthouses"],
    "I often listen to": ["choirs", "fiddles", "ballads", "organ music", "podcasts"],
    "I plan to": ["paint a fence", "visit a market", "mend a quilt", "plant a hedge"],
    "Yesterday I saw": ["herons", "tugboats", "paintings", "gardens", "parades"],
}
_CHAT = (
    "That sounds like a good way to spend an afternoon, and it is nice to hear how the week has "
    "been going. Tell me more whenever you like, or say if there is anything that I can look up."
)
_DETAILS_IN_A_LINE = 8


def _topic(text: str) -> str | None:
    return next((opening for opening in _TOPICS if opening in text), None)


def _told(asked: Asked) -> Iterator[tuple[int, str, str]]:
    """Each numbered item that tells a fact: its number, its topic, and its words from there on."""
    for number, line in enumerate(asked.lines, start=1):
        if topic := _topic(line):
            yield number, topic, line[line.index(topic) :]


def minimal(asked: Asked) -> Any:
    """Copies each fact, merges by cutting, and adds a line for each memory without ever pruning."""
    told = list(_told(asked))
    if asked.name == "observe":
        return {"memories": [{"text": text, "sources": [number]} for number, _, text in told]}
    if asked.name == "profile":
        new = (one for one in told if "(in " not in asked.lines[one[0] - 1] and _TOPICS[one[1]])
        lines = [{"text": text, "sources": [n], "section": _TOPICS[of]} for n, of, text in new]
        return {"memories": lines}
    same = defaultdict(list)
    for number, topic, text in told:
        same[topic if topic == "I live in" else text].append((number, text))
    merges = (group for group in same.values() if len(group) > 1)
    return {"memories": [{"text": one[-1][1], "sources": [n for n, _ in one]} for one in merges]}


def plausible(asked: Asked) -> Any:
    """Gives priorities, corrects what it is shown, and keeps one short line for each topic."""
    reply = minimal(asked)
    if asked.name == "observe":
        for memory in reply["memories"]:
            topic = _topic(memory["text"]) or ""
            priority = {None: "low", "open": "medium"}.get(_TOPICS[topic], "high")
            homes = re.findall(r"^\[(K\d+)\] .*I live in", asked.user, re.MULTILINE)
            replaces = homes if topic == "I live in" else []
            memory |= {"priority": priority, "date": None, "entities": [], "vouched_by": "user"}
            memory |= {"standing": False, "replaces": replaces, "merged": None}
    elif asked.name == "profile":
        by_topic = defaultdict(list)
        for number, topic, text in _told(asked):
            by_topic[text if _TOPICS[topic] == "open" else topic].append((number, topic, text))
        lines = (_line(group) for group in by_topic.values() if _TOPICS[group[0][1]])
        new = {number for memory in reply["memories"] for number in memory["sources"]}
        reply = {"memories": [line for line in lines if new & {*line["sources"]}], "retire": []}
    else:
        for memory in reply["memories"]:
            memory["outdated"] = memory["sources"][:-1] * ("I live in" in memory["text"])
    return reply


def _line(group: list[tuple[int, str, str]]) -> dict[str, Any]:
    topic = group[0][1]
    said = (text.removeprefix(topic).strip(" .") for _, _, text in group)
    details = list(dict.fromkeys(detail for words in said for detail in words.split(", ")))
    kept = details[-(1 if topic == "I live in" else _DETAILS_IN_A_LINE) :]
    sources = [number for number, _, _ in group]
    text = f"{topic} {', '.join(kept)}."
    return {"text": text, "section": _TOPICS[topic], "until": None, "sources": sources}


@dataclass
class Year:
    """What came of it, by week."""

    systems: list[str] = field(default_factory=list)
    # Tokens of the conversations as "said", and those that each job read and wrote by its name.
    tokens: list[Counter[str]] = field(default_factory=list)

    def a_sitting(self, name: str, weeks: slice) -> float:
        return sum(week[name] for week in self.tokens[weeks]) / (2 * len(self.tokens[weeks]))


def _sitting(number: int, moves_at: int, chance: random.Random) -> list[dict[str, str]]:
    facts = [*(_FIRST if number == 0 else ()), *[f"I live in {NEW_HOME}."] * (number == moves_at)]
    for topic in chance.sample(list(_THINGS), 3):
        kind, thing = chance.choice(_KINDS), chance.choice(_THINGS[topic])
        detail = f"{thing} in {kind} style" if _TOPICS[topic] == "open" else f"{kind} {thing}"
        facts.append(f"{topic} {detail}.")
    said = [*facts, *[_CHAT] * 7]
    return [
        {"role": role, "content": content}
        for text in said
        for role, content in (("user", text), ("assistant", _CHAT))
    ]


def live(script: Callable[[Asked], Any], weeks: int) -> Year:
    year, model, chance = Year(), ScriptedModel(), random.Random(1)

    def billed(asked: Asked) -> Response:
        text = json.dumps(script(asked), separators=(",", ":"))
        read, written = tokens.count(asked.system) + tokens.count(asked.user), tokens.count(text)
        year.tokens[-1][asked.name or ""] += read + written
        choice = {"message": {"content": text}, "finish_reason": "stop"}
        usage = {"prompt_tokens": read, "completion_tokens": written}
        return Response.of(200, {"choices": [choice], "usage": usage})

    model.script = model.profile = billed
    variables = {"LONGTHREAD_EMBEDDER": "local:english", **model.variables()}
    with calendar() as days, running(variables, by_hand=True, workers=1) as rig:
        client = rig.client("ingrid")
        for week in range(weeks):
            year.tokens.append(Counter())
            for number in (2 * week, 2 * week + 1):
                days.wait(days=3, hours=11)
                messages = _sitting(number, weeks, chance)
                client.append(*messages, thread=f"sitting {number}")
                year.tokens[-1]["said"] += sum(tokens.count(one["content"]) for one in messages)
                days.wait(hours=1)
                rig.drain("ingrid")
            year.systems.append(client.context(thread="new", recall=False, preview=True)["system"])
        assert client.get("status")["last_error"] is None
    model.server.stop()
    return year


def main(weeks: int = 52) -> None:
    forking.install()
    for script in (plausible, minimal):
        year, quarter = live(script, weeks), weeks // 4
        sizes, last = list(map(tokens.count, year.systems)), year.systems[-1]
        watched = (NAME, ALLERGY, PLAN, OLD_HOME, NEW_HOME)
        print(f"{script.__name__}: `system` has {sizes[0]} tokens at first, {max(sizes)} at most")
        print(f"  at last it has {sizes[-1]}, and says", [word for word in watched if word in last])
        for name in ("said", "observe", "reflect", "profile"):
            each = (year.a_sitting(name, slice(n * quarter, (n + 1) * quarter)) for n in range(4))
            print(f"  {name}, tokens a sitting by quarter:", *(f"{count:.0f}" for count in each))
        print(last)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
