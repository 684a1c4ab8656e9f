"""A small agent with memory: the turn loop, with Longthread's own tools."""

from longthread.cli.failure import CommandError, Exit
from longthread.cli.output import show, tell
from longthread.client import Context, ResourceClient
from longthread.formats.message import Message
from longthread.formats.parts import Kind, Part
from longthread.providers.protocols import Provider, ToolResult
from longthread.values import markup
from longthread.values.errors import Problem, Refusal

_INSTRUCTIONS = (
    "You are a helpful assistant with a lasting memory of this user. Answer from that memory "
    "where it applies, and say so when it does not hold the answer. Write plain text, briefly."
)
_WITH_TOOLS = " When you learn something about the user that will matter later, store it."
_MOST_STEPS = 10
_QUOTED_CHARACTERS = 200


class ChatAgent:
    """Takes turns with a model, and stores each step as it ends."""

    def __init__(self, model: Provider, memory: ResourceClient, *, has_tools: bool) -> None:
        self.memory, self._model = memory, model
        self._tools = memory.tools.definitions(model.format) if has_tools else []
        self._instructions = _INSTRUCTIONS + _WITH_TOOLS * has_tools

    def take_turn(self, words: str) -> None:
        # The user's words are stored with the first reply, so a turn that fails can be sent again.
        unstored = [words]
        for _ in range(_MOST_STEPS):
            reply = self._ask(self._context(unstored))
            if reply.is_blank:
                raise CommandError("The model answered nothing.")
            self.memory.append([*unstored, reply.raw])
            unstored = []
            if reply.words.strip():
                show(reply.words.strip())
            if not (calls := reply.of_kind(Kind.CALL)):
                return
            self.memory.append(self._model.results([self._run(call) for call in calls]))
        raise CommandError(f"The model was still calling tools after {_MOST_STEPS} steps.")

    def _context(self, unstored: list[str]) -> Context:
        # A provider refuses past calls of tools that the request does not offer.
        return self.memory.context(unstored, format=self._model.format, drop_tools=not self._tools)

    def _ask(self, context: Context) -> Message:
        # Of Bedrock's models, only some take cache breakpoints.
        prompt = context.arguments(self._instructions, cache=self._model.format != "converse")
        try:
            return Message.read(self._model.chat(prompt, self._tools))
        except Refusal as refusal:
            advice = " If it takes no tools, add --no-tools." if self._tools else ""
            line = f"{refusal.detail} It said: {refusal.reason[:_QUOTED_CHARACTERS]}{advice}"
        except Problem as problem:
            line = f"{problem.detail} Check the model's name, key and URL in this shell."
        raise CommandError(line, Exit.UNAVAILABLE)

    def _run(self, call: Part) -> ToolResult:
        tell(f"[{markup.one_line(f'{call.tool} {call.text}')[:_QUOTED_CHARACTERS]}]")
        if not self._tools:
            return ToolResult(call.call_id, "There are no tools.", True)
        result = self.memory.tools.run(call.tool, call.text)
        return ToolResult(call.call_id, result.text, result.is_error)
