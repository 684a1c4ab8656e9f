"""Editing a memory. New words are a correction; all else is changed in place."""

from dataclasses import replace
from typing import Any, Self

from pydantic import Field, StrictBool, model_validator

from longthread.features.agents.settings import SectionName
from longthread.features.memories import authority, dependents
from longthread.features.memories.record import EXPIRED, Priority, Record
from longthread.features.memories.transaction import NewMemory, Transaction
from longthread.values import limits
from longthread.values.errors import Fault, Problem
from longthread.values.wire import Id, Metadata, Model, Time


class Edit(Model):
    """What is not named stays as it is."""

    text: str | None = Field(default=None, max_length=limits.MEMORY_CHARACTERS, pattern=r"\S")
    priority: Priority | None = None
    standing: StrictBool | None = None
    section: SectionName | None = None
    occurred_at: Time | None = None
    expires_at: Time | None = Field(default=None, description="Null takes the expiry away.")
    entities: list[Id] | None = Field(default=None, max_length=16)
    metadata: Metadata | None = Field(default=None, description="Replaces all of it.")

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.changes:
            raise ValueError(f"name a field to change: {', '.join(Edit.model_fields)}")
        return self

    @property
    def changes(self) -> dict[str, Any]:
        named = {name: getattr(self, name) for name in self.model_fields_set & {*Edit.model_fields}}
        if self.entities is not None:
            named["entities"] = tuple({name.casefold(): name for name in self.entities}.values())
        return {name: to for name, to in named.items() if to is not None or name == "expires_at"}


def apply(transaction: Transaction, record: Record, edit: Edit, fade_ms: int) -> None:
    changes = edit.changes
    if edit.section and record.kind != "profile":
        raise Problem(Fault.INVALID, "section: only a line of the profile has one.")
    if edit.standing and record.kind in ("skill", "profile"):
        raise Problem(Fault.INVALID, "standing: a skill or a line of the profile cannot be.")
    is_reworded = edit.text not in (None, record.text, record.given_text)
    # Whoever rewords a memory, or makes it an instruction, now vouches for it.
    if is_reworded or (edit.standing and not authority.may_stand(record.vouched_by)):
        changes["vouched_by"] = None
    new = replace(NewMemory.like(record), **changes, fade_ms=record.fade_ms or fade_ms)
    if is_reworded:
        _reword(transaction, record, new)
        return
    changes.pop("text", None)
    transaction.amend(record, **changes, fade_ms=new.fade_ms if new.fades else None)
    if "expires_at" in changes and record.changes and record.changes[-1].reason == EXPIRED:
        transaction.set_status(record.item, "active", "its expiry was changed")


def _reword(transaction: Transaction, record: Record, new: NewMemory) -> None:
    """The memory keeps its id, and its former words stay behind under another."""
    parents, outdated = transaction.load_ids(record.parents), []
    if record.kind == "profile":
        dropped = dependents.telling_terms(record.text) - dependents.telling_terms(new.text)
        outdated = [one for one in parents if dropped & dependents.telling_terms(one.text)]
    former = transaction.set_apart(record)
    supersedes = [former.id, *(parent.id for parent in outdated)]
    new = replace(new, supersedes=supersedes, disputes=(), withheld=(), profiled=False)
    transaction.correct(new, [parent for parent in parents if parent not in outdated])
