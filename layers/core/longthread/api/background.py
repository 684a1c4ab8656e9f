"""/v1/observe, /v1/reflect, /v1/status and /v1/reindex."""

from pydantic import Field, StrictBool

from longthread.api.routing import Addressed, Call, Nothing, OfResource, Routes
from longthread.features.agents import privacy
from longthread.features.observation.again import observe_again
from longthread.features.recall.edition import Stamp
from longthread.features.recall.reindex import Reindexer, Reindexing
from longthread.features.schedule.status import Status, read_status
from longthread.storage import keys
from longthread.values.wire import Id, Model

route = Routes()


class ObserveRequest(Addressed):
    again: StrictBool = Field(
        default=False, description="From the start. The new observations replace the old."
    )


class ReflectRequest(OfResource):
    thread: Id | None = Field(default=None, description="Without one: across the resource.")


class Accepted(Model):
    model: str | None = Field(description="If null, the work waits until a model is set.")


@route("POST", "/v1/observe", "write", 202)
def observe(call: Call, request: ObserveRequest) -> Accepted:
    """Observe the thread's new messages now, whatever the threshold."""
    services, place = call.services, call.address(request).place
    if request.again:
        observe_again(services.redis, services.schedule, place, call.operation)
    else:
        services.schedule.request("observe", place, call.operation)
    return Accepted(model=call.services.environment.longthread_model)


@route("POST", "/v1/reflect", "write", 202)
def reflect(call: Call, request: ReflectRequest) -> Accepted:
    """Reflect now, whatever the threshold."""
    call.services.schedule.request("reflect", call.place(request, request.thread), call.operation)
    return Accepted(model=call.services.environment.longthread_model)


@route("GET", "/v1/status", "read")
def get_status(call: Call, request: OfResource) -> Status:
    """A resource's background work."""
    redis, place = call.services.redis, call.place(request)
    # Whoever waits for the work to be done should not also wait for a running thread to pause.
    call.services.catch_up.hasten(place)
    status = read_status(redis, place, call.services.environment.longthread_model)
    visible = privacy.visible_threads(redis, place, [batch.thread for batch in status.set_aside])
    stamp = Stamp.load(redis.read("GET", keys.of(place)["embedder"]))
    of_index = {"index_outdated": stamp.is_outdated, "index_incomplete": stamp.is_incomplete}
    return status.of_threads(visible).model_copy(update=of_index)


@route("POST", "/v1/reindex", "admin", 202)
def reindex(call: Call, request: Nothing) -> Reindexing:
    """Start or resume a rebuild of the whole index with the configured embedder. Root key only."""
    return _reindexer(call).advance()


@route("GET", "/v1/reindex", "admin")
def get_reindexing(call: Call, request: Nothing) -> Reindexing:
    """How far a rebuild has come. Root key only."""
    return _reindexer(call).progress()


def _reindexer(call: Call) -> Reindexer:
    call.caller.require_root()
    return call.services.reindexer
