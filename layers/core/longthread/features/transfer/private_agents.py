"""Privacy travels with exported data. It is an agent's setting, which another vault lacks."""

from collections.abc import Sequence

from longthread.features.access.caller import Caller
from longthread.features.agents import privacy
from longthread.features.agents.store import Agents, parse_settings
from longthread.features.transfer.records import AnyRecord, ResourceRecord
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.values import jsontext
from longthread.values.address import DEFAULT_AGENT, Operation, Place
from longthread.values.errors import Fault, Problem


def exported(redis: Redis, place: Place) -> list[str]:
    """The private agents that have written to the resource, unless the export leaves them out."""
    private = privacy.seen_by(redis, place, None).hidden.agents - place.hidden.agents
    if not (digests := sorted(private)):
        return []
    marks = redis.read("HMGET", keys.of(place)["resource"], *(f"agent:{one}" for one in digests))
    stored = redis.read("HMGET", keys.agents(place.vault), *digests)
    pairs = zip(stored, marks, strict=True)
    return sorted(parse_settings(settings).agent for settings, mark in pairs if settings and mark)


def keep_private(agents: Agents, caller: Caller, records: Sequence[AnyRecord]) -> None:
    """Before anything is stored: make those agents private here too, or refuse the import."""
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
    for agent in public:
        made_private = agent.model_copy(update={"private": True})
        agents.put(caller.vault, made_private, agent.revision, Operation.unkeyed())
