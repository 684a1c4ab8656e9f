"""What can be set for an agent, and the defaults."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, model_validator

from longthread.values import limits
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Id, Model, Scope

RESERVED_NAMES = ("observe", "reflect", "working_memory")
_DEFAULT_BUDGET = 16_000

PromptTokens = Annotated[int, Field(ge=50, le=limits.PROMPT_TOKENS)]
RecallTokens = Annotated[int, Field(ge=0, le=limits.RECALL_TOKENS)]
Threshold = Annotated[int, Field(ge=1, le=200_000)]
SectionName = Annotated[str, Field(max_length=64, pattern=r"^\S(.*\S)?$")]


class WorkingMemorySettings(Model):
    json_schema: JsonObject | None = Field(
        default=None, alias="schema", description="Every document must satisfy this JSON Schema."
    )
    template: str | None = Field(default=None, description="The blank form of a text document.")
    scope: Scope = Field(default="resource", description="The scope when a request names none.")
    extract: bool = Field(default=False, description="Let the background model keep it current.")

    @model_validator(mode="after")
    def _one_mode(self) -> Self:
        if self.json_schema is not None and self.template is not None:
            raise ValueError("give a schema or a template, not both")
        return self


class ContextSettings(Model):
    max_tokens: PromptTokens = _DEFAULT_BUDGET
    is_default: StrictBool = Field(
        default=True,
        description="Nobody has set `max_tokens`, so a running turn may exceed it. Replies carry "
        "this, so that sending one back does not set the budget.",
    )

    @model_validator(mode="before")
    @classmethod
    def _another_budget_is_set(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("max_tokens", _DEFAULT_BUDGET) != _DEFAULT_BUDGET:
            return given | {"is_default": False}
        return given

    def as_requested(self) -> Self:
        """A request sets the budget by naming it, unless it says that this is the default."""
        if {"max_tokens", "is_default"} <= self.model_fields_set:
            return self
        return self.model_copy(update={"is_default": "max_tokens" not in self.model_fields_set})


class RecallSettings(Model):
    max_tokens: RecallTokens = 1_500
    secrets: StrictBool = Field(
        default=False, description="Let keys and passwords be recalled in other threads."
    )


class Extractor(Model):
    name: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")
    instructions: str
    json_schema: JsonObject = Field(alias="schema")


class ObservationSettings(Model):
    enabled: StrictBool = Field(default=True, description="If not, no model reads its threads.")
    model: Id | None = Field(
        default=None, description="In place of LONGTHREAD_MODEL: one that the operator allows."
    )
    observe_tokens: Threshold = Field(default=4_000, description="Observe after this much is new.")
    idle_seconds: int = Field(
        default=600, ge=1, le=30 * 24 * 3600, description="Or after this long without a message."
    )
    reflect_tokens: Threshold = Field(
        default=4_000, description="Reflect after this much in new observations."
    )
    daily_tokens: int = Field(
        default=2_000_000,
        ge=1,
        le=10**12,
        description="The most that the model reads and writes for one resource in a day. "
        "Past it, work waits.",
    )
    instructions: str = Field(default="", description="Added to the background model's prompts.")
    fade_days: float = Field(
        default=90, gt=0, le=36_500, description="Archive a low-priority memory unused this long."
    )
    extractors: tuple[Extractor, ...] = Field(default=(), max_length=10)

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        names = [*RESERVED_NAMES, *(extractor.name for extractor in self.extractors)]
        if len(set(names)) < len(names):
            raise ValueError(f"extractors need distinct names, other than {RESERVED_NAMES}")
        return self

    def require_model_among(self, allowed: list[str]) -> None:
        if self.model and self.model not in allowed:
            detail = (
                f"observation.model: the service allows {', '.join(allowed) or 'none'}. "
                "Its operator can add others to LONGTHREAD_ALLOWED_MODELS."
            )
            raise Problem(Fault.INVALID, detail)

    @property
    def fade_ms(self) -> int:
        return _milliseconds(self.fade_days)


class Section(Model):
    name: SectionName
    instructions: str = Field(max_length=2_000, description="What belongs in it.")


_SECTIONS = {
    "identity": "name, home, work, the people close to them",
    "constraints": "allergies, diet, health, access needs, hard limits",
    "preferences": "lasting tastes, interests and habits",
    "conventions": "how they and their projects work, decisions in force, your own persona",
    "open": "plans, promises and unfinished matters",
}


class ProfileSettings(Model):
    sections: tuple[Section, ...] = Field(
        default=tuple(Section(name=name, instructions=text) for name, text in _SECTIONS.items()),
        max_length=20,
        description="In the order in which they are shown. With none, no profile is kept.",
    )
    max_tokens: int = Field(default=500, ge=50, le=8_000)

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        if len({name.casefold() for name in self.names}) < len(self.sections):
            raise ValueError("sections need distinct names")
        return self

    @property
    def names(self) -> list[str]:
        return [section.name for section in self.sections]


class OwnPattern(Model):
    name: str = Field(pattern=r"^[A-Za-z0-9_-]{1,40}$", description="Shown in the mask.")
    pattern: str = Field(min_length=1, max_length=1_000, description="In RE2's syntax.")


Redact = Literal["secrets", "cards", "emails", "phones"] | OwnPattern


class AgentSettings(Model):
    working_memory: WorkingMemorySettings = WorkingMemorySettings()
    context: ContextSettings = ContextSettings()
    recall: RecallSettings = RecallSettings()
    observation: ObservationSettings = ObservationSettings()
    profile: ProfileSettings = ProfileSettings()
    redact: tuple[Redact, ...] = Field(
        default=(),
        max_length=24,
        # A tuple's length is checked last, after each of half a million wrong items.
        fail_fast=True,
        description="Mask these before anything is stored.",
    )
    private: StrictBool = Field(
        default=False,
        description="Its threads and their memories reach only its own prompts and tools.",
    )
    retention_days: float | None = Field(
        default=None, gt=0, le=36_500, description="Delete messages this old, in its threads."
    )
    retention_keeps_memories: bool = Field(
        default=False, description="Whether what was drawn from a message outlasts it."
    )

    @property
    def retention_ms(self) -> int:
        return _milliseconds(self.retention_days) if self.retention_days else 0


def _milliseconds(days: float) -> int:
    return max(round(days * 24 * 60 * 60 * 1000), 1)
