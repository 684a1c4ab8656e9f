"""Which memories a job may show its model together. Every list that a model sees passes here."""

from collections.abc import Sequence
from dataclasses import dataclass

from longthread.features.agents import privacy
from longthread.features.memories.record import Record
from longthread.features.memories.visibility import with_same_audience
from longthread.storage.redis import Redis
from longthread.values.address import Place


@dataclass(frozen=True)
class _OfAgent:
    agents: Sequence[str]
    threads: Sequence[str] = ()


@dataclass(frozen=True)
class Audience:
    """All agents, or one that is private. What is merged must not pass from one to another."""

    redis: Redis
    # With every private agent hidden.
    place: Place
    example: privacy.Owned

    @classmethod
    def of(cls, redis: Redis, place: Place, example: privacy.Owned) -> "Audience":
        return cls(redis, privacy.seen_by(redis, place, None), example)

    @classmethod
    def of_agent(cls, redis: Redis, place: Place, digest: str) -> "Audience":
        return cls.of(redis, place, _OfAgent([digest]))

    @property
    def private_agents(self) -> frozenset[str]:
        return privacy.hidden_owners(self.redis, self.place, [self.example])[0]

    def admit(self, records: Sequence[Record], *, with_views: bool = False) -> list[Record]:
        """Those that are active, and for this audience. The profile only repeats the others."""
        wanted = (record for record in records if with_views or not record.is_view)
        active = [record for record in wanted if record.current.status == "active"]
        return with_same_audience(self.redis, self.place, self.example, active)
