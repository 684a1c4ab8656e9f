"""The stated limits. Sizes are bytes of JSON as it travels: see `jsontext.wire_size`."""

from longthread.values.errors import Fault, Problem

ID_CHARACTERS = 256
TITLE_CHARACTERS = 1_000
# Lambda carries 6 MB each way.
REQUEST_BYTES = 5_500_000
REQUEST_VALUES = 500_000
OBJECT_FIELDS = 20_000
MESSAGE_BYTES = 4_000_000
PAGE_BYTES = 4_500_000
DOCUMENT_BYTES = 65_536
# A namespace and key must fit in a query string, percent-encoded.
DOCUMENT_NAME_BYTES = 2_048
NAMESPACE_LABELS = 32
# Upstash takes 32 KB in a member of a sorted set.
MEMBER_BYTES = 31_000
SETTINGS_BYTES = 131_072
METADATA_BYTES = 4_096
METADATA_FIELDS = 32
NESTING_LEVELS = 64
SCHEMA_CHECK_MILLISECONDS = 250
REDACTION_SECONDS = 2
PATTERN_INSTRUCTIONS = 5_000
PARTS_PER_MESSAGE = 2_000
MESSAGES_PER_WRITE = 1_000
MEMORY_CHARACTERS = 8_000
ATTACHMENTS_PER_MESSAGE = 50
# How much is read of a PDF. A page's bytes are its drawing instructions, once unpacked.
FILE_CHARACTERS = 400_000
PDF_PAGES = 200
PDF_PAGE_BYTES = 1_000_000
PDF_DRAWING_STEPS = 150_000
PHRASE_CHARACTERS = 2_000
# The memories, and the messages, that may lie behind those forgotten at once.
FORGOTTEN_SOURCES = 1_000
MEMORIES_PER_WRITE = 100
CHECKPOINT_ENTRY_BYTES = 2_000_000
# Of one thread. They share a key, which must stay well under Upstash's 100 MB.
CHECKPOINTS_BYTES = 64_000_000
RECORDS_PER_IMPORT = 1_000
# Of an imported thread or memory.
RECORD_BYTES = 1_000_000
PAGE_ITEMS = 1_000
PROMPT_TOKENS = 1_000_000
RECALL_TOKENS = 32_000
# A purge or a clone gives way to other resources' work after this long.
PIECE_SECONDS = 5
# How long a running thread may pause before its newest messages are indexed.
INDEX_WAIT_MS = 120_000
LEAST_TOOL_TOKENS = 200
THREAD_QUERY_WORDS = 16
SHARED_RESOURCES = 4


def require_within(what: str, size: int, limit: int, unit: str = "bytes") -> None:
    if size > limit:
        detail = f"{what} has {size} {unit}; the limit is {limit}."
        raise Problem(Fault.TOO_LARGE, detail, size=size, limit=limit)
