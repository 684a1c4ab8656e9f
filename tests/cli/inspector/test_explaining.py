"""What the API tells the inspector: why an item was recalled, and where history was cut."""

import pytest

from longthread.local.web import Response
from tests.rig.client import Client
from tests.rig.talk import assistant, calls, result, user, words, wrapped

QUESTION = "Which bicycles did I buy?"


@pytest.fixture
def cyclist(rig, bob):
    said = ["I bought a green bicycle.", "Congratulations!", "The ferry leaves at noon."]
    bob.append(*(wrapped(user(it), f"m{n}", "2024-03-01") for n, it in enumerate(said)), thread="a")
    rig.drain(bob.resource, "index")
    return bob


def explained(client, input=QUESTION, **options):
    explanation = client.context(input=input, explain=True, **options)["explanation"]
    return explanation["search"], {it["id"]: it for it in explanation["candidates"]}


def test_each_source_of_the_note_has_its_reasons_and_the_prompt_is_the_same(cyclist):
    cyclist.append(wrapped(user("Just now, elsewhere."), "new"), thread="b")
    plain = cyclist.context(input=QUESTION, preview=True)
    full = cyclist.context(input=QUESTION, preview=True, explain=True)
    candidates = full.pop("explanation")["candidates"]
    assert full == plain
    held = {it["id"]: it for it in candidates if it["outcome"] in ("recalled", "recent")}
    assert list(held) == [it["id"] for it in plain["sources"]]
    assert (held["m0"]["score"], held["m0"]["words"]) == (1, ["bicycles"])
    assert {"meaning", "keywords"} <= held["m0"]["signals"].keys()
    assert sum(held["m0"]["signals"].values()) == pytest.approx(1, abs=0.01)
    assert held["m1"]["signals"]["neighbours"] > 0.4 and "keywords" not in held["m1"]["signals"]
    assert held["new"]["outcome"] == "recent"


def test_what_was_left_out_says_why(cyclist):
    assert explained(cyclist, thread="a")[1]["m0"]["outcome"] == "in_prompt"
    tight = explained(cyclist, recall={"max_tokens": 64})[1]
    assert (tight["m0"]["outcome"], tight["m1"]["outcome"]) == ("recalled", "no_room")
    fixed = explained(cyclist, recall={"top_k": 1})[1]
    assert (fixed["m0"]["outcome"], fixed["m2"]["outcome"]) == ("recalled", "outranked")


def test_a_search_that_did_not_happen_says_why(rig, cyclist):
    assert explained(cyclist, recall=False) == ("off", {})
    assert explained(cyclist, "Thanks!") == ("not_needed", {})
    assert explained(cyclist, recall={"max_tokens": 50}) == ("no_room", {})
    cyclist.context(input=QUESTION, thread="loop")
    cyclist.append(user(QUESTION), *calls("c"), result("c"), thread="loop")
    assert explained(cyclist, [], thread="loop")[0] == "pinned"
    rig.tap.refusals["vector"] = Response.of(401, {})
    assert explained(cyclist)[0] == "unavailable"


def test_the_timeline_has_each_cut_once_and_none_for_a_preview(rig, bob):
    starts = []
    for n in range(10):
        turn = [wrapped(user(words(60)), f"u{n}", f"2024-03-{n + 1:02}"), assistant(words(60))]
        bob.append(*turn)
        bob.context(max_tokens=200, preview=True)
        if (context := bob.context(max_tokens=600, recall=False))["cut"]:
            starts.append(int(context["message_ids"][0][1:]))
    bob.post("observe")
    rig.drain(bob.resource)
    bob.append(wrapped(user("Later."), at="2024-04-01"))
    [track] = bob.get("timeline")["items"]
    assert len(starts) > 1
    assert [(it["seq"], it["message_at"][:10], it["max_tokens"]) for it in track["cuts"]] == [
        (2 * n + 1, f"2024-03-{n + 1:02}", 600) for n in starts
    ]
    assert (track["messages"], track["observed_seq"]) == (21, 20)
    assert track["last_message_at"].startswith("2024-04-01")
    bob.delete("threads", thread="main")
    bob.post("threads")
    assert bob.get("timeline", thread="main")["items"][0]["cuts"] == []


def test_only_the_latest_cuts_are_kept(bob):
    for _ in range(70):
        bob.append(user("a"), assistant("b"), context={"last_messages": 2, "recall": False})
    seqs = [it["seq"] for it in bob.get("timeline")["items"][0]["cuts"]]
    assert 45 < len(seqs) < 65
    assert seqs == list(range(141 - 2 * len(seqs), 141, 2))


def test_a_cut_names_its_agent_unless_that_is_private_to_the_reader(bob, agent):
    name = f"{agent}, the é agent"
    bob.append(user("a"), assistant("b"), user("c"))
    bob.context(agent=name, last_messages=1, recall=False)
    phone = Client(bob.url, bob.post("keys", resource=bob.resource)["key"], bob.resource)

    def named(client):
        return [it["agent"] for it in client.get("timeline")["items"][0]["cuts"]]

    assert named(phone) == [name]
    bob.put("agents", agent=name, private=True)
    assert (named(bob), named(phone)) == ([name], [None])
