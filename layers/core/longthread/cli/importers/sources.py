"""Telling from its content what a source is, and reading it."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from longthread.cli.failure import Unreadable, quoted
from longthread.cli.files import Text
from longthread.cli.hooks.agents import AGENTS
from longthread.cli.importers import agent_logs, archive, chatgpt, claude, mem0
from longthread.cli.importers.conversation import read_each
from longthread.cli.importers.files import jsonfile, opening, table
from longthread.cli.importers.files.parsed import ParsedFile
from longthread.cli.importers.mastra import dump, libsql, live
from longthread.cli.importers.staging import Staging
from longthread.cli.importers.transcripts import reader as transcripts
from longthread.values.jsontext import JsonObject

_START_CHARACTERS = 65_536
_Read = Callable[[ParsedFile, Staging], None]
# The most particular first: each with how to tell one of its records, and how to read the file.
_FORMATS: list[tuple[str, Callable[[JsonObject], bool], _Read]] = [
    ("a Longthread export", archive.recognises, archive.read),
    ("a ChatGPT export", lambda row: "mapping" in row, partial(read_each, chatgpt.conversation_of)),
    (
        "a Claude export",
        lambda row: "chat_messages" in row,
        partial(read_each, claude.conversation_of),
    ),
    ("a dump of Mastra's Upstash keys", dump.recognises, dump.read),
    ("Mem0 memories", mem0.recognises, mem0.read),
    ("a chat transcript", transcripts.recognises, transcripts.read),
]


def read(source: str, staging: Staging) -> str:
    """Stage a path or a URL, and answer what it was."""
    if "://" in source:
        live.read(source, staging)
        return "a Mastra Upstash database"
    if Path(source).is_dir():
        return _read_folder(Path(source), staging)
    if opening.is_sqlite(source):
        libsql.read(source, staging)
        return "a Mastra libSQL database"
    database, _, suffix = source.rpartition("-")
    if suffix in ("wal", "shm") and opening.is_sqlite(database):
        raise Unreadable(source, f"this is read as part of {database}; name only that")
    with opening.reading(source):
        kinds = [_read_text(text, staging) for text in opening.texts(source, staging)]
    return " and ".join(dict.fromkeys(kinds))


def _read_folder(folder: Path, staging: Staging) -> str:
    """Only coding agents' logs, since their folders also hold settings, caches and keys."""
    kinds = []
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        is_log = False
        if path.suffix == ".jsonl":
            with path.open(errors="replace") as file:
                is_log = bool(agent_logs.agent_of(file.read(_START_CHARACTERS)))
        if is_log:
            kinds.append(read(str(path), staging))
        else:
            staging.note("Other files in the folder, left out", where=str(path))
    if not kinds:
        cause = "this folder holds no log of Claude Code or Codex; name its files one by one"
        raise Unreadable(str(folder), cause)
    return " and ".join(dict.fromkeys(kinds))


def _read_text(text: Text, staging: Staging) -> str:
    start = text.peek(_START_CHARACTERS)
    if jsonfile.is_json(start) and (agent := agent_logs.agent_of(start)):
        agent_logs.read(agent, text, start, staging)
        return f"a log of {AGENTS[agent].title}"
    with closing(ParsedFile()) as file:
        if jsonfile.is_json(start):
            jsonfile.parse(text, file)
        else:
            table.parse(text, file, staging)
        # A broken first record must not hide what the others are.
        for node in file.leaves():
            for name, recognises, read_format in _FORMATS:
                if isinstance(node.value, dict) and recognises(node.value):
                    read_format(file, staging)
                    return name
        if (first := next(file.leaves(), None)) is None:
            return "a file with no records"
    is_object = isinstance(first.value, dict)
    found = f"the fields {quoted(list(first.value))}" if is_object else quoted(first.value)
    wanted = "a message needs a role and content, and a Mem0 memory needs `memory`"
    raise Unreadable(first.where, f"no known format has {found}; {wanted}")
