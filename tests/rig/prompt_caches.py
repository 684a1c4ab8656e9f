"""The providers' prompt caches, by their published rules, applied to requests as they were sent."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from longthread.runtime import tokens

MARKS = ("prompt_cache_breakpoint", "cache_control")
LEAST_TOKENS = 1_024
LOOK_BACK = 20
MOST_MARKS = 4
_count = cache(tokens.count)


@dataclass(frozen=True)
class Usage:
    total: int
    read: int
    written: int

    @property
    def cost(self) -> float:
        """In tokens at the full price. Both providers take 0.1 for a read and 1.25 for a write."""
        return self.total - 0.9 * self.read + 0.25 * self.written


@dataclass
class Block:
    role: str
    content: object
    is_marked: bool = False
    # The end of a user's message, or of a group of results.
    is_end: bool = False


@dataclass
class Cache:
    """One account's cache, in which nothing expires."""

    written: set[str] = field(default_factory=set)

    def send(self, request: dict[str, Any]) -> Usage:
        blocks = self.blocks(request)
        assert sum(block.is_marked for block in blocks) <= MOST_MARKS
        digest, total, prefixes = hashlib.sha256(), 0, []
        for block in blocks:
            text = block.content if isinstance(block.content, str) else json.dumps(block.content)
            digest.update(f"{block.role}:{text}\n".encode())
            total += _count(text)
            prefixes.append((digest.hexdigest(), total))
        tried, writes = self.positions(blocks)
        read = max((prefixes[at][1] for at in tried if prefixes[at][0] in self.written), default=0)
        kept = [prefixes[at] for at in writes if prefixes[at][1] >= LEAST_TOKENS]
        self.written |= {prefix for prefix, _ in kept}
        return Usage(total, read, max([read, *(size for _, size in kept)]) - read)


class OpenAICache(Cache):
    """GPT-5.6 and later."""

    def blocks(self, request):
        blocks = [Block("developer", text) for text in [request.get("instructions")] if text]
        for item in request.get("input") or request["messages"]:
            role = "tool" if "output" in item else item.get("role", "assistant")
            content = item.get("output", item.get("content"))
            own = _blocks(role, content) if content else [Block(role, item)]
            assert role != "assistant" or not any(block.is_marked for block in own)
            if role == "tool" and blocks[-1].role == "tool":
                blocks[-1].is_end = False
            own[-1].is_end = role in ("user", "tool")
            blocks += own
        return blocks

    def positions(self, blocks):
        ends = [at for at, block in enumerate(blocks) if block.is_end]
        marks = [at for at, block in enumerate(blocks) if block.is_marked]
        return [0, *ends[-1 - LOOK_BACK :], *marks], [*marks[1 - MOST_MARKS :], *ends[-1:]]


class AnthropicCache(Cache):
    """Also Claude on Bedrock."""

    def blocks(self, request):
        messages = [{"role": "system", "content": request.get("system", [])}, *request["messages"]]
        return [block for sent in messages for block in _blocks(sent["role"], sent["content"])]

    def positions(self, blocks):
        marks = [at for at, block in enumerate(blocks) if block.is_marked]
        return [at for mark in marks for at in range(max(mark + 1 - LOOK_BACK, 0), mark + 1)], marks


def _blocks(role, content):
    blocks = []
    for block in [{"text": content}] if isinstance(content, str) else content:
        if "cachePoint" in block:
            blocks[-1].is_marked = True
            continue
        bare = {name: value for name, value in block.items() if name not in MARKS}
        is_marked = bare != block
        # A result's text is short for one block of text.
        if isinstance(bare.get("content"), str):
            bare["content"] = [{"type": "text", "text": bare["content"]}]
        blocks.append(Block(role, bare.get("text", bare), is_marked))
    return blocks
