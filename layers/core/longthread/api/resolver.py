"""From an API Gateway event to a route and back: keys, validation, idempotency and problem+json.

No path has a parameter, so a dict finds the route. Powertools' resolver would do the same for a
tenth more of each cold start.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from http import HTTPStatus

from pydantic_core import PydanticSerializationError

from longthread.api import authorization, reading
from longthread.api.routing import Call, Route
from longthread.features.access.caller import Caller
from longthread.features.services import Services
from longthread.runtime import telemetry
from longthread.storage import full, upstash
from longthread.values import jsontext, limits
from longthread.values.address import Operation
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Model

HEALTH_PATH = "/v1/health"
_JSON = {"Content-Type": "application/json"}


class Resolver:
    def __init__(self, routes: Iterable[Route], services: Callable[[], Services]) -> None:
        self._services = services
        self._routes = {(route.method, route.path): route for route in routes}

    def __call__(self, event: JsonObject, _context: object) -> JsonObject:
        method, path = event["requestContext"]["http"]["method"], _path_of(event)
        if (method, path) == ("GET", HEALTH_PATH):
            return json_response(200, {"status": "ok"})
        try:
            with reported():
                route = self._routes.get((method, path))
                if route is None:
                    raise self._no_route(path)
                return response(
                    route.status, _text_of(_answer(self._services(), route, event)), _JSON
                )
        except Problem as problem:
            return problem_response(problem, refusal_headers(self._services, problem, event))

    def _no_route(self, path: str) -> Problem:
        if methods := [method for method, known in self._routes if known == path]:
            return Problem(Fault.METHOD_NOT_ALLOWED, f"{path} takes {', '.join(methods)}.")
        return Problem(Fault.NOT_FOUND, f"There is no route {path[:200]}.")


def response(status: int, body: str, headers: Mapping[str, str]) -> JsonObject:
    return {"statusCode": status, "headers": dict(headers), "body": body, "isBase64Encoded": False}


def json_response(
    status: int, body: JsonObject, headers: Mapping[str, str] | None = None
) -> JsonObject:
    return response(status, jsontext.dump(body), {**_JSON, **(headers or {})})


def problem_body(problem: Problem) -> JsonObject:
    status = problem.fault.status
    return {
        "title": HTTPStatus(status).phrase,
        "status": status,
        "code": problem.fault.code,
        "detail": problem.detail,
        **problem.facts,
    }


def problem_response(problem: Problem, headers: Mapping[str, str] | None = None) -> JsonObject:
    headers = {"Content-Type": "application/problem+json", **(headers or {})}
    return json_response(problem.fault.status, problem_body(problem), headers)


def refusal_headers(
    services: Callable[[], Services], problem: Problem, event: JsonObject, path: str = ""
) -> dict[str, str]:
    if problem.fault.status == 401:
        # Only here, since other refusals include that of services which cannot be built.
        return {"WWW-Authenticate": authorization.challenge(services().environment, event, path)}
    retry = {"Retry-After": str(problem.facts.get("retry_after_seconds", 1))}
    return retry if problem.fault.status in (429, 503) else {}


@contextmanager
def reported() -> Iterator[None]:
    """Log what is not the caller's doing, and let nothing out but a Problem."""
    try:
        yield
    except Problem as problem:
        if problem.fault.status >= 429:
            telemetry.logger.warning(problem.detail, code=problem.fault.code)
            telemetry.count("Unavailable")
        raise
    except Exception as error:  # noqa: BLE001
        telemetry.log_fault(error)
        raise Problem(Fault.INTERNAL, Fault.INTERNAL.meaning) from None


def _path_of(event: JsonObject) -> str:
    """A named stage opens the path, unless the request came through a custom domain."""
    path: str = event["rawPath"]
    stage = event["requestContext"]["stage"]
    is_named = stage != "$default" and path.startswith(f"/{stage}/")
    return path.removeprefix(f"/{stage}") if is_named else path


def _answer(services: Services, route: Route, event: JsonObject) -> Model:
    headers = authorization.headers_of(event)
    with authorization.admitting(services, headers) as caller:
        caller.require(route.access)
        fields = _fields(route, event)
        key = headers.get("idempotency-key") if route.is_write else None
        call = Call(caller, _operation(route, caller, key, fields), services)
        request = reading.validated(route.models[0], fields)
        call = call if route.guards_itself else call.guarded(request)
        frees = route.method == "DELETE" or route.path == "/v1/forget"
        with upstash.writing() if route.is_write else nullcontext(), full.freeing(frees):
            return route.function(call, request)


def _fields(route: Route, event: JsonObject) -> JsonObject:
    if route.takes_query:
        return reading.query_of(event, route.models[0])
    if event.get("rawQueryString"):
        raise Problem(Fault.INVALID, f"{route.method} takes its fields in the body, not the query.")
    return reading.body_of(event, route.models[0].nesting_slack)


def _text_of(reply: Model) -> str:
    """Pydantic is much faster, but refuses half a surrogate pair, or replaces it in a name."""
    with suppress(PydanticSerializationError):
        if "\N{REPLACEMENT CHARACTER}" not in (text := reply.model_dump_json()):
            return text
    return jsontext.dump(reply.model_dump())


def _operation(route: Route, caller: Caller, key: str | None, fields: JsonObject) -> Operation:
    if not key:
        return Operation.unkeyed()
    limits.require_within("Idempotency-Key", len(key), limits.ID_CHARACTERS, "characters")
    scope = jsontext.dump([caller.vault, caller.resource])
    return Operation.keyed(scope, key, jsontext.canonical([route.method, route.path, fields]))
