"""Which web pages may call the API. The functions decide, so that `serve` and AWS do the same."""

from collections.abc import Callable, Collection, Mapping

from longthread.api.resolver import problem_response, response
from longthread.features.services import Services
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import JsonObject

# The longest that Chromium keeps the answer to a preflight.
_PREFLIGHT_SECONDS = 7200


def respond(
    services: Callable[[], Services],
    method: str,
    headers: Mapping[str, str],
    handle: Callable[[], JsonObject],
) -> JsonObject:
    """Answer a browser's preflight, or let an allowed page read what `handle` replies."""
    if "origin" not in headers:
        return handle()
    try:
        origins = services().environment.longthread_cors_origins
    except Problem as problem:
        return problem_response(problem)
    is_preflight = method == "OPTIONS" and "access-control-request-method" in headers
    if refusal := refusal_of(headers, origins):
        # A page cannot send a key without a preflight. Other programs may send any Origin.
        return problem_response(refusal) if is_preflight else handle()
    reply = _preflight(headers) if is_preflight else handle()
    allowing = {
        "Access-Control-Allow-Origin": "*" if "*" in origins else headers["origin"],
        "Access-Control-Expose-Headers": "Retry-After, WWW-Authenticate, X-Request-Id",
        "Vary": "Origin",
    }
    return {**reply, "headers": {**reply["headers"], **allowing}}


def refusal_of(headers: Mapping[str, str], origins: Collection[str]) -> Problem | None:
    if "origin" not in headers or "*" in origins or headers["origin"] in origins:
        return None
    return Problem(Fault.FORBIDDEN, "This origin is not in LONGTHREAD_CORS_ORIGINS.")


def _preflight(headers: Mapping[str, str]) -> JsonObject:
    # Any header may be sent, since the key alone decides what a request reaches.
    allowed = {
        "Access-Control-Allow-Methods": "GET, POST, PUT, PATCH, DELETE",
        "Access-Control-Allow-Headers": headers.get("access-control-request-headers", ""),
        "Access-Control-Max-Age": str(_PREFLIGHT_SECONDS),
    }
    return response(204, "", allowed)
