"""The parsers agree with the writers of what they read."""

import io
import json
from contextlib import closing
from datetime import UTC, datetime
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longthread.cli.failure import Unreadable
from longthread.cli.files import Text
from longthread.cli.importers.files import json_text, jsonfile
from longthread.cli.importers.files.parsed import ParsedFile
from longthread.cli.importers.mastra import jsonb
from longthread.cli.importers.options import Options
from longthread.cli.importers.times import Times
from tests.rig.imports import encoded

QUICK = settings(max_examples=40)
_NAMES = st.sampled_from(["messages", "data", "role", "é\n"])
_LEAVES = st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | st.text(max_size=30)
VALUES = st.recursive(
    _LEAVES, lambda it: st.lists(it, max_size=3) | st.dictionaries(_NAMES, it), max_leaves=8
)


def parsed(text, chunk):
    with patch.object(json_text, "CHUNK_CHARACTERS", chunk), closing(ParsedFile()) as file:
        jsonfile.parse(Text("in", io.BytesIO(text.encode()), "utf-8", int), file)
        return [(node.where, file.whole(node.value)) for node in file.children(file.top)]


@QUICK
@given(st.lists(VALUES, min_size=1, max_size=3), st.sampled_from([None, 1]), st.integers(1, 60))
def test_json_is_read_with_its_lines_wherever_the_buffer_ends(values, indent, chunk):
    texts = [json.dumps(value, indent=indent) + "\n" for value in values]
    starts = [1 + "".join(texts[:at]).count("\n") for at in range(len(texts))]
    assert parsed("".join(texts), chunk) == [
        (f"in, line {line}", value) for line, value in zip(starts, values, strict=True)
    ]


@QUICK
@given(st.lists(VALUES, max_size=3), st.integers(1, 60), st.data())
def test_a_cut_array_is_never_taken_for_a_whole_one(values, chunk, data):
    text = json.dumps(values)
    with pytest.raises(Unreadable, match="in, line 1"):
        parsed(text[: data.draw(st.integers(1, len(text) - 1))], chunk)


@QUICK
@given(VALUES)
def test_jsonb_is_read(value):
    assert jsonb.decode(encoded(value)) == value
    with pytest.raises(ValueError, match="JSONB"):
        jsonb.decode(encoded(value)[:-1])


@QUICK
@given(
    st.datetimes(datetime(1980, 1, 1), datetime(2060, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
    st.sampled_from(
        [
            *("%Y-%m-%dT%H:%M:%S%z", "%Y/%m/%d %H:%M:%S UTC", "%d.%m.%Y %H:%M:%S", "%Y%m%d%H%M%S"),
            *("%d/%m/%y %I:%M:%S %p", "%A, %B %d, %Y %I:%M:%S%p", "%d-%b-%Y %H:%M:%S", "%c"),
        ]
    ),
)
def test_a_time_is_read_back_from_each_spelling(moment, spelling):
    moment, times = moment.replace(microsecond=0), Times(Options(dates="day-first"))
    assert times.read(moment.strftime(spelling)) == moment
    assert times.read(moment.timestamp()) == times.read(int(moment.timestamp()) * 1000) == moment


@pytest.mark.parametrize(
    ("text", "local"),
    [
        ("Thu Apr 02 2026 08:30:00 GMT+0100 (British Summer Time)", "2026-04-02T08:30:00+01:00"),
        ("2026-04-02 08:30 UTC-8", "2026-04-02T08:30:00-08:00"),
        ("2026年4月2日 8:30", "2026-04-02T08:30:00+00:00"),
        ("[8:30 pm, 22/04/69]", "2069-04-22T20:30:00+00:00"),
        ("Tues, 7 April 2026 13:00 PM", "2026-04-07T13:00:00+00:00"),
    ],
)
def test_a_time_keeps_the_offset_that_it_states(text, local):
    assert Times(Options()).read_local(text).isoformat() == local


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01 13:00 am",
        "09:00",
        "March 2026",
        "14 March",
        "Monday",
        "2026-13-01 9:00",
        "May 1-5",
        "3-4 March 2026",
        "1 2 2026",
        "1/2-2026",
        "010226 9:00",
    ],
)
def test_an_impossible_or_partial_time_is_named_and_not_guessed(text):
    with pytest.raises(ValueError, match=f"the time '{text}' cannot be read"):
        Times(Options()).read(text)


@pytest.mark.parametrize("chunk", [1, 7, 1_000])
def test_what_tools_add_to_json_is_passed_over_but_not_inside_a_string(chunk):
    words = "NaN, ] // # ``` \ufeff \ud83d"
    value = f'{{"a": [NaN, -Infinity, {10**30},\n], "b": {json.dumps(words)},}}'
    text = f"```json\n// It's \"open\n{value}\n\ufeff# Next\n{value}\x1a\n```"
    expected = {"a": [None, None, 10**30], "b": words}
    assert parsed(text, chunk) == [("in, line 3", expected), ("in, line 6", expected)]
