"""How much of its prompt a turn reads from the provider's cache.

A LoCoMo conversation goes turn by turn through the README's lines and the provider's own SDK, to a
scripted model. Each provider's published rule is applied to the requests that arrive there.
"""

import argparse
import os
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from anthropic import Anthropic
from openai import OpenAI

from benchmarks import locomo
from longthread import Longthread, ResourceClient
from tests.rig.chat import Chat
from tests.rig.prompt_caches import AnthropicCache, OpenAICache, Usage
from tests.rig.stack import running
from tests.rig.talk import assistant, calls, result

GPT, CLAUDE = "gpt-6.1-terra", "claude-haiku-5-5"
TOOL_STEPS, TOOLS_EVERY = 12, 20
Turn = tuple[str, str]


def turns_in(path: Path) -> list[Turn]:
    [conversation] = locomo.read(path)
    said = [sent["message"] for thread in conversation.threads.values() for sent in thread]
    return [
        (asked["content"], answer["content"])
        for asked, answer in pairwise(said)
        if (asked["role"], answer["role"]) == ("user", "assistant")
    ]


def on_openai(
    memory: ResourceClient, chat: Chat, turns: list[Turn], index: Callable[[], Any]
) -> Iterator[tuple[Usage, Usage]]:
    """For each turn: with the model named, and without."""
    openai, marked, unmarked = OpenAI(), OpenAICache(), OpenAICache()
    for text, answer in turns:
        chat.replies = [answer, answer]
        prompt = memory.context(text, format="responses")
        openai.responses.create(model=GPT, **prompt.arguments("Be brief."))
        reply = openai.responses.create(model=GPT, **prompt.arguments("Be brief.", model=GPT))
        memory.append([text, reply])
        index()
        yield marked.send(chat.requests.pop()), unmarked.send(chat.requests.pop())


def on_anthropic(
    memory: ResourceClient, chat: Chat, turns: list[Turn], index: Callable[[], Any]
) -> Iterator[tuple[Usage, bool]]:
    """For each turn's first request, with whether the turn before it had tool steps."""
    claude, cache = Anthropic(), AnthropicCache()

    def ask(new: Any) -> Usage:
        prompt = memory.append(new, context={"format": "anthropic"}).context
        assert prompt
        claude.messages.create(
            model=CLAUDE, max_tokens=9, **prompt.arguments("Be brief.", model=CLAUDE)
        )
        return cache.send(chat.requests.pop())

    for number, (text, answer) in enumerate(turns, 1):
        yield ask(text), number > 1 and number % TOOLS_EVERY == 1
        for step in range(0 if number % TOOLS_EVERY else TOOL_STEPS):
            ask([*calls(id := f"c{number}_{step}"), result(id, "Nothing new.")])
        memory.append(assistant(answer))
        index()


def report(name: str, usages: list[Usage], chosen: list[bool] | None = None) -> None:
    pairs = [pair for at, pair in enumerate(pairwise(usages), 1) if not chosen or chosen[at]]
    read = sum(usage.read for _, usage in pairs) / sum(earlier.total for earlier, _ in pairs)
    cost = sum(usage.cost for _, usage in pairs) / sum(usage.total for _, usage in pairs)
    print(f"{name:38} {len(pairs):4} turns  {read:6.1%} of the earlier prompt  cost {cost:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conversation", type=Path)
    turns, chat = turns_in(parser.parse_args().conversation), Chat()
    os.environ.update(chat.variables)
    with running(by_hand=True) as rig:
        client = Longthread(rig.stack.url, rig.stack.root_key)
        index = lambda: [rig.drain(name, "index") for name in ("openai", "anthropic")]  # noqa: E731
        marked, unmarked = zip(
            *on_openai(client.resource("openai"), chat, turns, index), strict=True
        )
        report("OpenAI, with the model named", list(marked))
        report("OpenAI, without", list(unmarked))
        first, follows = zip(
            *on_anthropic(client.resource("anthropic"), chat, turns, index), strict=True
        )
        report("Anthropic", list(first))
        report(f"Anthropic, after {TOOL_STEPS} tool steps", list(first), list(follows))
    chat.server.stop()


if __name__ == "__main__":
    main()
