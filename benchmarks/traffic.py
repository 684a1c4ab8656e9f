"""Requests that providers accepted are stored, and asked for in their own format and each other.

Takes a JSON Lines file, gzipped or not, whose lines have `name`, `format` and `messages`.
With a second path, it writes there the `ai-sdk` prompts, for the SDK's own schema to check.
"""

import gzip
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.rig.provider_rules import FORMATS, assert_follows_rules, objects_in
from tests.rig.provider_types import assert_messages_accepted
from tests.rig.stack import running

_INSTRUCTIONS = ("system", "developer")
_SAID_IN = ("content", "text", "output", "refusal", "arguments", "input", "json", "stdout")
# Reasoning is its own provider's, and these blocks hold a file, a tool's definition or nothing
# readable.
_NOT_SAID = re.compile(
    r"reasoning|thinking|image|file|audio|video|web_search|tool_search|list_tools"
)


def main(path: str, ai_sdk_path: str | None = None) -> None:
    with (gzip.open if path.endswith(".gz") else open)(path, "rt") as lines:
        requests = [json.loads(line) for line in lines]
    counts: Counter[str] = Counter()
    ai_sdk = []
    with running(by_hand=True) as rig:
        client = rig.client("traffic")
        for number, request in enumerate(requests):
            thread, own = str(number), request["format"]
            envelopes = [{"message": message} for message in request["messages"]]
            client.append(*envelopes, thread=thread, remember=False)
            for format in FORMATS:
                options = {"recall": False, "max_tokens": 400_000, "scope": "thread"}
                context = client.context(thread=thread, format=format, explain=True, **options)
                kind = "own" if format == own else "ai-sdk" if format == "ai-sdk" else "other"
                faults = dict(_faults(request, context["messages"], format))
                counts.update([kind, *(f"{kind} {fault}" for fault in faults)])
                repairs = sorted(
                    {repair["code"] for repair in context["explanation"].get("repairs", [])}
                )
                for fault, why in faults.items():
                    print(f"{request['name']}, {own} as {format}: {fault}: {why} {repairs}")
                ai_sdk += [context["messages"]] if format == "ai-sdk" else []
    if ai_sdk_path:
        Path(ai_sdk_path).write_text(json.dumps(ai_sdk))
    for kind, title, tests in (
        ("own", "in their own format", ("changed", "invalid")),
        ("other", "in another provider's", ("invalid", "lost words")),
        ("ai-sdk", "as AI SDK messages", ("invalid", "lost words")),
    ):
        found = ", ".join(f"{counts[f'{kind} {test}']} {test}" for test in tests)
        print(f"{counts[kind]} {title}: {found}")


def _faults(request: Any, sent: list[Any], format: str) -> Iterator[tuple[str, str]]:
    spoken = [
        message for message in request["messages"] if message.get("role") not in _INSTRUCTIONS
    ]
    try:
        assert_follows_rules(sent, format)
        # What a provider accepted needs no type: compatible servers take more than the SDK's.
        if format not in (request["format"], "ai-sdk"):
            assert_messages_accepted(sent, format)
    except (AssertionError, ValueError) as error:
        yield "invalid", str(error)[:200]
    if format == request["format"]:
        if _pieces(spoken) != _pieces(sent):
            yield "changed", "repaired by"
    elif lost := _words(spoken) - _words(sent):
        yield "lost words", " ".join(sorted(lost))[:200]


def _pieces(messages: list[Any]) -> list[Any]:
    """Each block with its message's fields, so that joining neighbours changes nothing."""
    pieces = []
    for message in messages:
        content = message.get("content")
        fields = {name: value for name, value in message.items() if name != "content"}
        blocks = content if isinstance(content, list) else [content] if content else []
        said = [block for block in blocks if not _is_empty_text(block)]
        if said or fields.keys() != {"role"}:
            pieces += [(fields, block) for block in said or [None]]
    return pieces


def _is_empty_text(block: Any) -> bool:
    return isinstance(block, dict) and not block.get("text", "not text").strip()


def _words(value: Any, *, is_said: bool = False) -> set[str]:
    """Those of every text, call and result."""
    if isinstance(value, str):
        return set(re.findall(r"\w+", _unescaped(value))) if is_said else set()
    if isinstance(value, list):
        return {word for item in value for word in _words(item, is_said=is_said)}
    if not isinstance(value, dict):
        return _words(json.dumps(value), is_said=is_said and value is not None)
    kind = value.get("name" if value.get("type") == "server_tool_use" else "type")
    if _NOT_SAID.search(str(kind or next(iter(value), ""))) and not _is_callers(value):
        return set()
    return {
        word
        for name, child in value.items()
        for word in (
            _words(json.dumps(child), is_said=True)
            if name in ("input", "json", "value") and not _has_blocks(child)
            else _words(child, is_said=name in _SAID_IN)
        )
    }


def _is_callers(item: Any) -> bool:
    return bool(item.get("execution") == "client")


def _has_blocks(value: Any) -> bool:
    return isinstance(value, list) and any("type" in block for block in objects_in(value))


def _unescaped(text: str) -> str:
    """JSON may be written out with other escapes, and holds the same words."""
    try:
        parsed = json.loads(text)
    except ValueError:
        return text
    if isinstance(parsed, dict):
        parsed = [side for field in parsed.items() for side in field]
    if isinstance(parsed, list):
        return " ".join(_unescaped(json.dumps(item)) for item in parsed)
    return _unescaped(parsed) if isinstance(parsed, str) else text


if __name__ == "__main__":
    main(*sys.argv[1:])
