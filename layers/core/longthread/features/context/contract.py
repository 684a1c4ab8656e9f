"""What a caller may ask of a context, and what comes back."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool

from longthread.features.agents.settings import PromptTokens, RecallTokens
from longthread.features.context.explanation import Explanation
from longthread.features.history.draft import Elements
from longthread.features.history.resent import News
from longthread.features.recall.filters import Filters
from longthread.features.recall.recalling import Windows
from longthread.features.redaction.redactor import Redacted, Redactor
from longthread.formats.message import Format
from longthread.values.jsontext import JsonObject
from longthread.values.wire import (
    AddressStanding,
    Metadata,
    Model,
    Notice,
    Scope,
    Shared,
    either,
    omitted_when_empty,
)

_DEFAULT_TOP_K = 4
_ToolNames = Annotated[list[str], Field(max_length=1_000)]
_Reach = Annotated[int, Field(ge=0, le=10)]


class Neighbors(Model):
    before: _Reach = 0
    after: _Reach = 0


def _both_sides(value: Any) -> Any:
    return {"before": value, "after": value} if type(value) is int else value


class RecallOptions(Model):
    query: str | None = Field(default=None, description="By default, the latest user turn.")
    max_tokens: RecallTokens | None = Field(default=None, description="Caps the whole note.")
    metadata: Metadata | None = Field(default=None, description="Each field must be equal.")
    min_score: float = Field(
        default=0, ge=0, le=1, description="Only what a search would score so high; no constraints."
    )
    top_k: int | None = Field(default=None, ge=1, le=40, description="A fixed number of hits.")
    neighbors: Annotated[
        Neighbors | None, BeforeValidator(_both_sides, json_schema_input_type=_Reach | Neighbors)
    ] = None

    @property
    def windows(self) -> Windows | None:
        if self.top_k is None and self.neighbors is None:
            return None
        around = self.neighbors or Neighbors()
        return Windows(self.top_k or _DEFAULT_TOP_K, range(-around.before, around.after + 1))


class ContextOptions(Model):
    input: Annotated[str | Elements, either(str, Elements)] = Field(
        default=[], description="The new turn, if it is not stored yet."
    )
    max_tokens: PromptTokens | None = None
    last_messages: int | None = Field(default=None, ge=0, le=1_000_000)
    recall: Annotated[bool | RecallOptions, either(bool, RecallOptions)] = True
    scope: Scope = Field(default="resource", description="`thread`: nothing from outside it.")
    shared: Shared = None
    notes: Literal["turn", "keep"] | None = None
    history: StrictBool = Field(default=True, description="`false`: only `system` and `note`.")
    expect: Scope | None = Field(default=None, description="404 if this does not exist.")
    preview: StrictBool = Field(default=False, description="Pin nothing.")
    format: Format | None = Field(default=None, description="By default, each as it was stored.")
    adapter_files: StrictBool = Field(
        default=False,
        description="For adapters: with `chat`, a tool's result that an adapter stored keeps its "
        "audio, video or Office file, which Chat Completions would refuse.",
    )
    explain: StrictBool = Field(default=False, description="Say why each item is in the note.")
    drop_tools: Annotated[bool | _ToolNames, either(bool, _ToolNames)] = False

    def masked(self, redactor: Redactor) -> Self:
        """With the input as an append would store it, and the query as it may be embedded."""
        given, recall = self.input, self.recall
        changes = {
            "input": redactor.data(given)
            if isinstance(given, str)
            else [redactor.fields(envelope, "message") for envelope in given],
            "recall": recall if isinstance(recall, bool) else redactor.fields(recall, "query"),
        }
        return self.model_copy(update=changes) if redactor.redact else self

    @property
    def recall_options(self) -> RecallOptions | None:
        options = RecallOptions() if self.recall is True else self.recall
        return options if options and options.max_tokens != 0 else None

    @property
    def query(self) -> str:
        """What the caller wants recalled in place of the turn, if anything."""
        return (recall.query or "").strip() if (recall := self.recall_options) else ""

    @property
    def metadata(self) -> JsonObject:
        """The fields that the prompt is narrowed to."""
        return (recall.metadata or {}) if (recall := self.recall_options) else {}

    def filters_in(self, thread: str) -> Filters:
        return Filters(thread=thread if self.scope == "thread" else None, metadata=self.metadata)


class Tokens(Model):
    total: int
    system: int
    history: int
    note: int


class NoteSource(Model):
    resource: str
    kind: str
    thread: str | None
    id: str


class Context(Redacted):
    system: str
    messages: list[JsonObject]
    message_ids: list[str | None]
    stable: int = Field(description="How many leading messages the next call will repeat.")
    breakpoints: list[int] = Field(
        description="The positions of the messages that a cache breakpoint should follow."
    )
    cut: bool = Field(description="Whether this call changed the front of the prompt.")
    note: str
    tokens: Tokens
    sources: list[NoteSource] = Field(description="What the note quotes.")
    explanation: Explanation | None = omitted_when_empty()
    news: News | None = omitted_when_empty()
    address: AddressStanding
    warnings: list[Notice]
