"""Messages of our own, put where a provider needs one that the thread lacks."""

from longthread.formats.parts import Part, as_text
from longthread.values.jsontext import JsonObject

INTERRUPTED = "The tool call was interrupted, and its result is not known."
OPENING_TURN = "[start of the conversation]"
AFTER_RESULTS = "[tool results received]"


def holds_own_result(call: Part) -> bool:
    """AI SDK and Mastra parts hold a call and its result together."""
    return "toolInvocation" in call.block or ("state" in call.block and "toolCallId" in call.block)


def failed_in_place(call: Part, why: str) -> JsonObject:
    """The part, as it would be had its tool failed."""
    block: JsonObject = call.block
    if "toolInvocation" in block:
        failed = {"state": "result", "result": why, "isError": True}
        return {**block, "toolInvocation": block["toolInvocation"] | failed}
    kept = dict(block)
    # A failed part may have an approval only if that was given.
    if block["state"] == "approval-requested":
        kept.pop("approval", None)
    return {"input": {}, **kept, "state": "output-error", "errorText": why}


def failure(call: Part, why: str) -> JsonObject | None:
    """A result in the call's own shape. None for a tool whose result has no place for words."""
    block, call_id = call.block, call.call_id
    if not call.path:
        return _output_item(as_text(block["type"]), call_id, why)
    if call.path[0] == "tool_calls":
        return {"role": "tool", "tool_call_id": call_id, "content": why}
    if call.path[0] == "function_call":
        return {"role": "function", "name": call_id, "content": why}
    if "toolUse" in block:
        # With no `status`, which only some of Bedrock's models take.
        outcome = {"toolUseId": call_id, "content": [{"text": why}]}
        return {"role": "user", "content": [{"toolResult": outcome}]}
    if "toolCallId" in block:
        named = {"type": "tool-result", "toolCallId": call_id, "toolName": call.tool}
        output = {"output": {"type": "error-text", "value": why}}
        older = {"result": why, "isError": True}
        return {"role": "tool", "content": [named | (older if "args" in block else output)]}
    failed = {"type": "tool_result", "tool_use_id": call_id, "content": why, "is_error": True}
    return {"role": "user", "content": [failed]}


def _output_item(kind: str, call_id: str, why: str) -> JsonObject | None:
    item: JsonObject = {"type": f"{kind}_output", "call_id": call_id, "output": why}
    match kind:
        case "function_call" | "custom_tool_call":
            return item
        case "apply_patch_call":
            return {**item, "status": "failed"}
        case "shell_call":
            ended = {"stdout": "", "stderr": why, "outcome": {"type": "exit", "exit_code": 1}}
            return {**item, "output": [ended]}
    return None
