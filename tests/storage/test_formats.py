"""Data stored by any release opens whole in this one. formats/record.py tells the samples."""

import json

import pytest

from longthread.storage import keys
from longthread.storage.format_check import FORMAT_VERSION
from longthread.values.address import Address
from tests.rig.client import Client
from tests.rig.talk import part_of, user
from tests.storage.formats.record import PICTURE, SECRET

SAMPLES = ["1", "1-then-2", "2", "3"]


def require_the_same_answers(rig, sample):
    for resource, path, query, answer in sample["answers"]:
        now = rig.client(resource).get(path, **query)
        # A withheld message is now given as it was sent.
        for record in answer.get("items", ()) if path == "export" else ():
            if not isinstance(record.get("withheld"), list) and (sent := record.pop("withheld", 0)):
                record["message"] = sent
        assert as_shown(part_of(now, answer)) == as_shown(answer), (path, query)


def as_shown(answer):
    """From format 3 on, a memory shows a secret masked, and a first turn stands in for a title."""
    shown = json.dumps(answer).replace(SECRET, "[redacted secret]")
    return json.loads(shown.replace('"title": "The albatross followed us"', '"title": null'))


@pytest.mark.parametrize("name", SAMPLES)
def test_a_database_of_a_release_opens_whole_with_no_step_by_the_operator(opened, name):
    with opened(name) as (rig, sample):
        require_the_same_answers(rig, sample)
        assert rig.stack.redis.client.get(keys.FORMAT) == str(FORMAT_VERSION)
        alice = rig.client("alice")
        context = alice.context(thread="trip", recall=False)
        assert (len(context["messages"]), "Sails, and works" in context["system"]) == (4, True)
        assert alice.search("Inês sails", kinds=["message"])["results"][0]["id"] == "m1"
        assert alice.post("store/search", query="boat")["items"][0]["score"] > 0

        def shown_to_guide():
            prompt = alice.context(thread="new", agent="guide", recall=False)["system"]
            return prompt, str(alice.search(agent="guide"))

        assert ["cat" in shown and SECRET not in shown for shown in shown_to_guide()] == [True] * 2
        assert SECRET not in str(alice.context(thread="other", input="What is my deploy token?"))
        alice.put("agents", private=True)
        assert ["sails" in shown.lower() for shown in shown_to_guide()] == [False, False]
        alice.put("agents", private=False)

        strict = Client(alice.url, sample["key_of_empty_vault"], "dan")
        assert strict.context(agent="strict", input="Hi")["address"]["agent"] == "known"

        while rig.client().post("migrate")["running"]:
            pass
        assert alice.get("threads", query="lisbon", metadata='{"year": 2026}')["items"]
        assert (
            alice.get("threads", thread="fresh")["items"][0]["title"] == "The albatross followed us"
        )
        # What the release still owed gets done, and what it had deleted goes.
        for resource in ("alice", "bea", "carl"):
            rig.drain(resource)
        assert "zugzwang" not in rig.dump()
        if name in ("2", "3"):
            bea = rig.client("bea")
            assert [one["done"] for one in bea.get("forget")["items"]] == [True] * 3
            assert "expecting" in bea.messages(thread="news")[0]["withheld"][0]["text"]
            assert "expecting" not in str(bea.context(thread="news"))
        assert "albatross" in alice.search("albatross")["results"][0]["text"]
        assert PICTURE[:1500] not in str(rig.stack.redis.client.zrange(tail_of("work"), 0, -1))

        assert alice.append(user("more"), thread="trip")["items"][0]["seq"] == 5
        alice.delete("messages", thread="trip", id="m1")
        assert "Inês" not in str(alice.memories(status="all"))

        for resource in {resource for resource, *_ in sample["answers"]}:
            rig.client().delete("resources", resource=resource)
            rig.drain(resource)
        left = rig.stack.redis.client.keys("lt:[ct]:*") + rig.stack.redis.client.keys("*:wm:*")
        # A thread that never came to exist has only pins, which hold no words and expire.
        assert [key for key in left if not key.endswith(":pins")] == []


def tail_of(thread):
    return keys.of(Address.of("default", "alice", thread).place)["tail"]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_database_of_a_release_goes_out_and_comes_back_whole(opened, name):
    def exported(client):
        return [record for page in client.pages("export", limit=1000) for record in page][1:]

    with opened(name) as (rig, sample):
        for resource in {resource for resource, *_ in sample["answers"]}:
            records, copy = exported(rig.client(resource)), rig.client(f"copy of {resource}")
            assert "warnings" not in copy.post("import", records=records)
            assert records and exported(copy) == records
