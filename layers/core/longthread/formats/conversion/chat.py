"""OpenAI Chat Completions."""

import re
from collections.abc import Sequence

from longthread.formats.conversion import rules
from longthread.formats.conversion.media import PDF, Media
from longthread.formats.conversion.target import Call, Content, Result, Target
from longthread.formats.message import Message
from longthread.formats.outputs import has_adapters_files
from longthread.formats.parts import Kind, Part
from longthread.formats.repair import Repair
from longthread.values.jsontext import Json, JsonObject


class Chat(Target):
    """Has calls beside the content, and a message of text alone for each result."""

    # OpenAI takes 40 characters, but other servers give out more, and a gateway may keep a
    # signature there that it needs back.
    own_call_ids = re.compile(r".+", re.DOTALL)
    call_ids = re.compile(r"\S{1,40}")
    call_id_at = ("id",)
    result_id_at = ("tool_call_id",)
    repairs = (
        (Repair.FIELDS, rules.empty_calls),
        (Repair.REWRITTEN, rules.spoken_answer),
        (Repair.SPEAKER_NAME, rules.speaker_name),
        (Repair.TOOL_NAME, rules.tool_names),
        (Repair.ARGUMENTS, rules.arguments_as_text),
    )

    def takes(self, message: Message, part: Part) -> bool:
        role = message.raw["role"]
        match part.kind:
            case Kind.CALL:
                return part.path[0] == "tool_calls" and bool(part.tool) and "type" in part.block
            case Kind.RESULT:
                return role == "tool" and (_is_text(part.output) or has_adapters_files(message.raw))
            case Kind.ATTACHMENT:
                return bool(role == "user")
        return role in ("user", "assistant")

    def attachment(self, media: Media, label: str) -> JsonObject | None:
        if url := media.image_url:
            return {"type": "image_url", "image_url": {"url": url}}
        if media.data and media.format in ("mp3", "wav"):
            audio = {"data": media.data, "format": media.format}
            return {"type": "input_audio", "input_audio": audio}
        if media.data and media.type == PDF:
            file = {"filename": media.filename, "file_data": media.data_url}
            return {"type": "file", "file": file}
        if media.openai_file_id:
            return {"type": "file", "file": {"file_id": media.openai_file_id}}
        return None

    def call(self, call: Call) -> JsonObject:
        function = {"name": call.tool, "arguments": call.arguments_text}
        return {"id": call.id, "type": "function", "function": function}

    def reply(self, said: Sequence[Content | Call]) -> list[JsonObject]:
        calls = [self.call(piece) for piece in said if isinstance(piece, Call)]
        return [self._assistant([piece for piece in said if not isinstance(piece, Call)], calls)]

    def result(self, result: Result) -> list[JsonObject]:
        message = {"role": "tool", "tool_call_id": result.id, "content": result.marked_text}
        if not result.attachments:
            return [message]
        # A tool message holds only text.
        message["content"] = f"{result.marked_text}\n[attachments follow]".strip()
        return [message, self.request(["[attachments of a tool result]", *result.attachments])]

    def one_reply(self, messages: list[Message]) -> list[Message]:
        parts = (part for message in messages for part in message.of_kind(Kind.TEXT))
        texts = [part.text for part in parts if part.text]
        calls = [call for message in messages for call in message.raw.get("tool_calls") or ()]
        beside: JsonObject = {}
        for name, value in (field for message in messages for field in message.raw.items()):
            is_more = type(value) is list and type(beside.get(name)) is list
            beside[name] = [*beside[name], *value] if is_more else beside.get(name) or value
        beside.pop("refusal", None)
        return [Message.read(beside | self._assistant(texts, calls))]

    def _assistant(self, content: Sequence[Content], calls: list[JsonObject]) -> JsonObject:
        message = {"role": "assistant", "content": self.content(content) or None}
        return {**message, "tool_calls": calls} if calls else message


def _is_text(content: Json) -> bool:
    """All that a tool message may hold."""
    if not (isinstance(content, list) and content):
        return isinstance(content, str)
    return all(isinstance(block, dict) and block.get("type") == "text" for block in content)
