"""OpenAI Responses."""

import re
from collections.abc import Sequence
from itertools import groupby

from longthread.formats.conversion import rules
from longthread.formats.conversion.media import Media
from longthread.formats.conversion.target import Call, Carried, Content, Result, Target
from longthread.formats.message import Message
from longthread.formats.parts import Kind, Part, as_text
from longthread.formats.repair import Repair
from longthread.values.jsontext import Json, JsonObject

# The blocks that only the other role may have.
_NOT_FOR = {"user": ("output_", "refusal"), "assistant": ("input_",)}


class Responses(Target):
    """Has an item of its own for each call and each result."""

    own_call_ids = call_ids = re.compile(r"\S{1,64}")
    call_id_at = result_id_at = ("call_id",)
    repairs = (
        (Repair.ID, rules.placeholder_id),
        (Repair.TOOL_NAME, rules.tool_names),
        (Repair.ARGUMENTS, rules.arguments_as_text),
    )

    def takes(self, message: Message, part: Part) -> bool:
        if message.shape == "item":
            # Only a function's output, or a custom tool's, can be rewritten.
            return not (part.kind is Kind.RESULT and part.rewrite) or _takes_output(part.output)
        refused = _NOT_FOR.get(message.raw["role"])
        kind = as_text(part.block.get("type")) if isinstance(part.block, dict) else ""
        return refused is not None and not kind.startswith(refused)

    def carried(self, message: Message, part: Part, *, is_own: bool) -> Carried | None:
        # A reply is rewritten as a string.
        return super().carried(message, part, is_own=is_own and message.role == "user")

    def text(self, text: str) -> JsonObject:
        return {"type": "input_text", "text": text}

    def attachment(self, media: Media, label: str) -> JsonObject | None:
        if url := media.image_url:
            return {"type": "input_image", "image_url": url, "detail": "auto"}
        if media.openai_file_id:
            return {"type": "input_file", "file_id": media.openai_file_id}
        if media.type.startswith(("image/", "audio/", "video/")):
            return None
        if media.data and media.format:
            return {"type": "input_file", "filename": media.filename, "file_data": media.data_url}
        return {"type": "input_file", "file_url": media.web_link} if media.web_link else None

    def call(self, call: Call) -> JsonObject:
        named = {"call_id": call.id, "name": call.tool}
        return {"type": "function_call", **named, "arguments": call.arguments_text}

    def reply(self, said: Sequence[Content | Call]) -> list[JsonObject]:
        items: list[JsonObject] = []
        for is_call, run in groupby(said, lambda piece: isinstance(piece, Call)):
            if is_call:
                items += [self.call(call) for call in run if isinstance(call, Call)]
            else:
                # Only as a string: a list of output blocks needs an id that OpenAI gave out.
                items.append({"role": "assistant", "content": "\n".join(map(str, run))})
        return items

    def result(self, result: Result) -> list[JsonObject]:
        text = [result.marked_text] if result.marked_text or not result.attachments else []
        output = self.content([*text, *result.attachments])
        return [{"type": "function_call_output", "call_id": result.id, "output": output}]

    def one_reply(self, messages: list[Message]) -> list[Message]:
        return messages


def _takes_output(output: Json) -> bool:
    if not isinstance(output, list):
        return isinstance(output, str)
    return all(
        isinstance(block, dict) and as_text(block.get("type")).startswith("input_")
        for block in output
    )
