"""How each provider spells a cache breakpoint, and which of its models take one."""

import re
from typing import Any

OPENAI = {"prompt_cache_breakpoint": {"mode": "explicit"}}
ANTHROPIC = {"cache_control": {"type": "ephemeral"}}
BEDROCK = {"cachePoint": {"type": "default"}}

# Azure spells GPT-3.5 as gpt-35.
_GPT_VERSION = re.compile(r"\bgpt-(?!35)(\d+)(?:\.(\d+))?")
_CACHES_ON_BEDROCK = re.compile(
    r"amazon\.nova|anthropic\.claude-(?!v\d|instant|3-(haiku|sonnet|opus|5-sonnet))"
)


def openai_takes(model: str | None) -> bool:
    """GPT-5.6 and later read their cache only at breakpoints. Earlier models refuse them."""
    version = _GPT_VERSION.search((model or "").lower())
    return version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 6)


def bedrock_takes(model: str | None) -> bool:
    """Bedrock refuses a cache point for a model that has no cache."""
    return bool(_CACHES_ON_BEDROCK.search(model or ""))


def may_precede_cache_point(block: dict[str, Any]) -> bool:
    """Bedrock refuses one after reasoning or a document that is no PDF, and Nova after a result."""
    match block:
        case {"document": {"format": format}}:
            return bool(format == "pdf")
    return "toolResult" not in block and "reasoningContent" not in block
