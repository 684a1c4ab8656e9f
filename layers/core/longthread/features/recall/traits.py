"""The few numbers that Vector keeps with each point, by which an unread card is judged."""

import binascii
import math
import re
import struct
import zlib
from collections.abc import Sequence
from enum import IntEnum
from itertools import filterfalse
from typing import NamedTuple

from longthread.features.recall.card import Card
from longthread.language import lists
from longthread.values import jsontext

_PACKED = struct.Struct("<Bb?BHHbII?")
_FIGURE = re.compile(r"\d")
_MOST_LINKS = 8
_FIRST_DAY = 700_000


class Voice(IntEnum):
    PERSON = 0
    REPLY = 1
    CALL = 2
    MEMORY = 3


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
    says_i: bool = False

    @property
    def is_reply(self) -> bool:
        return self.voice in (Voice.REPLY, Voice.CALL)

    @classmethod
    def of(cls, card: Card, salt: str, usual: float, constraint: int) -> "Traits":
        spoken = Voice.CALL if card.is_call else Voice.REPLY if card.is_reply else Voice.PERSON
        return cls(
            voice=Voice.MEMORY if card.memory else spoken,
            asking=math.ceil(100 * card.asking),
            is_part=card.chunks > 1,
            constraint=constraint,
            tokens=min(card.tokens, 0xFFFF),
            day=min(max(card.said_at.toordinal() - _FIRST_DAY, 0), 0xFFFF),
            usual=round(100 * usual),
            speaker=checksum(salt, card.name_term) if card.name_term else 0,
            wording=checksum(salt, f"{card.speaker}\n{_wording(card.text)}"),
            says_i=bool(lists.pattern("i", "my").search(card.text)),
        )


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
    traits = Traits._make(_PACKED.unpack(binascii.a2b_base64(packed))) if packed else Traits()
    return links.split(), traits
