"""Running every check, side by side, so that one dead dependency cannot hide the rest."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial

from pydantic import Field, SecretStr

from longthread.api.doctor import providers, stores, work
from longthread.api.doctor.result import Result, failed, skipped
from longthread.features.services import Services
from longthread.runtime import deadline, telemetry
from longthread.runtime.environment import Environment
from longthread.storage.queues import QUEUE_NAMES
from longthread.values.errors import Problem
from longthread.values.wire import Model

_SECONDS = 22
_MORE_THAN_THE_CHECKS = 16
_SHORTEST_SECRET = 8
_NEEDED_BY_A_TURN = ("redis", "vector", "embedder", "dimension", "index")


class Check(Result):
    name: str


class Checkup(Model):
    healthy: bool = Field(description="No check failed. There may be warnings.")
    checks: list[Check]


def check_up(services: Services) -> Checkup:
    environment, redis = services.environment, services.redis
    with deadline.within(_SECONDS), ThreadPoolExecutor(_MORE_THAN_THE_CHECKS) as pool:
        begun: dict[str, Future[Result]] = {}

        def begin(name: str, check: Callable[[], Result], *needs: str) -> None:
            earlier = {need: begun[need] for need in needs}
            begun[name] = pool.submit(copy_context().run, _after, earlier, check)

        begin("redis", lambda: stores.check_redis(redis))
        begin("eviction", lambda: stores.check_eviction(redis.info()), "redis")
        begin("space", lambda: stores.check_space(redis.info()), "redis")
        begin("vector", lambda: stores.check_kind(services))
        begin("embedder", lambda: providers.check_embedder(services))
        begin("dimension", lambda: stores.check_dimension(services), "vector", "embedder")
        begin("index", lambda: stores.check_builder(services), "redis", "vector", "embedder")
        begin("turn", lambda: _check_turn(services), *_NEEDED_BY_A_TURN)
        for queue in QUEUE_NAMES:
            begin(f"{queue}_queue", partial(work.check_queue, services, queue))
        begin("backlog", lambda: work.check_backlog(services), "redis")
        begin("model", lambda: providers.check_model(environment, "LONGTHREAD_MODEL"))
        if environment.longthread_large_model:
            begin(
                "large_model", lambda: providers.check_model(environment, "LONGTHREAD_LARGE_MODEL")
            )
        if environment.longthread_reranker:
            begin("reranker", lambda: providers.check_reranker(environment))
    checks = [_redacted(name, done.result(), environment) for name, done in begun.items()]
    return Checkup(healthy=all(check.state != "failed" for check in checks), checks=checks)


def _check_turn(services: Services) -> Result:
    # It needs the other functions' routes, which this one's jobs should not have to load.
    from longthread.api.doctor.turn import check_turn

    return check_turn(services)


def _after(earlier: dict[str, Future[Result]], check: Callable[[], Result]) -> Result:
    for name, finding in earlier.items():
        if finding.result().state == "failed":
            return skipped(f"Mend {name} first.")
    try:
        return check()
    except Problem as problem:
        return failed(problem.detail, "Run the check again, and then see the service's log.")
    except Exception as error:  # noqa: BLE001
        telemetry.log_fault(error)
        detail = f"The check broke on what it was answered ({type(error).__name__})."
        return failed(detail, "Check that the URL in its setting is that of the right service.")


def _redacted(name: str, finding: Result, environment: Environment) -> Check:
    """A store's refusal may quote the token that it was sent."""
    detail = finding.detail
    for _, value in environment:
        if isinstance(value, SecretStr) and len(value) >= _SHORTEST_SECRET:
            detail = detail.replace(value.get_secret_value(), "[secret]")
    return Check(name=name, state=finding.state, detail=detail, remedy=finding.remedy)
