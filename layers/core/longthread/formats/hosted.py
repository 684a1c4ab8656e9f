"""The tools that a provider runs itself, such as web search, whose blocks are its own."""

from longthread.formats.outputs import read_output
from longthread.formats.parts import Kind, Part, as_text
from longthread.values.jsontext import Json, JsonObject

# Where these tools put what they found. A web search's findings are encrypted, and have none.
_FINDINGS = (
    *("content", "source", "output", "outputs", "result", "results"),
    *("text", "snippet", "stdout", "stderr", "logs", "error", "message"),
)
_ARGUMENTS = ("input", "arguments", "action", "code", "queries")
_ENDINGS = ("_tool_result", "_output", "_call")


def read_hosted(
    block: JsonObject, call_id: Json, needs: Json = "", *, is_result: bool = False
) -> Part:
    """A call, a result, or a Responses item that is both."""
    tool = as_text(block.get("name") or block.get("type"))
    for ending in () if "name" in block else _ENDINGS:
        tool = tool.removesuffix(ending)
    return Part(
        Kind.HOSTED,
        as_text(block),
        "" if is_result else as_text(call_id),
        tool,
        needs=as_text(call_id if is_result else needs),
        is_result=is_result,
        words=_findings(block),
    )


def arguments_of(block: JsonObject) -> str:
    name = next((name for name in _ARGUMENTS if block.get(name)), "input")
    given = block.get(name) or {}
    return as_text(given if name in ("input", "arguments", "action") else {name: given})


def _findings(value: Json) -> str:
    match value:
        case str():
            return read_output(value).text
        case list():
            return "\n".join(filter(None, map(_findings, value)))
        case {"type": "text", "data": str(text)}:
            return text
        case {"file_type": "image" | "pdf"}:
            return ""
        case dict():
            return _findings([value[name] for name in _FINDINGS if name in value])
    return ""
