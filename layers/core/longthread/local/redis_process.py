"""A real Redis on a private socket, which runs for as long as this process does, and no longer."""

import logging
import os
import shutil
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import redis

from longthread.local.redis_connection import connect, fields_of_info
from longthread.local.redis_program import find_server
from longthread.values.errors import Fault, Problem

# The shell holds a pipe from us. When that closes, even by kill -9, it tidies up and stops Redis.
_WATCHDOG = """
folder=$1; shift
exec 9<&0
"$@" & server=$!
{ read -r _ <&9; rm -rf "$folder"; kill $server; } & watcher=$!
wait $server; status=$?
kill $watcher 2>/dev/null
exit $status
"""
_OPTIONS = {
    "port": "0",
    "save": "",
    "appendonly": "yes",
    "appendfsync": "always",
    # A snapshot can be read only by a server as new as its writer. Commands can be read by any.
    "aof-use-rdb-preamble": "no",
}
_START_SECONDS = 120
_CHECK_SECONDS = 0.2
_RETRY_SECONDS = 2
_LEAST_FREE_BYTES = 1_000_000
# Held back in a file, and given up when the disk is full: an erasure is a write too.
_RESERVE_BYTES = 4_000_000
# The most that a script adds to Redis's file, as a multiple of its request.
_GROWTH = 4

log = logging.getLogger(__name__)


class RedisProcess:
    """Restarts Redis if it exits, and has it refuse writes while the disk is full."""

    def __init__(self, folder: Path, lock: int) -> None:
        """`lock` is held until Redis has exited, so that a restart cannot share its files."""
        folder.mkdir(exist_ok=True)
        self._folder, self._lock, self._log = folder, lock, folder / "redis.log"
        self._reserve, self._minding = folder / "reserve", threading.Lock()
        self._program = find_server()
        # Not in the data folder, whose path may be too long for a socket.
        self._socket = Path(tempfile.mkdtemp(prefix="longthread-")) / "redis.sock"
        self.client = connect(f"unix://{quote(str(self._socket))}")
        self._stopped, self.is_disk_full = threading.Event(), False
        self._log.write_text("")
        if not self._start():
            self._close()
            raise Problem(Fault.STORE_UNAVAILABLE, f"Redis did not start: {self._last_words()}")
        self._supervisor = threading.Thread(target=self._supervise, daemon=True)
        self._supervisor.start()

    def stop(self) -> None:
        self._stopped.set()
        self._supervisor.join()
        self._close()

    def has_room(self, request_bytes: int, is_freeing: bool) -> bool:
        """Asked before each script that may write, since Redis exits if it cannot save one."""
        self._mind_the_disk()
        fits = self._free_bytes() >= _LEAST_FREE_BYTES / 2 + _GROWTH * request_bytes
        return fits and (is_freeing or not self.is_disk_full)

    def rewrite(self) -> None:
        """Replace the record of all writes by one of the data as it is now."""
        try:
            if self._free_bytes() < _LEAST_FREE_BYTES + int(self._info("memory")["used_memory"]):
                raise Problem(Fault.STORE_UNAVAILABLE, "The disk has no room to rewrite it.")
            # One that Redis began by itself may predate the erasure.
            self._await_rewrite()
            self.client.bgrewriteaof()
            if self._await_rewrite() != "ok":
                raise Problem(Fault.STORE_UNAVAILABLE, f"Redis failed: {self._last_words()}")
        except redis.RedisError as error:
            raise Problem(Fault.STORE_UNAVAILABLE, f"Redis failed: {error}") from None

    def _await_rewrite(self) -> str:
        busy = ("aof_rewrite_in_progress", "aof_rewrite_scheduled")
        while "1" in map((info := self._info("persistence")).get, busy):
            time.sleep(0.05)
        return info["aof_last_bgrewrite_status"]

    def _info(self, section: str) -> dict[str, str]:
        return fields_of_info(self.client, section)

    def _close(self) -> None:
        self.client.close()
        self._end_watchdog()
        shutil.rmtree(self._socket.parent, ignore_errors=True)

    def _end_watchdog(self) -> None:
        if self._watchdog.stdin:
            self._watchdog.stdin.close()
        self._watchdog.wait()

    def _start(self) -> bool:
        self._socket.parent.mkdir(mode=0o700, exist_ok=True)
        options = _OPTIONS | {"unixsocket": str(self._socket), "dir": str(self._folder)}
        # From its first moment, or a waiting write would end it again.
        options["maxmemory"] = _memory_allowed(self.is_disk_full)
        words = [word for name, value in options.items() for word in (f"--{name}", value)]
        with self._log.open("a") as output:
            self._watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, "sh", self._socket.parent, self._program, *words],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[self._lock],
                start_new_session=True,
            )
        give_up_at = time.monotonic() + _START_SECONDS
        while self._watchdog.poll() is None and time.monotonic() < give_up_at:
            with suppress(redis.ConnectionError, redis.TimeoutError):
                self.client.dbsize()
                return True
            if self._stopped.wait(0.02):
                break
        self._end_watchdog()
        return False

    def _supervise(self) -> None:
        while not self._stopped.wait(_CHECK_SECONDS):
            try:
                if self._watchdog.poll() is not None:
                    self._restart()
                else:
                    self._mind_the_disk()
            except redis.ConnectionError:
                # It has just exited, which the next round reports.
                continue
            except (OSError, redis.RedisError) as error:
                log.warning("Could not look after Redis, and will try again: %s", error)
                self._stopped.wait(_RETRY_SECONDS)

    def _mind_the_disk(self) -> None:
        with self._minding:
            if self._lacks_room() != self.is_disk_full:
                self.client.config_set("maxmemory", _memory_allowed(not self.is_disk_full))
                self._notice(not self.is_disk_full)
            if self.is_disk_full:
                self._reserve.unlink(missing_ok=True)
            elif not self._reserve.exists():
                # If the disk fills meanwhile, the next look reports it.
                with suppress(OSError):
                    # Random, so that a file system which compresses sets as much aside.
                    self._reserve.write_bytes(os.urandom(_RESERVE_BYTES))

    def _restart(self) -> None:
        self._end_watchdog()
        # A shell answers 128 and the signal's number for a program that was killed.
        number = self._watchdog.returncode - 128
        cause = f"It was killed by signal {number}." if number > 0 else self._last_words()
        self._notice(self._lacks_room())
        cause = "It could not save a write." if self.is_disk_full else cause
        log.warning("Redis exited, and is being restarted. %s", cause)
        if self._start():
            log.warning("Redis is running again, with every write that it had acknowledged.")
        else:
            self._stopped.wait(_RETRY_SECONDS)

    def _notice(self, is_full: bool) -> None:
        if is_full and not self.is_disk_full:
            log.warning(
                "The disk of %s is full. Writes are refused until it has room.", self._folder
            )
        elif self.is_disk_full and not is_full:
            log.warning("The disk has room again, and writes are accepted.")
        self.is_disk_full = is_full

    def _lacks_room(self) -> bool:
        to_reserve = 0 if self._reserve.exists() else _RESERVE_BYTES
        return self._free_bytes() < _LEAST_FREE_BYTES + to_reserve

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free

    def _last_words(self) -> str:
        return " ".join(self._log.read_text(errors="replace").splitlines()[-2:])


def _memory_allowed(is_disk_full: bool) -> str:
    """Redis exits when it cannot save a write. With one byte allowed, it refuses the write."""
    return "1" if is_disk_full else "0"
