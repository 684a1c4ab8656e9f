"""A resource's background work, as `GET /v1/status` shows it."""

import json
from typing import Literal

from pydantic import Field

from longthread.storage import keys
from longthread.storage.redis import Redis, Reply, pairs
from longthread.storage.scripts import Script
from longthread.values import clock
from longthread.values.address import Place, split_item
from longthread.values.wire import Model, Standing, Time

_STATUS = Script(__file__, "status.lua")
_ASIDE_SHOWN = 100


class Pending(Model):
    """Jobs that are due now or running."""

    index: int
    observe: int
    reflect: int
    purge: int


class LastError(Model):
    job: str
    code: str
    detail: str
    at: Time


class SetAside(Model):
    thread: str = Field(description="Empty, with seqs of 0, for a memory or a document.")
    first_seq: int
    last_seq: int
    reason: Literal["bad_reply", "edited", "not_indexed"]


class ModelTokens(Model):
    input: int
    output: int


class DailyTokens(Model):
    """What the background model has read and written since midnight UTC."""

    used: int
    limit: int | None = Field(description="`observation.daily_tokens`, as of today's last call.")
    reached: bool = Field(description="If so, the model's work waits.")


class Status(Model):
    """What a resource's background work has left to do, and what it has cost."""

    resource: Standing
    pending: Pending
    model: str | None
    waiting_for_model: int = Field(description="Jobs that would be pending if a model were set.")
    last_error: LastError | None = Field(description="Cleared when the job next succeeds.")
    set_aside: list[SetAside] = Field(description="The newest that were not observed or indexed.")
    set_aside_count: int
    model_tokens: ModelTokens
    daily_tokens: DailyTokens
    index_outdated: bool = Field(
        default=False,
        description="An earlier release built the index. It answers, and is being rebuilt.",
    )
    index_incomplete: bool = Field(
        default=False,
        description="The vectors were lost or the embedder was changed, so recall misses things "
        "until they are rebuilt.",
    )

    def of_threads(self, threads: set[str]) -> "Status":
        """Without what is listed as set aside in any other."""
        kept = [stretch for stretch in self.set_aside if stretch.thread in threads]
        count = self.set_aside_count - len(self.set_aside) + len(kept)
        return self.model_copy(update={"set_aside": kept, "set_aside_count": count})


def read_status(redis: Redis, place: Place, model: str | None) -> Status:
    reply = redis.run(_STATUS, keys.of(place), {"shown": _ASIDE_SHOWN})
    counts = pairs(reply["pending"])
    waiting = {} if model else {kind: counts[kind] for kind in ("observe", "reflect")}
    return Status(
        resource="known" if "generation" in reply else "new",
        pending=Pending(**counts | dict.fromkeys(waiting, 0)),
        model=model,
        waiting_for_model=sum(waiting.values()),
        last_error=json.loads(reply.get("last_error", "null")),
        set_aside=[_set_aside(entry) for entry in reply["aside"]],
        set_aside_count=reply["aside_count"],
        model_tokens=ModelTokens(
            input=reply.get("input_tokens", 0), output=reply.get("output_tokens", 0)
        ),
        daily_tokens=_daily_tokens(reply),
    )


def not_indexed(item: str, thread: str) -> str:
    """The entry, in the form that aside.lua writes, for an item that the embedder refused."""
    generation, seq = split_item(item) if thread else (item, 0)
    return f"{generation} {seq} {seq} not_indexed {thread}"


def _daily_tokens(reply: Reply) -> DailyTokens:
    if reply.get("day") != clock.today():
        return DailyTokens(used=0, limit=None, reached=False)
    used, limit = int(reply["day_tokens"]), int(reply["day_limit"])
    return DailyTokens(used=used, limit=limit, reached=used >= limit)


def _set_aside(entry: str) -> SetAside:
    _, first, last, reason, thread = entry.split(" ", 4)
    fields = {"thread": thread, "first_seq": first, "last_seq": last, "reason": reason}
    return SetAside.model_validate(fields)
