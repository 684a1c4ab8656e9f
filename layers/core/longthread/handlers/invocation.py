"""What surrounds every invocation: its deadline, its correlation id and its metrics."""

import gc
import re
import time
from collections.abc import Callable

from aws_lambda_powertools.utilities.typing import LambdaContext

from longthread.api import authorization, cors
from longthread.handlers import snapstart
from longthread.handlers.wiring import services
from longthread.runtime import deadline, secret, telemetry
from longthread.storage import queues
from longthread.values.jsontext import JsonObject

Handler = Callable[[JsonObject, LambdaContext], JsonObject]

# API Gateway gives up at 30 seconds, whatever the function's own timeout.
_HTTP_SECONDS = 28
_MARGIN_SECONDS = 0.5
# Like a route's. Any other path may hold an id or a key.
_LOGGED_PATH = re.compile(r"(/[a-z0-9.-]{1,24}){1,3}")


def instrumented(handle: Handler) -> Handler:
    snapstart.prepare()

    def handler(event: JsonObject, context: LambdaContext) -> JsonObject:
        telemetry.correlate(context.aws_request_id)
        try:
            with deadline.within(context.get_remaining_time_in_millis() / 1000 - _MARGIN_SECONDS):
                if "requestContext" in event:
                    return _answer(handle, event, context)
                return handle(event, context)
        finally:
            telemetry.flush()
            # Each httpx response is in a cycle, and would hold its body until the next collection.
            gc.collect(generation=1)

    return handler


def _answer(handle: Handler, event: JsonObject, context: LambdaContext) -> JsonObject:
    request, started = event["requestContext"], time.monotonic()
    method = request["http"]["method"]
    headers = authorization.headers_of(event)
    ids = headers.get("x-request-id"), request.get("requestId"), context.aws_request_id
    telemetry.correlate(*ids, traceparent=headers.get("traceparent"))
    with deadline.within(_HTTP_SECONDS), queues.unawaited():
        reply = cors.respond(services, method, headers, lambda: handle(event, context))
    if reply["statusCode"] == 503:
        secret.doubt()
    telemetry.duration("Latency", time.monotonic() - started)
    path = event["rawPath"] if _LOGGED_PATH.fullmatch(event["rawPath"]) else "?"
    telemetry.flush(route=f"{method} {path}", status=reply["statusCode"])
    return {**reply, "headers": {**reply["headers"], "X-Request-Id": telemetry.correlation_id()}}
