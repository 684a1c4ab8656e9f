"""Gemini's parts, which no prompt format of ours takes as they are."""

from collections.abc import Callable

from longthread.cli.importers.fields import Fields
from longthread.cli.importers.transcripts import tool_calls
from longthread.formats.parts import as_text
from longthread.values.jsontext import Json, JsonObject

_FILES = ("inlinedata", "filedata")
_CODE = ("executablecode", "codeexecutionresult")


def has_more_than_text(parts: Json) -> bool:
    kinds = ("functioncall", "functionresponse", "thought", *_FILES, *_CODE)
    return isinstance(parts, list) and any(
        isinstance(part, dict) and "type" not in part and Fields(part).peek(*kinds)
        for part in parts
    )


def as_chat(message: JsonObject, note: Callable[[str], None]) -> list[JsonObject]:
    """A message for each tool result, and one for the rest."""
    texts, calls, results = [], [], []
    for part in (
        Fields(given if isinstance(given, dict) else {"text": given}) for given in message["parts"]
    ):
        if part.peek("thought"):
            note("Reasoning left out")
        elif call := part.peek("functioncall"):
            calls.append(call)
        elif result := part.peek("functionresponse"):
            results.append(_result(Fields(result)))
        elif file := part.peek(*_FILES):
            note("Images and files left out, with a mark in their place")
            texts.append(f"[file: {Fields(file).peek('fileuri', 'mimetype')}]")
        else:
            texts.append(as_text(part.peek("text", *_CODE)))
    rest = {"role": message["role"], "content": "\n".join(filter(None, texts)) or None}
    if calls:
        return [*results, rest | {"tool_calls": tool_calls.as_chat(calls)}]
    return [*results, rest] if rest["content"] else results


def _result(fields: Fields) -> JsonObject:
    whose = (
        {"tool_call_id": fields.peek("id")} if fields.peek("id") else {"name": fields.peek("name")}
    )
    return {"role": "tool", **whose, "content": as_text(fields.peek("response"))}
