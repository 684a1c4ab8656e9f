"""All resources, in the order of their vaults' digests and then their own."""

from collections.abc import Iterator

from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.values.address import Place

_PAGE = 100


def following(redis: Redis, after: Place, count: int, *, in_its_vault: bool) -> list[Place]:
    low = f"({after.vault}:{after.resource}" if after.vault else "-"
    high = f"({after.vault};" if in_its_vault else "+"
    shards = keys.in_each_shard(keys.RESOURCES)
    found = redis.read_many(("ZRANGEBYLEX", key, low, high, "LIMIT", 0, count) for key in shards)
    members = sorted(member for shard in found for member in shard)
    return [Place(*member.split(":")) for member in members[:count]]


def walk(redis: Redis, start: Place, *, in_its_vault: bool) -> Iterator[Place]:
    """`start`, if it names a resource, and then all that follow it."""
    page = [start] if start.resource else following(redis, start, _PAGE, in_its_vault=in_its_vault)
    while page:
        yield from page
        page = following(redis, page[-1], _PAGE, in_its_vault=in_its_vault)
