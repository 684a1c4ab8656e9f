"""Sending a conversation of any size to the service, in as many requests as it takes."""

import logging

from longthread.client import AsyncResourceClient, Context, ContextOptions
from longthread.client.payload import body
from longthread.client.replies import JsonObject
from longthread.values.batching import batches
from longthread.values.jsontext import wire_size

_RESENT: ContextOptions = {"resent": True}
# Asks for nothing but which of the input's messages the thread holds.
_COMPARING: ContextOptions = {"history": False, "recall": False, "preview": True}
_MESSAGES_PER_WRITE = 100

log = logging.getLogger("longthread")


def writes(envelopes: list[JsonObject]) -> list[list[JsonObject]]:
    """In groups that fit a request, which a few pictures can fill."""
    return list(batches(envelopes, _MESSAGES_PER_WRITE, _size))


async def append(
    memory: AsyncResourceClient, envelopes: list[JsonObject], *, ends_turn: bool = False
) -> None:
    for write in writes(envelopes):
        await memory.append(write, ends_turn=(ends_turn and write[-1] is envelopes[-1]) or None)


async def news(
    memory: AsyncResourceClient, given: list[JsonObject], options: ContextOptions = _COMPARING
) -> tuple[list[JsonObject], Context | None]:
    """Those of the envelopes that the thread lacks, and a context if one has shown them all."""
    new: list[JsonObject] = []
    contexts: list[Context] = []
    for batch in reversed(writes(given) or [[]]):
        asked = _COMPARING if contexts else options
        contexts.append(context := await memory.context(batch, **asked | _RESENT))
        assert context.news
        held, changed = context.news.held, {message.id for message in context.news.changed}
        new = [sent for sent in batch[:held] if sent["id"] in changed] + batch[held:] + new
        if held:
            break
    return new, contexts[0] if len(contexts) == 1 else None


def heeded(context: Context) -> Context:
    """The caller never sees the reply, so its warnings go to the log."""
    for warning in context.warnings:
        log.warning("%s: %s", warning.code, warning.detail)
    return context


def _size(envelope: JsonObject) -> int:
    return wire_size(body(envelope).decode())
