"""Cache breakpoints as each provider spells them. The service says which messages get one."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

from longthread.client.replies import JsonObject
from longthread.values.caching import ANTHROPIC, OPENAI, may_precede_cache_point
from longthread.values.caching import BEDROCK as BEDROCK
from longthread.values.caching import bedrock_takes as bedrock_takes
from longthread.values.caching import openai_takes as openai_takes

Message = TypeVar("Message")
# Answers the message with a breakpoint at its end, or None if no block of it can take one.
Marker: TypeAlias = Callable[[JsonObject], JsonObject | None]

# A request may have four, and one is left for the caller's tools or for OpenAI's own.
MOST = 3
_OPENAI_BLOCKS = (
    *("text", "image_url", "input_audio", "file"),
    *("input_text", "input_image", "input_file"),
)


def placed(
    messages: Sequence[Message], positions: Sequence[int], mark: Callable[[Message], Message | None]
) -> list[Message]:
    """Each breakpoint goes on the last message, up to its position, that can take one."""
    marked = list(messages)
    for position in positions:
        for at in range(min(position, len(messages) - 1), -1, -1):
            if (message := mark(messages[at])) is not None:
                marked[at] = message
                break
    return marked


def for_chat(message: JsonObject) -> JsonObject | None:
    return _for_openai(message, "content", "text")


def for_responses(item: JsonObject) -> JsonObject | None:
    is_result = item.get("type") in ("function_call_output", "custom_tool_call_output")
    if not (is_result or "role" in item):
        return None
    return _for_openai(item, "output" if is_result else "content", "input_text")


def for_anthropic(message: JsonObject) -> JsonObject | None:
    blocks = _blocks(message["content"], "text")
    for at in reversed(range(len(blocks))):
        if blocks[at].get("type") not in ("thinking", "redacted_thinking"):
            blocks[at] = blocks[at] | ANTHROPIC
            return {**message, "content": blocks}
    return None


def for_converse(message: JsonObject) -> JsonObject | None:
    blocks = message["content"]
    for at in reversed(range(len(blocks))):
        if may_precede_cache_point(blocks[at]):
            return {**message, "content": [*blocks[: at + 1], dict(BEDROCK), *blocks[at + 1 :]]}
    return None


def removed(message: JsonObject) -> JsonObject:
    """Breakpoints that were stored with earlier turns would add up to more than a request takes."""
    field = "output" if "output" in message else "content"
    if not isinstance(blocks := message.get(field), list):
        return message
    kept = []
    for block in blocks:
        if not isinstance(block, dict):
            kept.append(block)
        elif "cachePoint" not in block:
            bare = {name: block[name] for name in block if name not in (*OPENAI, *ANTHROPIC)}
            # An Anthropic result has blocks of its own.
            kept.append(removed(bare) if bare.get("type") == "tool_result" else bare)
    return {**message, field: kept}


def _for_openai(message: JsonObject, field: str, text_type: str) -> JsonObject | None:
    blocks = _blocks(message.get(field) or [], text_type)
    is_input = message.get("role") != "assistant"
    if not (is_input and blocks and blocks[-1].get("type") in _OPENAI_BLOCKS):
        return None
    return {**message, field: [*blocks[:-1], blocks[-1] | OPENAI]}


def _blocks(content: str | list[JsonObject], text_type: str) -> list[JsonObject]:
    return [{"type": text_type, "text": content}] if isinstance(content, str) else list(content)
