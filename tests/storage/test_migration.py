"""A migration is bounded, survives a crash or a race at any point, and holds up nobody else."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from longthread.features.memories.given import GivenMemory
from longthread.features.migrations import migrator, paging
from longthread.storage import keys
from longthread.values import clock
from longthread.values.address import Address, Operation, Place
from longthread.values.errors import Fault, Problem
from tests.features.forgetting.test_memory import call
from tests.rig.stack import sealed_environment
from tests.rig.talk import refused, result, user, wrapped
from tests.storage.formats import record
from tests.storage.test_formats import require_the_same_answers

ADDRESS = Address.of("default", "alice")
ALICE = ADDRESS.place.whole_resource
STRIDES = pytest.mark.parametrize("stride", [11, pytest.param(1, marks=pytest.mark.long)])


class Crash(BaseException):
    pass


def held_by_alice(rig):
    redis = rig.stack.redis.client
    names = [*redis.keys("lt:[ct]:*"), *redis.keys(keys.of(ALICE)["resource"] + ":*")]
    return rig.values(sorted(name for name in names if not name.endswith(":owed")))


def use(services):
    return services.thread_list.page(ALICE, 10, None)


@STRIDES
def test_a_crash_before_any_request_of_a_migration_changes_nothing_in_its_result(
    opened, monkeypatch, stride
):
    monkeypatch.setattr(paging, "_AT_ONCE", 4)
    with opened("1") as (rig, sample):
        sent = []
        use(rig.services(sent.append))
        expected = held_by_alice(rig)
        assert len(sent) > 30
        for fatal in range(0, len(sent), stride):
            record.restore_redis(sample, rig)
            left = iter(range(fatal))

            def crash(_, left=left):
                if next(left, None) is None:
                    raise Crash

            with suppress(Crash):
                use(rig.services(crash))
            use(rig.services())
            assert held_by_alice(rig) == expected, fatal


@STRIDES
def test_a_worker_that_stalls_at_any_point_undoes_no_later_write(opened, stride):
    moved = GivenMemory(id="f", text="Has a dog")
    with opened("1") as (rig, sample):
        sent = []
        use(rig.services(sent.append))
        for stalled_at in range(0, len(sent), stride):
            record.restore_redis(sample, rig)
            count, after = iter(range(10_000)), {}

            def overtake(_, count=count, after=after, stalled_at=stalled_at):
                if next(count) == stalled_at:
                    rig.services().memory_writer.store(ADDRESS, None, [moved], Operation.unkeyed())
                    after.update(held_by_alice(rig))

            use(rig.services(overtake))
            assert not after or held_by_alice(rig) == after, stalled_at


def test_requests_that_meet_an_old_resource_at_once_all_succeed(opened):
    with opened("2", workers=3) as (rig, _), ThreadPoolExecutor(6) as pool:

        def append(n):
            return rig.client("alice").append(user(f"turn {n}"), thread="trip")["items"][0]["seq"]

        assert sorted(pool.map(append, range(6))) == list(range(5, 11))


def test_a_large_resource_is_converted_in_pieces_while_others_are_served(opened, monkeypatch):
    with opened("2") as (rig, _):
        rig.client("bea").get("threads")
        monkeypatch.setattr(migrator, "_REQUEST_SECONDS", 0)
        with pytest.raises(Problem) as refusal:
            use(rig.services())
        assert refusal.value.fault is Fault.MIGRATING
        assert rig.client("bea").append(user("Hello"), thread="new")["items"]
        [job] = rig.due("alice", "migrate")
        rig.deliver(job)
        assert use(rig.services()).items and not rig.due("alice", "migrate")


def test_a_converted_resource_costs_no_more_requests_than_a_new_one(opened):
    with opened("2") as (rig, _):
        costs = []
        for name in ("alice", "newcomer"):
            rig.client(name).append(user("Hello"), thread="new")
            with rig.tap.recording() as traffic:
                rig.client(name).append(user("Again"), thread="new")
            costs.append(len(traffic))
        assert costs == [1, 1]


def test_what_the_release_before_writes_during_the_deployment_is_converted_too(opened, monkeypatch):
    with opened("2") as (rig, _):
        redis, resource = rig.stack.redis.client, keys.of(ALICE)["resource"]
        use(rig.services())
        redis.set(pin := "lt:t:0123:view:4567", "quoted words")
        redis.zadd(f"{resource}:views", {pin: 1})
        later = clock.now_ms() + 60_000
        monkeypatch.setattr(clock, "now_ms", lambda: later)
        use(rig.services())
        assert not redis.exists(pin) and redis.hget(resource, "format") == "3"


def test_the_job_converts_what_nobody_uses_and_passes_over_what_it_cannot_read(opened):
    with opened("1-then-2") as (rig, sample):
        redis, root = rig.stack.redis.client, rig.client()
        card = keys.card(redis.zrange(keys.of(ALICE)["memories"], 0, 0)[0])
        intact = redis.set(card, "{damaged", get=True)
        assert root.get("migrate")["running"]
        while (state := root.post("migrate"))["running"]:
            pass
        assert (state["resources"], state["failed"]) == (2, 1)
        assert rig.client("bea").memories()
        with refused(500):
            rig.client("alice").memories()

        redis.set(card, intact)
        address = {"LONGTHREAD_URL": rig.stack.url, "LONGTHREAD_API_KEY": rig.stack.root_key}
        command = [Path(sys.executable).with_name("longthread"), "migrate"]
        run = subprocess.run(
            command, env=sealed_environment() | address, capture_output=True, text=True, check=True
        )
        assert "format 3" in run.stdout and root.get("migrate")["failed"] == 0
        assert redis.keys("*:view*") == []

        # Once no function of the release before can be running, the job makes its last pass.
        if redis.exists(keys.MIGRATION):
            redis.hset(keys.MIGRATION, "mixed_until", 1)
            while root.post("migrate")["running"]:
                pass
        assert not redis.exists(keys.MIGRATION, keys.RESOURCES)
        assert redis.zscore(keys.of(Place.whole_database())["owed"], "migrate:0:0:") is None
        require_the_same_answers(rig, sample)


def test_results_of_our_tools_that_an_earlier_release_stored_follow_its_deletions(opened):
    # That release did not say, in a result, which thread had been read.
    lines = [
        f'{{"id":"{id}","seq":{seq},"at":"2026-01-01T10:00Z","role":"user","text":"{text}"}}'
        for seq, (id, text) in enumerate([("kept", "I row."), ("deleted", "I live in Oslo.")], 1)
    ]
    with opened("3") as (rig, _):
        dora, redis = rig.client("dora"), rig.stack.redis.client
        dora.append(wrapped(user("I row."), "kept"), thread="home")
        dora.append(call("c", "read_messages", {"thread": "home"}), result("c", "\n".join(lines)))
        place = Address.of("default", "dora").place.whole_resource
        redis.delete(keys.of(place)["quoting"], keys.of(place)["quoted"])
        redis.hdel(keys.of(place)["resource"], "format")
        redis.set(keys.FORMAT, 2)
        rig.services().thread_list.page(place, 10, None)
        rig.services().migrator.advance()
        rig.drain("dora")
        assert dora.messages()[-1]["message"]["content"] == f'{lines[0]}\n{{"deleted":true}}'


def test_a_full_database_of_an_earlier_format_can_still_be_read(opened):
    with opened("1") as (rig, _):
        rig.stack.redis.client.config_set("maxmemory", 1)
        assert len(rig.client("alice").messages(thread="trip")) == 4
