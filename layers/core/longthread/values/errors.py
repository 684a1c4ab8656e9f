"""Every error and warning that a caller can see."""

from enum import Enum
from typing import Any


class Fault(Enum):
    """The lower-case name is the `code` on the wire."""

    UNREADABLE = 400, "The body is not a JSON object, or the query string is not UTF-8."
    UNAUTHORIZED = 401, "The key or access token is missing, unknown, expired or revoked."
    FORBIDDEN = 403, "The key lacks the access, or does not reach this resource, agent or thread."
    NOT_FOUND = 404, "The route, or something that the request names, does not exist."
    METHOD_NOT_ALLOWED = 405, "The route exists, with other methods."
    STALE_SEQ = 409, "`if_seq` is not the thread's last `seq`, which is in `last_seq`."
    STALE_REVISION = 409, "`if_revision` is not current; `value` and `revision` are."
    THREAD_EXISTS = 409, "The thread to create exists already."
    BEING_ERASED = 409, "The thread belongs to a resource that is being erased. Try again soon."
    BEING_CLONED = 409, "The thread is a clone that is still being made. Try again soon."
    BEING_MERGED = 409, "The resource is being merged into another. Write to that one."
    CONTENDED = 409, "Other writers won until time ran out. Nothing was written; try again."
    TOO_LARGE = 413, "Something is past a limit; `size` and `limit` give the numbers."
    INVALID = 422, "A field is missing, unknown or wrong."
    SCHEMA_VIOLATION = 422, "The result would break the agent's schema, at `path`."
    INAPPLICABLE_CHANGE = 422, "The change does not apply to the current document."
    IDEMPOTENCY_KEY_REUSED = 422, "The Idempotency-Key was used for a different request."
    BUDGET_TOO_SMALL = 422, "The running turn does not fit the `max_tokens` that the caller set."
    THROTTLED = 429, "A store or provider is limiting requests."
    DAILY_TOKENS = 429, "Only in status: background work waits at `observation.daily_tokens`."
    INTERNAL = 500, "A fault in Longthread. The log has the details."
    STORE_UNAVAILABLE = 503, "Redis, Vector or the queue failed. Retry with the same key."
    PROVIDER_UNAVAILABLE = 503, "The model, embedder or reranker failed."
    ISSUER_UNAVAILABLE = 503, "The OAuth issuer's keys could not be fetched."
    MISCONFIGURED = 503, "A setting of the service is missing or wrong."
    MIGRATING = 503, "This data is being brought to a new format. Try again soon."
    NEWER_FORMAT = 503, "The database was written by a newer release."
    EMBEDDER_MISMATCH = 503, "The index was built by another embedder."

    def __init__(self, status: int, meaning: str) -> None:
        self.status = status
        self.meaning = meaning

    @property
    def code(self) -> str:
        return self.name.lower()


class Problem(Exception):
    """An error for the caller. `facts` become fields of the problem+json reply."""

    def __init__(self, fault: Fault, detail: str, **facts: Any) -> None:
        super().__init__(detail)
        self.fault = fault
        self.detail = detail
        self.facts = facts


class TimedOut(Problem):
    """A provider took the request, but did not answer in time. A smaller one may do better."""


class Refusal(Problem):
    """A provider found fault with the request. `reason` may quote it, so it is never logged."""

    def __init__(self, fault: Fault, detail: str, reason: str) -> None:
        super().__init__(fault, detail)
        self.reason = reason.lower()


class Caveat(Enum):
    """Something that a successful reply warns of. The lower-case name is its `code`."""

    WORKING_MEMORY_OTHER_SCOPE = "Working memory is empty in this scope but not in the other."
    WORKING_MEMORY_SHORTENED = "Working memory is larger than its share of the budget."
    SCHEMA_MISMATCH = "Working memory was stored under other settings, and does not fit these."
    SCHEMA_CHANGED = (
        "Stored working memory is not checked now. A read of a document says what no longer fits."
    )
    OBSERVER_BEHIND = "Messages were cut that no observation covers. Recall still finds them."
    OVER_BUDGET = "The running turn needs more than the default budget, so the prompt is longer."
    MESSAGE_SHORTENED = "A message is shortened in the prompt. The stored one is whole."
    MESSAGE_OMITTED = "A message or part that the provider would refuse is left out."
    REASONING_DROPPED = "Reasoning is left out: what preceded it changed, or `format` is another's."
    NOT_CONVERTED = "An attachment or block that `format` has no place for is left out."
    RECALL_UNAVAILABLE = "Vector or the embedder failed, so the note has no recall."
    RERANK_UNAVAILABLE = "The reranker failed or was slow, so the order is Longthread's own."
    SHARED_UNKNOWN = "Nothing is stored for a resource that `shared` names."
    SCAN_INCOMPLETE = "Few records match all the filters, and older ones were not looked at."
    LINEAGE_INCOMPLETE = "An imported memory names a source or parent that is not there."
    MEMORY_EXPIRED = (
        "An imported memory is left out, as its source is gone from a thread whose memories expire."
    )
    MESSAGES_WITHHELD = (
        "Some passages were only found to tell the fact, so they are withheld and not erased: "
        "they are still stored, but no prompt, search or tool shows them."
    )
    RAN_OUT = "The time of an imported thread or memory has run out, so it is deleted or fades."
    DELETED_BEFORE = "What was deleted earlier has not been stored again."
    CONTEXT_UNAVAILABLE = "The messages were stored, but the context could not be built."
