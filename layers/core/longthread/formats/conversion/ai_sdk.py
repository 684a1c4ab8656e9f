"""The AI SDK's model messages, in the form that versions 6 and 7 both take."""

import re

from longthread.formats.conversion import ai_sdk_parts, rules
from longthread.formats.conversion.media import Media
from longthread.formats.conversion.target import Call, Carried, Result, Target
from longthread.formats.message import Message
from longthread.formats.parts import Part
from longthread.formats.repair import Repair
from longthread.values.jsontext import Json, JsonObject


class AiSdk(Target):
    """Takes more than the others do: see `ai_sdk_parts`."""

    own_call_ids = re.compile(r".+", re.DOTALL)
    # The SDK hands ids on to any provider, so these are the ones that all of them take.
    call_ids = re.compile(r"[a-zA-Z0-9_-]{1,40}")
    call_id_at = result_id_at = ("toolCallId",)
    repairs = ((Repair.ARGUMENTS, rules.arguments_as_object),)

    def takes(self, message: Message, part: Part, block: Json) -> bool:
        role = message.raw.get("role", "")
        if part.path == ("content",):
            return role in ("user", "assistant")
        return isinstance(block, dict) and ai_sdk_parts.is_current(block, role)

    def carried(self, message: Message, part: Part, block: Json, *, is_own: bool) -> Carried | None:
        return ai_sdk_parts.carried(message, part, block)

    def attachment(self, media: Media, label: str) -> JsonObject | None:
        if not (data := media.data or media.link) or not media.type:
            return None
        named = {"filename": media.name} if media.name else {}
        return {"type": "file", "mediaType": media.type, "data": data, **named}

    def call(self, call: Call) -> JsonObject:
        return ai_sdk_parts.tool_call(call)

    def result(self, result: Result) -> list[JsonObject]:
        output: JsonObject = {"type": "error-text" if result.failed else "text"}
        output["value"] = result.text
        if result.attachments:
            text = [self.text(result.marked_text)] if result.marked_text else []
            files = map(ai_sdk_parts.in_output, result.attachments)
            output = {"type": "content", "value": [*text, *files]}
        block = {"type": "tool-result", "toolCallId": result.id, "output": output}
        return [{"role": "tool", "content": [block]}]
