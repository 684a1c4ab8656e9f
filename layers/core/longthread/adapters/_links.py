"""Links to files, for which a Chat Completions message has no block.

Each is stored as a text block that any model can read. The framework's own form of the link goes
beside the content, so that the same framework gives its model the file again in later turns.
"""

from longthread.client.replies import JsonObject


def link(name: str, native: JsonObject) -> JsonObject:
    """A block for `with_links`."""
    return {"type": "text", "text": f"[attachment: {name}]", "link": native}


def with_links(framework: str, content: str | list[JsonObject]) -> JsonObject:
    """The fields to store for this content."""
    blocks = [] if isinstance(content, str) else content
    if not (links := {block["text"]: block.pop("link") for block in blocks if _is_link(block)}):
        return {"content": content}
    return {"content": content, "provider_specific_fields": {framework: {"links": links}}}


def linked(framework: str, message: JsonObject) -> str | list[JsonObject]:
    """A stored message's content, with the links that this framework stored as `link` made them."""
    content = message.get("content") or message.get("refusal") or ""
    own = (message.get("provider_specific_fields") or {}).get(framework) or {}
    if isinstance(content, str) or not (links := own.get("links")):
        return content
    return [
        block | {"link": links[text]} if (text := block.get("text")) in links else block
        for block in content
    ]


def _is_link(block: JsonObject) -> bool:
    return block.get("type") == "text" and "link" in block
