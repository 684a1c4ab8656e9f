"""Reading a Responses item other than a message."""

from longthread.formats import attachments, blocks
from longthread.formats.hosted import read_hosted
from longthread.formats.outputs import read_output
from longthread.formats.parts import Kind, Part, as_text
from longthread.values.jsontext import JsonObject

# What the OpenAI Agents SDK gives every item that came from another API.
PLACEHOLDER_ID = "__fake_id__"
# Those that the caller runs. OpenAI refuses one without its output.
_CALLS = (
    *("function_call", "custom_tool_call", "computer_call"),
    *("shell_call", "local_shell_call", "apply_patch_call"),
)
_TAKE_TEXT = ("function_call_output", "custom_tool_call_output")


def read_item(item: JsonObject) -> Part:
    kind = as_text(item.get("type"))
    match item:
        case {"type": "reasoning"}:
            # Even when encrypted it is tied to the item after it, not to what came before.
            text = read_output(item.get("content") or item.get("summary")).text
            return Part(Kind.REASONING, text)
        case {"type": "image_generation_call"}:
            return Part(Kind.ATTACHMENT, estimate=attachments.IMAGE_TOKENS)
        case {"type": "mcp_approval_request", "id": request}:
            return blocks.approval(item, request, None)
        case {"type": "mcp_approval_response", "approval_request_id": request}:
            return blocks.approval(item, None, request)
    if kind.endswith(("_call", "_output")) or "call_id" in item:
        return _read_tool_item(item, kind)
    return Part(Kind.OTHER, as_text(item), words=attachments.words_in(item))


def _read_tool_item(item: JsonObject, kind: str) -> Part:
    is_output = kind.endswith("_output")
    call_id = item.get("call_id", item.get("id") if kind == "local_shell_call_output" else None)
    is_callers = kind.removesuffix("_output") in _CALLS or item.get("execution") == "client"
    if call_id is None or not is_callers or item.get("execution") == "server":
        return read_hosted(item, call_id, item.get("approval_request_id"), is_result=is_output)
    if is_output:
        rewrite = blocks.setting(item, "output") if kind in _TAKE_TEXT else None
        return blocks.result(call_id, item.get("output", item.get("tools")), rewrite)
    if kind == "function_call":
        part = blocks.call(item, call_id, "arguments")
    else:
        given = ("input", "arguments", "action", "actions", "operation")
        arguments = as_text(next(filter(None, map(item.get, given)), None))
        part = Part(Kind.CALL, arguments, as_text(call_id), as_text(item.get("name", kind)))
    part.needs = blocks.caller_of(item)
    return part
