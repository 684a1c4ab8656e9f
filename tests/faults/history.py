"""What the clients asked and were told, and when."""

import json
import re
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import Any

# Every write holds words that no other does. The first number is that of its resource.
_MARK = re.compile(r"\bz\d+x\d+x\d+\b")
# In halves, so that no scanner takes this file for a leak.
TOKEN = "ghp_" + "Qm7" * 12


def marks_in(text: str) -> list[str]:
    return _MARK.findall(text)


def secret_beside(mark: str) -> str:
    """A word to be forgotten. It is no mark, so the checks expect its message to stay."""
    return f"w{mark[1:].replace('x', 'y')}w"


def owner_of(mark: str) -> int:
    return int(mark[1:].partition("x")[0])


@dataclass(frozen=True)
class Resource:
    number: int
    vault: str
    name: str
    key: str = field(repr=False)
    # The one that it may name in `shared`. From another vault, that name must find nothing.
    team: "Resource | None" = None

    @property
    def is_annex(self) -> bool:
        return self.name.endswith("-annex")

    @property
    def annex(self) -> "Resource":
        """Another resource of the vault, which holds nothing but clones of this one's threads."""
        return replace(self, name=f"{self.name}-annex")

    def guest(self, name: str) -> "Resource":
        """Another resource of the vault, which is merged into this one."""
        return replace(self, name=f"{self.name}-guest-{name}")


class Outcome(Enum):
    DONE = "done"
    REFUSED = "refused"
    # A 429 or a passing 409, which promises that nothing changed. It was not tried again.
    TURNED_AWAY = "turned away"
    # It failed, and the client did not try again. It may have happened, once.
    UNKNOWN = "unknown"


@dataclass
class Call:
    """One operation, from its first request to the last reply to any repeat of it."""

    kind: str
    resource: Resource
    fields: dict[str, Any]
    started: float
    ended: float = 0
    outcome: Outcome = Outcome.UNKNOWN
    reply: Any = None
    requests: int = 0
    # How many of them failed with a 5xx.
    failures: int = 0
    # The marks that it removes by name.
    removes: tuple[str, ...] = ()
    # The secret that it forgets.
    forgets: str = ""

    @property
    def thread(self) -> str | None:
        return self.fields.get("records", [self.fields])[0].get("thread")

    @property
    def is_done(self) -> bool:
        return self.outcome is Outcome.DONE

    @property
    def may_have_happened(self) -> bool:
        return self.outcome in (Outcome.DONE, Outcome.UNKNOWN)

    @property
    def is_blind_pop(self) -> bool:
        """Whether it may have taken a message without saying which."""
        is_repeat = self.is_done and bool(self.reply.get("repeated"))
        return self.kind == "pop" and (is_repeat or self.outcome is Outcome.UNKNOWN)

    @cached_property
    def wrote(self) -> list[str]:
        names = ("messages", "memories", "patch", "value", "records", "arguments")
        return list(dict.fromkeys(marks_in(json.dumps([self.fields.get(name) for name in names]))))

    @cached_property
    def saw(self) -> set[str]:
        return set(marks_in(json.dumps(self.reply).replace("\\n", " ")))

    def __str__(self) -> str:
        when = f"{self.started:.3f} to {self.ended:.3f}"
        return f"{self.kind} {json.dumps(self.fields)} ({self.outcome.value}, {when})"


@dataclass(frozen=True)
class Violation:
    promise: str
    detail: str

    def __str__(self) -> str:
        return f"{self.promise}: {self.detail}"
