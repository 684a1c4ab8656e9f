"""Privacy travels with exported data. It is an agent's setting, which another vault lacks."""

from collections.abc import Sequence
from typing import NamedTuple

from longthread.features.access.caller import Caller
from longthread.features.agents import privacy
from longthread.features.agents.store import Agent, Agents, parse_settings
from longthread.features.transfer.records import AnyRecord, ResourceRecord
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.values import jsontext
from longthread.values.address import DEFAULT_AGENT, Operation, Place
from longthread.values.errors import Fault, Problem


class NewlyPrivate(NamedTuple):
    """Agents that were private where some records come from, and are not yet in this vault."""

    vault: str
    agents: list[Agent]

    def save(self, store: Agents) -> None:
        for agent in self.agents:
            private = agent.model_copy(update={"private": True})
            store.put(self.vault, private, agent.revision, Operation.unkeyed())


def exported(redis: Redis, place: Place) -> list[str]:
    """The private agents that have written to the resource, unless the export leaves them out."""
    private = privacy.seen_by(redis, place, None).hidden.agents - place.hidden.agents
    if not (digests := sorted(private)):
        return []
    marks = redis.read("HMGET", keys.of(place)["resource"], *(f"agent:{one}" for one in digests))
    stored = redis.read("HMGET", keys.agents(place.vault), *digests)
    pairs = zip(stored, marks, strict=True)
    return sorted(parse_settings(settings).agent for settings, mark in pairs if settings and mark)


def named_in(records: Sequence[AnyRecord], agents: Agents, caller: Caller) -> NewlyPrivate:
    """Refuses the import if one of them cannot be made private. It changes nothing."""
    resources = (record for record in records if isinstance(record, ResourceRecord))
    names = {name for resource in resources for name in resource.private_agents}
    here = (agents.get(caller.vault, name) for name in sorted(names))
    public = [agent for agent in here if not agent.private]
    for agent in public:
        # The setting would reach all users of an agent that the vault already has.
        if agent.revision or agent.agent == DEFAULT_AGENT or caller.resource is not None:
            detail = (
                f"The agent {jsontext.dump(agent.agent)} was private where these records come "
                "from, and is not here. Set `private` for it first or, to share what it wrote, "
                "take it out of the resource record's `private_agents`."
            )
            raise Problem(Fault.INVALID, detail)
    return NewlyPrivate(caller.vault, public)
