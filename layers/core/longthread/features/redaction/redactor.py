"""Applying an agent's `redact` setting to what one request brings."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, TypeVar

from pydantic import Field

from longthread.features.agents.settings import Redact
from longthread.features.redaction.finding import find
from longthread.features.redaction.masks import with_masks
from longthread.formats import rewriting
from longthread.values import limits
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Model

Value = TypeVar("Value")
Request = TypeVar("Request", bound=Model)
Masks = Annotated[
    dict[str, int],
    Field(exclude_if=lambda counts: not counts, description="How much was masked, by kind."),
]


class Redacted(Model):
    """For the reply to a write."""

    redacted: Masks = Field(default={})


class Redactor:
    """Lives for one request, and counts what it masks. With no setting it does nothing."""

    def __init__(self, redact: Sequence[Redact] = ()) -> None:
        self.redact = tuple(redact)
        self.counts = Counter[str]()
        self._rewriter = rewriting.Rewriter()
        self._seconds_left: float = limits.REDACTION_SECONDS

    def message(self, raw: JsonObject) -> JsonObject:
        return self._rewriter.message(raw, self._mask) if self.redact else raw

    def data(self, value: Value) -> Value:
        """Text, or any JSON."""
        masked: Value = rewriting.rewritten_data(value, self._mask) if self.redact else value
        return masked

    def fields(self, request: Request, *names: str) -> Request:
        """With these fields masked. One named `message` is a provider's."""
        if not self.redact:
            return request
        masked = {
            name: self.message(value) if name == "message" else self.data(value)
            for name in names
            if (value := getattr(request, name))
        }
        return request.model_copy(update=masked)

    def _mask(self, text: str, field: str) -> str:
        # A field's name labels its value, as it would in prose: "password: …", "order_id: …".
        label, started = f"{field}: " if field else "", time.process_time()
        found = find(label + text, self.redact, lambda: self._require_time(started))
        self._seconds_left -= time.process_time() - started
        spans = [(a - len(label), b - len(label), kind) for a, b, kind in found if a >= len(label)]
        self.counts.update(kind for _, _, kind in spans)
        return with_masks(text, spans)

    def _require_time(self, started: float) -> None:
        if time.process_time() - started > self._seconds_left:
            detail = (
                f"Redaction took over {limits.REDACTION_SECONDS} seconds, so nothing was stored. "
                "Send less at once, or simplify the agent's patterns."
            )
            raise Problem(Fault.TOO_LARGE, detail, limit=limits.REDACTION_SECONDS)
