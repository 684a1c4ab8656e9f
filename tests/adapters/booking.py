"""On each framework, an agent whose run ends on the output of its tool `book`."""

import pydantic_ai
import strands
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool
from strands.hooks import AfterToolCallEvent
from strands.plugins import Plugin

from longthread.adapters.langchain import LongthreadMiddleware
from longthread.adapters.pydantic_ai import LongthreadCapability
from longthread.adapters.strands import LongthreadPlugin
from tests.adapters import models
from tests.rig.chat import weather

MODEL = "openai:gpt-6.1-terra"


def book(ship: str = "") -> str:
    """Book a cabin."""
    return "Cabin 7"


BOOK = StructuredTool.from_function(book, return_direct=True)


# Each runs a new agent on a history of its own, and answers that history as the run leaves it.
def on_langchain(memory, text, history=(), /, own=(), later=(), **options):
    middleware = [*own, LongthreadMiddleware(memory, **options), *later]
    agent = create_agent(MODEL, [BOOK, weather], middleware=middleware)
    return agent.invoke({"messages": [*history, ("user", text)]})["messages"]


def on_pydantic_ai(memory, text, history=(), /, own=(), **options):
    async def book(ctx: pydantic_ai.RunContext, ship: str = "") -> str:
        """Book a cabin."""
        await ctx.submit_output("done", {"response": 7})
        return "Cabin 7"

    output = [str, pydantic_ai.ToolOutput(int, name="done")]
    ours = [LongthreadCapability(memory, **options)]
    agent = pydantic_ai.Agent(MODEL, tools=[book, weather], output_type=output, capabilities=ours)
    return agent.run_sync(text, message_history=history, capabilities=own).all_messages()


def on_strands(memory, text, history=(), /, own=(), earlier=(), **options):
    class Earlier(Plugin):
        name = "earlier"

        def init_agent(self, agent):
            for add_to in earlier:
                add_to(agent)

    def stop(event):
        if event.tool_use["name"] == "book":
            agent.cancel(after_current_tools=True)

    tools = [strands.tool(book), strands.tool(weather)]
    plugins = [Earlier(), LongthreadPlugin(memory, **options)]
    agent = strands.Agent(models.strands(), list(history), tools, plugins=plugins)
    agent.add_hook(stop, AfterToolCallEvent)
    for add_to in own:
        add_to(agent)
    agent(text)
    return agent.messages


def remembered(memory):
    return [item.remember for item in memory.messages.list()]
