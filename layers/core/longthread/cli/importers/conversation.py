"""What ChatGPT's and Claude's exports share: a tree of messages, of which one branch was kept."""

from collections.abc import Callable, Mapping
from datetime import datetime

from longthread.cli.failure import quoted
from longthread.cli.importers.files.parsed import ParsedFile
from longthread.cli.importers.staging import Noting, Staging
from longthread.cli.importers.times import Times
from longthread.cli.shapes import as_arguments, tool_call
from longthread.values.address import digest
from longthread.values.jsontext import Json, JsonObject


def read_each(
    parse: Callable[[Json, Times, Noting], "Conversation"], file: ParsedFile, staging: Staging
) -> None:
    times = Times(staging.options)
    for node in file.leaves():
        with staging.reading(node.where):
            parse(node.value, times, staging.note).stage(staging)


def branch(parents: Mapping[str, str | None], last: str | None) -> list[str]:
    """The way from the root to `last`."""
    way: dict[str, None] = {}
    while last is not None and last in parents:
        if last in way:
            raise ValueError(f"message {quoted(last)} is its own ancestor")
        way[last], last = None, parents[last]
    return list(reversed(way))


class Conversation:
    """Collects messages as Chat Completions has them, each tool call followed by its result."""

    def __init__(
        self,
        thread: str,
        title: str | None,
        created_at: datetime | None,
        updated_at: datetime | None,
    ) -> None:
        times = {"created_at": created_at, "updated_at": updated_at}
        self._thread = {"type": "thread", "id": thread, "title": title, **times}
        self._messages: list[JsonObject] = []
        self._source, self._pieces, self._time = "", 0, created_at
        self._open_calls: list[tuple[str | None, str]] = []

    def begin(self, message_id: str, time: datetime | None) -> None:
        """One of the export's messages, which may become several."""
        self._source, self._pieces, self._time = message_id, 0, time or self._time

    def say(self, role: str, text: str) -> None:
        self._open_calls.clear()
        if self._pieces and self._last["role"] == role and "tool_calls" not in self._last:
            self._last["content"] += f"\n\n{text}"
        else:
            self._append({"role": role, "content": text})

    def call(self, tool: str, arguments: Json, reference: str | None = None) -> None:
        if not (self._pieces and self._last["role"] == "assistant"):
            self._open_calls.clear()
            self._append({"role": "assistant", "content": None})
        calls = self._last.setdefault("tool_calls", [])
        call_id = self._call_id(len(calls))
        calls.append(tool_call(call_id, tool, as_arguments(arguments)))
        self._open_calls.append((reference, call_id))

    def answer(self, text: str, reference: str | None = None) -> None:
        waiting = [call for call in self._open_calls if call[0] == reference] or self._open_calls
        if waiting:
            self._open_calls.remove(call := waiting[0])
            self._append({"role": "tool", "tool_call_id": call[1], "content": text})
        elif self._messages and self._last["role"] == "tool":
            self._last["content"] = f"{self._last['content']}\n\n{text}".strip()
        elif text.strip():
            self._append({"role": "tool", "tool_call_id": self._call_id(-1), "content": text})

    def stage(self, staging: Staging) -> None:
        staging.add(None, self._thread)
        for message in self._messages:
            with staging.reading(f"{staging.where}, message {message['id']}"):
                staging.add(None, message)

    @property
    def _last(self) -> JsonObject:
        message: JsonObject = self._messages[-1]["message"]
        return message

    def _call_id(self, position: int) -> str:
        return "call_" + digest(self._source, str(self._pieces), str(position), length=20)

    def _append(self, message: JsonObject) -> None:
        self._pieces += 1
        name = self._source if self._pieces == 1 else f"{self._source}:{self._pieces}"
        record = {"type": "message", "thread": self._thread["id"], "id": name}
        self._messages.append({**record, "created_at": self._time, "message": message})
