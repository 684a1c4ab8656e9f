"""The front of one of a resource's queues of new memories, as far as it is for one audience."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from longthread.features.memories.record import Record
from longthread.features.observation.audience import Audience
from longthread.features.observation.model_work import ModelWork
from longthread.features.observation.related import fitting


@dataclass(frozen=True)
class Queued:
    """The memories for one call of the model."""

    # With the settings that this audience's work goes by.
    work: ModelWork
    audience: Audience
    new: list[Record]
    # The items that leave the queue with them.
    considered: list[str]
    has_other_audience: bool

    @classmethod
    def read(
        cls,
        work: ModelWork,
        items: Sequence[str],
        room: Callable[[ModelWork], int],
        choose: Callable[[list[Record]], list[Record]] = list,
    ) -> "Queued":
        """Those that are not chosen, or do not fit in `room` tokens, stay in the queue."""
        records = work.doomed.left_out_of(work.transaction().load(items))
        # One of a hidden thread leaves the queue, and joins it again with its thread.
        active = [one for one in records if one.current.status == "active" and not one.marks]
        wanted = choose(active)
        audience = Audience(work, wanted[0].agents if wanted else ())
        admitted = audience.admit(wanted)
        work = _by_settings_for(work, audience, admitted)
        new = fitting(admitted, room(work)) or admitted[:1]
        postponed = {record.item for record in active}.difference(record.item for record in new)
        considered = [item for item in items if item not in postponed]
        return cls(work, audience, new, considered, len(admitted) < len(wanted))


def _by_settings_for(work: ModelWork, audience: Audience, new: list[Record]) -> ModelWork:
    """A private agent's instructions and model are for its own memories, and only those."""
    if private := audience.private_agents:
        return work.by_settings_of(min(private))
    last_observed = work.fields.get("agent")
    if not new or (last_observed and last_observed not in audience.place.hidden.agents):
        return work
    return work.by_settings_of(min(new[-1].agents, default=""))
