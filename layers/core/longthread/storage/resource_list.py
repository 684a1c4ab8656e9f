"""All resources, in the order of their vaults' digests and then their own."""

from collections.abc import Iterator

from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values.address import Place

_READ = Script(__file__, "resource_list.lua")
_PAGE = 100


def following(redis: Redis, after: Place, count: int, *, in_its_vault: bool) -> list[Place]:
    args: Named = {
        "low": f"({after.vault}:{after.resource}" if after.vault else "-",
        "high": f"({after.vault};" if in_its_vault else "+",
        "count": count,
        "in_order": in_its_vault,
    }
    lists = keys.in_each_shard(keys.RESOURCES)
    members = sorted(redis.run(_READ, {"lists": lists}, args)["members"])
    return [Place(*member.split(":")) for member in members[:count]]


def walk(redis: Redis, start: Place, *, in_its_vault: bool) -> Iterator[Place]:
    """`start`, if it names a resource, and then all that follow it."""
    page = [start] if start.resource else following(redis, start, _PAGE, in_its_vault=in_its_vault)
    while page:
        yield from page
        page = following(redis, page[-1], _PAGE, in_its_vault=in_its_vault)
