"""Bedrock Converse. Bytes stay base64 text, since JSON has nothing else."""

import re
from collections.abc import Sequence

from longthread.formats.conversion import rules
from longthread.formats.conversion.media import TYPES, Media, is_of_type
from longthread.formats.conversion.target import (
    Call,
    Carried,
    Content,
    Result,
    Target,
    is_in_its_place,
)
from longthread.formats.message import Message
from longthread.formats.parts import Kind, Part, as_text
from longthread.formats.placeholders import AFTER_RESULTS
from longthread.formats.repair import Repair
from longthread.values.jsontext import Json, JsonObject


class Converse(Target):
    """Has blocks without a type, and roles that alternate."""

    own_call_ids = re.compile(r"[a-zA-Z0-9_.:-]{1,64}")
    # Narrower, since Bedrock hands ids on to Anthropic's models.
    call_ids = re.compile(r"[a-zA-Z0-9_-]{1,64}")
    call_id_at = ("toolUse", "toolUseId")
    result_id_at = ("toolResult", "toolUseId")
    refuses_repeated_ids = True
    repairs = (
        (Repair.TOOL_NAME, rules.tool_names),
        (Repair.ARGUMENTS, rules.arguments_as_object),
        (Repair.DOCUMENT, rules.document_names),
        (Repair.DOCUMENT, rules.text_beside_document),
        (Repair.CACHE_POINT, rules.cache_points),
    )

    def takes(self, message: Message, part: Part) -> bool:
        block = part.block
        if part.kind is Kind.RESULT:
            hosted = {call.call_id for call in message.parts if call.is_hosted}
            is_placed = part.call_id in hosted or is_in_its_place(message, part)
            return is_placed and _takes_output(block["toolResult"])
        # Claude refuses these beside a result. Text is left there: some models refuse that too,
        # but the one that this message was written for does not.
        if part.kind is Kind.ATTACHMENT and message.role == "tool":
            return "document" not in block and "video" not in block
        return is_in_its_place(message, part) and (part.kind is Kind.TEXT or _takes_block(block))

    def carried(self, message: Message, part: Part, *, is_own: bool) -> Carried | None:
        # What may not stand beside a result is not rewritten, only parted from it.
        if is_own and part.kind is Kind.ATTACHMENT and _takes_block(part.block):
            return Carried([part.block])
        return super().carried(message, part, is_own=is_own)

    def text(self, text: str) -> JsonObject:
        return {"text": text}

    def attachment(self, media: Media, label: str) -> JsonObject | None:
        if not (media.data and media.format):
            return None
        file = {"format": media.format, "source": {"bytes": media.data}}
        if (family := media.type.partition("/")[0]) in ("image", "audio", "video"):
            return {family: file}
        # No two documents in a request may share a name.
        name = rules.legal_document_name(media.name[:100])
        return {"document": {**file, "name": f"{name} ({label})"}}

    def content(self, content: Sequence[Content]) -> Json:
        return [self.text(piece) if isinstance(piece, str) else piece for piece in content]

    def after_results(self, content: Sequence[Content]) -> list[JsonObject]:
        # Bedrock joins neighbours of one role, so only a reply keeps them apart.
        return [*self.reply([AFTER_RESULTS]), self.request(content)]

    def call(self, call: Call) -> JsonObject:
        return {"toolUse": {"toolUseId": call.id, "name": call.tool, "input": call.arguments}}

    def result(self, result: Result) -> list[JsonObject]:
        within = [block for block in result.attachments if "audio" not in block]
        beside = [block for block in result.attachments if "audio" in block]
        text = [result.nonblank_text] if result.text.strip() or not within else []
        outcome = {"toolUseId": result.id, "content": self.content([*text, *within])}
        status = {"status": "error"} if result.failed else {}
        rest = self.after_results(beside) if beside else []
        return [self.request([{"toolResult": {**outcome, **status}}]), *rest]


def _takes_output(outcome: JsonObject) -> bool:
    content = outcome.get("content")
    if outcome.get("status") == "error" and not content:
        return False
    return isinstance(content, list) and all(map(_takes_block, content))


def _takes_block(block: Json) -> bool:
    match block:
        case {"type": _}:
            return False
        case {"text": text}:
            return isinstance(text, str) and bool(text.strip())
        case {"json": value}:
            return isinstance(value, dict)
        case {"image": {"format": format, "source": {"bytes": data}}}:
            stated = TYPES.get(as_text(format))
            return stated is not None and is_of_type(as_text(data), stated)
    return isinstance(block, dict) and len(block) == 1
