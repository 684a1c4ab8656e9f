"""The AI SDK's model messages, in the form that versions 6 and 7 both take.

Their parts have a place for what each provider needs back: `providerOptions`. So more crosses into
this format than into the others: every provider's reasoning, and all that the SDK's UI messages,
its older versions and Mastra hold.
"""

import re
from itertools import takewhile

from longthread.formats.conversion import rules
from longthread.formats.conversion.media import Media
from longthread.formats.conversion.target import Call, Carried, Result, Target
from longthread.formats.message import Message
from longthread.formats.outputs import DENIED, has_embedded_media
from longthread.formats.parts import Kind, Part, as_text
from longthread.formats.repair import Repair
from longthread.values.jsontext import Json, JsonObject

_TYPES = {
    "user": ("text", "image", "file"),
    "assistant": (
        *("text", "file", "reasoning", "reasoning-file", "custom"),
        *("tool-call", "tool-result", "tool-approval-request"),
    ),
    "tool": ("tool-result", "tool-approval-response"),
}
_NOT_IN_A_MODEL_MESSAGE = {
    *("providerMetadata", "state", "args", "mimeType", "signature", "details"),
    *("cache_control", "citations", "prompt_cache_breakpoint"),
}
_OUTPUT_CONTENT = ("text", "file", "image-", "custom")


class AiSdk(Target):
    """Has a part for reasoning and for approvals, and options on each part."""

    own_call_ids = re.compile(r".+", re.DOTALL)
    # The SDK hands ids on to any provider, so these are the ones that all of them take.
    call_ids = re.compile(r"[a-zA-Z0-9_-]{1,40}")
    call_id_at = result_id_at = ("toolCallId",)
    repairs = ((Repair.ARGUMENTS, rules.arguments_as_object),)

    def takes(self, message: Message, part: Part) -> bool:
        role = message.raw.get("role", "")
        if part.path == ("content",):
            return role in ("user", "assistant")
        return isinstance(part.block, dict) and _is_current(part.block, role)

    def carried(self, message: Message, part: Part, *, is_own: bool) -> Carried | None:
        """None for what crosses as it would to any format."""
        raw, block = message.raw, part.block
        if isinstance(block, dict) and _was_cut_short(message, part):
            block = _without_item_ids(block)
        if part.kind is Kind.REASONING:
            is_said_twice = len(part.path) == 1 and raw.get("thinking_blocks")
            return Carried([] if is_said_twice else [_reasoning(part, block)])
        if not isinstance(block, dict):
            return None
        if _is_current(block, raw.get("role", "")) and not has_embedded_media(part):
            return Carried(answers=_answer([block])) if raw["role"] == "tool" else Carried([block])
        if part.kind in (Kind.CALL, Kind.EXCHANGE) and message.role == "assistant":
            return _tool_part(part, block)
        options = _options(block) or _item_options(raw)
        if part.kind is Kind.TEXT and options:
            return Carried([{"type": "text", "text": part.text, **options}])
        if block.get("type") == "custom" and "kind" in block:
            return Carried([{"type": "custom", "kind": block["kind"], **options}])
        return _file(block, options) if raw.get("role") != "tool" else None

    def attachment(self, media: Media, label: str) -> JsonObject | None:
        if not (data := media.data or media.link) or not media.type:
            return None
        named = {"filename": media.name} if media.name else {}
        return {"type": "file", "mediaType": media.type, "data": data, **named}

    def call(self, call: Call) -> JsonObject:
        return _tool_call(call)

    def result(self, result: Result) -> list[JsonObject]:
        output: JsonObject = {"type": "error-text" if result.failed else "text"}
        output["value"] = result.text
        if result.attachments:
            text = [self.text(result.marked_text)] if result.marked_text else []
            files = map(_in_output, result.attachments)
            output = {"type": "content", "value": [*text, *files]}
        block = {"type": "tool-result", "toolCallId": result.id, "output": output}
        return [{"role": "tool", "content": [block]}]


def _is_current(block: JsonObject, role: str) -> bool:
    """Whether it is a part of a model message, as the SDK now has them."""
    kind = block.get("type")
    if kind not in _TYPES.get(role, ()):
        return False
    if kind == "tool-approval-request":
        return True
    if not _NOT_IN_A_MODEL_MESSAGE.isdisjoint(block):
        return False
    match block:
        case {"type": "text" | "reasoning", "text": str()} | {"type": "image", "image": _}:
            return True
        case {"type": "file" | "reasoning-file", "mediaType": str(), "data": data}:
            # JSON makes text of a URL object, which the SDK takes only outside this wrapper.
            return not (isinstance(data, dict) and data.get("type") == "url")
        case {"type": "tool-call", "toolCallId": str(), "toolName": str(), "input": _}:
            return True
        case {"type": "tool-result", "toolCallId": str(), "output": output}:
            return _is_output(output)
    # Chat Completions has a call of the type "custom", which nests its fields under that name.
    return kind in ("custom", "tool-approval-response") and "custom" not in block


def _tool_call(call: Call) -> JsonObject:
    named = {"toolCallId": call.id, "toolName": call.tool}
    return {"type": "tool-call", **named, "input": call.arguments}


def _in_output(file: JsonObject) -> JsonObject:
    """A file part as a tool's output has it."""
    fields = {name: value for name, value in file.items() if name != "data"}
    family = "image" if file["mediaType"].startswith("image/") else "file"
    if "://" not in file["data"][:20]:
        fields = {"mediaType": file["mediaType"]} if family == "image" else fields
        return {**fields, "type": f"{family}-data", "data": file["data"]}
    typed = {} if family == "image" else {"mediaType": file["mediaType"]}
    return {"type": f"{family}-url", "url": file["data"], **typed}


def _was_cut_short(message: Message, part: Part) -> bool:
    """Whether the part is in a step of a chat's reply that was stopped before its end."""
    if message.shape != "parts" or not isinstance(at := part.path[-1], int):
        return False
    blocks = (block for block in message.raw["parts"][at:] if isinstance(block, dict))
    step = takewhile(lambda block: block.get("type") != "step-start", blocks)
    return any(block.get("state") in ("streaming", "input-streaming") for block in step)


def _without_item_ids(block: JsonObject) -> JsonObject:
    """The SDK sends OpenAI an item's id in place of the item, and OpenAI kept no stopped reply."""
    bare = dict(block)
    for field in ("providerMetadata", "callProviderMetadata"):
        if isinstance(providers := block.get(field), dict):
            bare[field] = {
                provider: {name: value for name, value in options.items() if name != "itemId"}
                for provider, options in providers.items()
                if isinstance(options, dict)
            }
    return bare


def _is_output(output: Json) -> bool:
    match output:
        case {"type": "text" | "error-text", "value": str()} | {"type": "execution-denied"}:
            return True
        case {"type": "json" | "error-json", "value": _}:
            return True
        case {"type": "content", "value": list(content)}:
            return all(
                isinstance(block, dict)
                and as_text(block.get("type")).startswith(_OUTPUT_CONTENT)
                and not (isinstance(block.get("data"), dict) and "url" in block["data"])
                for block in content
            )
    return False


def _answer(parts: list[JsonObject]) -> list[JsonObject]:
    return [{"role": "tool", "content": parts}] if parts else []


def _given(**fields: Json) -> JsonObject:
    return {name: value for name, value in fields.items() if value is not None}


def _options(block: JsonObject, *first: str) -> JsonObject:
    names = (*first, "providerOptions", "providerMetadata", "experimental_providerMetadata")
    found = next((given for given in map(block.get, names) if given and type(given) is dict), None)
    return _given(providerOptions=found)


def _for(provider: str, **fields: Json) -> JsonObject:
    return {"providerOptions": {provider: given}} if (given := _given(**fields)) else {}


def _item_options(item: JsonObject) -> JsonObject:
    """OpenAI ties a reasoning item to the item after it by that item's id."""
    item_id = item.get("id")
    if not (isinstance(item_id, str) and item_id.startswith(("rs_", "msg_", "fc_"))):
        return {}
    is_item = "role" not in item or ("status" in item and item.get("type") == "message")
    fields = {name: item.get(name) for name in ("phase", "namespace")}
    fields["reasoningEncryptedContent"] = item.get("encrypted_content")
    return _for("openai", itemId=item_id, **fields) if is_item else {}


def _reasoning(part: Part, block: Json) -> JsonObject:
    match block:
        case {"type": "reasoning-file", "mediaType": media_type}:
            data = block.get("url") or block.get("data")
            file = {"mediaType": media_type, "data": _unwrapped(data), **_options(block)}
            return {"type": "reasoning-file", **file}
        case dict() if options := _options(block):
            pass
        case {"type": "reasoning", "summary": _}:
            options = _item_options(block)
        case {"signature": str(signature)} | {"details": [{"signature": str(signature)}]}:
            options = _for("anthropic", signature=signature)
        case {"data": str(data)} | {"details": [{"type": "redacted", "data": str(data)}]}:
            options = _for("anthropic", redactedData=data)
        case {"reasoningContent": {"reasoningText": {"signature": signature}}}:
            options = _for("bedrock", signature=signature)
        case {"reasoningContent": {"redactedContent": data}}:
            options = _for("bedrock", redactedData=data)
        case _:
            options = {}
    return {"type": "reasoning", "text": part.text, **options}


def _unwrapped(data: Json) -> Json:
    return data["url"] if isinstance(data, dict) and "url" in data else data


def _file(block: JsonObject, options: JsonObject) -> Carried | None:
    media_type = block.get("mediaType") or block.get("mimeType")
    data = block.get("providerReference") or block.get("url") or _unwrapped(block.get("data"))
    if block.get("type") != "file" or not (isinstance(media_type, str) and data):
        return None
    file = _given(type="file", mediaType=media_type, data=data, filename=block.get("filename"))
    return Carried([file | options])


def _tool_part(part: Part, block: JsonObject) -> Carried:
    """A call, with the approval and the result that a UI message keeps in the same part."""
    inner = block.get("toolInvocation")
    state = {**block, **inner} if isinstance(inner, dict) else block
    is_hosted = state.get("providerExecuted") is True or None
    call = _tool_call(Call.of(part)) | _given(providerExecuted=is_hosted)
    if "toolCallId" in state:
        # The SDK finds an approved tool by this name.
        call["toolName"] = part.tool or call["toolName"]
    said, answers = [call | _call_options(state)], []
    approval = state.get("approval")
    if isinstance(approval, dict) and "id" in approval:
        kept = ("isAutomatic", "signature", "inputSchemaInput")
        request = {"type": "tool-approval-request", "approvalId": approval["id"]}
        request |= _given(toolCallId=part.call_id, reason=approval.get("requestReason"))
        said.append(request | {name: approval[name] for name in kept if name in approval})
        if isinstance(approval.get("approved"), bool):
            response = {"type": "tool-approval-response", "approvalId": approval["id"]}
            verdict = {name: approval.get(name) for name in ("approved", "reason")}
            answers.append(response | _given(**verdict, providerExecuted=is_hosted))
    if part.kind is Kind.CALL or part.estimate:
        return Carried(said, _answer(answers), needs_result=part.kind is Kind.EXCHANGE)
    result = {"type": "tool-result", "toolCallId": part.call_id, "toolName": call["toolName"]}
    result["output"] = _output(part, state)
    result |= _options(state, "resultProviderMetadata", "callProviderMetadata")
    (said if is_hosted else answers).append(result)
    return Carried(said, _answer(answers))


def _call_options(call: JsonObject) -> JsonObject:
    match call:
        case {"extra_content": {"google": {"thought_signature": signature}}}:
            return _for("google", thoughtSignature=signature)
        case {"type": "function_call"}:
            return _item_options(call)
    return _options(call, "callProviderMetadata")


def _output(part: Part, state: JsonObject) -> JsonObject:
    match state:
        case {"state": "approval-responded", "approval": dict(approval)}:
            return _given(type="execution-denied", reason=approval.get("reason"))
        case {"state": "output-denied", "approval": {"reason": str(reason)}}:
            return {"type": "error-text", "value": reason}
        case {"state": "output-denied"}:
            return {"type": "error-text", "value": DENIED}
    value = state.get("result", state.get("output")) if part.output is None else part.output
    if state.get("state") == "output-error" or state.get("isError") is True:
        return {"type": "error-text", "value": part.text}
    is_text = isinstance(value, str) or as_text(value) != part.text
    return {"type": "text", "value": part.text} if is_text else {"type": "json", "value": value}
