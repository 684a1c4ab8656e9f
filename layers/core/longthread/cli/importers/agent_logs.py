"""The logs of Claude Code and Codex, as the messages that their hooks would have stored.

Neither form is stable, so a line of a kind that is not known here is passed over.
"""

import re
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from json import JSONDecodeError
from pathlib import Path

from longthread.cli.files import Text
from longthread.cli.hooks import capture
from longthread.cli.hooks.project import is_left_out, project_of
from longthread.cli.importers.files import jsonfile
from longthread.cli.importers.files.parsed import ParsedFile
from longthread.cli.importers.staging import Staging
from longthread.cli.shapes import loaded
from longthread.values import clock
from longthread.values.jsontext import Json, JsonObject

_SIGNS = {
    "claude": re.compile(
        r'(?s)\A(?=.*"(parentUuid|isSidechain)":)(?=.*"sessionId":)'
        r'|"leafUuid":|"type": ?"(file-history-snapshot|queue-operation)"'
    ),
    "codex": re.compile(r'"type": ?"(session_meta|response_item)"'),
}
# A first line that is a whole object, or is too long to tell.
_ONE_LINE = re.compile(r"\s*\{.*(\}[ \t]*\n|\Z)")
_HARNESS = "Lines that the agent's harness or a subagent wrote, left out"
_COMMAND = re.compile(
    r"(?s)\s*(<command-message>.*?</command-message>\s*)?<command-name>(.*?)</command-name>"
    r"(?:.*<command-args>(.*)</command-args>)?"
)


def agent_of(start: str) -> str | None:
    """Whose log opens with this text."""
    return next((name for name, sign in _SIGNS.items() if sign.search(start)), None)


def read(agent: str, text: Text, start: str, staging: Staging) -> None:
    chats: dict[str, _Chat] = {}
    chat = None
    for where, line in _lines(text, staging) if _ONE_LINE.match(start) else _parsed(text):
        with staging.reading(where):
            opening = line.get("payload") or {} if line.get("type") == "session_meta" else {}
            # A chat that was resumed or forked opens with lines of the one before.
            if thread := line.get("sessionId") or (not chat and opening.get("id")):
                chat = chats.setdefault(thread, _Chat(agent, thread, staging))
            if chat:
                chat.arrive(where, line.get("timestamp"), opening or line)
                (_read_claude if agent == "claude" else _read_codex)(line, chat)
            elif line.get("type") in ("user", "assistant", "response_item"):
                raise ValueError("no line before this one says which chat it is")
    for chat in chats.values():
        with staging.reading(chat.where):
            chat.end_turn()


def _lines(text: Text, staging: Staging) -> Iterator[tuple[str, JsonObject]]:
    for number, line in enumerate(text.lines(), start=1):
        where = f"{text.name}, line {number}"
        try:
            value = loaded(line.lstrip("\ufeff")) if line.strip() else {}
        except ValueError as error:
            if line.endswith("\n") or not isinstance(error, JSONDecodeError):
                staging.refuse(where, f"not valid JSON: {error}")
            else:
                staging.note("Last lines that are still being written, left out", where=where)
        else:
            yield where, value if isinstance(value, dict) else {}


def _parsed(text: Text) -> Iterator[tuple[str, JsonObject]]:
    """The slow way, for a log that someone has made into an array or indented."""
    with closing(ParsedFile()) as file:
        jsonfile.parse(text, file)
        yield from ((node.where, node.value) for node in file.leaves() if type(node.value) is dict)


class _Chat:
    """Stages one chat. The model's words are a final reply unless a tool's call follows them."""

    def __init__(self, agent: str, thread: str, staging: Staging) -> None:
        self._agent, self._thread, self._staging = agent, thread, staging
        self.where = ""
        self._time: Json = None
        self._folder: str | None = None
        self._cwd = ""
        self._remote: str | None = None
        self.is_subagent = False
        self._seen: dict[str, list[str]] = {}
        # What the model has said since its last call, and in which of its messages.
        self._words: list[str] = []
        self._message = ""
        self._said_at: Json = None
        self._calls: dict[str, tuple[str, Json, str]] = {}

    def arrive(self, where: str, time: Json, about: JsonObject) -> None:
        self.where, self._time = where, time or self._time
        self._cwd = about.get("cwd") or self._cwd
        if not self._folder and about.get("cwd"):
            self._folder, self._remote = (
                about["cwd"],
                (about.get("git") or {}).get("repository_url"),
            )
            self.is_subagent = (
                isinstance(about.get("source"), dict) and "subagent" in about["source"]
            )

    def pass_over(self) -> None:
        self._staging.note(_HARNESS)

    def prompt(self, texts: list[str], turn: str) -> None:
        self.end_turn()
        typed = "\n".join(filter(None, map(capture.typed, texts)))
        if not typed:
            self.pass_over()
        self._add(capture.said("user", typed, turn, self._seen), self._time)

    def words(self, text: str, message: str) -> None:
        if message != self._message:
            self._reply()
        self._message, self._said_at = message, self._time
        self._words += [text] * (text not in self._words)

    def call(self, call_id: str, tool: str, given: Json) -> None:
        self._calls[call_id], self._words = (tool, given, "\n".join(self._words)), []

    def result(self, call_id: str, output: Json) -> None:
        if call_id in self._calls:
            tool, given, remark = self._calls.pop(call_id)
            if not (envelopes := capture.step(call_id, tool, given, output, remark)):
                self._staging.note("Steps that used Longthread itself, left out")
            self._add(envelopes, self._time)

    def end_turn(self) -> None:
        for call_id in list(self._calls):
            self.result(call_id, {"error": "No result came."})
        self._reply()

    def _reply(self) -> None:
        text, self._words = "\n".join(self._words), []
        self._add(capture.said("assistant", text, self._message, self._seen), self._said_at)

    def _add(self, envelopes: list[JsonObject], time: Json) -> None:
        if envelopes and self._folder and any(map(_is_left_out, (self._folder, self._cwd))):
            self._staging.note("Messages in folders that are left out", len(envelopes))
            return
        for envelope in envelopes:
            record = {"type": "message", "thread": self._thread, "surface": self._agent, **envelope}
            record["created_at"] = time and clock.parse(str(time)).astimezone(
                self._staging.options.zone
            )
            resource = self._folder and _resource(self._folder, self._remote)
            self._staging.add(resource, record, may_repeat=True)


@cache
def _is_left_out(folder: str) -> bool:
    return is_left_out(Path(folder).resolve())


@cache
def _resource(folder: str, remote: str | None) -> str:
    return project_of(Path(folder), remote).resource


def _read_claude(line: JsonObject, chat: _Chat) -> None:
    message, turn = line.get("message"), str(line.get("uuid"))
    match line.get("attachment"):
        case {"type": "queued_command", "commandMode": "prompt", "prompt": prompt}:
            # Typed while the agent was working.
            line, message = line | {"type": "user"}, {"content": prompt}
    if line.get("type") not in ("user", "assistant") or not isinstance(message, dict):
        return None
    marks = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage")
    is_human = (line.get("origin") or {}).get("kind", "human") == "human"
    if any(map(line.get, marks)) or not is_human or message.get("model") == "<synthetic>":
        return chat.pass_over()
    typed = []
    for block in _blocks(message.get("content")):
        match block:
            case {"type": "tool_use", "id": call_id, "name": tool}:
                chat.call(call_id, tool, block.get("input"))
            case {"type": "tool_result", "tool_use_id": call_id}:
                output = block.get("content")
                chat.result(call_id, {"error": output} if block.get("is_error") else output)
            case {"text": str(text)} if line["type"] == "assistant":
                chat.words(text, message.get("id") or turn)
            case {"text": str(text)}:
                typed.append(_as_typed(text))
    return chat.prompt(typed, turn) if typed else None


def _as_typed(text: str) -> str:
    """A command of the user's own opens with its message. A built-in one is no prompt."""
    if not (command := _COMMAND.match(text)):
        return text
    return f"{command[2]} {command[3] or ''}" if command[1] else ""


def _read_codex(line: JsonObject, chat: _Chat) -> None:
    item = line.get("payload") or {}
    if item.get("type") in ("task_complete", "turn_aborted"):
        chat.end_turn()
    if line.get("type") != "response_item":
        return
    texts = [block["text"] for block in _blocks(item.get("content")) if block.get("text")]
    # Only newer logs say who wrote each block.
    kinds = (item.get("internal_chat_message_metadata_passthrough") or {}).get("content_item_kinds")
    is_typed = not kinds or any(kind.startswith(("user", "unknown")) for kind in kinds)
    match item:
        case {"role": role} if chat.is_subagent or role not in ("user", "assistant"):
            chat.pass_over()
        case {"role": "user"}:
            chat.prompt(texts if is_typed else [], chat.where)
        case {"role": "assistant"}:
            chat.words("\n".join(texts), chat.where)
        case {"call_id": call_id, "output": output}:
            chat.result(call_id, output)
        case {"call_id": call_id} if not chat.is_subagent:
            given = item.get("arguments") or item.get("input") or item.get("action")
            chat.call(call_id, item.get("name", "shell"), given)


def _blocks(content: Json) -> list[JsonObject]:
    listed = content if isinstance(content, list) else [content] if content else []
    return [block if isinstance(block, dict) else {"text": block} for block in listed]
