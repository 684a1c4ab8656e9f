"""One resource's backlog does not hold up another's work, in either queue."""

import re
import threading

import boto3
import pytest

from longthread.local.dispatcher import CONSUMERS
from tests.rig.embedders import HostedSearchModels
from tests.rig.model import faithful
from tests.rig.stack import running
from tests.rig.talk import eventually, user


@pytest.fixture(params=["serve", "SQS"])
def queues(request):
    if request.param == "serve":
        return {}
    endpoint, sqs = request.getfixturevalue("moto"), boto3.client("sqs")
    return {"AWS_ENDPOINT_URL": endpoint} | {
        f"LONGTHREAD_{name.upper()}_QUEUE_URL": sqs.create_queue(QueueName=name)["QueueUrl"]
        for name in ("index", "model")
    }


def test_a_small_job_waits_for_a_few_pieces_of_an_import_not_for_all(queues, model, monkeypatch):
    # With two, the calls' order would also depend on which of them was the quicker.
    monkeypatch.setitem(CONSUMERS, "model", 1)
    embedder, queued = HostedSearchModels(), threading.Event()
    embedded, observed = [], []

    def embed(texts):
        queued.wait()
        # Each worker also embeds the example sentences of recall, which are no one's job.
        if re.search(r"old \d|my one message", str(texts)):
            embedded.append(str(texts))

    def observe(asked):
        queued.wait()
        observed.append(asked.user)
        return faithful(asked)

    embedder.on_texts, model.script = embed, observe
    hosted = {**embedder.variables(), **model.variables(), "LONGTHREAD_EMBEDDER": "openai:e"}
    with running(hosted | queues) as rig:
        importer, other = rig.client("importer"), rig.client("other")
        for thread in map(str, range(16)):
            importer.append(user(f"old {thread}"), thread=thread)
            importer.post("observe", thread=thread)
        other.append(user("my one message"))
        other.post("observe", thread="main")
        queued.set()
        other.settle()
        for calls in embedded, observed:
            assert "my one message" in str(calls[:10])
        eventually(lambda: len(observed) == 17)
        importer.settle()
        assert rig.vector_count("importer") == 16
    embedder.server.stop()
