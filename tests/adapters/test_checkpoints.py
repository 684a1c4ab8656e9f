import asyncio
import json
import operator
import os
import subprocess
import sys
import uuid
from datetime import UTC, datetime
from typing import Annotated, Any, TypedDict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from longthread import Invalid, Longthread, TooLarge
from longthread.adapters.langgraph import LongthreadSaver
from longthread.storage import keys
from longthread.values import limits
from longthread.values.address import Address

THREAD = {"configurable": {"thread_id": "t"}}


class Notes(TypedDict):
    notes: Annotated[list, operator.add]


def graph_of(state, saver, *nodes):
    builder = StateGraph(state).add_sequence([(f"n{n}", node) for n, node in enumerate(nodes)])
    return builder.add_edge(START, "n0").compile(checkpointer=saver)


def chatbot(saver):
    return graph_of(MessagesState, saver, lambda _: {"messages": [AIMessage("Noted. " * 30)]})


def said(saver, config=THREAD):
    messages = chatbot(saver).get_state(config).values.get("messages", [])
    return [message.content for message in messages if message.type == "human"]


def stored_bytes(memory):
    return sum(len(json.dumps(r)) for r in memory.export_records() if r["type"] == "checkpoint")


def saved(saver, value):
    checkpoint = {**empty_checkpoint(), "channel_values": {"value": value}}
    return saver.put(THREAD, checkpoint, {}, {})


def test_it_passes_langgraphs_own_suite_with_the_optional_parts(client):
    @checkpointer_test(name="Longthread")
    async def saver():
        yield LongthreadSaver(client.resource(str(uuid.uuid4())))

    results = asyncio.run(validate(saver)).results
    assert len(results) >= 8
    assert {name: r.failures for name, r in results.items() if not (r.detected and r.passed)} == {}


ASKING = """
from typing import TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from longthread import Longthread
from longthread.adapters.langgraph import LongthreadSaver

State = TypedDict("State", {"order": str})
builder = StateGraph(State).add_node("ask", lambda s: {"order": s["order"] + interrupt("Size?")})
graph = builder.add_edge(START, "ask").compile(LongthreadSaver(Longthread().resource("alice")))
config = {"configurable": {"thread_id": "t"}}
"""


def test_an_interrupt_is_resumed_in_another_process(client, monkeypatch):
    monkeypatch.setenv("LONGTHREAD_URL", client.url)
    monkeypatch.setenv("LONGTHREAD_API_KEY", client.api_key)
    here = {}
    exec(ASKING, here)
    assert here["graph"].invoke({"order": "tea, "}, THREAD)["__interrupt__"][0].value == "Size?"
    resume = ASKING + 'print(graph.invoke(Command(resume="large"), config)["order"])'
    output = subprocess.check_output([sys.executable, "-c", resume], text=True, env=os.environ)
    assert output == "tea, large\n"


def test_a_step_stores_what_changed_and_not_the_conversation_again(memory):
    graph, sizes = chatbot(LongthreadSaver(memory)), [0]
    for turn in range(12):
        graph.invoke({"messages": [f"{turn} " + "word " * 2_000]}, THREAD)
        sizes += [stored_bytes(memory)] if turn in (0, 10, 11) else []
    assert sizes[3] - sizes[2] < 1.3 * sizes[1] < 40_000


def test_state_of_many_megabytes_comes_back_whole_and_is_stored_once(memory):
    saver = LongthreadSaver(memory)
    value = {"text": "".join(f'"{n}" é\n' for n in range(500_000)), "file": os.urandom(2_000_000)}
    saved(saver, value)
    size = stored_bytes(memory)
    latest = saved(LongthreadSaver(memory), {**value, "step": 2})
    assert saver.get(latest)["channel_values"]["value"] == {**value, "step": 2}
    assert stored_bytes(memory) - size < 10_000


def test_past_the_limit_the_error_says_what_to_do_and_pruning_makes_room(rig, bob):
    saver = LongthreadSaver(Longthread(bob.url, bob.key).resource(bob.resource))
    saved(saver, "a" * 45_000), saved(saver, "b" * 45_000)
    key = keys.of(Address.of("default", bob.resource, "t").place)["checkpoints"]
    rig.stack.redis.client.hincrby(key, "bytes", limits.CHECKPOINTS_BYTES - 100_000)
    with pytest.raises(TooLarge, match=r"limit is 64000000\. Prune"):
        saved(saver, "c" * 45_000)
    saver.prune(["t"])
    saved(saver, "c" * 45_000)
    assert [found.checkpoint["channel_values"]["value"][0] for found in saver.list(THREAD)] == [
        *"cb"
    ]


LEAVES = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(allow_nan=False)
LEAVES |= st.text(max_size=300) | st.binary(max_size=300) | st.uuids() | st.just({1, 2})
LEAVES |= st.just(datetime(2027, 1, 2, tzinfo=UTC)) | st.just(list(range(300)))
LEAVES |= st.just({(1, 2): "pair"}) | st.just({f"Key {n}": n for n in range(40)})
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.integers(0, 9), inner),
    max_leaves=20,
)


def test_any_value_comes_back_as_langgraph_would_give_it(memory):
    saver = LongthreadSaver(memory)

    @settings(max_examples=25)
    @given(VALUES)
    def check(value):
        expected = saver.serde.loads_typed(saver.serde.dumps_typed(value))
        assert saver.get(saved(saver, value))["channel_values"] == {"value": expected}

    check()


@pytest.mark.parametrize("erase", ["thread", "resource", "checkpoints"])
def test_checkpoints_go_with_their_thread_or_resource(client, memory, erase):
    graph = chatbot(saver := LongthreadSaver(memory))
    graph.invoke({"messages": ["My locker code is Kestrel. " * 20]}, THREAD)
    {
        "thread": lambda: memory.threads.delete("t"),
        "resource": lambda: client.resources.erase("alice"),
        "checkpoints": lambda: saver.delete_thread("t"),
    }[erase]()
    assert list(saver.list(THREAD)) == []
    graph.invoke({"messages": ["Hello."]}, THREAD)
    assert "Kestrel" not in json.dumps(list(memory.export_records()))


def test_a_part_that_was_deleted_behind_the_savers_back_is_sent_again(memory):
    saver, value = LongthreadSaver(memory), [AIMessage("long " * 100)]
    saved(saver, value)
    memory.checkpoints.delete(all=True, thread="t")
    assert saver.get(saved(saver, value))["channel_values"] == {"value": value}


def test_forgetting_a_phrase_reaches_every_checkpoint_and_the_graph_goes_on(memory, work):
    graph = chatbot(saver := LongthreadSaver(memory))
    graph.invoke({"messages": ["I am a human at 12 Elm Street."]}, THREAD)
    for phrase in ("12 elm street", "human", "messages"):
        memory.forget(phrase)
    work("forget")
    graph.invoke({"messages": ["Hello."]}, THREAD)
    assert said(saver) == ["I am a [forgotten] at [forgotten].", "Hello."]
    assert "Elm" not in json.dumps(list(memory.export_records()))


def test_an_agent_that_redacts_stores_no_secret_in_a_checkpoint(client, memory):
    client.agents.put("careful", redact=["secrets"])
    saver = LongthreadSaver(memory.at(agent="careful"))
    config = saved(saver, {"password": "Tide4pool9", "city": "Oslo"})
    value = saver.get(config)["channel_values"]["value"]
    assert value["city"] == "Oslo" and "Tide4pool9" not in value["password"]


def test_checkpoints_travel_with_an_export(client, memory):
    chatbot(LongthreadSaver(memory)).invoke({"messages": ["Hello. " * 100]}, THREAD)
    for _ in range(2):
        client.resource("bob").import_records(list(memory.export_records()))
    assert said(LongthreadSaver(client.resource("bob"))) == ["Hello. " * 100]


def test_a_function_of_the_config_keeps_users_apart_in_subgraphs_and_time_travel(client):
    saver = LongthreadSaver(lambda config: client.resource(config["configurable"]["user"]))
    inner = graph_of(Notes, None, lambda _: {"notes": [interrupt("More?")]})
    graph = graph_of(Notes, saver, inner)
    configs = {user: {"configurable": {"thread_id": "t", "user": user}} for user in ("ann", "bo")}
    for user, config in configs.items():
        graph.invoke({"notes": [user]}, config)
    snapshot = graph.get_state(configs["ann"], subgraphs=True)
    assert snapshot.tasks[0].state.values == {"notes": ["ann"]}
    resumed = asyncio.run(graph.ainvoke(Command(resume="yes"), snapshot.config))
    assert set(resumed["notes"]) == {"ann", "yes"}
    with pytest.raises(Invalid, match="needs 'user'"):
        saver.delete_thread("t")


def test_pruning_keeps_what_a_delta_channel_is_rebuilt_from(memory):
    def added(notes: Any, writes: Any) -> Any:
        return [*(notes or []), *(note for write in writes for note in write)]

    class State(TypedDict):
        notes: Annotated[list, DeltaChannel(added, snapshot_frequency=5)]

    graph = graph_of(State, saver := LongthreadSaver(memory), lambda _: {"notes": ["seen"]})
    for turn in range(4):
        expected = graph.invoke({"notes": [turn]}, THREAD)
    before = len(list(saver.list(THREAD)))
    saver.prune(["t"])
    assert 1 < len(list(saver.list(THREAD))) < before
    assert graph.get_state(THREAD).values == expected
