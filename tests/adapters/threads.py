"""Reading what an adapter has stored."""


def stored(memory):
    return [item.message for item in memory.messages.list()]


def roles(messages):
    return [message.get("role") or message["type"] for message in messages]
