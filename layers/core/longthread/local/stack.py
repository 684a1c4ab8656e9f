"""Everything that `longthread serve` runs, started in order and stopped in reverse."""

import fcntl
import os
import secrets
import sqlite3
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Self

import redis

from longthread.features.services import Services
from longthread.local.api_gateway import ApiGateway
from longthread.local.compaction import Compaction
from longthread.local.dispatcher import CONSUMERS, Dispatcher
from longthread.local.gateway import Gateway
from longthread.local.instances import Instances
from longthread.local.redis_connection import connect_to_users
from longthread.local.redis_process import RedisProcess
from longthread.local.vector_service import VectorService
from longthread.local.web import Application, Server
from longthread.providers.local_embedder import LOCAL_MODELS
from longthread.runtime.environment import Environment
from longthread.storage import keys
from longthread.storage.queues import QUEUE_NAMES
from longthread.values.errors import Fault, Problem

_LOCK_SECONDS = 5
_LOG_BYTES = 20_000_000


class Stack:
    """Starts a store only where `variables` names none. Use it as a context manager."""

    def __init__(
        self,
        data: Path,
        variables: Mapping[str, str],
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        workers: int = 4,
        sweep_seconds: float = 1,
    ) -> None:
        self.data = data.resolve()
        self.variables = {name: value for name, value in variables.items() if value}
        self._address = (host, port)
        self._workers = workers
        self._sweep_seconds = sweep_seconds
        self._running = ExitStack()
        self._is_disk_full: Callable[[], bool] = lambda: False
        # What rewrites the files of each store that keeps its data in the folder.
        self._rewrites: list[Callable[[], None]] = []

    @property
    def root_key(self) -> str:
        return self.variables["LONGTHREAD_ROOT_KEY"]

    def __enter__(self) -> Self:
        with self._running as starting:
            self._start()
            self._running = starting.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def _start(self) -> None:
        self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = self._running.enter_context((self.data / "lock").open("w"))
        _acquire(lock, self.data)
        variables = self.variables
        if "LONGTHREAD_ROOT_KEY" not in variables:
            variables["LONGTHREAD_ROOT_KEY"] = _kept_secret(self.data / "root-key")
        if model := LOCAL_MODELS.get(variables.setdefault("LONGTHREAD_EMBEDDER", "local")):
            folder = model.folder(variables.get("LONGTHREAD_EMBEDDER_DIR"))
            variables["LONGTHREAD_EMBEDDER_DIR"] = str(folder)
        if "UPSTASH_REDIS_REST_URL" not in variables:
            self._start_redis(lock)
        elif "LONGTHREAD_REDIS_URL" in variables:
            detail = "Set LONGTHREAD_REDIS_URL or UPSTASH_REDIS_REST_URL, not both."
            raise Problem(Fault.MISCONFIGURED, detail)
        if "UPSTASH_VECTOR_REST_URL" not in variables:
            self._start_vector()
        _check(Environment.of(variables))
        self._start_functions()

    def _start_redis(self, lock: IO[str]) -> None:
        # The functions reach Redis through the gateway, and need not know its password.
        if url := self.variables.pop("LONGTHREAD_REDIS_URL", None):
            client = connect_to_users(url)
            self._running.callback(client.close)
            self._start_gateway(client)
            return
        self.redis = RedisProcess(self.data / "redis", lock.fileno())
        self._running.callback(self.redis.stop)
        self._is_disk_full = lambda: self.redis.is_disk_full
        self._rewrites.append(self.redis.rewrite)
        # No worker of an earlier run is alive, so none of their leases need be waited out.
        for lease in self.redis.client.keys(keys.LEASE_PREFIX + "*"):
            self.redis.client.delete(lease)
        self._start_gateway(self.redis.client)
        self.gateway.has_room = self.redis.has_room

    def _start_gateway(self, client: redis.Redis) -> None:
        token = self.variables["UPSTASH_REDIS_REST_TOKEN"] = secrets.token_hex(16)
        self.gateway = Gateway(client, token)
        self.gateway_server = self._listen(self.gateway, "127.0.0.1", 0)
        self.variables["UPSTASH_REDIS_REST_URL"] = self.gateway_server.url

    def _start_vector(self) -> None:
        token = self.variables["UPSTASH_VECTOR_REST_TOKEN"] = secrets.token_hex(16)
        path = self.data / "vectors.sqlite"
        try:
            self.vectors = VectorService(path, token)
        except sqlite3.Error as error:
            raise Problem(Fault.STORE_UNAVAILABLE, f"Cannot open {path}: {error}.") from None
        self._running.callback(self.vectors.close)
        self._rewrites.append(self.vectors.compact)
        self.vector_server = self._listen(self.vectors, "127.0.0.1", 0)
        self.variables["UPSTASH_VECTOR_REST_URL"] = self.vector_server.url

    def _start_functions(self) -> None:
        named = {
            queue: self.variables.get(f"LONGTHREAD_{queue.upper()}_QUEUE_URL")
            for queue in QUEUE_NAMES
        }
        urls = {queue: url for queue, url in named.items() if url}
        if urls and len(urls) < len(named):
            raise Problem(Fault.MISCONFIGURED, "Set both queue URLs, or neither.")
        self.dispatcher = Dispatcher(urls, self._sweep_seconds)
        # Jobs would use up the room that is kept for erasing.
        self.dispatcher.must_wait = self._is_disk_full

        log = self.data / "functions.log"
        if log.exists() and log.stat().st_size > _LOG_BYTES:
            log.replace(log.with_suffix(".log.1"))
        environment = {"POWERTOOLS_METRICS_DISABLED": "true", **self.variables}

        self.compaction = Compaction(self._rewrites)
        self._running.callback(self.compaction.stop)

        def instances(most: int) -> Instances:
            started = Instances(most, environment, log, lambda *hint: self.dispatcher.hint(*hint))
            started.on_ended = self.compaction.notice
            self._running.callback(started.stop)
            return started

        self.foreground = instances(self._workers)
        self.background = instances(sum(CONSUMERS.values()) + 1)
        self.url = self._listen(ApiGateway(self.foreground), *self._address).url
        self._running.callback(self.dispatcher.stop)
        self.dispatcher.start(self.background)

    def _listen(self, application: Application, host: str, port: int) -> Server:
        try:
            server = Server(application, host, port, threads=max(64, 2 * self._workers))
        except OSError as error:
            detail = f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port."
            raise Problem(Fault.MISCONFIGURED, detail) from None
        self._running.callback(server.stop)
        return server


def _check(environment: Environment) -> None:
    """Build each provider once, so that a wrong setting stops the start and not a later job."""
    trial = Services(environment)
    _ = trial.searcher, environment.longthread_model and trial.model


def _acquire(lock: IO[str], data: Path) -> None:
    """Wait a little, since the Redis of a run that was killed may still be closing its files."""
    give_up_at = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > give_up_at:
                raise Problem(Fault.MISCONFIGURED, f"Another server is using {data}.") from None
            time.sleep(0.05)


def _kept_secret(path: Path) -> str:
    if not path.exists() or not path.read_text().strip():
        with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(f"lt_root_{secrets.token_hex(24)}\n")
    return path.read_text().strip()
