"""What goes into a prompt, and that a provider would accept it."""

import random
from itertools import pairwise

import pytest

from tests.rig.talk import (
    SHAPES,
    assert_valid,
    assistant,
    calls,
    codes,
    refused,
    result,
    text_of,
    turns,
    user,
    words,
    wrapped,
)


def test_a_wrong_address_is_loud_and_context_creates_nothing(bob):
    for _ in range(2):
        context = bob.context(input="hi", agent="nobody")
        assert context["address"] == {"resource": "new", "thread": "new", "agent": "new"}
        assert (context["messages"], context["message_ids"]) == ([user("hi")], [None])
    with refused(404, saying="resource"):
        bob.context(expect="resource")
    bob.append(user("hi"))
    assert bob.context(expect="thread")["address"]["thread"] == "known"
    with refused(404, saying='"typo"'):
        bob.context(expect="thread", thread="typo")


@pytest.mark.parametrize("shape", SHAPES)
def test_a_small_window_never_parts_a_result_from_its_call(bob, shape):
    request, answer = user("go", shape), assistant("ok", shape)
    bob.append(request, *calls("c1", shape=shape), result("c1", shape=shape), answer)
    assert bob.context(last_messages=2, recall=False)["messages"] == [request, answer]


@pytest.mark.parametrize("shape", SHAPES)
def test_an_orphan_stays_in_the_log_and_out_of_the_prompt(bob, shape):
    bob.append(result("c9", shape=shape), user("hi", shape), *calls("c1", shape=shape))
    context = bob.context(recall=False)
    assert context["messages"] == [user("hi", shape)]
    assert "message_omitted" in codes(context)
    assert len(bob.messages()) == 3


def test_a_result_that_comes_after_the_observer_has_run_joins_its_call(rig, bob):
    bob.append(user("go"), *calls("c1"))
    bob.post("observe")
    rig.drain(bob.resource)
    bob.append(user("hurry"), result("c1"))
    expected = [user("go"), *calls("c1"), result("c1"), user("hurry")]
    assert bob.context(recall=False)["messages"] == expected


def test_a_call_whose_result_may_yet_come_is_taken_out_of_a_message_with_answered_ones(bob):
    bob.append(user("go"), *calls("c1", "c2"), result("c2"))
    assert bob.context(recall=False)["messages"][1:] == [*calls("c2"), result("c2")]


def test_a_reasoning_item_goes_with_the_call_that_it_led_to(bob):
    thought = {"type": "reasoning", "summary": [], "encrypted_content": "x"}
    bob.append(user("go"), thought, *calls("c1", shape="responses"))
    assert bob.context(recall=False)["messages"] == [user("go")]
    bob.append(result("c1", shape="responses"))
    assert bob.context(recall=False)["messages"][1] == thought


def test_anthropic_results_open_one_message_and_empty_text_is_left_out(bob):
    first, second = (result(id, shape="anthropic")["content"][0] for id in ("c1", "c2"))
    aside, empty = {"type": "text", "text": "also"}, {"type": "text", "text": ""}
    bob.append(
        user("go"),
        *calls("c1", "c2", shape="anthropic"),
        user([aside, first]),
        user([second, empty]),
    )
    assert bob.context(recall=False)["messages"][2:] == [user([first, second, aside])]


def test_converse_roles_alternate_and_plain_input_takes_their_shape(bob):
    bob.append(user("one", "converse"))
    joined = {"role": "user", "content": [{"text": "one"}, {"text": "two"}]}
    assert bob.context(input="two", recall=False)["messages"] == [joined]


@pytest.mark.parametrize(
    ("shape", "kind"), [("responses", "input_text"), ("anthropic", "text"), ("converse", None)]
)
def test_the_note_is_a_block_of_the_providers_own_kind(bob, shape, kind):
    bob.append(user("I am on the web"), thread="web")
    context = bob.context(input=[user("hi", shape)], recall=False)
    note, said = context["messages"][0]["content"]
    assert (note.get("type"), note["text"], said["text"]) == (kind, context["note"], "hi")


def test_stored_system_messages_stay_out(bob):
    bob.append(
        {"role": "system", "content": "secret"}, user("hi"), {"role": "developer", "content": "x"}
    )
    assert bob.context(recall=False)["messages"] == [user("hi")]


def test_input_that_is_stored_already_is_not_shown_twice(bob):
    first = [wrapped(user("u1"), "u1"), wrapped(assistant("a1"), "a1")]
    bob.append(*first)
    context = bob.context(input=[*first, wrapped(user("u2"), "u2")], recall=False)
    assert context["message_ids"] == ["u1", "a1", "u2"]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_turn_of_120_large_tool_calls_keeps_its_request_and_every_pair(bob, shape):
    steps = [
        [*calls(f"c{n}", shape=shape), result(f"c{n}", words(2000), shape)] for n in range(120)
    ]
    bob.append(*turns(3), user("the request", shape), *(it for step in steps for it in step))
    context = bob.context(recall=False)
    assert_valid(context, 16_000)
    assert context["messages"][0] == user("the request", shape)
    assert context["messages"][-4:] == steps[-2] + steps[-1]


def test_a_request_older_than_the_tail_is_still_kept(bob):
    bob.append(user("the request"))
    for batch in range(2):
        ids = [f"c{batch}-{n}" for n in range(50)]
        bob.append(*(it for id in ids for it in (*calls(id), result(id, words(5000)))))
    for budget in (16_000, 480_000):
        context = bob.context(recall=False, max_tokens=budget)
        assert_valid(context, budget)
        assert context["messages"][0] == user("the request")
        assert context["tokens"]["total"] > budget * 0.6


def test_a_window_of_150000_tokens_is_filled(bob):
    for start in (0, 500):
        bob.append(*turns(500, size=80, start=start))
    context = bob.context(max_tokens=150_000, recall=False)
    assert_valid(context, 150_000)
    assert context["tokens"]["total"] > 100_000


@pytest.mark.parametrize("shape", SHAPES)
def test_an_oversized_result_is_shortened_with_its_id_and_stored_whole(bob, shape):
    huge = result("c1", words(85_000, "start") + " the end", shape)
    bob.append(user("go", shape), *calls("c1", shape=shape), wrapped(huge, "big"))
    context = bob.context(max_tokens=2000)
    assert_valid(context, 2000)
    assert all(part in text_of(context) for part in ("start", "shortened", "big", "the end"))
    assert "message_shortened" in codes(context)
    assert bob.get("messages", id="big")["items"][0]["message"] == huge


@pytest.mark.parametrize("shape", SHAPES)
def test_parallel_results_that_outgrow_the_budget_are_all_shortened(bob, shape):
    ids = [f"c{n}" for n in range(12)]
    results = [result(id, words(900, f"of-{id}"), shape) for id in ids]
    bob.append(user("go", shape), *calls(*ids, shape=shape), *results)
    context = bob.context(max_tokens=2000, recall=False)
    assert_valid(context, 2000)
    assert all(f"of-{id} " in text_of(context) for id in ids)


def test_a_turn_that_cannot_fit_is_an_error(bob):
    ids = [f"c{n}" for n in range(40)]
    bob.append(user("go"), *calls(*ids), *map(result, ids))
    with refused(422, "budget_too_small"):
        bob.context(max_tokens=100)


def test_large_working_memory_gives_way_to_the_budget(bob):
    bob.patch(patch={"notes": words(8000)})
    context = bob.context(input="hi", max_tokens=500)
    assert_valid(context, 500)
    assert codes(context) == ["working_memory_shortened"]


def test_drop_tools_leaves_out_finished_calls_only(bob):
    bob.append(user("one"), *calls("c1"), result("c1"), *calls("c2", tool="keep"), result("c2"))
    bob.append(assistant("ok"), user("two"), *calls("c3"), result("c3"))
    for names, kept in ((True, ["c3"]), (["look"], ["c2", "c3"])):
        messages = bob.context(drop_tools=names, recall=False)["messages"]
        assert [it["tool_call_id"] for it in messages if it["role"] == "tool"] == kept


def test_without_history_there_is_only_system_and_note(bob):
    bob.append(user("I am on the web"), thread="web")
    bob.append(*turns(2))
    bob.patch(patch={"diet": "vegan"})
    context = bob.context(history=False, input="hi")
    assert (context["messages"], context["tokens"]["history"]) == ([], 0)
    assert "vegan" in context["system"]
    assert "on the web" in context["note"]


def test_an_append_can_answer_the_next_context(bob):
    reply = bob.append(user("go"), *calls("c1"), result("c1"), context={"recall": False})
    assert reply["context"]["message_ids"] == [item["id"] for item in reply["items"]]


def test_an_append_whose_context_fails_still_reports_what_it_stored(bob):
    ids = [f"c{n}" for n in range(40)]
    reply = bob.append(user("go"), *calls(*ids), *map(result, ids), context={"max_tokens": 100})
    assert (len(reply["items"]), codes(reply)) == (42, ["context_unavailable"])


def ai_sdk_result(rows):
    part = {"type": "tool-result", "toolCallId": "c1", "output": {"type": "json", "value": rows}}
    return [*calls("c1", shape="ai_sdk"), {"role": "tool", "content": [part]}]


LONG = words(600)
WRITE = {"type": "tool-write", "toolCallId": "c", "state": "output-available", "output": "ok"}
SEARCHED = {"type": "web_search_tool_result", "tool_use_id": "s", "content": [LONG] * 40}
PASSAGES = {"type": "content", "content": [{"type": "text", "text": LONG}] * 40}


@pytest.mark.parametrize(
    "bulky",
    [
        ai_sdk_result([{"text": "hit", "body": LONG}] * 40),
        ai_sdk_result([{"type": "source_file", "body": LONG}] * 40),
        [*calls("c1"), result("c1", [{"type": "file", "path": LONG}] * 40)],
        [{"role": "assistant", "parts": [{**WRITE, "input": {"file": LONG * 40}}]}],
        [assistant([SEARCHED, {"type": "text", "text": "Found it."}])],
        [assistant("So.", reasoning_content=LONG * 40)],
        [user([{"type": "document", "source": PASSAGES}]), assistant("Read.")],
    ],
)
def test_bulk_is_counted_and_shortened_wherever_it_sits(bob, bulky):
    bob.append(user("go"), *bulky)
    assert max(message["tokens"] for message in bob.messages()) > 23_000
    context = bob.context(max_tokens=2000, recall=False)
    assert len(context["messages"]) == len(bulky) + 1
    assert text_of(context).count("lorem") < context["tokens"]["total"] <= 2000


def test_a_step_larger_than_the_tail_is_still_shown(bob):
    ids = [f"c{n}" for n in range(70)]
    bob.append(user("go"), *calls(*ids), *(result(id, words(6000)) for id in ids))
    context = bob.context(recall=False)
    assert_valid(context, 16_000)
    assert len(context["messages"]) == 72


def random_messages(rng, shape, n):
    ids = [f"c{n}-{k}" for k in range(rng.randint(1, 3))]
    results = [result(id, words(rng.choice([3, 60, 900])), shape) for id in ids]
    return rng.choice(
        [
            [user(words(rng.choice([2, 40, 400])), shape)],
            [assistant(words(rng.choice([2, 40])), shape)],
            [user("hello", shape), assistant("hi", shape)],
            [*calls(*ids, shape=shape), *results],
            [*calls(*ids, shape=shape), *results],
            [*calls(*ids, shape=shape), *results[1:]],
            results,
        ]
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.long)])
def test_any_log_gives_a_valid_prompt_whose_stable_part_holds_until_a_cut(bob, shape, seed):
    rng, budget, before = random.Random(f"{shape}{seed}"), 700 * seed, None
    for n in range(50):
        bob.append(*random_messages(rng, shape, n))
        if rng.random() < 0.2:
            bob.patch(patch={"step": n})
        context = bob.context(max_tokens=budget, recall=False)
        assert_valid(context, budget)
        if shape == "converse":
            assert all(a["role"] != b["role"] for a, b in pairwise(context["messages"]))
        if before and not context["cut"]:
            assert context["system"] == before["system"]
            assert context["messages"][: before["stable"]] == before["messages"][: before["stable"]]
        before = context


def test_an_append_that_asks_for_a_context_names_the_message_that_is_too_large(bob):
    with refused(413, saying="messages[2]"):
        bob.append(*turns(1), user("x" * 4_100_000), context={})
