"""Agents' settings in Redis. Scripts read them with their other keys, so none is ever stale."""

import json
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, NamedTuple

from pydantic import FailFast, Field

from longthread.features.agents.settings import AgentSettings, OwnPattern, Redact
from longthread.runtime import patterns, schemas
from longthread.storage import keys
from longthread.storage.commit import until_committed
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values import jsontext, limits
from longthread.values.address import Address, Operation, Place, agent_digest, digest, vault_digest
from longthread.values.errors import Caveat, Fault, Problem
from longthread.values.wire import Count, Id, Notice, Page, omitted_when_empty

_PUT = Script(__file__, "put.lua")
_READ = Script(__file__, "read.lua")
_NEVER_TOKENS = 10**15
_KEPT_UNLESS_NAMED = {"private", "redact", "retention_days", "retention_keeps_memories"}
_AGENTS_PER_PAGE = limits.PAGE_BYTES // limits.SETTINGS_BYTES


class Agent(AgentSettings):
    agent: Id = "default"
    # A reply can be sent back as it came, so a PUT takes these two and ignores them.
    revision: Count = Field(default=0, description="Rises with each write.")
    warnings: Annotated[list[Notice], FailFast()] = omitted_when_empty([])


class Saved(NamedTuple):
    agent: Agent
    # Whether the vault's threads must now be looked over for expired messages.
    shortens_retention: bool


@lru_cache(maxsize=64)
def parse_settings(stored: str | None) -> Agent:
    return Agent.model_validate(json.loads(stored or "{}"))


def default_numbers() -> Named:
    """The argument that agent_settings.lua falls back on."""
    return {"default_numbers": _numbers(parse_settings(None))}


class Agents:
    """Reads and replaces the settings of a vault's agents."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def get(self, vault: str, name: str) -> Agent:
        return self._get(Place.whole_vault(vault), name)

    def at(self, address: Address) -> Agent:
        return self._get(address.place, address.agent)

    def _get(self, place: Place, name: str) -> Agent:
        stored = self._redis.run_at(place, _READ, {"agent": agent_digest(name)}).get("settings")
        return parse_settings(stored) if stored else Agent(agent=name)

    def page(self, vault: str, limit: int, cursor: str | None) -> Page[Agent]:
        """In the order of their digests."""
        key, limit = keys.agents(vault_digest(vault)), min(limit, _AGENTS_PER_PAGE)
        fields = self._redis.read("HKEYS", key)
        later = sorted(name for name in fields if ":" not in name and name > (cursor or ""))
        stored = self._redis.read("HMGET", key, *later[:limit]) if later else []
        next_cursor = later[limit - 1] if len(later) > limit else None
        return Page[Agent](items=list(map(parse_settings, stored)), next_cursor=next_cursor)

    def put(self, vault: str, agent: Agent, if_revision: int | None, operation: Operation) -> Saved:
        _require_usable(agent)
        place, name = Place.whole_vault(vault), agent_digest(agent.agent)
        copies = {"copies": keys.in_each_shard(keys.agents(place.vault))}

        def attempt() -> Saved | None:
            # A copy may be ahead of the vault's own key, if a script was stopped half way.
            before = parse_settings(self._redis.read("HGET", keys.agents(place.vault), name))
            expected = before.revision if if_revision is None else if_revision
            after = _replacing(before, agent)
            text = _dump(after, expected + 1)
            shortens = 0 < after.retention_ms < (before.retention_ms or math.inf)
            args: Named = {
                **default_numbers(),
                "agent": name,
                "settings": text,
                "numbers": _numbers(after),
                "private": after.private,
                "expected": expected,
                "shortens_retention": shortens,
            }
            reply = self._redis.run_at(place, _PUT, args, keys=copies, operation=operation)
            if "current" not in reply:
                outcome = {
                    "revision": int(reply["revision"]),
                    "warnings": _warnings(before, agent),
                }
                saved = parse_settings(text).model_copy(update=outcome)
                return Saved(saved, shortens)
            if if_revision is not None:
                detail = (
                    f"if_revision is {if_revision}, but the settings are at {reply['current']}."
                )
                raise Problem(Fault.STALE_REVISION, detail, revision=reply["current"])
            return None

        return until_committed(attempt)


def _replacing(before: Agent, given: Agent) -> Agent:
    """Privacy ends only by name. All else that a write leaves out goes back to its default."""
    observation = given.observation
    if "enabled" not in observation.model_fields_set:
        observation = observation.model_copy(update={"enabled": before.observation.enabled})
    unnamed = _KEPT_UNLESS_NAMED - given.model_fields_set
    kept = {name: getattr(before, name) for name in unnamed}
    context = given.context.as_requested()
    return given.model_copy(update={**kept, "observation": observation, "context": context})


def _dump(agent: Agent, revision: int) -> str:
    settings = agent.model_dump(include={"agent", *AgentSettings.model_fields})
    return jsontext.dump({**settings, "revision": revision})


def _require_usable(agent: Agent) -> None:
    limits.require_within(
        "The settings", jsontext.wire_size(_dump(agent, 0)), limits.SETTINGS_BYTES
    )
    if (schema := agent.working_memory.json_schema) is not None:
        schemas.require_usable("working_memory.schema", schema)
    for at, extractor in enumerate(agent.observation.extractors):
        schemas.require_usable(f"observation.extractors[{at}].schema", extractor.json_schema)
    for at, kind in enumerate(agent.redact):
        if isinstance(kind, OwnPattern):
            patterns.require_usable(f"redact[{at}].pattern", kind.pattern)


def _warnings(before: Agent, after: Agent) -> list[Notice]:
    old, new = before.working_memory.json_schema, after.working_memory.json_schema
    return [Notice.of(Caveat.SCHEMA_CHANGED)] if old and new and old != new else []


def _numbers(settings: AgentSettings) -> str:
    """The settings that scripts act on, in a form that spares them parsing JSON."""
    observation = settings.observation
    observe_tokens = observation.observe_tokens if observation.enabled else _NEVER_TOKENS
    thresholds = f"{observe_tokens} {observation.idle_seconds}"
    retention = f"{settings.retention_ms} {settings.retention_keeps_memories:d}"
    redaction = redaction_mark(settings.redact)
    return f"{settings.context.max_tokens} {thresholds} {retention} {redaction}"


def redaction_mark(redact: Sequence[Redact]) -> str:
    """Differs whenever the setting does. Empty if nothing is redacted."""
    return "r" + digest(*map(str, redact), length=12) if redact else ""
