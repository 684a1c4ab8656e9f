"""Files for which a Chat Completions message has no place.

A link is stored as a text block that any model can read. The framework's own form of the link goes
beside the content, so that the same framework gives its model the file again in later turns.

Of a tool's result the service would pass on only images, PDFs and text. A result with another file
names its framework in `files_for`, and comes back as stored if a context has `adapter_files`.
"""

from longthread.client.replies import JsonObject

_PASSED_ON = ("data:image/", "data:text/", "data:application/pdf")
_LEFT_OUT = {"type": "text", "text": "[attachment left out]"}


def link(name: str, native: JsonObject) -> JsonObject:
    """A block for `with_content`."""
    return {"type": "text", "text": f"[attachment: {name}]", "link": native}


def with_content(
    framework: str, message: JsonObject, content: str | list[JsonObject]
) -> JsonObject:
    """The message to store."""
    blocks = [] if isinstance(content, str) else content
    beside: JsonObject = {}
    if links := {block["text"]: block.pop("link") for block in blocks if _is_link(block)}:
        beside[framework] = {"links": links}
    if message["role"] == "tool" and any(map(_would_be_left_out, blocks)):
        beside["files_for"] = framework
    return message | {"content": content} | ({"provider_specific_fields": beside} if beside else {})


def content_of(framework: str, message: JsonObject) -> str | list[JsonObject]:
    """A stored message's content, with the links that this framework stored as `link` made them."""
    content = message.get("content") or message.get("refusal") or ""
    beside = message.get("provider_specific_fields") or {}
    if isinstance(content, str):
        return content
    if beside.get("files_for", framework) != framework:
        return [block if block.get("type") == "text" else _LEFT_OUT for block in content]
    links = (beside.get(framework) or {}).get("links") or {}
    return [
        block | {"link": links[text]} if (text := block.get("text")) in links else block
        for block in content
    ]


def _is_link(block: JsonObject) -> bool:
    return block.get("type") == "text" and "link" in block


def _would_be_left_out(block: JsonObject) -> bool:
    match block:
        case {"type": "file", "file": {"file_data": str(uri)}}:
            return not uri.startswith(_PASSED_ON)
    return block.get("type") == "input_audio"
