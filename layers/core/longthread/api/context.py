"""POST /v1/context."""

from longthread.api.routing import Addressed, Call, Routes
from longthread.features.context.contract import Context, ContextOptions

route = Routes()


class ContextRequest(ContextOptions, Addressed):
    pass


@route("POST", "/v1/context", "read", guards_itself=True)
def generate_context(call: Call, request: ContextRequest) -> Context:
    """Build the prompt for the next model call. Stores no message."""
    address = call.sharing(call.address(request), request.shared, request.scope)
    options = request if call.caller.may("write") else request.model_copy(update={"preview": True})
    return call.services.context.build(address, options)
