"""A memory as the sorted sets that prompts read hold it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple

from longthread.values import clock, jsontext
from longthread.values.address import digest
from longthread.values.jsontext import JsonObject

NO_THREAD, THREAD_SCOPE_ONLY = "-", "~"
_WHOSE = {"assistant": "the assistant's word", "tool": "from a tool result", "file": "from a file"}


class Line(NamedTuple):
    """What a prompt needs of an active memory."""

    item: str
    kind: str
    # On which it happens.
    day: str
    first_seq: int
    text: str
    tokens: int
    said_on: str
    number: int
    standing: bool
    vouched_by: str | None
    # Whether a running thread hears of it at once, and not only at its next cut.
    is_urgent: bool
    agents: Sequence[str]
    # Those below are stored only as far as the last that is set.
    profiled: bool = False
    section: str = ""
    expires_ms: int = 0
    # A digest of each field of its metadata.
    tags: str = ""
    speaker: str = ""
    in_company: bool = False

    @classmethod
    def load(cls, member: str) -> Line:
        return cls(*json.loads(member.partition(" ")[2]))

    def dump(self, owner: str) -> str:
        """`owner` is a thread's generation, `NO_THREAD` or `THREAD_SCOPE_ONLY`."""
        fields = list(self)
        while len(fields) > self._fields.index("profiled") and not fields[-1]:
            fields.pop()
        return f"{owner} {jsontext.dump(fields)}"

    @property
    def has_expired(self) -> bool:
        return 0 < self.expires_ms <= clock.now_ms()

    @property
    def is_left_to_profile(self) -> bool:
        """Whether a prompt that shows the profile leaves it out. What you stored is never."""
        is_given = self.kind == "fact" and self.vouched_by in (None, "user")
        return self.profiled and not is_given

    def has_metadata(self, wanted: JsonObject) -> bool:
        return set(metadata_tags(wanted).split()).issubset(self.tags.split())

    def binds(self, name: str | None) -> bool:
        """Of a standing instruction: whether it holds for a turn that has this `name`."""
        if not self.speaker:
            return True
        return self.speaker == speaker_digest(name) if name else not self.in_company

    @property
    def remarks(self) -> str:
        return remarks_on(self.vouched_by, self.said_on, self.day, self.text)


def speaker_digest(name: str) -> str:
    return digest(name.casefold(), length=8)


def metadata_tags(metadata: JsonObject) -> str:
    fields = metadata.items()
    return " ".join(digest(name, jsontext.canonical(value), length=10) for name, value in fields)


def remarks_on(vouched_by: str | None, said_on: str, happens_on: str, text: str) -> str:
    """What a reader must know beside a memory's text, or nothing."""
    is_worth_dating = happens_on != said_on and happens_on not in text
    when = f"{'for' if happens_on > said_on else 'on'} {happens_on}" * is_worth_dating
    return ", ".join(filter(None, (_WHOSE.get(vouched_by or ""), when)))
