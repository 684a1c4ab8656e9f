"""The record of where a thread's history was cut, which is written with the pin."""

from collections.abc import Collection
from urllib.parse import quote, unquote

from pydantic import Field

from longthread.features.context.pin import Pin
from longthread.features.context.reading import Reading
from longthread.values import clock
from longthread.values.address import Hidden
from longthread.values.wire import Model, Time

# Opens the record of a thread whose older cuts are no longer kept.
OLDER = "+"


class Cut(Model):
    """A moment at which messages left a thread's prompt."""

    seq: int = Field(description="From this cut on, the prompt's history started here.")
    message_at: Time = Field(description="When the message at `seq` was written.")
    at: Time
    max_tokens: int
    last_messages: int | None
    agent: str | None = Field(description="Whose prompt it was, if that is known and not private.")
    is_gone: bool = Field(description="The message at `seq` was deleted since, or never stored.")

    @classmethod
    def load(cls, word: str, hidden: Hidden, gone: Collection[int]) -> "Cut":
        seq, message_at, at, max_tokens, last, named = word.split(",")
        agent = unquote(named) or None
        return cls(
            seq=int(seq),
            message_at=clock.parse(message_at),
            at=clock.parse(at),
            max_tokens=int(max_tokens),
            last_messages=int(last) if last else None,
            is_gone=int(seq) in gone,
            agent=None if agent and hidden.hides(agent) else agent,
        )


def record(reading: Reading, pin: Pin) -> str:
    """One word for the thread's `cuts`. Empty unless messages have just left the prompt."""
    options, old = reading.options, reading.snapshot.pin
    if not options.history or pin.cut <= (old.cut if old else 0):
        return ""
    now, entries = clock.now(), reading.conversation.entries
    message_at = next((entry.header.created_at for entry in entries if entry.seq >= pin.cut), now)
    last = "" if options.last_messages is None else options.last_messages
    times = f"{clock.rfc3339(message_at)},{clock.rfc3339(now)}"
    return f"{pin.cut},{times},{pin.budget},{last},{quote(reading.snapshot.address.agent)}"
