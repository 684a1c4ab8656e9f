"""Which memories a job may show its model together. Every list that a model sees passes here."""

from collections.abc import Iterable, Sequence

from longthread.features.agents import privacy
from longthread.features.memories.record import Record
from longthread.features.observation.model_work import ModelWork


class Audience:
    """All agents, or one that is private. What is merged must not pass from one to another."""

    def __init__(self, work: ModelWork, agents: Sequence[str] | None = None) -> None:
        """`agents` are the owners of any one of its memories: by default, the thread's agent."""
        self.agents = [work.fields["agent"]] if agents is None else agents
        # With every private agent hidden.
        self.place = privacy.seen_by(work.redis, work.place, None)
        self._doomed = work.doomed

    @property
    def private_agents(self) -> frozenset[str]:
        return self.place.hidden.agents.intersection(self.agents)

    def admit(self, records: Iterable[Record], *, with_views: bool = False) -> list[Record]:
        """Those that are active, in no hidden or deleted thread, and for this audience.

        The lines of the profile only repeat the others.
        """
        wanted = (record for record in records if with_views or not record.is_view)
        active = [one for one in wanted if one.current.status == "active" and not one.marks]
        return privacy.with_same_audience(self.place, self, self._doomed.left_out_of(active))
