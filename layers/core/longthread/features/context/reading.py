"""The first step of a context: reading all that it is made from, and rendering its pin again."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from longthread.features.agents import privacy
from longthread.features.context.contract import ContextOptions
from longthread.features.context.conversation import Conversation
from longthread.features.context.guesses import HeadStart, filters_of
from longthread.features.context.handover import Handovers
from longthread.features.context.note import Note
from longthread.features.context.originals import Gone, Originals
from longthread.features.context.pin import NotePin, Reference, SystemPin
from longthread.features.context.snapshot import Snapshot, Snapshots
from longthread.features.context.system import System
from longthread.features.recall.card import Card
from longthread.features.recall.card_reader import read_cards
from longthread.features.recall.filters import Filters
from longthread.features.redaction.redactors import Redactors
from longthread.runtime import parallel
from longthread.storage.redis import Redis
from longthread.values import jsontext
from longthread.values.address import Address, Place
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

    # Its place hides the private agents that the reader may not see.
    address: Address
    # Masked as the agent's settings ask, and how many values of each kind were.
    options: ContextOptions
    redacted: dict[str, int]
    snapshot: Snapshot
    conversation: Conversation
    # None if there is no pin, or if something that it refers to has gone or changed.
    held: Held | None
    # What the note may recall.
    filters: Filters


class Reader:
    """Makes a `Reading`: in one round of requests, or two if a pin's cards were not foreseen."""

    def __init__(self, redis: Redis, snapshots: Snapshots, redactors: Redactors) -> None:
        self._redis = redis
        self._snapshots = snapshots
        self._redactors = redactors

    def read(self, address: Address, options: ContextOptions, start: HeadStart) -> Reading:
        foreseen = self._start_reading(replace(address.place, hidden=start.hidden), start.cards)
        snapshot = self._snapshots.read(address, options, start.seen)
        if options.expect and getattr(snapshot.standing, options.expect) == "new":
            name = jsontext.dump(getattr(address, options.expect))
            detail = f"There is no {options.expect} {name}."
            raise Problem(Fault.NOT_FOUND, detail, address=snapshot.standing.model_dump())
        address = replace(address, place=replace(address.place, hidden=snapshot.hidden))
        redactor = self._redactors.saw(address, snapshot.settings)
        options = options.masked(redactor)
        conversation, held = Conversation(snapshot, options), None
        secrets_of = snapshot.settings.recall.secrets or address.thread
        filters = replace(filters_of(address, options), secrets_of=secrets_of)
        if pin := snapshot.pin:
            notes = conversation.lasting_notes(pin)
            missing = set(unlisted(snapshot, pin.system, notes.values())).difference(start.cards)
            rest = self._start_reading(address.place, missing)
            cards = [*foreseen(address.place), *rest(address.place)]
            cards = [card.revealed() if filters.reveals(card) else card for card in cards]
            held = _restore(
                pin.system,
                notes,
                Originals(snapshot, cards),
                conversation.speaker,
                Handovers(self._redis, address.place),
            )
        redacted = dict(redactor.counts)
        return Reading(address, options, redacted, snapshot, conversation, held, filters)

    def _start_reading(
        self, place: Place, references: Iterable[Reference]
    ) -> Callable[[Place], list[Card]]:
        """Answers a function that waits for the cards, given a place that says who is hidden."""
        points: dict[int, list[str]] = {}
        for reference in sorted(set(references)):
            points.setdefault(reference.resource, []).append(reference.point)
        places = place.with_shared
        started = {
            at: parallel.start(lambda at: read_cards(self._redis, places[at], points[at])[0], at)
            for at in points
        }
        return lambda seen: [
            card
            for at, cards in started.items()
            for card in privacy.visible(seen.with_shared[at], cards.result())
        ]


def unlisted(snapshot: Snapshot, system: SystemPin, notes: Iterable[NotePin]) -> list[Reference]:
    """What these refer to and the snapshot lacks, which must be read as cards."""
    wanted = [reference for reference in system.references if reference.point not in snapshot.lines]
    for note in notes:
        wanted += (line for line in note.news if line.point not in snapshot.lines)
        wanted += (card for quote in note.recalled for card in quote.cards)
        wanted += (message for message, _ in note.recap if message.point not in snapshot.excerpts)
    return wanted


def _restore(
    pin: SystemPin,
    notes: dict[int, NotePin],
    originals: Originals,
    speaker: str | None,
    handovers: Handovers,
) -> Held | None:
    try:
        system = System.restore(pin, originals, speaker)
        return Held(
            system, {seq: Note.restore(notes[seq], system, originals, handovers) for seq in notes}
        )
    except Gone:
        return None
