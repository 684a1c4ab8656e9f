"""Having the scripted model observe and reflect, with the replies that a test gives it."""

import re
from datetime import UTC, datetime, timedelta

from tests.rig.model import faithful
from tests.rig.talk import wrapped


def day(offset):
    return (datetime.now(UTC) + timedelta(days=offset)).date().isoformat()


def observe(rig, client, model, messages, *memories, thread="main", at=None, **fields):
    """The model answers these memories. A callable one is given what the model was asked."""
    model.script = lambda asked: {
        "memories": [
            {"sources": [1], **(memory(asked) if callable(memory) else memory)}
            for memory in memories
        ]
    }
    envelopes = [
        message if "message" in message else wrapped(message, at=at) for message in messages
    ]
    client.append(*envelopes, thread=thread, **fields)
    client.post("observe", thread=thread)
    rig.drain(client.resource)
    model.script = faithful


def reflect(rig, client, model, reply, **where):
    model.script = reply if callable(reply) else lambda _: reply
    client.post("reflect", **where)
    rig.drain(client.resource)


def revise(rig, client, model, *lines, **more):
    """Have the profile revised. A line is its section, its text, and words of what it cites."""

    def script(asked):
        def numbers(words):
            return [
                n for n, line in enumerate(asked.lines, 1) if any(word in line for word in words)
            ]

        memories = [
            {"section": section, "text": text, "sources": numbers(words or [text]), **more}
            for section, text, *words in lines
        ]
        return {"memories": [memory for memory in memories if memory["sources"]]}

    model.profile = script
    reflect(rig, client, model, faithful)
    model.profile = lambda _: {"memories": []}


def profile(client, **fields):
    return [line["text"] for line in client.get("profile", **fields)["items"]]


def label(asked, word):
    return re.search(rf"^\[(K\d+)\] .*{word}", asked.user, re.MULTILINE)[1]


def active(client):
    return sorted(memory["text"] for memory in client.memories())


def system(client, **fields):
    return client.context(**{"thread": "new", "recall": False, "preview": True, **fields})["system"]


def reflections(model):
    return [asked for asked in model.asked if asked.is_across_threads]
