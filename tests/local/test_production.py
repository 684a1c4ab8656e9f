"""`serve` on one machine for real: what breaks there, and a Redis of the user's own."""

import logging
from contextlib import ExitStack, suppress

import pytest

from longthread.local import redis_program
from longthread.local.redis_connection import connect, connect_to_users
from longthread.local.stack import Stack
from longthread.values.errors import Problem
from tests.rig.client import Client
from tests.rig.embedders import HostedSearchModels
from tests.rig.imports import said
from tests.rig.redis_server import free_port, kill_redis, users_redis
from tests.rig.stack import sealed_environment
from tests.rig.talk import eventually, refused, user


@pytest.fixture
def told(caplog):
    """What `serve` has said."""
    logger = logging.getLogger("longthread.local")
    logger.addHandler(caplog.handler)
    yield lambda words: words in caplog.text
    logger.removeHandler(caplog.handler)


@pytest.fixture
def variables():
    embedder = HostedSearchModels()
    yield {**sealed_environment(), **embedder.variables(), "LONGTHREAD_EMBEDDER": "openai:words"}
    embedder.server.stop()


def test_it_outlives_a_killed_redis_and_a_full_disk(tmp_path, variables, told, monkeypatch):
    with Stack(tmp_path, variables, workers=1) as stack:
        ana = Client(stack.url, stack.root_key, "ana")
        ana.append(user("one"))
        kill_redis(stack)
        ana.append(user("two"))
        eventually(lambda: told("killed by signal 9") and told("running again"))
        with monkeypatch.context() as patch:
            # Only this stack's disk: others may be running in the same process.
            patch.setattr(stack.redis, "_lacks_room", lambda: True)
            eventually(lambda: told("is full"))
            with refused(503, saying="disk space"):
                ana.append(user("three"), once="third")
            assert said(ana) == [("user", "one"), ("user", "two")]
        eventually(lambda: told("room again"))
        assert ana.append(user("three"), once="third")["items"][0]["seq"] == 3


def test_erasing_on_a_full_disk_uses_the_reserve_and_is_refused_when_that_is_gone(
    tmp_path, variables, monkeypatch
):
    with Stack(tmp_path, variables, workers=1) as stack:
        ana, ben = (Client(stack.url, stack.root_key, name) for name in ("ana", "ben"))
        ana.append(user("one")), ben.append(user("two"))
        reserve = tmp_path / "redis/reserve"
        size = reserve.stat().st_size
        monkeypatch.setattr(stack.redis, "_free_bytes", lambda: 0 if reserve.exists() else size)
        with refused(503, saying="disk space"):
            ana.append(user("more"))
        ana.delete("resources", resource="ana")
        monkeypatch.setattr(stack.redis, "_free_bytes", lambda: 0)
        with refused(503, saying="disk space"):
            ben.delete("resources", resource="ben")
        assert (said(ana), said(ben)) == ([], [("user", "two")])


def test_erased_text_leaves_the_data_folder(tmp_path, variables):
    def is_kept(word):
        with suppress(FileNotFoundError):
            return any(word in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
        return True

    with Stack(tmp_path, variables, workers=1) as stack:
        ana, ben = (Client(stack.url, stack.root_key, name) for name in ("ana", "ben"))
        ana.append(user("The word is quillwort."))
        ben.append(user("Mine is moonwort."), user("Or spleenwort."), user("I like ferns."))
        ana.settle(), ben.settle()
        assert is_kept(b"quillwort")
        stack.compaction.settling_seconds = 0.2
        ana.delete("resources", resource="ana")
        ben.post("forget", text="moonwort")
        eventually(lambda: not is_kept(b"quillwort") and not is_kept(b"moonwort"))
        stack.compaction.settling_seconds = 60
        ben.post("forget", text="spleenwort")
        ben.settle()
    assert (is_kept(b"spleenwort"), is_kept(b"ferns")) == (False, True)


def test_it_uses_the_users_redis_and_waits_out_its_outage(tmp_path, variables, told):
    port, options = free_port(), ("--requirepass", "s3cret", "--appendonly", "yes")
    url = f"redis://:s3cret@127.0.0.1:{port}/2"
    stack = Stack(tmp_path / "data", variables | {"LONGTHREAD_REDIS_URL": url}, workers=1)
    with ExitStack() as serving:
        with users_redis(tmp_path, port, *options):
            ana = Client(serving.enter_context(stack).url, stack.root_key, "ana")
            ana.append(user("one"))
            assert {key[:3] for key in connect(url).keys("*")} == {"lt:"}
        with refused(503, "store_unavailable"):
            ana.messages()
        with users_redis(tmp_path, port, *options):
            assert said(ana) == [("user", "one")]
    assert not (stack.data / "redis").exists() and not told("This Redis")


def test_a_redis_that_will_not_do_is_named_without_its_password(tmp_path, told):
    port = free_port()
    url = f"redis://:s3cret@127.0.0.1:{port}"

    def complaint(url):
        with pytest.raises(Problem, match="LONGTHREAD_REDIS_URL") as raised:
            connect_to_users(url)
        assert "s3cret" not in raised.value.detail
        return raised.value.detail

    assert "refused" in complaint(url)
    assert "must be like" in complaint(url.replace("redis:", "https:"))
    evicting = ("--maxmemory", "50mb", "--maxmemory-policy", "allkeys-lru")
    with users_redis(tmp_path, port, "--requirepass", "s3cret", *evicting):
        assert "password" in complaint(url.replace("s3cret", "s3cret2"))
        connect_to_users(url).close()
    assert told("noeviction") and told("appendonly")


def test_redis_is_downloaded_once_and_a_broken_download_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    attempts = []

    async def install(folder):
        (folder / "bin").mkdir(parents=True)
        (folder / "bin/redis-server").touch()
        attempts.append(folder)
        if len(attempts) == 1:
            raise ConnectionError

    monkeypatch.setattr(redis_program, "_install", install)
    with pytest.raises(Problem, match="Install redis-server"):
        redis_program.find_server()
    assert redis_program.find_server() == redis_program.find_server()
    assert len(attempts) == 2
