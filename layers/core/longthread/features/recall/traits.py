"""The few numbers that Vector keeps with each point, by which an unread card is judged."""

import binascii
import math
import re
import struct
import zlib
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from itertools import filterfalse
from typing import NamedTuple

from longthread.features.recall import cues
from longthread.features.recall.card import Card
from longthread.language import lists
from longthread.language.stems import stems
from longthread.values import jsontext

_PACKED = struct.Struct("<Bb?BHHbIIBB???")
_FIGURE = re.compile(r"\d")
_MOST_LINKS = 8
_FIRST_DAY = 700_000


class Voice(IntEnum):
    PERSON = 0
    REPLY = 1
    CALL = 2
    MEMORY = 3


_REPLYING = frozenset({Voice.REPLY, Voice.CALL})


class Traits(NamedTuple):
    """What is known of a card without its text. The defaults stand in where nothing is."""

    voice: int = Voice.PERSON
    # In hundredths, as is `usual`: the share of its text that is questions.
    asking: int = 0
    is_part: bool = False
    # From 1, the kind of the constraint that it states: see examples.toml.
    constraint: int = 0
    tokens: int = 30
    day: int = 0
    # Its cosine with a query about something else.
    usual: int = 0
    # Checksums, salted with the resource: of its speaker's name, and of who says it and in which
    # words, figures aside.
    speaker: int = 0
    wording: int = 0
    # These are of a person's words or a memory's, since a reply's "I" and its numbers tell little
    # of the user. In hundredths: how much it speaks of the speaker, and how much it tells at all.
    first_person: int = 30
    telling: int = 40
    instructs: bool = False
    has_time: bool = False
    has_number: bool = False

    @property
    def is_reply(self) -> bool:
        return self.voice in _REPLYING

    @classmethod
    def of(cls, card: Card, salt: str = "", usual: float = 0, constraint: int = 0) -> "Traits":
        spoken = Voice.CALL if card.is_call else Voice.REPLY if card.is_reply else Voice.PERSON
        traits = cls(
            voice=Voice.MEMORY if card.memory else spoken,
            asking=math.ceil(100 * card.asking),
            is_part=card.chunks > 1,
            constraint=constraint,
            tokens=min(card.tokens, 0xFFFF),
            day=min(max(card.said_at.toordinal() - _FIRST_DAY, 0), 0xFFFF),
            usual=round(100 * usual),
            speaker=checksum(salt, card.name_term) if card.name_term else 0,
            wording=checksum(salt, f"{card.speaker}\n{_wording(card.text)}"),
        )
        if traits.is_reply:
            return traits._replace(first_person=0, telling=0)
        own_words = len(lists.pattern("i", "my").findall(card.text))
        return traits._replace(
            first_person=min(round(200 * own_words / math.sqrt(card.tokens)), 100),
            telling=card.telling,
            instructs=cues.INSTRUCTION.is_in(card.text),
            has_time=not _time_terms().isdisjoint(card.terms),
            has_number=cues.NUMBER.is_in(card.text),
        )


@cache
def _time_terms() -> frozenset[str]:
    listed = lists.named("times") | lists.named("weekdays") | lists.named("months")
    return frozenset(stems(" ".join(listed)))


def _wording(text: str) -> str:
    """Its words without figures, such as a time or a run's number, unless they are most of it."""
    words = text.casefold().split()
    plain = list(filterfalse(_FIGURE.search, words))
    return " ".join(plain if 2 * len(plain) > len(words) else words)


def checksum(salt: str, text: str) -> int:
    return zlib.crc32(jsontext.well_formed(salt + text).encode())


def dump(card: Card, traits: Traits) -> str:
    """A point's data: the items that a memory cites, and then its traits."""
    sources = card.memory.sources[:_MOST_LINKS] if card.memory else ()
    packed = binascii.b2a_base64(_PACKED.pack(*traits), newline=False).decode()
    return f"{' '.join(source.item for source in sources)}|{packed}"


def load(data: str) -> tuple[Sequence[str], Traits]:
    links, _, packed = data.partition("|")
    # An older edition stored fewer traits, or none.
    fields = _PACKED.unpack(binascii.a2b_base64(packed).ljust(_PACKED.size, b"\0"))
    return links.split(), Traits._make(fields) if packed else Traits()
