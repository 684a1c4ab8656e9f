"""One definition of each call, for both the blocking and the asynchronous client.

A call is written as a coroutine. The asynchronous client hands it to the caller. The blocking
client runs it under `run_blocking`, where the connection never suspends, so no loop is needed.
"""

import functools
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

is_blocking = ContextVar("is_blocking", default=False)


class Blocking:
    """Calls answer their result."""


class Awaited:
    """Calls answer a coroutine."""


Mode = TypeVar("Mode", bound=Blocking | Awaited)


class Twin(Generic[Mode]):
    """Anything that has calls."""

    _mode: type[Mode]


def run_blocking(coroutine: Coroutine[Any, Any, Result]) -> Result:
    token = is_blocking.set(True)
    try:
        coroutine.send(None)
    except StopIteration as finished:
        result: Result = finished.value
        return result
    finally:
        is_blocking.reset(token)
        coroutine.close()
    raise RuntimeError("A blocking call awaited something other than the connection.")


def blocking(
    method: Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, Result]],
) -> Callable[Concatenate[Any, Arguments], Result]:
    """The twin of a coroutine method that awaits nothing but the connection."""

    @functools.wraps(method)
    def run(twin: Any, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return run_blocking(method(twin, *args, **kwargs))

    return run


class call(Generic[Arguments, Result]):  # noqa: N801
    """Makes a coroutine method block or not, and be typed so, as its object's mode says."""

    def __init__(
        self, method: Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, Result]]
    ) -> None:
        self._methods: dict[type, Any] = {Blocking: blocking(method), Awaited: method}

    @overload
    def __get__(self, twin: None, owner: type) -> Self: ...
    @overload
    def __get__(self, twin: Twin[Blocking], owner: type) -> Callable[Arguments, Result]: ...
    @overload
    def __get__(
        self, twin: Twin[Awaited], owner: type
    ) -> Callable[Arguments, Coroutine[Any, Any, Result]]: ...
    def __get__(self, twin: Any, owner: type) -> Any:
        # From the class it is a plain function, for help() and for autospecced mocks.
        mode = getattr(owner if twin is None else twin, "_mode", Blocking)
        return self._methods[mode].__get__(twin, owner)
