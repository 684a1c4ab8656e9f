"""Knowing an agent's `redact` without a request of its own on every turn.

A turn's scripts read the agent's settings anyway. So a function goes by what it saw last, and an
append is refused, before it stores anything, if that has changed since.
"""

from longthread.features.agents.settings import AgentSettings, Redact
from longthread.features.agents.store import Agents
from longthread.features.redaction.redactor import Redactor
from longthread.values.address import Address

_AGENTS_KEPT = 10_000


class Redactors:
    """Gives each agent's redactor: as it is now, or as this function last saw it."""

    def __init__(self, agents: Agents, *, embeds_locally: bool) -> None:
        self._embeds_locally = embeds_locally
        self._agents = agents
        self._seen: dict[tuple[str, str], tuple[Redact, ...]] = {}

    def current(self, address: Address) -> Redactor:
        return self.saw(address, self._agents.at(address))

    def last_seen(self, address: Address) -> Redactor:
        """For a write whose script checks it."""
        seen = self._seen.get((address.place.vault, address.agent))
        return self.current(address) if seen is None else Redactor(seen)

    def recent(self, address: Address) -> Redactor | None:
        """For embedding a query while the settings are still being read.

        None if the query would leave this process, since the agent may now redact more.
        """
        seen = self._seen.get((address.place.vault, address.agent))
        return Redactor(seen) if seen is not None and self._embeds_locally else None

    def saw(self, address: Address, settings: AgentSettings) -> Redactor:
        if len(self._seen) >= _AGENTS_KEPT:
            self._seen.clear()
        self._seen[address.place.vault, address.agent] = settings.redact
        return Redactor(settings.redact)
