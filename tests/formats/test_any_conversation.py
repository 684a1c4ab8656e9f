"""Whatever was stored, whole or damaged, each format gets a prompt that its provider takes."""

import json
import random
import re

import pytest

from longthread.formats.message import Message
from longthread.runtime import tokens
from tests.rig.conversations import PNG, WRITERS, damaged
from tests.rig.provider_rules import FORMATS, assert_follows_rules, objects_in
from tests.rig.provider_types import assert_messages_accepted


def checked(client, format, budget):
    context = client.context(format=format, max_tokens=budget, recall=False)
    messages = context["messages"]
    assert_follows_rules(messages, format)
    if format != "ai-sdk":
        assert_messages_accepted(messages, format)
    counted = tokens.count(context["system"]) + sum(
        Message.read(raw).count_tokens() for raw in messages
    )
    assert counted <= context["tokens"]["total"] <= budget
    assert len(context["message_ids"]) == len(messages)
    return context


def said_in(messages):
    return set(re.findall(r"said\d+", json.dumps(messages)))


@pytest.mark.parametrize("shape", WRITERS)
def test_no_word_is_lost_and_no_picture_becomes_text(bob, shape):
    stored = WRITERS[shape](random.Random(shape)).conversation(5)
    bob.append(*stored)
    for format in FORMATS:
        sent = checked(bob, format, 200_000)["messages"]
        assert said_in(sent) == said_in(stored), format
        texts = [
            block.get(name)
            for block in objects_in(sent)
            for name in ("text", "content", "output", "value")
        ]
        assert not any(PNG in text for text in texts if isinstance(text, str)), format


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("shape", WRITERS)
def test_a_damaged_conversation_is_valid_in_every_format_at_any_budget(bob, shape, seed):
    rng = random.Random(f"{shape}{seed}")
    bob.append(*damaged(WRITERS[shape](rng).conversation(4), rng))
    for format in FORMATS:
        checked(bob, format, rng.choice([1_500, 3_000, 6_000, 50_000]))


@pytest.mark.parametrize("format", FORMATS)
def test_the_stable_part_holds_until_a_cut_as_a_damaged_conversation_grows(bob, format):
    rng, before = random.Random(format), None
    writers = [WRITERS[format](rng), rng.choice(list(WRITERS.values()))(rng)]
    for message in (raw for writer in writers for raw in damaged(writer.conversation(3), rng)):
        bob.append(message)
        context = checked(bob, format, 6_000)
        if before and not context["cut"]:
            assert context["messages"][: before["stable"]] == before["messages"][: before["stable"]]
        before = context
