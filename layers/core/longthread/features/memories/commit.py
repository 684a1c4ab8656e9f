"""Committing a transaction that has nothing else to check or to write."""

from longthread.features.memories.transaction import Transaction
from longthread.storage.redis import Redis
from longthread.storage.scripts import Script
from longthread.values.address import Place

_COMMIT = Script(__file__, "commit.lua")


def commit(redis: Redis, place: Place, transaction: Transaction) -> bool:
    """False if another writer has changed a memory since it was begun."""
    plan = transaction.plan()
    return "moved" not in redis.run_at(place, _COMMIT, plan.args, writes=plan.writes)
