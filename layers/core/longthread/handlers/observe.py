"""The function that works in the background: jobs from SQS, the sweep, and their routes."""

from contextlib import suppress

from aws_lambda_powertools.utilities.batch import (
    BatchProcessor,
    EventType,
    process_partial_response,
)
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord
from aws_lambda_powertools.utilities.typing import LambdaContext

from longthread.api import background
from longthread.api.doctor import routes as doctor
from longthread.api.resolver import Resolver, reported
from longthread.features.recall.edition import Stamp
from longthread.features.schedule.job import Hint
from longthread.handlers import jobs
from longthread.handlers.invocation import instrumented
from longthread.handlers.wiring import services
from longthread.runtime import deadline, telemetry
from longthread.storage import full
from longthread.values.errors import Problem
from longthread.values.jsontext import JsonObject

ROUTES = [*background.route.table, *doctor.route.table]
# With less than this left, a record goes back to the queue untouched.
_LEAST_SECONDS = 12

_serve = Resolver(ROUTES, services)
_processor = BatchProcessor(EventType.SQS, raise_on_entire_batch_failure=False)


class JobFailed(Exception):
    """Stands in for the cause, which Powertools would log with its message."""


def _run(record: SQSRecord, lambda_context: LambdaContext) -> None:
    attributes = record.get("messageAttributes") or {}
    origin = {name: attribute.get("stringValue") for name, attribute in attributes.items()}
    ids = origin.get("correlation_id"), lambda_context.aws_request_id
    telemetry.correlate(*ids, traceparent=origin.get("traceparent"))
    if deadline.remaining() < _LEAST_SECONDS:
        raise JobFailed("out of time")
    try:
        with reported():
            jobs.run(services(), Hint.parse(record.body))
    except Problem as problem:
        raise JobFailed(problem.fault.code) from None


@instrumented
def handler(event: JsonObject, context: LambdaContext) -> JsonObject:
    if "Records" in event:
        return dict(process_partial_response(event, _run, _processor, context))
    if "requestContext" in event:
        return _serve(event, context)
    with full.freeing():
        due, stamp = services().schedule.sweep()
        telemetry.count("JobsSwept", due)
        services().keyring.remove_expired()
    # `reported` logs it. An outage of Vector must not make Lambda run the sweep again.
    with suppress(Problem), reported():
        services().reindexer.look_after(Stamp.load(stamp))
    return {"swept": due}
