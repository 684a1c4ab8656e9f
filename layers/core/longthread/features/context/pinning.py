"""The last step of a context: storing its pin, if anything about that is new."""

import logging

from longthread.features.context import cuts
from longthread.features.context.layout import Layout
from longthread.features.context.pin import PINNED_SECONDS, Pin
from longthread.features.context.reading import Reading
from longthread.features.working_memory.document import SCOPES, shown_field
from longthread.runtime import telemetry
from longthread.storage import keys
from longthread.storage.full import Full
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values import clock, jsontext
from longthread.values.address import is_memory

_PIN = Script(__file__, "pin.lua")
_RENEWAL_MS = 3_600_000

log = logging.getLogger(__name__)


def pin_of(reading: Reading, layout: Layout) -> Pin:
    # An empty note is pinned only where a later call in the turn would otherwise fill it.
    could_fill = bool(reading.options.recall_options) or reading.conversation.keeps_notes
    notes = tuple(
        note.pin
        for seq, note in layout.notes.items()
        if seq and (note.text or (could_fill and seq >= layout.turn_seq))
    )
    old = reading.snapshot.pin
    return layout.pin.model_copy(
        update={"notes": notes, "renewed_at": old.renewed_at if old else 0}
    )


def store(redis: Redis, reading: Reading, pin: Pin) -> None:
    """The memories that the newest note recalls count as used."""
    snapshot, now = reading.snapshot, clock.now_ms()
    # Pinning costs a request, so it is done only when something is new.
    if pin == snapshot.pin:
        return
    renews = now - pin.renewed_at > _RENEWAL_MS
    newest = pin.notes[-1].references if pin.notes and snapshot.has_fading_memories else []
    quoted = (reference.point.rpartition(":")[0] for reference in newest if not reference.resource)
    is_task_new = pin.system.task and (not snapshot.pin or snapshot.pin.system != pin.system)
    args: Named = {
        "name": snapshot.pin_name,
        "pin": (pin.model_copy(update={"renewed_at": now}) if renews else pin).dump(),
        "shown": [
            word
            for scope in SCOPES
            for word in (shown_field(snapshot.address, scope), pin.shown_revision(scope))
        ],
        "renews": renews,
        "seconds": PINNED_SECONDS,
        "generation": pin.generation,
        "cut": cuts.record(reading, pin),
        "task": jsontext.dump(snapshot.task) if is_task_new else "",
        "used": [item for item in quoted if is_memory(item)],
        "fade_ms": snapshot.settings.observation.fade_ms,
    }
    try:
        redis.run(_PIN, keys.of(snapshot.address.place), args)
    except Full as problem:
        # The prompt is right without its pin. Only the provider's cache may suffer.
        telemetry.count("Unavailable")
        log.warning("A prompt was not pinned: %s", problem.detail)
