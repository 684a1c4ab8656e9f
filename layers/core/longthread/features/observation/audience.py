"""Which memories a job may show its model together. Every list that a model sees passes here."""

from collections.abc import Sequence
from dataclasses import dataclass

from longthread.features.agents import privacy
from longthread.features.memories.doomed import Doomed
from longthread.features.memories.record import Record
from longthread.features.observation.model_work import State
from longthread.storage.redis import Redis
from longthread.values.address import Place


@dataclass(frozen=True)
class Audience:
    """All agents, or one that is private. What is merged must not pass from one to another."""

    redis: Redis
    # With every private agent hidden.
    place: Place
    # The owners of any one of its memories.
    agents: Sequence[str]
    doomed: Doomed

    @classmethod
    def of(cls, redis: Redis, state: State, *agents: str) -> "Audience":
        """`agents` are digests."""
        doomed = Doomed(redis, state.place, state.fields.get("deleting"))
        return cls(redis, privacy.seen_by(redis, state.place, None), agents, doomed)

    @property
    def private_agents(self) -> frozenset[str]:
        return self.place.hidden.agents.intersection(self.agents)

    def admit(self, records: Sequence[Record], *, with_views: bool = False) -> list[Record]:
        """Those that are active, in no hidden thread, and for this audience.

        The lines of the profile only repeat the others.
        """
        wanted = (record for record in records if with_views or not record.is_view)
        wanted = (record for record in wanted if not record.marks)
        active = [record for record in wanted if record.current.status == "active"]
        return privacy.with_same_audience(self.place, self, self.doomed.left_out_of(active))
