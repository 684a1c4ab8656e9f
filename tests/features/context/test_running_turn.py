"""The running turn arrives whole, and what must go is old media, then tool output, then words."""

import base64
import json
import struct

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

CONTRACT = "\n".join(f"Clause {n}: {words(18)}" for n in range(1000))


def block(kind, media_type, data):
    source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}
    return {"type": kind, "source": source}


def picture(size, edge=2000, shade=0):
    header = struct.pack(">I4sIIBBBBB", 13, b"IHDR", edge, edge, 8, 2, 0, 0, 0)
    return block("image", "image/png", b"\x89PNG\r\n\x1a\n" + header + bytes([shade]) * size)


def pdf(pages, size=400_000):
    return block("document", "application/pdf", b"%PDF-1.4 " + b"/Type/Page " * pages + bytes(size))


def asking(*blocks):
    return user([*blocks, {"type": "text", "text": "What is this?"}])


def step(client, n, output="ok", shape="chat", **options):
    said = [*calls(f"c{n}", shape=shape), result(f"c{n}", output, shape)]
    return client.append(*said, context={"recall": False, **options})["context"]


def extends(before, after):
    return not after["cut"] and after["messages"][: len(before["messages"])] == before["messages"]


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize(
    ("request_", "is_over"),
    [
        ([asking(pdf(1))], False),
        ([asking(*[picture(300, edge=64)] * 10)], False),
        ([asking(*[picture(300)] * 12)], True),
        ([user(CONTRACT)], True),
        ([user([pdf(9)]), user("Sum that up.")], True),
    ],
    ids=["pdf", "small images", "large images", "contract", "a file, then its question"],
)
def test_the_default_budget_yields_to_the_request(bob, request_, is_over, is_stored):
    bob.append(*turns(5))
    if is_stored:
        bob.append(*request_)
    context = bob.context(input=[] if is_stored else request_, recall=False)
    assert context["messages"][-len(request_) :] == request_
    assert ("over_budget" in codes(context)) == is_over == (context["tokens"]["total"] > 16_000)
    assert len(context["messages"]) == len(request_) + (0 if is_over else 10)
    assert "message_shortened" not in codes(context)


def test_a_large_request_stays_whole_through_its_tool_loop_and_is_shortened_after(bob):
    before = bob.append(user(CONTRACT), context={"recall": False})["context"]
    for n in range(4):
        before, last = step(bob, n, words(500)), before
        assert extends(last, before)
    bob.append(assistant("Signed."))
    after = bob.context(input="And clause 999?", recall=False)
    assert_valid(after, 16_000)
    assert after["cut"]
    assert "Clause 999:" in text_of(after)
    bob.append(user("And clause 999?"), assistant("Fine."))
    assert extends(after, bob.context(input="Thanks", recall=False))


def test_a_budget_that_the_caller_set_is_never_exceeded(bob, agent):
    bob.put("agents", agent=agent, context={"max_tokens": 16_000})
    bob.patch(patch={"notes": words(3000)})
    for options in ({"max_tokens": 16_000}, {"agent": agent}):
        with refused(422, "budget_too_small", saying="The running turn needs 2"):
            bob.context(input=CONTRACT, **options)
    context = bob.context(input=words(1900), max_tokens=2000)
    assert_valid(context, 2000)
    assert context["messages"] == [user(words(1900))]
    bob.append(user(words(1700)))
    assert_valid(step(bob, 0, words(900), max_tokens=2000), 2000)
    assert bob.context(input=CONTRACT, max_tokens=2000, history=False)["messages"] == []


def test_the_default_budget_refuses_no_step_however_wide(bob):
    ids = [f"c{n}" for n in range(900)]
    bob.append(user("go"), *calls(*ids, tool=words(14)), *map(result, ids))
    context = bob.context(recall=False)
    assert len(context["messages"]) == 902
    assert "over_budget" in codes(context)


def test_a_new_result_that_fits_is_whole_and_history_makes_way(bob):
    output = "\n".join(f"{n}: {words(20)}" for n in range(500))
    bob.append(*turns(100, size=40), user("Read it."))
    context = step(bob, 0, output)
    assert_valid(context, 16_000)
    assert context["messages"][-1] == result("c0", output)
    assert extends(context, step(bob, 1))


def test_the_failure_in_a_long_log_reaches_the_prompt_and_the_observer(rig, bob, model):
    lines = [f"tests/test_{n % 9}.py::test_case_{n} PASSED" for n in range(6000)]
    lines[3100] = "tests/test_tax.py::test_rounding FAILED"
    bob.append(user("Run the tests."))
    context = step(bob, 0, "\n".join(lines))
    assert_valid(context, 16_000)
    assert all(line in text_of(context) for line in (lines[0], lines[3100], lines[-1]))
    bob.post("observe")
    rig.drain(bob.resource, "observe")
    assert any(lines[3100] in asked.user for asked in model.asked)


def test_when_bytes_run_short_the_oldest_photos_go_and_no_words(bob):
    bob.append(*turns(30))
    photos = [asking(picture(1_200_000, shade=n)) for n in range(3)]
    for photo in photos:
        bob.append(photo)
    context = bob.context(max_tokens=100_000, recall=False)
    assert context["messages"][:60] == turns(30)
    assert context["messages"][-1] == photos[-1]
    assert "[attachment left out]" in json.dumps(context["messages"][60])
    bob.append(assistant("Three photos."))
    assert extends(context, bob.context(input="Thanks", max_tokens=100_000, recall=False))


def test_old_pictures_and_then_old_tool_output_go_before_old_words(bob):
    bob.append(
        user("First words."), assistant("Yes."), asking(picture(300, edge=500)), assistant("A sky.")
    )
    bob.append(user("Look."), *calls("c"), result("c", words(2500, "found")), assistant("Seen."))
    context = bob.context(max_tokens=6000, recall=False)
    while not context["cut"]:
        context = bob.append(*turns(2), context={"max_tokens": 6000, "recall": False})["context"]
    assert context["messages"][0] == user("First words.")
    assert all(part in text_of(context) for part in ("attachment left out", "found", "shortened"))
    after = bob.append(*turns(1), context={"max_tokens": 6000, "recall": False})["context"]
    assert extends(context, after)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_query_on_a_tool_step_is_recalled_after_it(rig, bob, shape):
    bob.append(wrapped(user("The staging cluster is called heron."), at="2026-01-01"), thread="old")
    rig.drain(bob.resource)
    bob.append(user("Tidy the changelog.", shape), context={})
    first = step(bob, 0, shape=shape, recall=True)
    asked = {"query": "What is the staging cluster called?"}
    second = step(bob, 1, shape=shape, recall=asked)
    assert "heron" not in text_of(first)
    assert "heron" in json.dumps(second["messages"][-1])
    assert "heron" in second["note"]
    assert extends(first, second)
    assert second["breakpoints"][-1] == len(second["messages"]) - 1
    third = step(bob, 2, shape=shape, recall=asked)
    assert extends(second, third)
    assert json.dumps(third["messages"]).count("heron") == 1
    assert extends(third, step(bob, 3, shape=shape, recall=True))
    bob.append(assistant("Done.", shape))
    assert "heron" not in text_of(bob.context(input="Thanks", recall=False))
