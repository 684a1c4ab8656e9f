"""The application on Strands."""

import asyncio
from copy import deepcopy

import strands
from strands import hooks
from strands.middleware import InvokeModelStage
from strands.plugins import Plugin

from longthread.adapters.strands import LongthreadPlugin
from tests.adapters import models
from tests.adapters.apps.app import REMINDER, App, guard, masked_json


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
                for part in rule.split(", and "):
                    if part in _STRANDS_HOOKS:
                        agent.add_hook(*_STRANDS_HOOKS[part])
                    elif part:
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
