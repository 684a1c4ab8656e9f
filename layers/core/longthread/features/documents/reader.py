"""Reading documents back: by ref, or in order of name."""

from collections.abc import Iterator, Sequence

from longthread.features.documents import name as names
from longthread.features.documents.document import Stored
from longthread.storage import keys
from longthread.storage.full import Full
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script
from longthread.values import limits
from longthread.values.address import Operation, Place
from longthread.values.errors import Fault, Problem

_READ = Script(__file__, "read.lua")
_BATCH = 200
# A reply stops a few documents past this.
_REPLY_BYTES = limits.PAGE_BYTES // 2


def document_keys(place: Place, refs: Sequence[str]) -> Named:
    return {**keys.of(place), "stored": [keys.document(place, ref) for ref in refs]}


def documents_in(reply: Reply) -> list[Stored | None]:
    return [Stored.load(line, expiry) if line else None for line, expiry in reply["found"]]


def require(stored: Stored | None) -> Stored:
    if stored is None:
        raise Problem(Fault.NOT_FOUND, "There is no document with that namespace and key.")
    return stored


class DocumentReader:
    """Reads a resource's documents in batches that fit a reply."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def get(self, place: Place, name: str, *, refresh: bool) -> Stored:
        return require(next(self.by_refs(place, [names.ref_of(name)], refresh=refresh)))

    def before_write(self, place: Place, ref: str, operation: Operation) -> Reply:
        return self._read(place, [ref], False, operation)

    def by_refs(
        self, place: Place, refs: Sequence[str], *, refresh: bool = False
    ) -> Iterator[Stored | None]:
        """One for each ref, fetched as they are reached. `refresh` starts their lives anew."""
        done = 0
        while done < len(refs):
            found = documents_in(self._read(place, refs[done : done + _BATCH], refresh))
            done += len(found)
            yield from found

    def names(self, place: Place, namespace: Sequence[str], after: str, count: int) -> list[str]:
        return self._range(keys.of(place)["store"], namespace, after, count)

    def namespaces(self, place: Place, prefix: Sequence[str], after: str, count: int) -> list[str]:
        return self._range(keys.of(place)["namespaces"], prefix, after, count)

    def walk(
        self, place: Place, namespace: Sequence[str], after: str, batch: int = _BATCH
    ) -> Iterator[tuple[str, Stored | None]]:
        """Each name under the namespace, with its document unless that has just gone."""
        while True:
            found = self.names(place, namespace, after, batch)
            refs = [names.ref_of(name) for name in found]
            yield from zip(found, self.by_refs(place, refs), strict=True)
            if len(found) < batch:
                return
            after, batch = found[-1], _BATCH

    def _range(self, key: str, prefix: Sequence[str], after: str, count: int) -> list[str]:
        start = names.encode_namespace(prefix)
        low = f"({after}" if after and after >= start else f"[{start}"
        high = f"({start}{names.AND_BEYOND}"
        return list(self._redis.read("ZRANGEBYLEX", key, low, high, "LIMIT", 0, count))

    def _read(
        self, place: Place, refs: Sequence[str], refresh: bool, operation: Operation | None = None
    ) -> Reply:
        args: Named = {"refs": refs, "refresh": refresh, "bytes": _REPLY_BYTES}
        try:
            return self._redis.run(_READ, document_keys(place, refs), args, operation=operation)
        except Full:
            if not refresh:
                raise
            # Reading goes on in a full database, though it cannot then lengthen a life.
            return self._read(place, refs, False, operation)
