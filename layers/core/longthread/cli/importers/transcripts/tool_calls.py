"""Tool calls and results as frameworks write them, in the shape of Chat Completions."""

from longthread.cli.importers.fields import Fields
from longthread.cli.shapes import unwrapped
from longthread.formats.parts import as_text
from longthread.values import jsontext
from longthread.values.address import digest
from longthread.values.jsontext import Json, JsonObject


def as_chat(calls: list[Json]) -> list[Json]:
    return [_call(call, position) for position, call in enumerate(calls)]


def from_text(text: Json) -> list[Json]:
    """The calls that a ShareGPT file gives as a message's text."""
    value = unwrapped(text, "{[")
    calls = value if isinstance(value, list) else [value]
    return calls if all(isinstance(call, dict) and "name" in call for call in calls) else []


def _call(call: Json, position: int) -> Json:
    match call:
        case {"id": str(), "function": {"arguments": str()}} | {"custom": _}:
            return call
        case {"function": dict(function)} | dict(function):
            fields = Fields(function)
        case _:
            return call
    if not (name := fields.take_label("name", "toolname")):
        return call
    arguments = as_text(fields.take("arguments", "args", "parameters", "input")) or "{}"
    call_id = Fields(call).take_label("id", "toolcallid", "callid")
    return {
        "id": call_id or "call_" + digest(name, arguments, str(position), length=20),
        "type": "function",
        "function": {"name": name, "arguments": arguments},
    }


class OpenCalls:
    """Gives a result that names no call the id of the one that it answers."""

    def __init__(self) -> None:
        self._by_thread: dict[str, list[tuple[Json, Json]]] = {}

    def pair(self, thread: str, message: JsonObject) -> JsonObject:
        waiting = self._by_thread.pop(thread, [])
        if message.get("role") not in ("tool", "function"):
            calls = message.get("tool_calls")
            waiting = [
                call
                for call in map(_id_and_name, calls if isinstance(calls, list) else ())
                if call[0]
            ]
        elif "tool_call_id" in message:
            waiting = [call for call in waiting if call[0] != message["tool_call_id"]]
        elif waiting:
            call = next((call for call in waiting if call[1] == message.get("name")), waiting[0])
            waiting.remove(call)
            content = message.get("content")
            content = content if isinstance(content, str) else jsontext.dump(content)
            message = {"role": "tool", "tool_call_id": call[0], "content": content}
        if waiting:
            self._by_thread[thread] = waiting
        return message


def _id_and_name(call: Json) -> tuple[Json, Json]:
    match call:
        case {"id": call_id, "function": {"name": name}}:
            return call_id, name
    return None, None
