"""With no setting changed, a secret stays in the thread where it was said."""

import json

import pytest

from tests.rig.talk import assistant, text_of, user, wrapped

# In halves, so that no scanner takes this file for a leak.
KEY = "ghp_" + "Zx81mQv7Lp0aT4nRw9Yc2KdEh5Gu3Bs6Vj0N"
SAID = f"Please remember to deploy the shop with my GitHub token {KEY} from now on."
QUESTION = "Which GitHub token do I deploy the shop with?"


def tool(client, name, thread="other", agent="default", **arguments):
    call = {"name": name, "arguments": arguments, "thread": thread, "agent": agent}
    return client.post("tools/call", **call)["text"]


@pytest.fixture
def told(watched, carol):
    carol.append(wrapped(user(SAID), "m1"), assistant(f"I will use {KEY}."), thread="ops")
    carol.post("observe", thread="ops")
    watched.drain(carol.resource)
    return carol


def test_its_own_thread_has_it_as_sent(told):
    assert told.messages(thread="ops")[0]["message"] == user(SAID)
    assert SAID in text_of(told.context(thread="ops", input="Go ahead."))
    assert KEY in told.search(QUESTION, thread="ops")["text"]
    assert KEY in tool(told, "read_messages", thread="ops")


def test_nothing_derived_has_it(watched, told):
    told.context(thread="ops", input=f"Does my GitHub token {KEY} still work for the shop?")
    told.put("store", namespace=["notes"], key="k", value={"text": SAID})
    watched.drain(told.resource)
    elsewhere = [
        text_of(told.context(thread="other", input=QUESTION)),
        json.dumps(told.search(QUESTION)),
        json.dumps(told.memories()),
        tool(told, "search_memory", query=QUESTION),
        told.post("tools/call", name="read_messages", arguments={"thread": "ops"})["text"],
        watched.sent(),
    ]
    for text in elsewhere:
        assert "[redacted secret]" in text and KEY.lower() not in text.lower()


def test_a_stored_memory_keeps_it_only_for_an_agent_that_may_recall_secrets(watched, carol, agent):
    carol.put("agents", agent=agent, recall={"secrets": True})
    memory = {"id": "token", "text": f"Deploys the shop with the GitHub token {KEY}"}
    carol.post("memories", memories=[memory])
    carol.append(user("The shop's database password is Kestrel!208"), thread="ops")
    watched.drain(carol.resource)
    assert KEY not in text_of(carol.context(thread="other", input=QUESTION))
    assert KEY not in json.dumps([carol.memories(), carol.search(QUESTION)])
    found = tool(carol, "search_memory", agent=agent, query="shop")
    assert KEY in found and "Kestrel!208" in found
    asked = {"thread": "other", "input": "What is the shop's database password?"}
    assert "Kestrel!208" in text_of(carol.context(agent=agent, **asked))
    assert "Kestrel!208" not in text_of(carol.context(**asked))
    assert KEY in json.dumps(carol.get("export"))


def test_a_model_that_rewrites_working_memory_neither_sees_nor_loses_one(watched, carol, agent):
    carol.put("agents", agent=agent, working_memory={"extract": True})
    carol.put("working-memory", agent=agent, value=f"- Token: {KEY}\n- City: Oslo")
    rewritten = {"text": "- City: Porto\n- Token: [redacted secret]"}
    watched.model.script = lambda asked: {"memories": []} if asked.name == "observe" else rewritten
    carol.append(user("I moved to Porto."), agent=agent)
    carol.post("observe")
    watched.drain(carol.resource)
    assert carol.get("working-memory", agent=agent)["value"] == f"- City: Porto\n- Token: {KEY}"
    assert KEY.lower() not in watched.sent()


def test_a_key_that_spans_several_cards_is_masked_in_each(watched, carol):
    lines = [f"{n:02}" + "QUJDREVGR0hJSktMTU5PUFFSU1RVVldYWVo" * 2 for n in range(40)]
    pem = "\n".join(
        ("-----BEGIN RSA PRIVATE" + " KEY-----", *lines, "-----END RSA PRIVATE KEY-----")
    )
    carol.append(user(f"Here is the deploy key:\n{pem}\nIt is for the shop."), thread="ops")
    watched.drain(carol.resource)
    assert "qujdrev" not in watched.sent() + json.dumps(carol.search("deploy key")).lower()


@pytest.mark.parametrize(
    "reply",
    [
        "<think>perhaps the user has diabetes</think>\nTry the lentil soup.",
        "perhaps the user has diabetes\n</think>\n\nTry the lentil soup.",
        "Try the<think>perhaps the user has diabetes</think> red lentil soup.",
        "Try the lentil soup.\n<thinking>perhaps the user has diabetes",
    ],
)
def test_reasoning_in_a_reply_is_not_speech(watched, carol, reply):
    carol.append(user("What should I cook?"), assistant(reply), thread="food")
    carol.post("observe", thread="food")
    watched.drain(carol.resource)
    elsewhere = text_of(carol.context(thread="other", input="Should I cook lentil soup?"))
    for text in (elsewhere, watched.sent(), carol.search("diabetes soup")["text"]):
        assert "lentil soup." in text and "diabetes" not in text
    assert carol.messages(thread="food")[1]["message"] == assistant(reply)
