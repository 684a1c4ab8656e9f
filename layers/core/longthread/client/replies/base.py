"""What all replies have in common."""

from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Item = TypeVar("Item")


class Reply(BaseModel):
    """What the service answered. A field that a later service adds is kept."""

    model_config = ConfigDict(extra="allow", defer_build=True, serialize_by_alias=True)


class Redacted(Reply):
    redacted: dict[str, int] = Field(default={}, description="How much was masked, by kind.")


class Page(Reply, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = None


class Notice(Reply):
    code: str
    detail: str
