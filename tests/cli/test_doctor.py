"""The doctor finds what is wrong, and says how to mend it."""

import json

import pytest

from longthread.api.doctor.report import check_up
from longthread.features.services import Services
from longthread.local.web import Response, Server
from longthread.runtime.environment import Environment
from longthread.storage import keys
from longthread.storage.scripts import Mode, Script
from longthread.values.address import Address
from tests.rig import gopher
from tests.rig.paths import ROOT
from tests.rig.stack import running
from tests.rig.talk import user


def checked(sh, code):
    return {check["name"]: check for check in sh("doctor --json", code=code).json["checks"]}


def test_only_the_root_key_may_ask(sh, bob, monkeypatch):
    monkeypatch.setenv("LONGTHREAD_API_KEY", bob.post("keys", access="admin")["key"])
    assert "root key" in sh("doctor", code=4).err


def test_one_dead_dependency_does_not_hide_another(sh, rig, model):
    rig.tap.refusals = {"redis": Response.of(401, {}), "vector": Response.of(429, {})}
    model.script = lambda _: Response.of(401, {"error": {"code": "invalid_api_key"}})
    checks = checked(sh, 1)
    assert "UPSTASH_REDIS_REST_TOKEN" in checks["redis"]["remedy"]
    assert "larger plan" in checks["vector"]["remedy"]
    assert "invalid_api_key" in checks["model"]["detail"]
    assert "OPENAI_API_KEY" in checks["model"]["remedy"]
    assert (checks["backlog"]["state"], checks["embedder"]["state"]) == ("skipped", "ok")


@pytest.mark.parametrize("script", ["features/recall/cards.lua", "features/documents/swap.lua"])
def test_a_script_that_the_store_cannot_run_fails_the_turn(sh, rig, monkeypatch, script):
    path = ROOT / "layers/core/longthread" / script
    digest = Script(str(path), path.name).source(Mode.WRITING).sha

    def breaking(request):
        is_broken = digest.encode() in request.body
        return Response.of(400, {"error": "ERR miscompiled"}) if is_broken else serve(request)

    serve = rig.stack.gateway_server.application
    monkeypatch.setattr(rig.stack.gateway_server, "application", breaking)
    checks = checked(sh, 1)
    assert (checks["redis"]["state"], checks["turn"]["state"]) == ("ok", "failed")
    assert "miscompiled" in checks["turn"]["detail"]
    assert ("gopher-lua" in checks["redis"]["detail"]) == gopher.is_chosen()


def test_a_model_that_cannot_answer_in_json_fails(sh, model):
    model.script = lambda _: "Sure!"
    assert "structured output" in checked(sh, 1)["model"]["remedy"]


def test_a_token_that_a_store_repeats_is_not_shown(sh, rig):
    token = rig.stack.variables["UPSTASH_VECTOR_REST_TOKEN"]
    rig.tap.refusals["vector"] = Response.of(400, {"error": f"bad token {token}"})
    assert "bad token [secret]" in checked(sh, 1)["vector"]["detail"]


@pytest.mark.parametrize(
    ("dimension", "similarity", "is_hybrid", "check", "saying"),
    [
        (1536, "COSINE", True, "dimension", "1,536 dimensions"),
        (384, "COSINE", False, "vector", "dense, not hybrid"),
        (384, "EUCLIDEAN", True, "vector", "not cosine"),
    ],
)
def test_an_index_of_the_wrong_kind_fails(sh, rig, dimension, similarity, is_hybrid, check, saying):
    dense = {"dimension": dimension, "similarityFunction": similarity, "embeddingModel": ""}
    counts = {"vectorCount": 0, "pendingVectorCount": 0, "indexSize": 0, "namespaces": {}}
    sparse = {"sparseIndex": {"embeddingModel": ""}} if is_hybrid else {}
    info = {**counts, **dense, "denseIndex": dense, **sparse}
    rig.tap.refusals["vector"] = Response.of(200, {"result": info})
    found = checked(sh, 1)[check]
    assert saying in found["detail"] and "Create a hybrid index" in found["remedy"]


def test_a_sound_service_passes_until_redis_or_the_index_goes_wrong(sh, model, monkeypatch):
    with running(model.variables(), by_hand=True, workers=1) as own:
        monkeypatch.setenv("LONGTHREAD_URL", own.stack.url)
        monkeypatch.setenv("LONGTHREAD_API_KEY", own.stack.root_key)
        assert [row[0] for row in sh("doctor").rows] == ["ok"] * 12
        assert [asked.name for asked in model.asked] == ["checkup"]
        own.client("alice").append(user("hello"))
        redis = own.stack.redis.client
        redis.config_set("maxmemory-policy", "allkeys-lru")
        redis.hset(keys.INDEX, "embedder", "openai:other")
        due = keys.of(Address.of("default", "alice").place)["due_index"]
        redis.zadd(due, dict.fromkeys(redis.zrange(due, 0, -1), 1))
        checks = checked(sh, 1)
    assert "allkeys-lru" in checks["eviction"]["detail"]
    assert "longthread reindex" in checks["index"]["remedy"]
    assert "schedule" in checks["backlog"]["remedy"]


def test_a_missing_queue_and_dead_letters_are_found(rig, monkeypatch):
    held = {
        "dead": {"ApproximateNumberOfMessages": "2"},
        "index": {"ApproximateNumberOfMessages": "0"},
    }
    held["index"]["RedrivePolicy"] = json.dumps({"deadLetterTargetArn": "arn:aws:sqs:r:1:dead"})

    def sqs(request):
        asked = request.json()
        if "QueueName" in asked:
            return Response.of(200, {"QueueUrl": asked["QueueName"]})
        if asked["QueueUrl"] in held:
            return Response.of(200, {"Attributes": held[asked["QueueUrl"]]})
        return Response.of(400, {"__type": "com.amazonaws.sqs#QueueDoesNotExist"})

    server = Server(sqs)
    monkeypatch.setenv("AWS_ENDPOINT_URL_SQS", server.url)
    urls = {f"LONGTHREAD_{name.upper()}_QUEUE_URL": name for name in ("index", "model")}
    checkup = check_up(
        Services(Environment.of(rig.stack.variables | urls | {"LONGTHREAD_MODEL": ""}))
    )
    server.stop()
    checks = {check.name: check for check in checkup.checks}
    assert checks["index_queue"].state == checks["model"].state == "warning"
    assert "dead-letter queue: 2" in checks["index_queue"].detail
    assert "QueueDoesNotExist" in checks["model_queue"].detail
    assert "LONGTHREAD_MODEL_QUEUE_URL" in checks["model_queue"].remedy
