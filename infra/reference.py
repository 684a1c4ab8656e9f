"""Write the docs' tables of limits and of keys from the code: `python -m infra.reference`."""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from longthread.features.working_memory.change import MOST_CHANGE_BYTES
from longthread.handlers.openapi import document
from longthread.storage import keys
from longthread.values import limits

DOCS = Path(__file__).parents[1] / "docs"
KEYS = tomllib.loads(Path(keys.__file__).with_suffix(".toml").read_text())

# What is limited, the limit, and the status past it. `{NAME}` is one of values/limits.py, and
# `{Model.field}` is the bound of that field in the API's schema.
LIMITS = [
    (
        "A request's body",
        "{REQUEST_BYTES} bytes; {REQUEST_VALUES} JSON values; {OBJECT_FIELDS} fields in an object; "
        "{NESTING_LEVELS} levels of nesting",
        "413",
    ),
    ("An id, a store key or a label", "{ID_CHARACTERS} characters", "422"),
    ("`Idempotency-Key`", "{ID_CHARACTERS} characters", "413"),
    ("A title", "{TITLE_CHARACTERS} characters", "422"),
    ("Metadata", "{METADATA_BYTES} bytes; {METADATA_FIELDS} fields", "413"),
    ("A message, with its attachments", "{MESSAGE_BYTES} bytes; {PARTS_PER_MESSAGE} parts", "413"),
    ("An envelope's `attachments`", "{ATTACHMENTS_PER_MESSAGE}", "422"),
    (
        "The words read from an attached file",
        "{FILE_CHARACTERS} characters. Of a PDF: {PDF_PAGES} pages, each of {PDF_PAGE_BYTES} bytes "
        "once unpacked, and {PDF_DRAWING_STEPS} drawing steps",
        "The rest is stored, but not searched",
    ),
    ("Messages in one append or `input`, or dropped by `after`", "{MESSAGES_PER_WRITE}", "413"),
    ("A `query` for threads", "{THREAD_QUERY_WORDS} words", "413"),
    (
        "A memory",
        "{MEMORY_CHARACTERS} characters; {GivenMemory.entities} entities; "
        "{GivenMemory.sources} sources",
        "422",
    ),
    ("Memories to store, or to forget, at once", "{MEMORIES_PER_WRITE}", "422"),
    ("The memories, or the messages, behind those to forget", "{FORGOTTEN_SOURCES}", "413"),
    ("A phrase to forget", "{PHRASE_CHARACTERS} characters", "422"),
    (
        "An agent's `redact`",
        "{Agent.redact} entries. A pattern: {OwnPattern.pattern} characters, and "
        "{PATTERN_INSTRUCTIONS} instructions once compiled",
        "422",
    ),
    ("Redacting one request", "{REDACTION_SECONDS} seconds", "413"),
    ("An agent's settings, schemas included", "{SETTINGS_BYTES} bytes", "413"),
    ("Checking a document against a schema", "{SCHEMA_CHECK_MILLISECONDS} ms of CPU", "422"),
    ("Working memory, a store document, a store filter", "{DOCUMENT_BYTES} bytes", "413"),
    ("A PATCH's `patch` and `append`", f"{MOST_CHANGE_BYTES:,} bytes", "413"),
    ("Each of `remove`, `append`, `increment` and `edits`", "{PatchRequest.remove} entries", "422"),
    ("A store namespace", "{NAMESPACE_LABELS} labels", "422"),
    ("A store namespace with its key", "{DOCUMENT_NAME_BYTES} bytes", "413"),
    (
        "Checkpoints",
        "{CHECKPOINTS_BYTES} bytes in a thread; {CHECKPOINT_ENTRY_BYTES} bytes in one part",
        "413",
    ),
    (
        "An import",
        "{RECORDS_PER_IMPORT} records; a thread or a memory among them, {RECORD_BYTES} bytes",
        "413",
    ),
    (
        "`max_tokens`",
        "{PROMPT_TOKENS} for a context; {RECALL_TOKENS} for recall, search and tools; "
        "at least {LEAST_TOOL_TOKENS} for a tool",
        "422",
    ),
    ("`shared`", "{SHARED_RESOURCES} resources", "422"),
    ("`limit` of a list", "{PAGE_ITEMS}", "422"),
    ("A page of a list", "About {PAGE_BYTES} bytes", "It ends early, with a `next_cursor`"),
]
# No caller meets these.
INTERNAL_LIMITS = {"MEMBER_BYTES", "INDEX_WAIT_MS", "PIECE_SECONDS"}


def limit_tables() -> Iterator[str]:
    def filled(text: str) -> str:
        return re.sub(r"\{([\w.]+)\}", lambda name: f"{_number(name[1]):,}", text)

    yield _table(("Of", "Limit", "Past it"), (list(map(filled, row)) for row in LIMITS))


def key_tables() -> Iterator[str]:
    for owner, described in KEYS.items():
        rows = ((f"`{key}`", *about) for key, about in described.items())
        yield _table((owner, "Type", "Holds"), rows)


PAGES: dict[str, Callable[[], Iterator[str]]] = {
    "limits.md": limit_tables,
    "architecture.md": key_tables,
}
_GENERATED = re.compile(r"(?<=<!-- infra.reference -->\n).*?(?=<!-- end -->)", re.DOTALL)


def renewed(page: str) -> str:
    tables = "\n".join(PAGES[page]())
    return _GENERATED.sub(lambda _: f"\n{tables}\n", (DOCS / page).read_text())


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in (head, *rows)]
    return "".join([lines[0], "|---" * len(head) + "|\n", *lines[1:]])


def _number(name: str) -> int:
    model, _, field = name.partition(".")
    if not field:
        return int(getattr(limits, name))
    schema = _schemas()[model]["properties"][field]
    bounded = schema.get("anyOf", [schema])[0]
    return int(bounded.get("maxItems") or bounded["maxLength"])


@cache
def _schemas() -> Any:
    return document()["components"]["schemas"]


if __name__ == "__main__":
    for page in PAGES:
        (DOCS / page).write_text(renewed(page))
