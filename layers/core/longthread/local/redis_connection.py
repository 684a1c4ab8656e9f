"""Connecting to Redis, and checking that a server of the user's own will keep what it is given."""

import logging
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from longthread.values.errors import Fault, Problem

_OLDEST = (6, 2)

log = logging.getLogger(__name__)


def connect(url: str, **options: Any) -> redis.Redis:
    """Replies stay as Redis gives them. Only the service decides what to send again."""
    client: redis.Redis = redis.Redis.from_url(
        url,
        protocol=2,
        decode_responses=True,
        retry=Retry(NoBackoff(), 0),
        max_connections=4_096,
        **options,
    )
    client.response_callbacks.clear()
    return client


def connect_to_users(url: str) -> redis.Redis:
    """No message repeats the URL, which may hold a password."""
    try:
        client = connect(url, socket_connect_timeout=3, socket_timeout=10)
        info = fields_of_info(client)
        client.eval("return 1", 0)
    except (ValueError, TypeError):
        raise _wrong(
            "must be like redis://:PASSWORD@HOST:6379/0, or start with rediss://"
        ) from None
    except redis.AuthenticationError:
        raise _wrong("has a wrong user or password, or lacks one") from None
    except redis.RedisError as error:
        raise _wrong(f"cannot be used: {str(error).rstrip('.')}") from None
    _check(info)
    return client


def fields_of_info(client: redis.Redis, section: str | None = None) -> dict[str, str]:
    lines = str(client.info(section)).splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)


def _check(info: dict[str, str]) -> None:
    if tuple(map(int, info["redis_version"].split(".")[:2])) < _OLDEST:
        raise _wrong(f"is Redis {info['redis_version']}, and 6.2 or later is needed")
    if info.get("cluster_enabled") == "1":
        raise _wrong("is a cluster, whose scripts cannot use keys of several slots")
    if info.get("role") == "slave":
        raise _wrong("is a replica, which takes no writes")
    if info.get("maxmemory", "0") != "0" and info.get("maxmemory_policy") != "noeviction":
        log.warning("This Redis drops data when it is full. Set maxmemory-policy to noeviction.")
    if info.get("aof_enabled") == "0":
        log.warning("This Redis loses its latest writes if it stops. Set appendonly to yes.")


def _wrong(reason: str) -> Problem:
    return Problem(Fault.MISCONFIGURED, f"LONGTHREAD_REDIS_URL {reason}.")
