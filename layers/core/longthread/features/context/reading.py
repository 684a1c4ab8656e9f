"""The first step of a context: reading all that it is made from, and rendering its pin again."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from longthread.features.agents import privacy
from longthread.features.context.contract import ContextOptions
from longthread.features.context.conversation import Conversation
from longthread.features.context.guesses import HeadStart
from longthread.features.context.handover import Handovers
from longthread.features.context.note import Note
from longthread.features.context.originals import Gone, Originals, unlisted
from longthread.features.context.pin import Reference
from longthread.features.context.snapshot import Snapshot
from longthread.features.context.system import System
from longthread.features.recall.card import Card
from longthread.features.recall.card_reader import start_reading
from longthread.features.redaction.redactors import Redactors
from longthread.storage.redis import Redis
from longthread.values import jsontext
from longthread.values.address import Address, Hidden, Place
from longthread.values.errors import Fault, Problem


@dataclass(frozen=True)
class Held:
    """What the last prompt showed and the next must show again, if there is to be no cut."""

    system: System
    # By the seq of each one's turn.
    notes: dict[int, Note]


@dataclass(frozen=True)
class Reading:
    """One request, with all that was read for it."""

    # Masked as the agent's settings ask, and how many values of each kind were.
    options: ContextOptions
    redacted: dict[str, int]
    snapshot: Snapshot
    conversation: Conversation
    # None if there is no pin, or if something that it refers to has gone or changed.
    held: Held | None


def read(
    redis: Redis, redactors: Redactors, address: Address, options: ContextOptions, start: HeadStart
) -> Reading:
    """In one round of requests, or two if a pin's cards were not foreseen."""
    foreseen = _start_reading(redis, address.place, start.cards)
    snapshot = Snapshot(redis, address, options, start.seen)
    if options.expect and getattr(snapshot.standing, options.expect) == "new":
        detail = f"There is no {options.expect} {jsontext.dump(getattr(address, options.expect))}."
        raise Problem(Fault.NOT_FOUND, detail, address=snapshot.standing.model_dump())
    redactor, place = redactors.saw(address, snapshot.settings), snapshot.address.place
    options = options.masked(redactor)
    conversation, held = Conversation(snapshot, options), None
    if pin := snapshot.pin:
        notes = conversation.lasting_notes(pin)
        missing = set(unlisted(snapshot, pin.system, notes.values())).difference(start.cards)
        rest = _start_reading(redis, place, missing)
        originals = Originals(snapshot, privacy.visible(place, foreseen() + rest()))
        # Whatever has gone leaves nothing held, and so makes this call a cut.
        with suppress(Gone):
            system = System.restore(pin.system, originals, conversation.speaker)
            handovers = Handovers(redis, place)
            restored = {
                seq: Note.restore(notes[seq], system, originals, handovers) for seq in notes
            }
            held = Held(system, restored)
    return Reading(options, dict(redactor.counts), snapshot, conversation, held)


def _start_reading(
    redis: Redis, place: Place, references: Iterable[Reference]
) -> Callable[[], list[Card]]:
    """Private agents' cards come too, since who is private may not be known yet."""
    names = [each.shared_as for each in place.with_shared]
    wanted = ((names[resource], point) for resource, point in references)
    return start_reading(redis, replace(place, hidden=Hidden(threads=True)), wanted)
