"""The application on the OpenAI Agents SDK."""

import asyncio
from dataclasses import replace

import agents

from longthread.adapters.openai_agents import LongthreadSession
from tests.adapters.apps.app import MODEL, REMINDER, App, guard, masked, masked_json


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
        behavior = "stop_on_first_tool" if self.stops_after_a_tool else "run_llm_again"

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
            return {"run_config": agents.RunConfig(**own)}
        self.history = self.history or agents.SQLiteSession("main")
        return {"session": self.history, "run_config": agents.RunConfig(**own)}

    def _filter(self, call):
        if self.rule == "stop a prompt":
            guard(call.model_data.input)
        items = masked_json(call.model_data.input)
        if self.rule == "add a reminder":
            items.append({"role": "user", "content": REMINDER})
        return replace(call.model_data, input=items)
