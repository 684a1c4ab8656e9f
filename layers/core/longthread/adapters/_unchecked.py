"""A tool's output that is stored before any of the application's hooks has seen it.

Hooks on the prompt run only for a model call, and a run may end on a tool. So if there are such
hooks, that output is kept out of recall and observation until a later call has shown what they
leave of it.
"""

from longthread.client import AsyncResourceClient
from longthread.client.replies import JsonObject, StoredMessage

# In a message's metadata. It names the framework, since only that can hand the step to its hooks.
_MARK = "unchecked_by"
_LONGEST_STEP = 100


def held_back(envelope: JsonObject, framework: str) -> JsonObject:
    metadata = envelope.get("metadata", {}) | {_MARK: framework}
    return envelope | {"remember": False, "metadata": metadata}


async def last_step(memory: AsyncResourceClient, framework: str) -> list[StoredMessage]:
    """The calls and outputs at the thread's end, if any of the outputs is held back."""
    # A hook that ends a run may leave a last word after the output.
    if not outputs_in(await memory.messages.list(last=2), framework):
        return []
    step = await memory.messages.list(last=_LONGEST_STEP)
    while step and step[-1].metadata.get(_MARK) != framework:
        step.pop()
    calls = [at for at, stored in enumerate(step) if stored.message.get("role") == "assistant"]
    return step[max(calls, default=0) :]


def outputs_in(step: list[StoredMessage], framework: str) -> list[JsonObject]:
    """The envelopes that would have the step's held outputs remembered."""
    return [
        # With its date, the service applies what has been forgotten since.
        stored.model_dump(include={"id", "message", "created_at", "utc_offset_minutes"})
        | {"metadata": {name: stored.metadata[name] for name in stored.metadata if name != _MARK}}
        for stored in step
        if stored.metadata.get(_MARK) == framework
    ]
