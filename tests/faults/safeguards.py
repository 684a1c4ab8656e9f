"""Lua that is cut out on its way to Redis, to show that the checks would notice its absence."""

from typing import NamedTuple


class Safeguard(NamedTuple):
    lua: bytes
    # Operations that all depend on it, so that no seed can miss its absence.
    mix: dict[str, int]
    promise: str


SAFEGUARDS = {
    "compare-and-set": Safeguard(
        rb"return reply \{ current = current \}", {"patch": 1}, "linearizable"
    ),
    "store-compare-and-set": Safeguard(
        rb"return reply \{ found = \{ \{ lines\[1\], expiries\[1\] \} \} \}",
        {"patch_store": 1},
        "linearizable",
    ),
    "operation-record": Safeguard(rb"earlier_outcome = outcome", {"append_twice": 1}, "once"),
    "withdrawal": Safeguard(rb"(?<=  )change_in_recap\(excerpts\)", {"take_back": 1}, "deletion"),
    "tombstone": Safeguard(
        rb"(?<=  )each\(entries, 'ZADD', key.thread_gone\)", {"resend": 1}, "deletion"
    ),
    "hiding": Safeguard(rb"(?<=  )mark_in_recap\(thread[^)]*\)", {"hide_thread": 1}, "isolation"),
}
