"""One small application in each framework, with Longthread or with the framework's own history.

Each call builds its agent anew, as another process would. `rule` names what the application does
beyond talking, and `ours_first` where Longthread stands among its hooks.
"""

import asyncio
import json
from copy import deepcopy
from dataclasses import dataclass, replace

import agents
import pydantic_ai
import strands
from langchain.agents import create_agent, middleware
from langchain_core.messages import HumanMessage, convert_to_openai_messages
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai import messages as parts
from pydantic_ai.capabilities import AbstractCapability
from strands import hooks
from strands.middleware import InvokeModelStage
from strands.plugins import Plugin

from longthread.adapters.langchain import LongthreadMiddleware
from longthread.adapters.langgraph import LongthreadSaver
from longthread.adapters.openai_agents import LongthreadSession
from longthread.adapters.pydantic_ai import LongthreadCapability
from longthread.adapters.strands import LongthreadPlugin
from tests.adapters import models

MODEL = "gpt-6.1-terra"
REMINDER = "Mind the tide."


def masked(text):
    return text.replace("Zephyr", "***").replace(" on the ***!", "")


def masked_json(value):
    return json.loads(masked(json.dumps(value)))


def guard(value):
    if "Zephyr" in str(value):
        raise PermissionError("Blocked")


@dataclass
class App:
    # None for the control.
    memory: object
    rule: str = ""
    ours_first: bool = True
    # Whether the application keeps the conversation too, and sends it with each call.
    resends: bool = False
    history: object = None

    @property
    def needs_history(self):
        return self.resends or not self.memory

    def book(self) -> str:
        """Book a cabin."""
        is_hidden = "tool's" in self.rule or self.rule in ("stop a prompt", "scrub the run")
        return "Cabin 7 on the Zephyr!" if is_hidden else "Cabin 7"

    def in_order(self, ours, own):
        ours = [ours(self.memory)] if self.memory else []
        return [*ours, *own] if self.ours_first else [*own, *ours]


class OpenAIAgents(App):
    can_resend = True

    def say(self, text):
        given = [*(self.history or ()), {"role": "user", "content": text}] if self.resends else text
        result = self._run(given)
        if self.resends:
            self.history = [*given, *(item.to_input_item() for item in result.new_items)]

    def approve(self, verdict):
        state = asyncio.run(agents.RunState.from_string(self._agent(), self.paused))
        (state.approve if verdict else state.reject)(state.get_interruptions()[0])
        self._run(state, state._current_agent)

    def stop(self, text):
        async def read():
            run = agents.Runner.run_streamed(self._agent(), text, **self._settings())
            async for event in run.stream_events():
                if event.type == "raw_response_event":
                    run.cancel()

        asyncio.run(read())

    def _run(self, input, agent=None):
        result = agents.Runner.run_sync(agent or self._agent(), input, **self._settings())
        self.paused = result.interruptions and result.to_state().to_string()
        return result

    def _agent(self):
        tool = agents.function_tool(self.book, needs_approval=self.rule == "ask before a tool")
        behavior = "stop_on_first_tool" if self.rule == "stop after a tool" else "run_llm_again"

        class MaskReply(agents.AgentHooks):
            async def on_llm_end(self, context, agent, response):
                response.output[0].content[0].text = masked(response.output[0].content[0].text)

        def trip(context, agent, reply):
            return agents.GuardrailFunctionOutput(None, "Zephyr" in reply)

        own = {
            "mask the reply": {"hooks": MaskReply()},
            "stop a reply": {"output_guardrails": [agents.output_guardrail(trip)]},
        }.get(self.rule, {})
        return agents.Agent("Guide", model=MODEL, tools=[tool], tool_use_behavior=behavior, **own)

    def _settings(self):
        own = {"call_model_input_filter": self._filter} if self.rule else {}
        if self.memory:
            session = LongthreadSession(self.memory)
            return {"session": session, "run_config": session.run_config(**own)}
        if self.resends:
            return {}
        self.history = self.history or agents.SQLiteSession("main")
        return {"session": self.history, "run_config": agents.RunConfig(**own)}

    def _filter(self, call):
        if self.rule == "stop a prompt":
            guard(call.model_data.input)
        items = masked_json(call.model_data.input)
        if self.rule == "add a reminder":
            items.append({"role": "user", "content": REMINDER})
        return replace(call.model_data, input=items)


class LangChain(App):
    can_resend = True

    def say(self, text):
        # Dicts have no ids, as from a web page.
        earlier = self.history or [] if self.resends else []
        state = self._agent().invoke({"messages": [*earlier, ("user", text)]}, self._config())
        if self.resends:
            self.history = convert_to_openai_messages(state["messages"])

    def approve(self, verdict):
        decisions = [{"type": "approve" if verdict else "reject"}]
        self._agent().invoke(Command(resume={"decisions": decisions}), self._config())

    def stop(self, text):
        steps = self._agent().stream({"messages": text}, self._config(), stream_mode="updates")
        next(step for step in steps if "model" in step)
        steps.close()

    def _config(self):
        return {} if self.resends else {"configurable": {"thread_id": "main"}}

    def _saver(self):
        self.history = self.history or InMemorySaver()
        return self.history

    def _middleware(self, own):
        return self.in_order(LongthreadMiddleware, own)

    def _agent(self):
        model = models.langchain(MODEL, use_responses_api=False)

        @middleware.wrap_model_call
        def stop_prompt(request, handler):
            return guard(request.messages) or handler(request)

        @middleware.after_agent
        def stop_reply(state, runtime):
            guard(state["messages"])

        @middleware.wrap_model_call
        def mask(request, handler):
            messages = [
                HumanMessage(masked(sent.content))
                if sent.type == "human"
                else sent.model_copy(update={"content": masked(sent.content)})
                for sent in request.messages
            ]
            # A hook that also picks the model is the harder case.
            return handler(request.override(messages=messages, model=model))

        @middleware.wrap_model_call
        def remind(request, handler):
            return handler(request.override(messages=[*request.messages, HumanMessage(REMINDER)]))

        @middleware.after_agent
        def mask_reply(state, runtime):
            reply = state["messages"][-1]
            return {"messages": [reply.model_copy(update={"content": masked(reply.content)})]}

        @middleware.after_agent
        def scrub(state, runtime):
            changed = [sent for sent in state["messages"] if "Zephyr" in sent.content]
            updates = [(sent, {"content": masked(sent.content)}) for sent in changed]
            return {"messages": [sent.model_copy(update=update) for sent, update in updates]}

        own = {
            "scrub the run": [scrub],
            "ask before a tool": [middleware.HumanInTheLoopMiddleware({"book": True})],
            "mask the request": [mask],
            "hide a tool's field": [mask],
            "mask a tool's output": [mask],
            "stop a prompt": [stop_prompt],
            "stop a reply": [stop_reply],
            "mask the reply": [mask_reply],
            "add a reminder": [remind],
        }.get(self.rule, [])
        tool = StructuredTool.from_function(
            self.book, return_direct=self.rule == "stop after a tool"
        )
        return create_agent(
            model,
            [tool],
            middleware=self._middleware(own),
            checkpointer=None if self.resends else self._saver(),
        )


class LangGraph(LangChain):
    """The checkpointer alone. It builds no prompt, and its thread holds no messages."""

    can_resend = False

    def _saver(self):
        return LongthreadSaver(self.memory) if self.memory else super()._saver()

    def _middleware(self, own):
        return own


@dataclass
class OwnCapability(AbstractCapability):
    rule: str

    async def before_model_request(self, ctx, request_context):
        messages = deepcopy(list(request_context.messages))
        if self.rule == "stop a prompt":
            guard(messages)
        for part in (part for message in messages for part in message.parts):
            if part.part_kind in ("user-prompt", "tool-return"):
                part.content = masked(part.content)
        if self.rule == "add a reminder":
            messages.append(parts.ModelRequest([parts.UserPromptPart(REMINDER)]))
        return replace(request_context, messages=messages)

    async def after_model_request(self, ctx, *, request_context, response):
        for part in response.parts:
            if part.part_kind == "text" and self.rule == "mask the reply":
                part.content = masked(part.content)
        return response

    async def after_run(self, ctx, *, result):
        return guard(result.output) or result


class PydanticAI(App):
    can_resend = True

    def say(self, text):
        self._run(text, self.needs_history)

    def approve(self, verdict):
        results = pydantic_ai.DeferredToolResults(approvals={self.call.tool_call_id: verdict})
        self._run(None, True, deferred_tool_results=results)

    def stop(self, text):
        async def read():
            async with self._agent().iter(text) as run:
                async for node in run:
                    if pydantic_ai.Agent.is_call_tools_node(node):
                        break
                self.history = parts.ModelMessagesTypeAdapter.dump_json(run.all_messages())

        asyncio.run(read())

    def _run(self, text, with_history, **more):
        saved = with_history and self.history
        history = parts.ModelMessagesTypeAdapter.validate_json(saved) if saved else None
        result = self._agent().run_sync(text, message_history=history, **more)
        self.history = result.all_messages_json()
        if isinstance(result.output, pydantic_ai.DeferredToolRequests):
            self.call = result.output.approvals[0]

    def _agent(self):
        rule = self.rule
        output = [str, pydantic_ai.DeferredToolRequests]
        tools = [pydantic_ai.Tool(self.book, requires_approval=rule == "ask before a tool")]
        if rule == "stop after a tool":
            output, tools = pydantic_ai.ToolOutput(self.book, name="book"), []
        capabilities = self.in_order(LongthreadCapability, [OwnCapability(rule)] if rule else [])
        return pydantic_ai.Agent(
            f"openai:{MODEL}", output_type=output, tools=tools, capabilities=capabilities
        )


def _ask(event):
    if not event.interrupt("booking", reason="It costs money."):
        event.cancel_tool = "Not allowed."


def _mask_reply(event):
    message = event.agent.messages[-1]
    message["content"] = masked_json(message["content"])


def _scrub(event):
    for message in event.agent.messages:
        message["content"] = masked_json(message["content"])


_STRANDS_HOOKS = {
    "scrub the run": (_scrub, hooks.AfterInvocationEvent),
    "ask before a tool": (_ask, hooks.BeforeToolCallEvent),
    "stop after a tool": (
        lambda event: event.agent.cancel(after_current_tools=True),
        hooks.AfterToolCallEvent,
    ),
    "mask the reply": (_mask_reply, hooks.AfterInvocationEvent),
    "stop a reply": (lambda event: guard(event.stop_response), hooks.AfterModelCallEvent),
}


class Strands(App):
    can_resend = True

    def say(self, text):
        self._run(self._agent(), text)

    def approve(self, verdict):
        agent = self._agent()
        agent.load_snapshot(self.paused)
        self._run(agent, [{"interruptResponse": {"interruptId": self.asked, "response": verdict}}])

    def stop(self, text):
        async def read():
            agent = self._agent()
            events = agent.stream_async(text)
            async for event in events:
                if "data" in event:
                    agent.cancel()
            self.history = agent.messages

        asyncio.run(read())

    def _run(self, agent, input):
        try:
            result = agent(input)
        finally:
            self.history = agent.messages
        if result.interrupts:
            self.paused, self.asked = agent.take_snapshot(preset="session"), result.interrupts[0].id

    def _agent(self):
        rule = self.rule

        def change_prompt(call):
            if rule == "stop a prompt":
                guard(call.messages)
            messages = masked_json(call.messages)
            if rule == "add a reminder":
                messages[-1]["content"].append({"text": REMINDER})
            return call.replace(messages=messages)

        class Own(Plugin):
            name = "own"

            def init_agent(self, agent):
                if rule in _STRANDS_HOOKS:
                    agent.add_hook(*_STRANDS_HOOKS[rule])
                elif rule:
                    agent.add_middleware(InvokeModelStage.Input, change_prompt)

        def book() -> str:
            """Book a cabin."""
            return self.book()

        return strands.Agent(
            models.strands(),
            messages=deepcopy(self.history) if self.needs_history else None,
            tools=[strands.tool(book)],
            plugins=self.in_order(LongthreadPlugin, [Own()]),
            callback_handler=None,
        )


APPS = {
    "openai-agents": OpenAIAgents,
    "langchain": LangChain,
    "langgraph": LangGraph,
    "pydantic-ai": PydanticAI,
    "strands": Strands,
}
