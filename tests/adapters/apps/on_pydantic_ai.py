"""The application on Pydantic AI."""

import asyncio
from copy import deepcopy
from dataclasses import dataclass, replace

import pydantic_ai
from pydantic_ai import messages as parts
from pydantic_ai.capabilities import AbstractCapability

from longthread.adapters.pydantic_ai import LongthreadCapability
from tests.adapters.apps.app import MODEL, REMINDER, App, guard, masked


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
        async def book(ctx: pydantic_ai.RunContext) -> str:
            """Book a cabin."""
            await ctx.submit_output("done", {"response": 7})
            return self.book()

        rule = self.rule
        output = [str, pydantic_ai.DeferredToolRequests]
        tools = [pydantic_ai.Tool(self.book, requires_approval=rule == "ask before a tool")]
        if rule == "stop after a tool":
            output, tools = pydantic_ai.ToolOutput(self.book, name="book"), []
        elif self.stops_after_a_tool:
            output, tools = [str, pydantic_ai.ToolOutput(int, name="done")], [book]
        capabilities = self.in_order(LongthreadCapability, [OwnCapability(rule)] if rule else [])
        return pydantic_ai.Agent(
            f"openai:{MODEL}", output_type=output, tools=tools, capabilities=capabilities
        )
