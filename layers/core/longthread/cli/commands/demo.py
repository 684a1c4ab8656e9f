"""`longthread demo`: the main job, on a stack of its own that is thrown away afterwards."""

import os
import textwrap
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from longthread.cli import hints
from longthread.cli.call import Call
from longthread.cli.commands.serve import local_stack
from longthread.cli.declaring import declare
from longthread.cli.output import show
from longthread.client import Longthread, ResourceClient

_THREADS = {
    "sailing": (
        "I've booked a week's sailing around the Azores, starting from Horta.",
        "Lovely. Is anyone coming with you?",
        "My brother Tomás. He's allergic to shellfish, so we'll mostly cook on board.",
        "Noted. For a night ashore, try the grill at Casa do Farol.",
    ),
    "work": (
        "The invoice export fails with ERR_LEDGER_409.",
        "That code means two exports overlapped. Run them one at a time.",
    ),
}
_DAYS_AGO = {"sailing": 40, "work": 12}
_PATCHES = 12
_QUESTION = "I'm ordering dinner for my brother. Is there any food he can't eat?"


@declare()
def demo(_: Call) -> None:
    """Tell a short story, and show the prompt that results."""
    # The story must not be left in the Redis that the user keeps for `serve`.
    variables = {
        name: value for name, value in os.environ.items() if name != "LONGTHREAD_REDIS_URL"
    }
    with TemporaryDirectory() as data, local_stack(Path(data), variables) as stack:
        memory = Longthread(stack.url, stack.root_key).resource("ines")
        _talk(memory)
        _patch_in_parallel(memory)
        _observe(memory)
        _ask_in_a_new_thread(memory)


def _talk(memory: ResourceClient) -> None:
    show("1. Inês talks to her agent, in two threads, weeks apart.")
    for thread, lines in _THREADS.items():
        created_at = (datetime.now(UTC) - timedelta(days=_DAYS_AGO[thread])).isoformat()
        messages = [
            {"role": ("user", "assistant")[at % 2], "content": text}
            for at, text in enumerate(lines)
        ]
        envelopes = [{"created_at": created_at, "message": message} for message in messages]
        memory.append(envelopes, thread=thread)
        for message in messages:
            show(f"   [{thread}] {message['role']}: {message['content']}")


def _patch_in_parallel(memory: ResourceClient) -> None:
    show(f"\n2. {_PATCHES} tool calls patch her working memory at the same moment.")
    memory.working_memory.patch({"name": "Inês"})

    def patch(berth: int) -> None:
        memory.working_memory.patch(append={"/berths_checked": [berth]}, increment={"/lookups": 1})

    with ThreadPoolExecutor(_PATCHES) as pool:
        list(pool.map(patch, range(1, _PATCHES + 1)))
    value = memory.working_memory.get().value
    show(f"   {len(value['berths_checked'])} appends and {value['lookups']} increments were kept.")


def _observe(memory: ResourceClient) -> None:
    show("\n3. In the background, the messages are indexed and observed.")
    for thread in _THREADS:
        memory.observe(thread=thread)
    status = memory.settle()
    if not status.model:
        show("   No model is set, so there are no observations. Set LONGTHREAD_MODEL to see some.")
    if status.last_error:
        show(f"   {status.last_error.detail}")
    for observation in memory.memories.list():
        show(f"   ({observation.priority}) {observation.text}")


def _ask_in_a_new_thread(memory: ResourceClient) -> None:
    show("\n4. In a new thread she asks a question. This is the prompt for the model.")
    context = memory.context(_QUESTION, thread="dinner")
    for role, text in [("system", context.system), ("user", context.messages[-1]["content"])]:
        show(f"\n   --- {role} ---\n{textwrap.indent(text, '   ')}")
    show(f"\n   {context.tokens.total} tokens. Next: `{hints.command('serve')}`.")
