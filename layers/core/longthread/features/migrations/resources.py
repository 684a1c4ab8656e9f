"""Taking one resource through the migrations, in batches that each commit a position."""

from collections.abc import Iterator, Sequence

from longthread.features.migrations.migration import Batch, Migration, Step
from longthread.storage.format_check import FORMAT_VERSION
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script
from longthread.values import clock
from longthread.values.address import Place

_COMMIT = Script(__file__, "resource.lua")


class ResourceMigration:
    """Any number of workers may run it at once: a batch counts only if it follows the last one.

    A position reads `format step cursor`: the format that the resource had, which says what steps
    it needs, the number of the step that is under way, and that step's own cursor.
    """

    def __init__(self, redis: Redis, migrations: Sequence[Migration], place: Place) -> None:
        self._redis = redis
        self._migrations = migrations
        self._place = place
        self._state = self.run({})

    def convert(self, mixed_until: int) -> Iterator[None]:
        while self._is_outdated():
            # No resource recorded its format before format 3.
            first = f"{self._state.get('format', 1)} 0 "
            opening: Named = {
                "mixed_until": mixed_until,
                "new_format": FORMAT_VERSION,
                "first_backfill": first,
            }
            yield from self._go_on("converting", first, opening)

    def backfill(self) -> Iterator[None]:
        while "backfilling" in self._state:
            yield from self._go_on("backfilling", "", {})

    def run(self, args: Named, batch: Batch | None = None) -> Reply:
        batch = batch or Batch()
        named, args = (
            {"planned_from": [*batch.read]},
            {"planned_from": [*batch.read.values()], **args},
        )
        return self._redis.run_at(self._place, _COMMIT, args, keys=named, writes=batch.writes)

    def _is_outdated(self) -> bool:
        state = self._state
        is_old = "generation" in state and int(state.get("format", 1)) < FORMAT_VERSION
        return is_old and clock.now_ms() >= int(state.get("usable_until", 0))

    def _go_on(self, stage: str, first: str, args: Named) -> Iterator[None]:
        """To the end of the stage, or until a batch is refused."""
        for position, batch in self._batches(stage, self._state.get(stage, first)):
            guards: Named = {
                "generation": self._state["generation"],
                "memories_version": self._state.get("memories_version", ""),
                "from": self._state.get(stage, ""),
            }
            self._state = self.run({**args, **guards, "stage": stage, "to": position}, batch)
            if position:
                yield
            if "committed" not in self._state:
                return

    def _batches(self, stage: str, position: str) -> Iterator[tuple[str, Batch]]:
        had, at, cursor = position.split(" ", 2)
        steps: list[Step] = [
            step
            for migration in self._migrations
            if migration.format > int(had)
            for step in (migration.conversions if stage == "converting" else migration.backfills)
        ]
        for number, step in enumerate(steps[int(at) :], int(at)):
            for batch in step(self._redis, self._place, cursor):
                yield f"{had} {number} {batch.cursor}", batch
            cursor = ""
        yield "", Batch()
