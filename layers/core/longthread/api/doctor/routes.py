"""GET /v1/doctor."""

from longthread.api.doctor.report import Checkup, check_up
from longthread.api.routing import Call, Nothing, Routes

route = Routes()


@route("GET", "/v1/doctor", "admin")
def doctor(call: Call, request: Nothing) -> Checkup:
    """Check the stores, the queues and the providers, and go through a turn. Root key only."""
    call.caller.require_root()
    return check_up(call.services)
