"""Bringing stored data to today's format: what a request needs at once, and the rest by a job."""

from collections.abc import Iterator

from longthread.features.migrations import m002, m003
from longthread.features.migrations.progress import Migrating
from longthread.features.migrations.resources import ResourceMigration
from longthread.features.schedule import walks
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.runtime import telemetry
from longthread.storage import full, keys, resource_list
from longthread.storage.format_check import FORMAT_VERSION, TRUSTED_SECONDS, Outdated
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script
from longthread.values import clock, limits
from longthread.values.address import Place
from longthread.values.errors import Fault, Problem
from longthread.values.wire import Model

MIGRATIONS = (m002.MIGRATION, m003.MIGRATION)

_DATABASE = Script(__file__, "database.lua")
_JOB = Job("migrate", Place.whole_database())
# A function of the release before notices the new format only at its next check.
_MIXED_MS = (TRUSTED_SECONDS + 10) * 1000
# How long a request waits for its resource before it is told to try again.
_REQUEST_SECONDS = 10


class _Pass(Model):
    """The position of the job: first through each pattern of stray keys, then the resources."""

    began_at: int
    pattern: int = 0
    cursor: str = "0"
    # The first that is not done.
    vault: str = ""
    resource: str = ""
    done: int = 0
    failed: int = 0


class Migrator:
    """Runs the numbered migrations: for a resource when it is first used, and for all by a job."""

    def __init__(self, redis: Redis, schedule: Schedule) -> None:
        self._checked = redis
        self._redis = redis.unchecked
        self._schedule = schedule

    def bring_forward(self, outdated: Outdated) -> None:
        """Do what a script asked for before it would run."""
        # Otherwise a full database could not even be read.
        with full.freeing():
            if outdated.what == "database":
                self._require_end(self._open())
                self._run({"begins": FORMAT_VERSION, "mixed_until": clock.now_ms() + _MIXED_MS})
            elif outdated.what == "vault":
                m002.copy_agents(self._redis, [keys.agents(outdated.place.vault)])
            else:
                self._convert_for_request(outdated.place)

    def progress(self) -> Migrating:
        # A checked read, so that an old database is not taken for one with nothing left to do.
        self._checked.read("GET", keys.FORMAT)
        state = self._run({}, counts=True)
        running, total = "mixed_until" in state and "failed" not in state, state["resources"]
        return Migrating(
            format=FORMAT_VERSION,
            running=running,
            resources=total,
            done=min(int(state.get("done", 0)), total) if running else total,
            failed=state.get("failed", 0),
        )

    def advance(self) -> Migrating:
        """Do a piece of the job now."""
        walks.run_in_request(self._schedule, _JOB, self.walk, limits.PIECE_SECONDS)
        return self.progress()

    def walk(self, place: Place, position: str) -> Iterator[str | None]:
        if place == _JOB.place:
            begun = _Pass.model_validate_json(position) if position else None
            yield from (reached.model_dump_json() for reached in self._pass(begun))
        else:
            migration = ResourceMigration(self._redis, MIGRATIONS, place)
            yield from migration.convert(self._mixed_until())
            yield from migration.backfill()
            migration.run({"settles": 1})

    def _open(self) -> Iterator[None]:
        for migration in MIGRATIONS:
            for opening in migration.openings:
                yield from opening(self._redis)

    def _convert_for_request(self, place: Place) -> None:
        migration = ResourceMigration(self._redis, MIGRATIONS, place)
        try:
            self._require_end(migration.convert(self._mixed_until()))
        finally:
            # A bare read does not name its vault. The database's job will then come by.
            if place.vault:
                migration.run({"owes": 1})
                self._schedule.hint([Job("migrate", place)])

    def _require_end(self, steps: Iterator[None]) -> None:
        if not walks.for_a_while(steps, _REQUEST_SECONDS):
            raise Problem(Fault.MIGRATING, Fault.MIGRATING.meaning)

    def _pass(self, at: _Pass | None) -> Iterator[_Pass]:
        if at is None:
            at = _Pass(began_at=clock.now_ms())
            self._run({"pass_begins": 1, "done": 0})
            # Again, for what the release before has added since.
            for _ in self._open():
                pass
        strays = [pair for migration in MIGRATIONS for pair in migration.strays.items()]
        while at.pattern < len(strays):
            pattern, see_to = strays[at.pattern]
            cursor, found = self._redis.scan(at.cursor, pattern)
            if found:
                see_to(self._redis, found)
            at = at.model_copy(update={"pattern": at.pattern + (cursor == "0"), "cursor": cursor})
            yield at
        mixed_until, start = self._mixed_until(), Place(at.vault, at.resource)
        for place in resource_list.walk(self._redis, start, in_its_vault=False):
            yield (at := at.model_copy(update={"vault": place.vault, "resource": place.resource}))
            counts = {"done": at.done + 1}
            try:
                migration = ResourceMigration(self._redis, MIGRATIONS, place)
                yield from (at for _ in migration.convert(mixed_until))
                yield from (at for _ in migration.backfill())
            except (ValueError, LookupError, TypeError) as error:
                # Data that cannot be read must not keep the other resources waiting.
                telemetry.log_fault(error)
                counts["failed"] = at.failed + 1
            at = at.model_copy(update=counts)
            self._run({"done": at.done})
        self._run({"pass_began_at": at.began_at, "failed": at.failed})

    def _mixed_until(self) -> int:
        return int(self._redis.read("HGET", keys.MIGRATION, "mixed_until") or 0)

    def _run(self, args: Named, *, counts: bool = False) -> Reply:
        named = {
            "stamp": keys.FORMAT,
            "migration": keys.MIGRATION,
            "counted": keys.in_each_shard(keys.RESOURCES) if counts else [],
        }
        return self._redis.run_at(_JOB.place, _DATABASE, args, keys=named)
