"""Checks of Redis and of the vector index."""

from collections.abc import Mapping

from longthread.api.doctor import providers
from longthread.api.doctor.result import Result, failed, ok, skipped, warning
from longthread.features.recall.edition import IndexState, Stamp
from longthread.features.services import Services
from longthread.storage import keys
from longthread.storage.full import Full
from longthread.storage.redis import Redis
from longthread.storage.scripts import Script
from longthread.values.errors import Fault, Problem

_PROBE = Script(__file__, "probe.lua")
_NEARLY_FULL = 0.9
_OVER_QUOTA = "Move it to a larger plan in the Upstash console, or wait for its quota to renew."
_EVICTION_OFF = "Turn eviction off in the Upstash console (maxmemory-policy noeviction elsewhere)."
_MORE_SPACE = "Move to a larger plan, erase resources, or set retention_days for the agents."
_WHEN_FULL = (
    "Move to a larger plan. Reading goes on meanwhile. Erasing resources makes room too, unless "
    "the store refuses that as well, which has not been tried on Upstash."
)
_BY_ITSELF = "It is rebuilt in the background. `longthread reindex` shows how far that is."
_NEW_INDEX = (
    "Create a hybrid index with custom dense and sparse vectors, cosine similarity and {}. "
    "Put its URL and token in the UPSTASH_VECTOR_ settings. It is then filled by itself."
)


def check_redis(redis: Redis) -> Result:
    try:
        reply = redis.run(_PROBE, {"probe": keys.lease("checkup")})
    except Problem as problem:
        if problem.fault is Fault.NEWER_FORMAT:
            return failed(problem.detail, "Deploy the newer release again.")
        remedy = _WHEN_FULL if isinstance(problem, Full) else _remedy("REDIS", problem)
        return failed(problem.detail, remedy)
    interpreter = "gopher-lua" if "is_gopher" in reply else "Redis's own Lua"
    return ok(f"It takes writes, and runs scripts on {interpreter}.")


def check_eviction(info: Mapping[str, str]) -> Result:
    policy, evicted = info.get("maxmemory_policy"), int(info.get("evicted_keys", 0))
    if policy not in (None, "noeviction"):
        return failed(f"Eviction is on ({policy}), so a full database drops data.", _EVICTION_OFF)
    if evicted:
        remedy = "Keep eviction off. What was evicted comes back only from a backup or an export."
        return warning(f"{evicted:,} keys have been evicted.", remedy)
    if policy is None:
        return skipped("Redis does not show its policy. See in its console that eviction is off.")
    return ok("It is off.")


def check_space(info: Mapping[str, str]) -> Result:
    # On Upstash the limit is on what is stored; its memory figures are only those of a cache.
    used = int(info.get("total_data_size") or info.get("used_memory") or 0)
    limit = int(info.get("max_data_size") or info.get("maxmemory") or 0)
    if not limit:
        if not used:
            return skipped("Redis does not show its size.")
        return ok(f"Redis holds {used / 1e6:,.0f} MB, and has no limit.")
    detail = f"Redis holds {used / 1e6:,.0f} of {limit / 1e6:,.0f} MB."
    return warning(detail, _MORE_SPACE) if used >= limit * _NEARLY_FULL else ok(detail)


def check_kind(services: Services) -> Result:
    try:
        info = services.vectors.info()
    except Problem as problem:
        return failed(problem.detail, _remedy("VECTOR", problem))
    remedy = _NEW_INDEX.format("the embedder's dimension")
    if not (info and info.dense_index and info.sparse_index):
        kind = "sparse" if info and info.sparse_index else "dense"
        return failed(f"The index is {kind}, not hybrid.", remedy)
    if (similarity := info.dense_index.similarity_function.lower()) != "cosine":
        return failed(f"The index compares by {similarity}, not cosine.", remedy)
    return ok(f"A hybrid cosine index of {info.vector_count:,} vectors.")


def check_dimension(services: Services) -> Result:
    info = services.vectors.info()
    if not (dimension := info and info.dense_index and info.dense_index.dimension):
        return ok("The local index takes any.")
    if dimension != (embedded := providers.dimension_of(services)):
        detail = f"The index has {dimension:,} dimensions; the embedder, {embedded:,}."
        return failed(detail, _NEW_INDEX.format(f"{embedded:,} dimensions"))
    return ok(f"The index and the embedder both have {embedded:,}.")


def check_builder(services: Services) -> Result:
    services.index.rebuild_if_lost()
    is_running = services.reindexer.progress().running
    state, ours = IndexState.read(services.redis), services.index.embedder_name
    built_by = state.embedder
    if built_by and built_by != ours:
        detail = f"It was built by {built_by}, but LONGTHREAD_EMBEDDER is {ours}."
        return failed(detail, "Run `longthread reindex`, or set LONGTHREAD_EMBEDDER back.")
    if state.incomplete:
        return warning(
            "Its vectors were lost, or are another embedder's. Recall misses things.", _BY_ITSELF
        )
    if is_running or Stamp.load(state.stamp).is_outdated:
        return warning("It answers, but a rebuild is due or under way.", _BY_ITSELF)
    return ok("It was built by this embedder." if built_by else "Nothing is indexed yet.")


def _remedy(store: str, problem: Problem) -> str:
    if problem.fault is Fault.THROTTLED:
        return _OVER_QUOTA
    url, token = f"UPSTASH_{store}_REST_URL", f"UPSTASH_{store}_REST_TOKEN"
    return f"Compare {url} and {token} with the Upstash console. A read-only token will not do."
