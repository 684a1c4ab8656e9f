"""How much of its prompt a turn reads from the provider's cache.

A LoCoMo conversation's first sessions are stored as earlier threads, so that turns have notes. The
rest goes turn by turn into one thread, as in the README. Each provider's published rule is applied
to what `arguments()` gives its SDK.
"""

import argparse
from itertools import pairwise
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks import locomo
from longthread import Context, Longthread
from tests.rig.prompt_caches import AnthropicCache, OpenAICache, Usage
from tests.rig.stack import running

GPT, CLAUDE = "gpt-6.1-terra", "claude-haiku-5-5"
EARLIER_SESSIONS = 4
# Half of the default budget.
LONG_TOKENS = 8_000
TOOL_STEPS, TOOLS_EVERY = 12, 30


def tool_step(id: str) -> list[dict[str, str]]:
    return [
        {"type": "function_call", "call_id": id, "name": "look", "arguments": "{}"},
        {"type": "function_call_output", "call_id": id, "output": "Nothing new."},
    ]


def replay(path: Path) -> dict[str, list[tuple[Usage, Usage]]]:
    """For each row, the usage of a turn's first request, after that of the turn before it."""
    [conversation] = locomo.read(path)
    sessions = list(conversation.threads.values())
    said = [sent["message"] for session in sessions[EARLIER_SESSIONS:] for sent in session]
    turns = [
        pair
        for pair in pairwise(said)
        if (pair[0]["role"], pair[1]["role"]) == ("user", "assistant")
    ]
    caches = OpenAICache(), OpenAICache(), AnthropicCache()
    firsts, notes = [], []
    with running(by_hand=True) as rig:
        memory = Longthread(rig.stack.url, rig.stack.root_key).resource("alice")

        def ask(new: Any) -> tuple[Context, list[Usage]]:
            prompt = memory.context(new, format="responses")
            for_claude = memory.context(new, format="anthropic")
            requests = (
                prompt.arguments("Be brief.", model=GPT),
                prompt.arguments("Be brief."),
                for_claude.arguments("Be brief.", model=CLAUDE),
            )
            memory.append(new)
            return prompt, [cache.send(sent) for cache, sent in zip(caches, requests, strict=True)]

        for number, session in enumerate(sessions[:EARLIER_SESSIONS]):
            memory.append(session, thread=f"session {number}")
        rig.drain("alice", "index")
        for number, (request, answer) in enumerate(turns, 1):
            prompt, usages = ask(request["content"])
            firsts.append(usages)
            notes.append(prompt.tokens.note)
            for step in range(0 if number % TOOLS_EVERY else TOOL_STEPS):
                ask(tool_step(f"c{number}_{step}"))
            memory.append({"role": "assistant", "content": answer["content"]})
            if number % 10 == 0:
                rig.drain("alice", "index")
    prompts = [usages[0].total for usages in firsts]
    print(
        f"{len(turns)} turns; a prompt has {mean(prompts):.0f} tokens, its note {mean(notes):.0f}"
    )
    marked, unmarked, claude = (list(pairwise(usages)) for usages in zip(*firsts, strict=True))
    return {
        "OpenAI, with the model named": marked,
        f"The same, from {LONG_TOKENS} tokens on": [
            pair for pair in marked if pair[0].total >= LONG_TOKENS
        ],
        "OpenAI, without": unmarked,
        "Anthropic": claude,
        f"Anthropic, after {TOOL_STEPS} tool steps": claude[TOOLS_EVERY - 1 :: TOOLS_EVERY],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conversation", type=Path)
    for name, pairs in replay(parser.parse_args().conversation).items():
        read = sum(usage.read for _, usage in pairs) / sum(earlier.total for earlier, _ in pairs)
        cost = sum(usage.cost for _, usage in pairs) / sum(usage.total for _, usage in pairs)
        print(f"{name:32} {len(pairs):4} turns  {read:6.1%} of the earlier prompt  cost {cost:.2f}")


if __name__ == "__main__":
    main()
