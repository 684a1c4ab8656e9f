"""The CPU that an adapter adds to each step of a tool loop, over the bare framework.

The loop runs in a process of its own, on a model inside it, so that the service's time is left out.
"""

import argparse
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from typing import Any

from longthread import Longthread

STEPS = 30, 300


def look(place: int) -> str:
    """Look at a place."""
    return f"Nothing new at place {place}."


def langchain(memory: Any, steps: int) -> None:
    from longthread.adapters.langchain import LongthreadMiddleware

    _langchain_loop(steps, middleware=[LongthreadMiddleware(memory)] if memory else [])


def langgraph_saver(memory: Any, steps: int) -> None:
    from langgraph.checkpoint.memory import InMemorySaver

    from longthread.adapters.langgraph import LongthreadSaver

    _langchain_loop(steps, checkpointer=LongthreadSaver(memory) if memory else InMemorySaver())


def _langchain_loop(steps: int, **settings: Any) -> None:
    from langchain.agents import create_agent
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    class Model(GenericFakeChatModel):
        def bind_tools(self, *_: Any, **__: Any) -> Any:
            return self

    calls = [{"id": f"c{n}", "name": "look", "args": {"place": n}} for n in range(steps)]
    replies = [*(AIMessage("", tool_calls=[call]) for call in calls), AIMessage("Done.")]
    agent = create_agent(Model(messages=iter(replies)), [look], **settings)
    agent.invoke({"messages": "Look around."}, {"configurable": {"thread_id": "main"}})


def pydantic_ai(memory: Any, steps: int) -> None:
    from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart, UsageLimits
    from pydantic_ai.models.function import FunctionModel
    from pydantic_ai.usage import RequestUsage

    from longthread.adapters.pydantic_ai import LongthreadCapability

    calls = (ToolCallPart("look", {"place": n}) for n in range(steps))

    async def answer(*_: Any) -> ModelResponse:
        return ModelResponse(
            [next(calls, None) or TextPart("Done.")], usage=RequestUsage(input_tokens=1)
        )

    capabilities = [LongthreadCapability(memory)] if memory else []
    agent = Agent(FunctionModel(answer), tools=[look], capabilities=capabilities)
    agent.run_sync("Look around.", usage_limits=UsageLimits(request_limit=None))


def strands(memory: Any, steps: int) -> None:
    from strands import Agent, tool
    from strands.models import BedrockModel

    from longthread.adapters.strands import LongthreadPlugin

    numbers = iter(range(steps))

    class Model(BedrockModel):
        async def stream(self, *_: Any, **__: Any) -> Any:
            yield {"messageStart": {"role": "assistant"}}
            delta: Any = {"text": "Done."}
            if (n := next(numbers, None)) is not None:
                use = {"toolUseId": f"c{n}", "name": "look"}
                yield {"contentBlockStart": {"start": {"toolUse": use}}}
                delta = {"toolUse": {"input": f'{{"place": {n}}}'}}
            yield {"contentBlockDelta": {"delta": delta}}
            yield {"contentBlockStop": {}}
            yield {"messageStop": {"stopReason": "end_turn" if n is None else "tool_use"}}

    Agent(
        Model(),
        tools=[tool(look)],
        plugins=[LongthreadPlugin(memory)] if memory else [],
        context_manager=False,
        callback_handler=None,
    )("Look around.")


def openai_agents(memory: Any, steps: int) -> None:
    import agents
    from openai.types.responses import ResponseFunctionToolCall

    from longthread.adapters.openai_agents import LongthreadSession

    about: Any = {"type": "function_call", "name": "look"}
    calls = (
        ResponseFunctionToolCall(call_id=f"c{n}", arguments=f'{{"place": {n}}}', **about)
        for n in range(steps)
    )

    class Model(agents.Model):
        stream_response: Any = None

        async def get_response(self, *_: Any, **__: Any) -> Any:
            call = next(calls, None)
            return agents.ModelResponse([call] if call else [], agents.Usage(), None)

    agents.set_tracing_disabled(True)
    agent = agents.Agent("Guide", model=Model(), tools=[agents.function_tool(look)])
    session = LongthreadSession(memory) if memory else None
    config = session.run_config() if session else None
    agents.Runner.run_sync(agent, "Look.", session=session, run_config=config, max_turns=steps + 1)


_ALL = langchain, pydantic_ai, strands, openai_agents, langgraph_saver
LOOPS = {loop.__name__: loop for loop in _ALL}


def ms_a_step(loop: Callable[[Any, int], None], memory: Any, steps: int) -> float:
    started = time.process_time()
    loop(memory, steps)
    return (time.process_time() - started) * 1000 / steps


def measure(name: str) -> None:
    loop, client = LOOPS[name], Longthread()
    loop(client.resource(uuid.uuid4().hex), 2)
    for steps in STEPS:
        bare = ms_a_step(loop, None, steps)
        ours = ms_a_step(loop, client.resource(uuid.uuid4().hex), steps)
        print(
            f"{name:15} {steps:4} steps  bare {bare:5.1f} ms, with us {ours - bare:+5.1f} ms a step"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(LOOPS))
    parser.add_argument("--python", action="append", help="Another installation, to compare.")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        return measure(args.measure)
    from tests.rig.stack import DUMMY_AWS, running

    with running(by_hand=True) as rig:
        service = {"LONGTHREAD_URL": rig.stack.url, "LONGTHREAD_API_KEY": rig.stack.root_key}
        for name in args.names:
            for python in sys.executable, *(args.python or ()):
                command = [python, "-P", __file__, "--measure", name]
                subprocess.run(command, env=os.environ | DUMMY_AWS | service, check=True)
    return None


if __name__ == "__main__":
    main()
