"""boto3 clients, imported on first use, with a bounded wait and no retries of a refusal."""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

from longthread.runtime import deadline, transport
from longthread.values.errors import Fault, Problem, TimedOut

# botocore fixes the timeout when a client is made, so there is one client per step.
_TIMEOUT_STEPS = (1, 2, 4, 10, 20, 30, 60, 120, 200)
_THROTTLING = re.compile("Throttl|TooManyRequests|ModelNotReady|ServiceQuotaExceeded")
_creating = threading.Lock()


def client(service: str, longest_seconds: float) -> Any:
    allowed = deadline.timeout(longest_seconds)
    with _creating:
        return _client(service, max((s for s in _TIMEOUT_STEPS if s <= allowed), default=1))


@contextmanager
def calling(service: str, fault: Fault) -> Iterator[None]:
    """Turn botocore's errors into problems. Only the code is kept: the rest may quote the input."""
    from botocore.exceptions import BotoCoreError, ClientError, ReadTimeoutError

    try:
        yield
    except ClientError as error:
        code = error.response.get("Error", {}).get("Code", "an error")
        headers = error.response.get("ResponseMetadata", {}).get("HTTPHeaders", {})
        raise refusal(service, fault, code, headers) from error
    except ReadTimeoutError as error:
        raise TimedOut(fault, f"{service} timed out.") from error
    except BotoCoreError as error:
        raise unreachable(service, fault, error) from error


def refusal(service: str, fault: Fault, code: str, headers: Mapping[str, str]) -> Problem:
    detail = f"{service} answered {code}."
    if code == "ModelTimeoutException":
        return TimedOut(fault, detail)
    kind = Fault.THROTTLED if _THROTTLING.search(code) else fault
    return Problem(kind, detail, **transport.wait_asked_in(headers))


def unreachable(service: str, fault: Fault, error: Exception) -> Problem:
    return Problem(fault, f"{service} could not be called ({type(error).__name__}).")


@cache
def _client(service: str, seconds: int) -> Any:
    import boto3
    from botocore.config import Config

    config = Config(
        connect_timeout=min(seconds, 2), read_timeout=seconds, retries={"total_max_attempts": 1}
    )
    made = boto3.client(service, config=config)  # type: ignore[call-overload]
    made.meta.events.register("needs-retry", _pause_before_reconnecting)
    return made


def _pause_before_reconnecting(attempts: int, caught_exception: object, **_: object) -> int | None:
    """Lambda drops idle connections, which only the next call finds out. None means no retry."""
    from botocore.exceptions import ConnectionClosedError, SSLError

    is_dropped = isinstance(caught_exception, ConnectionClosedError | SSLError)
    return 0 if is_dropped and attempts == 1 else None
