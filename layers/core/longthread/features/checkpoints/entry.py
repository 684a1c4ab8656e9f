"""What checkpoints are made of, and how each piece is stored and found."""

import json
import re
from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, model_validator

from longthread.values import jsontext, limits
from longthread.values.address import digest
from longthread.values.wire import Id, Model, omitted_when_empty

Namespace = Annotated[str, Field(max_length=4_000, description="Of a subgraph; empty at the top.")]
_PART_ID = r"^[0-9a-f]{24}$"
PartId = Annotated[str, Field(pattern=_PART_ID)]
DataEdit = Callable[[list[dict[str, str]]], list[dict[str, str]]]
_ANY_NAMESPACE = "all"


class CheckpointEntry(Model):
    """A checkpoint, a write that is pending on one, or a part that several of those share."""

    kind: Literal["checkpoint", "write", "part"]
    id: Id = Field(description="The checkpoint's; or a part's own, 24 hex digits.")
    namespace: Namespace = omitted_when_empty("")
    key: Id | None = Field(default=None, description="Tells a checkpoint's writes apart.")
    shape: str = Field(description="Kept as it is, and never read.")
    texts: list[tuple[str, str]] = Field(
        default=[], description="Each a field's name and its text. Forgetting reaches the text."
    )
    uses: list[PartId] = Field(default=[], max_length=limits.PAGE_ITEMS)
    replaces: StrictBool = Field(
        default=False,
        exclude_if=lambda replaces: not replaces,
        description="Otherwise one that is stored already stays.",
    )

    @model_validator(mode="after")
    def _part_is_named_by_a_digest(self) -> Self:
        if self.kind == "part" and not re.fullmatch(_PART_ID, self.id):
            raise ValueError("the id of a part is 24 hex digits")
        return self

    @property
    def name(self) -> str:
        """Its field in the thread's hash of entries."""
        if self.kind == "part":
            return self.id
        return digest(self.kind, self.namespace, self.id, self.key or "")

    @property
    def listings(self) -> list[str]:
        """Its members in the thread's index. Read backwards, writes precede their checkpoint."""
        if self.kind == "part":
            return []
        rest = f"{digest(self.namespace, length=16)} {self.kind[0]} {self.name}"
        return [f"{position(scope, self.id)} {rest}" for scope in (None, self.namespace)]

    @property
    def size(self) -> int:
        return jsontext.wire_size(self.dump())

    def edited(self, edit: DataEdit) -> "CheckpointEntry":
        """The same object if no text changes."""
        fields = edit([{field: text} for field, text in self.texts])
        texts = [(old[0], *new.values()) for old, new in zip(self.texts, fields, strict=True)]
        return self if texts == self.texts else self.model_copy(update={"texts": texts})

    def dump(self) -> str:
        # What it uses comes first, so that a script can follow that without parsing JSON.
        fields = self.model_dump(exclude={"replaces"}, exclude_defaults=True)
        return f"{' '.join(self.uses)}\n{jsontext.dump(fields)}"

    @classmethod
    def load(cls, stored: str) -> "CheckpointEntry":
        return cls.model_validate(json.loads(stored.partition("\n")[2]))


def position(namespace: str | None, checkpoint_id: str) -> str:
    """Where a checkpoint stands in the index. Hex digits keep the order of the ids."""
    scope = _ANY_NAMESPACE if namespace is None else digest(namespace, length=16)
    return f"{scope} {checkpoint_id.encode(errors='surrogatepass').hex()}"
