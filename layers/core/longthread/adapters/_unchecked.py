"""A tool's step that is stored before any of the application's hooks has seen it.

Hooks on the prompt run only for a model call, and a run may end on a tool. So if there are such
hooks, that step is held back from recall, observation and the agent's prompts until a later call
has shown what they leave of it.
"""

from longthread.adapters._pieces import call_ids
from longthread.client import AsyncResourceClient, Context
from longthread.client.replies import JsonObject, StoredMessage

# In a message's metadata. It names the framework, since only that can hand the step to its hooks.
_MARK = "unchecked_by"
_LOANS = "times_lent"
# A guardrail does not say what it stopped. Once, it may have been the request beside the step.
_MOST_LOANS = 2
# After the step may stand a hook's last word, or a request and a guardrail's answer to it.
_ENDING = 3
_LONGEST_STEP = 100


def held_back(envelope: JsonObject, framework: str) -> JsonObject:
    metadata = envelope.get("metadata", {}) | {_MARK: framework}
    return envelope | {"remember": False, "metadata": metadata}


def released(envelope: JsonObject) -> JsonObject:
    given = envelope["metadata"]
    metadata = {name: given[name] for name in given if name not in (_MARK, _LOANS)}
    return envelope | {"remember": True, "metadata": metadata}


async def last_step(memory: AsyncResourceClient, framework: str) -> list[StoredMessage]:
    """The calls and outputs at the thread's end, if they are held back."""
    if not held_in(await memory.messages.list(last=_ENDING), framework):
        return []
    step = await memory.messages.list(last=_LONGEST_STEP)
    while step and step[-1].metadata.get(_MARK) != framework:
        step.pop()
    calls = [at for at, stored in enumerate(step) if stored.message.get("role") == "assistant"]
    return step[max(calls, default=0) :]


async def lend(memory: AsyncResourceClient, framework: str) -> list[StoredMessage]:
    """The last step, unless it has been lent too often and never passed."""
    step = await last_step(memory, framework)
    for first in held_in(step, framework)[:1]:
        if (loans := first["metadata"].get(_LOANS, 0)) >= _MOST_LOANS:
            return []
        # Counted beforehand, since an adapter is not told of every hook that raises.
        first["metadata"][_LOANS] = loans + 1
        await memory.append([first])
    return step


def held_in(messages: list[StoredMessage], framework: str) -> list[JsonObject]:
    """The envelopes of those that are held back."""
    # With its date, the service applies what has been forgotten since.
    fields = {"id", "message", "metadata", "remember", "created_at", "utc_offset_minutes"}
    return [
        stored.model_dump(include=fields)
        for stored in messages
        if stored.metadata.get(_MARK) == framework
    ]


async def held_steps(
    memory: AsyncResourceClient, context: Context, unstored: list[JsonObject], framework: str
) -> list[str]:
    """The ids of the prompt's calls that are held back, and of their outputs."""
    steps: dict[str, list[str]] = {}
    step: list[str] = []
    for id, message in zip(context.message_ids, context.messages, strict=True):
        if id and call_ids(message):
            if message["role"] == "assistant":
                step = steps[id] = []
            step.append(id)
    # Only the calls are read, since an output may be large.
    ids = steps.keys() - {envelope["id"] for envelope in unstored}
    calls = held_in(await memory.messages.list(ids=ids), framework)
    return [id for call in calls for id in steps[call["id"]]]
