"""What holds for threads of mixed shapes, and for any message that can be stored."""

import uuid

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from longthread.formats.conversion.converter import convert
from longthread.formats.message import Message
from tests.rig.shapes import FORMATS, THINKING, converted, exchange, text
from tests.rig.talk import (
    SHAPES,
    assert_valid,
    assistant,
    calls,
    result,
    user,
    words,
)


@st.composite
def turn(draw):
    shapes, sizes = st.sampled_from(SHAPES), st.sampled_from([3, 40, 300])
    messages = [user(words(draw(sizes)), draw(st.sampled_from(["chat", "anthropic", "converse"])))]
    for ids in draw(st.lists(st.sampled_from(["a", "ab", "."]), max_size=2)):
        answered = draw(st.permutations(ids))[draw(st.integers(0, 1)) :]
        messages += calls(*ids, shape=draw(shapes))
        messages += [result(id, words(draw(sizes)), draw(shapes)) for id in answered]
    parts = [exchange("a", words(draw(sizes))), text("So.")]
    endings = [
        [],
        [assistant("Done.")],
        [{"role": "assistant", "parts": parts}],
        *THINKING.values(),
    ]
    return messages + draw(st.sampled_from(endings))


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(turn(), min_size=2, max_size=4), st.sampled_from(FORMATS))
def test_a_thread_of_mixed_shapes_is_valid_within_budget_and_stable(bob, turns, format):
    client, before = bob.of(str(uuid.uuid4())), None
    for messages in turns:
        client.append(*messages)
        context = converted(client, format, 1_000)
        if format != "responses":
            assert_valid(context, 1_000)
        if before and not context["cut"]:
            stable = before["stable"]
            assert context["messages"][:stable] == before["messages"][:stable]
        before = context


FIELDS = """type text source data url image_url file image document format bytes output toolResult
toolUse toolUseId content state toolCallId toolInvocation result value is_error id name tool_use_id
citationsContent mediaType status"""
WORDS = """image file document text tool_use tool_result tool-result tool-x output-available content
result data:;base64, é"""
NAMES = st.sampled_from(FIELDS.split())
LEAVES = st.none() | st.booleans() | st.integers(0, 1) | st.sampled_from(WORDS.split())
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner), max_leaves=6
)
BLOCKS = st.builds(
    lambda kind, rest: {**rest, **kind},
    st.dictionaries(st.just("type"), LEAVES),
    st.dictionaries(NAMES, VALUES, max_size=4),
)


@settings(max_examples=150)
@given(
    st.sampled_from(["user", "assistant", "tool"]),
    st.lists(BLOCKS | LEAVES, min_size=1, max_size=3),
)
def test_any_storable_message_converts_and_is_counted_exactly(role, content):
    message = Message.read({"role": role, "content": content})
    for format in () if message.is_blank else FORMATS:
        outcome = convert(message, format, 1)
        counted = sum(written.count_tokens() for written in outcome.messages)
        assert message.count_tokens() + outcome.added_tokens(message) == counted
