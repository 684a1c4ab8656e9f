"""A working-memory document as stored, and the rules that its value must keep."""

import json
from collections import Counter
from dataclasses import dataclass, field

from longthread.features.agents.settings import WorkingMemorySettings
from longthread.features.working_memory.origins import Origins, Write
from longthread.runtime import schemas
from longthread.storage import keys
from longthread.values import jsontext
from longthread.values.address import Address, agent_digest
from longthread.values.errors import Caveat, Fault, Problem
from longthread.values.jsontext import Json
from longthread.values.wire import Notice, Scope

SCOPES: tuple[Scope, ...] = ("resource", "thread")
_FAULTS_NAMED = 10


@dataclass(frozen=True)
class Stored:
    """One agent's document in one scope."""

    value: Json = None
    revision: int = 0
    # How many writes have taken something away. A prompt is cut when this rises.
    removals: int = 0
    origins: Origins = field(default_factory=dict)
    # The value as Redis has it, which a write compares.
    text: str = ""

    @classmethod
    def load(cls, fields: list[str]) -> "Stored":
        text, revision, removals, *optional = fields
        listed = json.loads("".join(optional) or "{}")
        origins = {key: [Write(*write) for write in writes] for key, writes in listed.items()}
        return cls(
            json.loads(text or "null"), int(revision or 0), int(removals or 0), origins, text
        )

    def changed(self, value: Json, origins: Origins, *, removes: bool) -> "Stored":
        text = "" if value is None else jsontext.dump(value)
        return Stored(value, self.revision, self.removals + removes, origins, text)


def document_keys(address: Address) -> dict[str, str]:
    place, agent = address.place, agent_digest(address.agent)
    return {f"{scope}_document": keys.working_memory(place, scope, agent) for scope in SCOPES}


def shown_field(address: Address, scope: Scope) -> str:
    """Among a thread's pins, where the revision that its model saw last is noted."""
    return f"shown:{agent_digest(address.agent)}:{scope}"


def require_acceptable(value: Json, before: Json, settings: WorkingMemorySettings) -> list[Notice]:
    """Refuse a change that adds a fault, and answer a warning of those that it leaves.

    A document may be older than its schema. If every write had to mend all of it, a model that
    sets one field at a time could never write to it again.
    """
    if reason := _wrong_kind(value, settings):
        raise Problem(Fault.INVALID, f"value: {reason}.")
    if (schema := settings.json_schema) is None or not (left := schemas.violations(value, schema)):
        return []
    old = schemas.violations(before, schema) if isinstance(before, dict) else []
    added = Counter(fault.mark for fault in left) - Counter(fault.mark for fault in old)
    schemas.refuse_any([fault for fault in left if fault.mark in added])
    return _mismatch(left)


def schema_warnings(value: Json, settings: WorkingMemorySettings) -> list[Notice]:
    """What no longer fits, in a document stored before the agent's settings changed."""
    if value is None:
        return []
    if reason := _wrong_kind(value, settings):
        return [Notice.of(Caveat.SCHEMA_MISMATCH, f"Replace this document: {reason}.")]
    if settings.json_schema is None:
        return []
    try:
        return _mismatch(schemas.violations(value, settings.json_schema))
    except Problem as problem:
        # A schema that is too costly to apply must not make the document unreadable.
        return [Notice.of(Caveat.SCHEMA_MISMATCH, problem.detail)]


def _wrong_kind(value: Json, settings: WorkingMemorySettings) -> str | None:
    if settings.template is not None and not isinstance(value, str):
        return "this agent has a template, so it must be text"
    if settings.json_schema is not None and isinstance(value, str):
        return "this agent has a schema, so it must be an object"
    return None


def _mismatch(violations: list[schemas.Violation]) -> list[Notice]:
    faults = list(dict.fromkeys(map(str, violations)))
    more = f"; and in {len(faults) - _FAULTS_NAMED} more places" * (len(faults) > _FAULTS_NAMED)
    detail = f"The document does not fit the schema {'; '.join(faults[:_FAULTS_NAMED])}{more}."
    return [Notice.of(Caveat.SCHEMA_MISMATCH, detail)] if faults else []


def scope_warnings(documents: dict[Scope, Stored], scope: Scope) -> list[Notice]:
    other: Scope = "thread" if scope == "resource" else "resource"
    if documents[scope].value or not documents[other].value:
        return []
    detail = f"Working memory is empty in {scope} scope, but this agent has some in {other} scope."
    return [Notice.of(Caveat.WORKING_MEMORY_OTHER_SCOPE, detail)]
