"""Anthropic Messages."""

import re

from longthread.formats.conversion import rules
from longthread.formats.conversion.media import IMAGE_TYPES, PDF, Media, is_of_type
from longthread.formats.conversion.target import Call, Result, Target, is_in_its_place
from longthread.formats.message import Message
from longthread.formats.parts import Kind, Part, as_text
from longthread.formats.repair import Repair
from longthread.values.jsontext import Json, JsonObject


class Anthropic(Target):
    """Has two roles, and results open a message of the user's."""

    own_call_ids = re.compile(r"[a-zA-Z0-9_-]+")
    call_ids = re.compile(r"[a-zA-Z0-9_-]{1,64}")
    call_id_at = ("id",)
    result_id_at = ("tool_use_id",)
    refuses_repeated_ids = True
    repairs = (
        (Repair.TOOL_NAME, rules.tool_names),
        (Repair.ARGUMENTS, rules.arguments_as_object),
    )

    def takes(self, message: Message, part: Part) -> bool:
        match part.kind:
            case Kind.REASONING:
                # A stream that was cut short leaves thinking with no signature.
                return part.signed
            case Kind.ATTACHMENT:
                return message.raw["role"] == "user" and _takes_block(part.block)
            case Kind.RESULT if not _takes_output(part.block):
                return False
        return is_in_its_place(message, part)

    def attachment(self, media: Media, label: str) -> JsonObject | None:
        if media.data and media.type in (*IMAGE_TYPES, PDF):
            source = {"type": "base64", "media_type": media.type, "data": media.data}
        elif media.web_link and (media.image_url or media.type == PDF):
            source = {"type": "url", "url": media.web_link}
        else:
            return None
        if media.is_image:
            return {"type": "image", "source": source}
        titled = {"title": media.name} if media.name else {}
        return {"type": "document", "source": source, **titled}

    def call(self, call: Call) -> JsonObject:
        return {"type": "tool_use", "id": call.id, "name": call.tool, "input": call.arguments}

    def result(self, result: Result) -> list[JsonObject]:
        text = [result.nonblank_text] if result.text.strip() or not result.attachments else []
        content = self.content([*text, *result.attachments])
        block = {"type": "tool_result", "tool_use_id": result.id, "content": content}
        return [self.request([{**block, "is_error": True} if result.failed else block])]


def _takes_output(result: JsonObject) -> bool:
    content = result.get("content", "")
    if result.get("is_error") and not content:
        return False
    return isinstance(content, str) or (type(content) is list and all(map(_takes_block, content)))


def _takes_block(block: Json) -> bool:
    match block:
        case {"type": "text"}:
            return bool(as_text(block.get("text")).strip())
        case {"type": "image", "source": {"type": "base64", "media_type": stated, "data": data}}:
            return stated in IMAGE_TYPES and is_of_type(as_text(data), stated)
        case {"type": "document", "source": {"type": "base64", "media_type": stated}}:
            return bool(stated == PDF)
        case {"type": "image" | "document"}:
            return "source" in block
        case {"type": str(kind)}:
            return not kind.startswith(("input_", "image_", "audio", "resource"))
    return False
