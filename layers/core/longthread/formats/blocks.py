"""Reading one content block: Chat Completions, Responses, Anthropic, Converse, AI SDK or Mastra.

A block of a type that is unknown, or malformed, is opaque: it is kept and counted, never an error.
"""

from collections.abc import Callable
from dataclasses import replace

from longthread.formats import attachments
from longthread.formats.hosted import read_hosted
from longthread.formats.outputs import read_output
from longthread.formats.parts import Kind, Part, as_text
from longthread.values import jsontext
from longthread.values.jsontext import Json, JsonObject

_TEXT_TYPES = {"text", "input_text", "output_text", "summary_text", "refusal"}
_REASONING_TYPES = {
    *("thinking", "redacted_thinking", "reasoning", "reasoning_content"),
    *("redacted-reasoning", "reasoning-file"),
}
_FINISHED_STATES = {"result", "output-available", "output-error", "output-denied"}
_SIGNATURES = {"signature", "redactedContent", "redactedData", "thoughtSignature"}
# For the interface, not the model.
_UNSENT_TYPES = ("step-start", "source", "data-")


def read_block(block: Json) -> Part:
    if isinstance(block, str):
        return Part(Kind.TEXT, block, rewrite=str)
    if not isinstance(block, dict):
        return opaque(block)
    kind = block.get("type")
    return _typed(kind, block) if isinstance(kind, str) else _converse(block)


def opaque(block: Json) -> Part:
    return Part(Kind.OTHER, as_text(block))


def setting(block: JsonObject, field: str, *inner: str) -> Callable[[Json], Json]:
    """Makes copies of the block with another value in this field, or in one inside it."""
    return lambda new: {**block, field: setting(block[field], *inner)(new) if inner else new}


def result(call_id: Json, output: Json, rewrite: Callable[[str], Json] | None) -> Part:
    read = read_output(output)
    # A result that cannot be rewritten is sent with its base64, at about a token a character.
    is_sent_whole = read.has_embedded and not rewrite
    return Part(
        Kind.RESULT,
        read.text,
        as_text(call_id),
        estimate=len(as_text(output)) if is_sent_whole else read.estimate,
        rewrite=rewrite,
        output=output,
        is_result=True,
    )


def call(block: JsonObject, call_id: Json, *path: str) -> Part:
    """`path` leads to its arguments. In every shape the tool's name stands beside those."""
    fields, field = block[path[0]] if path[1:] else block, path[-1]

    def rewrite(text: str) -> Json:
        short = {"shortened": text}
        # OpenAI has them written out as JSON.
        return setting(block, *path)(jsontext.dump(short) if field == "arguments" else short)

    tool = as_text(fields.get("toolName" if block.get("type") == "tool-call" else "name"))
    return Part(Kind.CALL, as_text(fields.get(field)), as_text(call_id), tool, rewrite=rewrite)


def approval(block: JsonObject, own_id: Json, needs: Json) -> Part:
    verdict = block.get("approved", block.get("approve"))
    return Part(
        Kind.APPROVAL,
        as_text(block),
        as_text(own_id),
        needs=as_text(needs),
        approved=None if own_id else verdict is True,
        reason=as_text(block.get("reason")),
    )


def invocation(state: Json) -> Part:
    """As version 4 of the AI SDK lists one beside a message's content."""
    return _exchange(state, state.get("toolName"), dict) if type(state) is dict else opaque(state)


def caller_of(block: JsonObject) -> str:
    """The hosted call, if any, whose code made this one."""
    caller = block.get("caller")
    return as_text(caller.get("tool_id", caller.get("caller_id"))) if type(caller) is dict else ""


def _typed(kind: str, block: JsonObject) -> Part:
    if kind in _TEXT_TYPES:
        field = "refusal" if kind == "refusal" else "text"
        return Part(Kind.TEXT, as_text(block.get(field)), rewrite=setting(block, field))
    if kind in attachments.TYPES:
        is_responses = kind.startswith("input_") and kind not in block
        text_type = "input_text" if is_responses else "text"
        return _attachment(kind, block, lambda new: {"type": text_type, "text": new})
    if kind in _REASONING_TYPES:
        return _reasoning(kind, block)
    if kind == "compaction" and isinstance(summary := block.get("content"), str):
        return Part(Kind.TEXT, summary, rewrite=lambda new: {"type": "text", "text": new})
    if kind.startswith(_UNSENT_TYPES):
        return Part(Kind.OTHER)
    return _anthropic_tool(kind, block) or _sdk_tool(kind, block) or _other(block)


def _reasoning(kind: str, block: JsonObject) -> Part:
    given = block.get("thinking") or block.get("text") or block.get("reasoning")
    given = given or block.get("summary") or attachments.words_in(block.get("reasoning_content"))
    text = read_output(given).text if isinstance(given, list) else as_text(given)
    estimate = attachments.estimate(kind, block) if kind == "reasoning-file" else 0
    is_signed = kind.startswith("redacted") or _is_signed(block)
    return Part(Kind.REASONING, text, estimate=estimate, signed=is_signed)


def _anthropic_tool(kind: str, block: JsonObject) -> Part | None:
    match block:
        case {"type": "tool_use", "id": call_id}:
            part = call(block, call_id, "input")
            part.needs = caller_of(block)
            return part
        case {"type": "tool_result", "tool_use_id": call_id}:
            return result(call_id, block.get("content"), setting(block, "content"))
        case {"id": call_id} if kind.endswith("_tool_use"):
            return read_hosted(block, call_id, caller_of(block))
        case {"tool_use_id": call_id} if kind.endswith("_tool_result"):
            return read_hosted(block, call_id, is_result=True)
    return None


def _sdk_tool(kind: str, block: JsonObject) -> Part | None:
    match block:
        case {"type": "tool-call", "toolCallId": call_id}:
            part = call(block, call_id, "args" if "args" in block else "input")
            part.is_hosted = block.get("providerExecuted") is True
            return part
        case {"type": "tool-result", "toolCallId": call_id, "result": output}:
            return result(call_id, output, setting(block, "result"))
        case {"type": "tool-result", "toolCallId": call_id}:
            put, output = setting(block, "output"), block.get("output")
            return result(call_id, output, lambda new: put({"type": "text", "value": new}))
        case {"type": "tool-approval-request", "approvalId": request}:
            return approval(block, request, block.get("toolCallId"))
        case {"type": "tool-approval-response", "approvalId": request}:
            return approval(block, None, request)
        case {
            "toolInvocation": {"state": "result"} as inner,
            "providerMetadata": {"mastra": {"modelOutput": {"value": shown}}},
        }:
            # Mastra keeps what a tool's `toModelOutput` made beside the result, which it may hide.
            others = {**block["providerMetadata"], "mastra": {}}
            put = setting({**block, "providerMetadata": others}, "toolInvocation")
            return _exchange({**inner, "result": shown}, inner.get("toolName"), put)
        case {"type": "tool-invocation", "toolInvocation": dict(inner)}:
            return _exchange(inner, inner.get("toolName"), setting(block, "toolInvocation"))
        case {"toolCallId": _, "state": _} if kind.startswith(("tool-", "dynamic-tool")):
            return _exchange(block, block.get("toolName", kind.removeprefix("tool-")), dict)
    return None


def _exchange(state: JsonObject, tool: Json, put: Callable[[Json], Json]) -> Part:
    arguments = as_text(state.get("input", state.get("args", state.get("rawInput"))))
    call_id, stage = as_text(state.get("toolCallId")), as_text(state.get("state"))
    asked = state.get("approval")
    approved = asked.get("approved") if isinstance(asked, dict) else None
    if stage not in _FINISHED_STATES and approved is not False:
        part = Part(Kind.CALL, arguments, call_id, as_text(tool))
        part.is_hosted = state.get("providerExecuted") is True
        part.awaits_approval = stage.startswith("approval-")
        return part
    field = "errorText" if state.get("errorText") else "result" if "result" in state else "output"
    given = "args" if "args" in state else "input"

    def rewrite(text: str, short_arguments: str = arguments) -> Json:
        changed = {} if short_arguments == arguments else {given: {"shortened": short_arguments}}
        return put({**state, field: text, **changed})

    outcome = result(call_id, state.get(field), rewrite)
    return replace(
        outcome, kind=Kind.EXCHANGE, tool=as_text(tool), arguments=arguments, is_result=False
    )


def _converse(block: JsonObject) -> Part:
    def as_block(text: str) -> Json:
        return {"text": text}

    match block:
        case {"text": str(text)}:
            return Part(Kind.TEXT, text, rewrite=as_block)
        case {"guardContent": {"text": {"text": str(text)}}}:
            return Part(Kind.TEXT, text, rewrite=setting(block, "guardContent", "text", "text"))
        case {"citationsContent": {"content": list(cited)}}:
            text = "".join(map(attachments.words_in, cited))
            return Part(Kind.TEXT, text, rewrite=as_block)
        case {"cachePoint": _}:
            return Part(Kind.OTHER)
        case {"reasoningContent": {"reasoningText": {"text": str(text)}}}:
            return Part(Kind.REASONING, text, signed=_is_signed(block))
        case {"reasoningContent": _}:
            return Part(Kind.REASONING, signed=True)
        case {"guardContent": {"image": _}}:
            return _attachment("image", block, as_block)
    for kind in sorted(attachments.TYPES & block.keys()):
        return _attachment(kind, block, as_block)
    return _converse_tool(block) or _other(block)


def _converse_tool(block: JsonObject) -> Part | None:
    match block:
        case {"toolUse": {"toolUseId": call_id} as use}:
            part = call(block, call_id, "toolUse", "input")
            part.is_hosted = use.get("type") == "server_tool_use"
            return part
        case {"toolResult": {"toolUseId": call_id} as outcome}:
            put = setting(block, "toolResult", "content")
            return result(call_id, outcome.get("content"), lambda new: put([{"text": new}]))
    return None


def _attachment(kind: str, block: JsonObject, rewrite: Callable[[str], Json]) -> Part:
    estimate, words = attachments.estimate(kind, block), attachments.words_in(block)
    part = Part(Kind.ATTACHMENT, estimate=estimate, rewrite=rewrite, words=words)
    if isinstance(transcript := block.get("transcript"), str):
        is_named = "filename" in block or "name" in block
        part.words, part.is_speech = transcript, kind.endswith("audio") and not is_named
    return part


def _other(block: JsonObject) -> Part:
    match block:
        case {"json": value}:
            return Part(Kind.OTHER, as_text(value), words=as_text(value))
        case {"type": "search_result", **found} | {"searchResult": {**found}}:
            fields = (found.get("title"), found.get("source"), attachments.words_in(found))
            words = "\n".join(filter(None, map(as_text, fields)))
            return Part(Kind.OTHER, as_text(block), words=words, is_retrieved=True)
        case {"type": "steering-message", "parts": parts}:
            words = attachments.words_in({"content": parts})
        case _:
            words = attachments.words_in(block)
    return Part(Kind.OTHER, as_text(block), words=words)


def _is_signed(value: Json) -> bool:
    if isinstance(value, list):
        return any(map(_is_signed, value))
    return isinstance(value, dict) and (
        any(map(value.get, _SIGNATURES)) or any(map(_is_signed, value.values()))
    )
