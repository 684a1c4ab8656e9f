"""Each provider's protocol, against a server on loopback."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

from longthread.features.schedule.job import Job
from longthread.local.web import Response
from longthread.storage import keys
from longthread.values import clock
from tests.rig.embedders import HostedSearchModels
from tests.rig.model import Truncated, faithful
from tests.rig.provider_errors import error
from tests.rig.stack import running, sealed_environment
from tests.rig.talk import codes, refused, user, words


@pytest.fixture
def hosted():
    models = HostedSearchModels()
    yield models
    models.server.stop()


@pytest.mark.parametrize("provider", ["openai", "anthropic", "bedrock"])
def test_a_model_provider(model, provider):
    large = {
        "LONGTHREAD_LARGE_MODEL": f"{provider}:large",
        "LONGTHREAD_LARGE_MODEL_FROM_TOKENS": "2000",
    }
    with running({**model.variables(f"{provider}:small"), **large}, by_hand=True) as rig:
        client = rig.client("alice")

        def observed(*texts, script=faithful):
            model.asked.clear()
            model.script = script
            client.append(*map(user, texts))
            client.post("observe")
            # A hint buys one piece of work.
            for _ in range(4):
                if due := rig.due("alice", "observe"):
                    rig.deliver(*due)
            return model.asked

        def failing_once(reply):
            return lambda asked: reply if len(model.asked) == 1 else faithful(asked)

        [asked] = observed("remember one")
        assert (asked.model, asked.name) == ("small", "observe")
        assert client.get("status")["model_tokens"] == {"input": 100, "output": 10}
        assert observed(words(3000))[0].model == "large"
        assert (
            len(observed("remember two", script=failing_once(Truncated('{"memories": []}')))) == 2
        )

        too_long = error(400, "ValidationException", "Input is too long for the context window")
        sizes = observed(
            "a", "b", script=lambda it: too_long if len(it.lines) > 1 else faithful(it)
        )
        assert [len(it.lines) for it in sizes] == [2, 2, 1, 1]

        busy = error(429, "ThrottlingException", "slow down", **{"Retry-After": "900"})
        observed("remember three", script=failing_once(busy))
        [job] = rig.due("alice", "observe")
        due = keys.of(Job.parse(job).place)["due_model"]
        retry_at = rig.stack.redis.client.zscore(due, job)
        assert float(retry_at) > clock.now_ms() + 800_000
        assert client.get("status")["last_error"]["code"] == "throttled"

        unsupported = error(400, "ValidationException", "structured output is not supported")
        tries = observed(
            "remember four", script=lambda it: unsupported if it.schema else faithful(it)
        )
        assert [("maxItems" in str(it.schema), bool(it.schema)) for it in tries] == [
            (True, True),
            (False, True),
            (False, False),
        ]
        assert len(observed("remember five")) == 1
        assert len(client.memories()) == 5


@pytest.mark.parametrize(
    ("embedder", "largest_batch"),
    [("openai:e", 200), pytest.param("bedrock:titan", 1, marks=pytest.mark.long)],
)
def test_a_hosted_embedder_is_batched_within_its_limits(hosted, embedder, largest_batch):
    with running({**hosted.variables(), "LONGTHREAD_EMBEDDER": embedder}, by_hand=True) as rig:
        client = rig.client("alice")
        client.append(
            *(user(f"note {n}") for n in range(199)), user("is it here"), user("𠀀" * 120_000)
        )
        hosted.failure = error(429, "ThrottlingException", "slow down")
        rig.deliver(*rig.due("alice"))
        assert client.get("status")["last_error"]["code"] == "throttled"
        assert "recall_unavailable" in codes(client.context(input="Where are my keys?"))
        hosted.failure = None
        time.sleep(1)
        rig.drain("alice", "index")
        assert max(hosted.batches) == largest_batch
        # Only stop words, so that the vector alone can find it.
        assert client.search("is it here")["results"][0]["text"] == "is it here"
        assert client.get("status")["last_error"] is None


@pytest.mark.parametrize(
    "reranker", ["cohere:r", pytest.param("bedrock:r", marks=pytest.mark.long)]
)
def test_a_reranker_reorders_and_is_done_without_when_down_or_slow(hosted, reranker):
    with running({**hosted.variables(), "LONGTHREAD_RERANKER": reranker}, by_hand=True) as rig:
        client = rig.client("alice")
        client.append(user("tea"), user("a far longer message about nothing"))
        rig.drain("alice")
        assert client.search("tea")["results"][1]["text"] == "tea"
        for trouble in (lambda _: Response(500, b""), lambda _: time.sleep(4)):
            hosted.server.application = trouble
            found = client.search("tea")
            assert (found["results"][0]["text"], codes(found)) == ("tea", ["rerank_unavailable"])


@pytest.mark.long
def test_a_change_of_embedder_is_loud_and_reindexing_resumes(hosted, tmp_path):
    embedded = []
    hosted.on_texts = embedded.extend
    with running(data=tmp_path) as rig:
        for name in ("alice", "bob"):
            rig.client(name).append(user("is it here"), user("other"), thread="t")
            rig.client(name).post("memories", memories=[{"text": "was it there"}])
            rig.client(name).settle()
    variables = {**hosted.variables(), "LONGTHREAD_EMBEDDER": "openai:e"}
    with running(variables, data=tmp_path, by_hand=True) as rig:
        with refused(503, "embedder_mismatch", saying="longthread reindex"):
            rig.client("alice").search("here")
        assert codes(rig.client("alice").context(input="Where are my keys?")) == [
            "recall_unavailable"
        ]
        assert rig.client().post("reindex")["pending"] == 4
        rig.drain("alice")
    with running(variables, data=tmp_path, by_hand=True) as rig:
        address = {"LONGTHREAD_URL": rig.stack.url, "LONGTHREAD_API_KEY": rig.stack.root_key}
        command = [Path(sys.executable).with_name("longthread"), "reindex"]
        environment = sealed_environment() | address
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as run:
            assert "Resuming" in run.stdout.readline()
            rig.drain("bob")
            assert "built by openai:e" in run.stdout.read()
        stored = ("is it here", ": other", "was it there")
        assert [sum(text.endswith(end) for text in embedded) for end in stored] == [2, 2, 2]
        for name in ("alice", "bob"):
            for text in ("is it here", "was it there"):
                assert rig.client(name).search(text)["results"][0]["text"] == text
