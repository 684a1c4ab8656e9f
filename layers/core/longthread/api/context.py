"""POST /v1/context."""

from pydantic import Field, StrictBool

from longthread.api.routing import Addressed, Call, Routes
from longthread.features.context.contract import Context, ContextOptions
from longthread.features.history.draft import Envelope
from longthread.features.history.resent import find_news
from longthread.formats import editing

route = Routes()


class ContextRequest(ContextOptions, Addressed):
    resent: StrictBool = Field(
        default=False,
        description="`input` may repeat the thread. Only what is new is used, as `news` tells.",
    )


@route("POST", "/v1/context", "read", guards_itself=True)
def generate_context(call: Call, request: ContextRequest) -> Context:
    """Build the prompt for the next model call. Stores no message."""
    address = call.sharing(call.address(request), request.shared, request.scope)
    options = request if call.caller.may("write") else request.model_copy(update={"preview": True})
    if not request.resent:
        return call.services.context.build(address, options)
    given = request.input
    if isinstance(given, str):
        given = [Envelope(message=editing.user_message(given))] if given else []
    # The thread holds its messages as they were redacted.
    redactor = call.services.redactors.last_seen(address)
    masked = [redactor.fields(envelope, "message") for envelope in given]
    news = find_news(call.services.redis, address.place, masked)
    options = options.model_copy(update={"input": news.among(given)})
    return call.services.context.build(address, options).model_copy(update={"news": news})
