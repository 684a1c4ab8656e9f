"""Listing a vault's resources."""

from longthread.storage import keys, resource_list
from longthread.storage.redis import Redis
from longthread.values import clock
from longthread.values.address import Place, vault_digest
from longthread.values.wire import Model, Page, Time


class Resource(Model):
    id: str
    created_at: Time
    updated_at: Time


def list_resources(redis: Redis, vault: str, limit: int, cursor: str | None) -> Page[Resource]:
    """In the order of their digests, which is arbitrary but does not change."""
    after = Place(vault_digest(vault), cursor or "")
    places = resource_list.following(redis, after, limit + 1, in_its_vault=True)
    next_cursor = places[limit - 1].resource if len(places) > limit else None
    return Page[Resource](items=read_resources(redis, places[:limit]), next_cursor=next_cursor)


def read_resources(redis: Redis, places: list[Place]) -> list[Resource]:
    # These fields are the same in every format, so no resource is converted for the sake of a list.
    found = redis.unchecked.read_many(
        ("HMGET", keys.of(place)["resource"], "id", "created_at", "active_at") for place in places
    )
    return [
        Resource(
            id=id,
            created_at=clock.from_ms(int(made)),
            updated_at=clock.from_ms(int(active or made)),
        )
        for id, made, active in found
        if id
    ]
