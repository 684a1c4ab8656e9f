"""Which agents have written working memory in a resource, or in one of its threads."""

from longthread.features.working_memory.document import SCOPES
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Script
from longthread.values.address import Place
from longthread.values.wire import Model, Page, Scope

_LISTING = Script(__file__, "listing.lua")


class WrittenDocument(Model):
    agent: str
    scope: Scope
    revision: int


def written(redis: Redis, place: Place, limit: int, offset: int) -> Page[WrittenDocument]:
    stored = redis.run(_LISTING, keys.of(place))
    every = [(scope, key) for scope in SCOPES for key in sorted(stored[scope])]
    page = every[offset : offset + limit]
    found = redis.run(_LISTING, {"listed": [key for _, key in page]})["found"]
    return Page[WrittenDocument](
        items=[
            WrittenDocument(agent=agent, scope=scope, revision=int(revision))
            for (scope, _), (agent, revision) in zip(page, found, strict=True)
            if agent and not place.hidden.hides(agent)
        ],
        next_cursor=str(offset + limit) if offset + limit < len(every) else None,
    )
