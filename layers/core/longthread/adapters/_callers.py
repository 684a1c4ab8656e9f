"""Reading from a framework's own call what it does not tell an adapter."""

import inspect
import traceback
from collections.abc import Callable
from typing import Any


def argument_of(function: Callable[..., Any], name: str) -> Any:
    """None if the function is not among the callers. If it has no such name, this raises."""
    code = inspect.unwrap(function).__code__
    callers = traceback.walk_stack(inspect.currentframe())
    return next((frame.f_locals[name] for frame, _ in callers if frame.f_code is code), None)
