"""When each mark must be there, and when it must not, going by the writes and the removals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tests.faults.history import Call, Outcome


@dataclass(frozen=True)
class Life:
    write: Call
    safe_until: float
    # From where it was written, and from the whole resource, where clones and facts may repeat it.
    gone_by: float
    all_gone_by: float
    # From when its thread is surely hidden, until it may be shown again.
    hidden: tuple[float, float]

    def spans(self, read: Call) -> bool:
        was_written = self.write.is_done and self.write.ended < read.started
        return was_written and read.ended < self.safe_until


@dataclass(frozen=True)
class Clone:
    call: Call
    # Infinite if it was not answered as ready, since a job may then finish it at any time.
    made_by: float
    is_beside_source: bool
    safe_until: float
    gone_by: float


def clones_in(history: Sequence[Call]) -> dict[str, Clone]:
    """By the names of their threads."""
    clones = {}
    for call in (call for call in history if call.kind == "clone"):
        name, is_beside = call.fields["new_thread"], "new_resource" not in call.fields
        made_by = call.ended if call.is_done and call.reply["ready"] else math.inf
        possible = [
            other
            for other in history
            if (other.kind, other.thread) == ("delete_clone", name)
            or (other.kind == "erase" and is_beside)
            if other.may_have_happened and call.started < other.ended
        ]
        certain = [
            other
            for other in possible
            if other.is_done and (other.thread or made_by < other.started)
        ]
        clones[name] = Clone(call, made_by, is_beside, _first_start(possible), _first_end(certain))
    return clones


def lives_in(history: Sequence[Call], clones: Sequence[Clone]) -> dict[str, Life]:
    sweeping = ("erase", "delete_thread", "clear", "delete_store")
    removals = [
        call
        for call in history
        if (call.removes or call.kind in sweeping) and call.may_have_happened
    ]
    lives, blind = {}, [call for call in history if call.is_blind_pop]
    switches = [call for call in history if call.kind in ("hide", "show")]
    for write in history:
        hidden = _hidden(write, switches)
        for mark in write.wrote:
            possible = [other for other in removals if _may_remove(other, write, mark)]
            certain = [other for other in possible if _surely_removes(other, write, possible)]
            safe_until, gone_by = _first_start(possible), _first_end(certain)
            all_gone_by = _first_end([other for other in certain if other.kind == "erase"])
            if not _may_be_unlinked(write, [*possible, *blind]):
                all_gone_by = min(all_gone_by, _copies_gone_by(write, gone_by, clones))
            lives[mark] = Life(write, safe_until, gone_by, all_gone_by, hidden)
    return lives


def _hidden(write: Call, switches: Sequence[Call]) -> tuple[float, float]:
    own = [call for call in switches if call.thread == write.thread]
    hides = [call for call in own if call.kind == "hide" and call.is_done]
    return _first_end(hides), _first_start([call for call in own if call.kind == "show"])


def _first_start(calls: Sequence[Call]) -> float:
    return min((call.started for call in calls), default=math.inf)


def _first_end(calls: Sequence[Call]) -> float:
    return min((call.ended for call in calls), default=math.inf)


def _may_remove(removal: Call, write: Call, mark: str) -> bool:
    if removal.ended < write.started:
        return False
    match removal.kind:
        case "erase":
            return True
        case "delete_thread":
            return write.thread == removal.thread
        case "clear":
            return write.kind in ("patch", "swap", "tool_patch", "import_document")
        case "delete_store":
            return write.kind in ("patch_store", "swap_store")
    return mark in removal.removes


def _surely_removes(removal: Call, write: Call, possible: Sequence[Call]) -> bool:
    # Once its thread's deletion has begun, an edit may only have appended to a new thread.
    if removal.kind == "edit" and any(
        other.kind in ("delete_thread", "erase") and other.started < removal.ended
        for other in possible
    ):
        return False
    return removal.is_done and bool(removal.removes or write.ended < removal.started)


def _may_be_unlinked(write: Call, removals: Sequence[Call]) -> bool:
    """An imported fact whose message is removed before it arrives is kept, without the link."""
    return write.kind == "import_messages" and any(
        other.started < write.ended and write.started < other.ended for other in removals
    )


def _copies_gone_by(write: Call, gone_by: float, clones: Sequence[Clone]) -> float:
    holding = (
        clone.gone_by
        for clone in clones
        if clone.is_beside_source and clone.call.thread == write.thread
        if clone.call.outcome is not Outcome.TURNED_AWAY
        if clone.call.started < gone_by and write.started < clone.made_by
    )
    return max([gone_by, *holding])
