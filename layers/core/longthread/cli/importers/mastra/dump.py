"""A dump of Mastra's Upstash keys: an object by key, or a list of `{key, value}`."""

from longthread.cli.importers.files.parsed import Node, ParsedFile
from longthread.cli.importers.mastra.migration import MESSAGES, TABLES, Migration
from longthread.cli.importers.staging import Staging
from longthread.values.jsontext import JsonObject

# They only point to messages, whose own keys say more, and more reliably.
_INDEXES = ("thread", "msg-idx")


def recognises(value: JsonObject) -> bool:
    return str(value.get("key")).startswith("mastra_")


def read(file: ParsedFile, staging: Staging) -> None:
    migration, messages = Migration(staging), file.new_list()
    for node in file.leaves():
        match node.value:
            case {"key": str(key), "value": value}:
                table, where = key.partition(":")[0], f"{node.where}, key {key}"
                if table == MESSAGES:
                    # Keys come in any order, and a message must wait for its thread.
                    file.put(Node(where, value), messages)
                elif table in TABLES:
                    migration.take(table, where, value)
                elif table not in _INDEXES:
                    staging.note("Other keys, left out", where=where)
            case _:
                staging.refuse(node.where, "expected a Redis key and its value")
    for node in file.children(Node("", messages)):
        migration.take(MESSAGES, node.where, node.value)
    migration.finish()
