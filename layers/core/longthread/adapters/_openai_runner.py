"""What the OpenAI Agents SDK does not tell a session, read from the runner's own call.

A session is read before it is shown the run's input, and is never shown the agent. The public
ways to both are settings of `RunConfig`, so only a session without `run_config()` comes here.
"""

from typing import Any, cast

from agents import Agent, ItemHelpers

from longthread.adapters._callers import argument_of
from longthread.client import LongthreadError
from longthread.client.replies import JsonObject


def coming_input(*, is_run: bool) -> list[JsonObject]:
    """The input of the run that is reading the session. With `is_run`, there must be one."""
    given = _argument("prepare_input_with_session", "input")
    if given is None and is_run:
        raise LongthreadError(
            "With this version of openai-agents, a session alone cannot tell a retry from a new "
            "request. Pass run_config=session.run_config()."
        )
    return cast(list[JsonObject], ItemHelpers.input_to_new_input_list(given or []))


def saving_agent() -> Agent[Any] | None:
    """The agent whose step the runner is saving. None for a request, or for another caller."""
    made = _argument("save_result_to_session", "new_items")
    return made[-1].agent if made else None


def _argument(function: str, name: str) -> Any:
    """None if the function is not among the callers. If either is renamed, this raises."""
    # Not at the top: it is the SDK's own, and `run_config()` must go on working if it moves.
    from agents.run_internal import session_persistence

    return argument_of(getattr(session_persistence, function), name)
