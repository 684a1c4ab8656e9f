"""What an agent redacts reaches neither store, nor the embedder, nor the background model."""

import json

import pytest

from tests.rig.talk import assistant, calls, refused, result, user, wrapped

# In halves, so that no scanner takes this file for a leak.
KEY = "sk-" + "proj-Zx81mQv7Lp0aT4nRw9Yc2KdE"
CARD = "4242 4242 4242 4242"
SECRET = "[redacted secret]"


@pytest.fixture
def careful(carol, agent):
    carol.put("agents", agent=agent, redact=["secrets", "cards"])
    return agent


def assert_nowhere(watched, client, *words):
    watched.drain(client.resource)
    for word in words or (KEY, CARD):
        assert word.lower() not in watched.stored() + watched.sent()


def test_a_new_setting_holds_for_the_very_next_query(watched, carol, agent):
    carol.append(user("My sister moved to Ghent."), agent=agent, thread="earlier")
    watched.drain(carol.resource)
    carol.context(agent=agent, input="Where does my sister live these days?")
    carol.put("agents", agent=agent, redact=["emails"])
    carol.context(agent=agent, input="Where does my sister, ann@example.com, live these days?")
    assert "my sister, [" in watched.sent() and "ann@example.com" not in watched.sent()


def test_it_is_off_by_default(carol):
    assert "redacted" not in carol.append(user(KEY))
    assert carol.messages()[0]["message"] == user(KEY)


def test_messages_are_masked_and_counted(watched, carol, careful):
    [call] = calls("c1")
    call["tool_calls"][0]["function"]["arguments"] = json.dumps({"note": f"a\n{KEY}"})
    said = wrapped(user(f"remember my key {KEY} and card {CARD}."), "m1", metadata={"k": KEY})
    reply = carol.append(said, call, result("c1", f"Charged {CARD}"), agent=careful)
    assert reply["redacted"] == {"secrets": 3, "cards": 2}
    carol.post("observe", agent=careful)
    assert_nowhere(watched, carol)
    assert "[redacted card]" in watched.model.asked[0].user

    first, second, _ = listed = carol.messages()
    assert first["message"] == user(f"remember my key {SECRET} and card [redacted card].")
    assert first["redacted"] == {"secrets": 2, "cards": 1}
    arguments = second["message"]["tool_calls"][0]["function"]["arguments"]
    assert json.loads(arguments) == {"note": f"a\n{SECRET}"}
    # Neither the original nor the listed form is a change, which would take the memory with it.
    carol.append(said, agent=careful)
    assert "redacted" not in carol.append(*listed, agent=careful)
    assert carol.messages() == listed and len(carol.memories()) == 1


def test_a_new_setting_applies_to_the_very_next_append(watched, carol, agent):
    for n, redact in enumerate([[], ["secrets"], [], ["secrets"]]):
        carol.put("agents", agent=agent, redact=redact)
        carol.append(wrapped(user(f"{n} {KEY}"), "same"), agent=agent)
        assert carol.messages()[0]["message"] == user(f"{n} {SECRET if redact else KEY}")


def test_it_adds_no_command_to_a_turn(watched, carol, careful):
    def turn(agent):
        with watched.tap.recording() as traffic:
            carol.context(input=f"Is {CARD} my card?", agent=agent, thread=agent, recall=False)
            carol.append(user(CARD), assistant("Yes."), agent=agent, thread=agent)
        return traffic.commands, len(traffic)

    # So that both have another thread to read a recap from.
    carol.append(user("Hello."))
    plain, masked = ([turn(agent) for _ in range(4)] for agent in ("plain", careful))
    assert min(masked[1:]) <= min(plain[1:])


def test_input_and_queries_are_masked_before_they_are_embedded(watched, carol, careful):
    carol.append(user("My bicycle is green."), thread="old")
    watched.drain(carol.resource)
    question = f"What colour is my bicycle? My key is {KEY}"
    for _ in range(2):
        context = carol.context(input=question, agent=careful)
        assert context["redacted"] == {"secrets": 1} and KEY not in str(context)
        assert "green" in context["note"]
    carol.context(recall={"query": f"bicycle {KEY}"}, agent=careful)
    carol.append(user(question), agent=careful, context={})
    carol.search(KEY, agent=careful)
    carol.post("tools/call", name="search_memory", arguments={"query": KEY}, agent=careful)
    assert_nowhere(watched, carol)


WRITES = {
    "memories": ("POST", {"memories": [{"text": KEY, "entities": [CARD], "metadata": {KEY: 1}}]}),
    "working-memory": ("PATCH", {"patch": {"key": KEY, "card": int(CARD.replace(" ", ""))}}),
    "store": ("PUT", {"namespace": ["a"], "key": "k", "value": {"deep": [{"key": KEY}]}}),
    "threads": ("POST", {"title": KEY, "metadata": {"card": CARD}}),
    "tools/call": ("POST", {"name": "store_fact", "arguments": json.dumps({"text": KEY})}),
}


@pytest.mark.parametrize("path", WRITES)
def test_every_other_write_is_masked(watched, carol, careful, path):
    method, fields = WRITES[path]
    assert carol.send(method, path, agent=careful, **fields)["redacted"]["secrets"]
    assert_nowhere(watched, carol, KEY, CARD, CARD.replace(" ", ""))


def test_a_threads_own_agent_masks_its_new_title(carol, careful):
    carol.post("threads", agent=careful)
    assert carol.send("PATCH", "threads", title=KEY)["title"] == SECRET


def test_a_clones_title_is_masked(carol, careful):
    carol.append(user("Hello"), agent=careful)
    assert carol.post("threads/clone", title=KEY)["title"] == "[redacted secret]"


def test_an_import_is_masked_as_each_records_agent_asks(watched, carol, careful):
    history = [{"revision": 1, "value": KEY, "created_at": "2026-01-01"}]
    drawn = {"current_task": KEY, "extractions": [{"name": "x", "value": KEY}]}
    records = [
        {"type": "thread", "id": "t", "agent": careful, "title": KEY, **drawn},
        {"type": "message", "thread": "t", "id": "1", "agent": careful, "message": user(KEY)},
        {"type": "memory", "thread": "t", "id": "m", "text": KEY},
        {
            "type": "working_memory",
            "agent": careful,
            "value": KEY,
            "revision": 2,
            "history": history,
        },
    ]
    assert carol.post("import", records=records)["redacted"] == {"secrets": 7}
    document = {"type": "document", "namespace": ["a"], "key": "k", "value": {"card": CARD}}
    assert carol.post("import", records=[document], agent=careful)["redacted"] == {"cards": 1}
    assert_nowhere(watched, carol)


def test_an_operators_pattern_is_masked_and_cannot_hang(carol, agent):
    own = [{"name": "staff", "pattern": r"EMP-\d{6}"}, {"name": "slow", "pattern": "(a|a)+b$"}]
    carol.put("agents", agent=agent, redact=own)
    assert carol.append(user("EMP-123456 " + "a" * 5_000), agent=agent)["redacted"] == {"staff": 1}
    assert carol.messages()[0]["message"]["content"].startswith("[redacted staff] aaa")


@pytest.mark.parametrize(
    ("pattern", "saying"),
    [("(", "RE2"), ("(?<=a)b", "lookaround"), ("x*", "empty"), (r"\pL{9}", "complex")],
)
def test_a_pattern_that_cannot_serve_is_refused(carol, agent, pattern, saying):
    with refused(422, "invalid", saying):
        carol.put("agents", agent=agent, redact=[{"name": "own", "pattern": pattern}])


def test_an_unknown_kind_is_refused(carol, agent):
    with refused(422, "invalid", "'secrets', 'cards'"):
        carol.put("agents", agent=agent, redact=["secret"])
