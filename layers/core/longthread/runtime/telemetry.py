"""The service's log and metrics. Neither ever holds a message's text or a key."""

import logging
import os
import re
import threading
import traceback

from aws_lambda_powertools import Logger, Metrics
from aws_lambda_powertools.metrics import MetricUnit

_CORRELATION_ID = re.compile(r"[\w=+/.:-]{1,128}", re.ASCII)
# W3C's Trace Context: a version, the trace, the caller's span, flags, and in later versions more.
_TRACEPARENT = re.compile(
    r"(?!ff)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(?=-|\Z)"
)
_ORIGIN = ("correlation_id", "traceparent")

# Named for the package, so that every module's standard logger writes through it.
logger = Logger(service="longthread")
# On AWS the service is the stack's name, which keeps two stacks' metrics apart.
metrics = Metrics(
    namespace="Longthread", service=os.environ.get("POWERTOOLS_SERVICE_NAME", "longthread")
)
# A hint that fails is counted on its own thread, perhaps while a request's metrics are written.
_counting = threading.Lock()


def correlate(*candidates: str | None, traceparent: str | None = None) -> None:
    """Mark what is logged from here on, and the jobs that are sent, with the first usable id.

    They also get the caller's trace, if it is well formed.
    """
    usable = (
        candidate for candidate in candidates if candidate and _CORRELATION_ID.fullmatch(candidate)
    )
    logger.set_correlation_id(next(usable, None))
    trace = _TRACEPARENT.match(traceparent or "")
    # The logger leaves out a key whose value is None.
    logger.append_keys(traceparent=trace and trace[0], trace_id=trace and trace[0].split("-")[1])


def origin() -> dict[str, str]:
    """What a job must be told, so that its log leads back to the request behind it."""
    return _marks(*_ORIGIN)


def _marks(*names: str) -> dict[str, str]:
    marks = logger.get_current_keys()
    return {name: marks[name] for name in names if marks.get(name)}


def correlation_id() -> str | None:
    return logger.get_correlation_id()


def count(name: str, amount: float = 1, unit: MetricUnit = MetricUnit.Count) -> None:
    with _counting:
        metrics.add_metric(name, unit, amount)


def duration(name: str, seconds: float) -> None:
    count(name, round(seconds * 1000, 1), MetricUnit.Milliseconds)


def flush(**context: object) -> None:
    """Write the metrics as one line of the log, which `context` makes worth searching."""
    if metrics.metric_set:
        for name, value in {**_marks(*_ORIGIN, "trace_id"), **context}.items():
            metrics.add_metadata(name, value)
        with _counting:
            metrics.flush_metrics()


def log_fault(error: BaseException) -> None:
    """Log where it happened, but not its message, which may quote the input."""
    frames = traceback.extract_tb(error.__traceback__)
    where = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
    logging.getLogger("longthread").error(type(error).__name__, extra={"frames": where})
    count("Faults")
