"""The application on LangChain, with the middleware or with the checkpointer."""

from langchain.agents import create_agent, middleware
from langchain_core.messages import HumanMessage, convert_to_openai_messages
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from longthread.adapters.langchain import LongthreadMiddleware
from longthread.adapters.langgraph import LongthreadSaver
from tests.adapters import models
from tests.adapters.apps.app import MODEL, REMINDER, App, guard, masked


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
            "stop after a tool, and mask a tool's output": [mask],
            "stop a prompt": [stop_prompt],
            "stop a reply": [stop_reply],
            "mask the reply": [mask_reply],
            "add a reminder": [remind],
        }.get(self.rule, [])
        tool = StructuredTool.from_function(self.book, return_direct=self.stops_after_a_tool)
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
