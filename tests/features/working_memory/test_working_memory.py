import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rig import contention
from tests.rig.talk import codes, refused

PROFILE = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "tags": {"type": "array", "items": {"type": "string"}, "default": []},
    },
    "additionalProperties": False,
}


def value(client, **address):
    return client.get("working-memory", **address)["value"]


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        ({}, {"patch": {"a": {"b": 1, "c": None}}}, {"a": {"b": 1}}),
        ({"tags": [], "o": {}}, {"patch": {"x": 1}}, {"tags": [], "o": {}, "x": 1}),
        ({"a": 1, "n": 2**60 + 1}, {"patch": {"a": True}}, {"a": True, "n": 2**60 + 1}),
        ({"a": [0, 1, 2, 3]}, {"remove": ["/a/1", "/a/2", "/a/1", "/b/c"]}, {"a": [0, 3]}),
        ({"a/b": 1, "~": 2}, {"remove": ["/a~1b", "/~0"]}, {}),
        ({"a": [1]}, {"append": {"/a": [2], "/b/c": [None]}}, {"a": [1, 2], "b": {"c": [None]}}),
        ({"a": [1]}, {"increment": {"/a/0": 2, "/b": 0.5}}, {"a": [3], "b": 0.5}),
        ({}, {"patch": {"n": 1}, "increment": {"/n": 1}}, {"n": 2}),
        ("a b", {"edits": [{"old": "b", "new": "c"}, {"old": "", "new": "d"}]}, "a c\nd"),
    ],
)
def test_each_operation(bob, before, change, after):
    bob.put("working-memory", value=before)
    assert repr(bob.patch(**change)["value"]) == repr(value(bob)) == repr(after)


@pytest.mark.parametrize(
    ("before", "change"),
    [
        ({"a": "x"}, {"patch": {"b": 1}, "increment": {"/a": 1}}),
        ({"a": True}, {"increment": {"/a": 1}}),
        ({"a": 1e308}, {"increment": {"/a": 1e308}}),
        ({"a": {}}, {"append": {"/a": [1]}}),
        ({"a": 1}, {"append": {"/a/b": [1]}}),
        ({"a": 1}, {"edits": [{"old": "a", "new": "b"}]}),
        ("a a", {"edits": [{"old": "a", "new": "b"}]}),
        ("a", {"edits": [{"old": "a", "new": "b"}, {"old": "z", "new": "y"}]}),
        ("a", {"patch": {"a": 1}}),
    ],
)
def test_a_change_that_does_not_apply_changes_nothing(bob, before, change):
    stored = bob.put("working-memory", value=before)
    with refused(422, "inapplicable_change"):
        bob.patch(**change)
    assert bob.get("working-memory") == stored


def test_an_empty_patch_changes_nothing(bob):
    assert bob.patch(patch={}) == {"value": None, "revision": 0}
    stored = bob.patch(patch={"city": "Oslo"})
    assert bob.patch(patch={}) == bob.patch() == stored


def test_the_result_is_checked_against_the_schema(bob, agent):
    bob.put("agents", agent=agent, working_memory={"schema": PROFILE})
    bob.patch(agent=agent, append={"/tags": ["x"]})
    with refused(422, "schema_violation", saying="/tags/1") as error:
        bob.patch(agent=agent, append={"/tags": [7]})
    assert error.value.problem["path"] == "/tags/1"
    assert bob.patch(agent=agent, patch={"name": "Bo"})["value"] == {"tags": ["x"], "name": "Bo"}


@pytest.mark.parametrize("schema", [{"type": "nonsense"}, {"$ref": "http://127.0.0.1:9/s.json"}])
def test_an_unusable_schema_is_refused(bob, agent, schema):
    with refused(422, saying="working_memory.schema"):
        bob.put("agents", agent=agent, working_memory={"schema": schema})


def test_a_template_is_shown_blank_and_edited_in_place(bob, agent):
    bob.put("agents", agent=agent, working_memory={"template": "Name:\nCity:"})
    assert "Name:\nCity:" in bob.context(agent=agent, preview=True)["system"]
    edited = bob.patch(agent=agent, edits=[{"old": "City:", "new": "City: Oslo"}])
    assert edited["value"] == "Name:\nCity: Oslo"
    with refused(422):
        bob.put("working-memory", agent=agent, value={"a": 1})


def test_a_patch_past_the_cap_is_refused_with_both_sizes(bob):
    bob.patch(patch={"a": "x" * 40_000})
    with refused(413, saying="65536") as error:
        bob.patch(patch={"b": "x" * 40_000})
    assert error.value.problem["size"] > 80_000
    assert list(value(bob)) == ["a"]


def test_a_stale_revision_is_refused_with_the_current_value(bob):
    bob.put("working-memory", value={"a": 1}, if_revision=0)
    with refused(409, "stale_revision") as error:
        bob.patch(patch={"a": 2}, if_revision=0)
    assert (error.value.problem["value"], error.value.problem["revision"]) == ({"a": 1}, 1)


def test_each_agent_and_scope_has_its_own_document(bob):
    addresses = [{}, {"agent": "other"}, {"scope": "thread"}, {"scope": "thread", "thread": "t"}]
    for n, address in enumerate(addresses):
        bob.patch(patch={"n": n}, **address)
    assert [value(bob, **address) for address in addresses] == [{"n": n} for n in range(4)]


def test_an_empty_scope_warns_of_the_other(bob):
    bob.patch(patch={"a": 1}, scope="thread")
    assert codes(bob.get("working-memory")) == ["working_memory_other_scope"]
    assert codes(bob.context()) == ["working_memory_other_scope"]
    assert codes(bob.context(scope="thread")) == []


def test_history_is_recent_and_a_clear_takes_it_but_not_the_revision(bob):
    for _ in range(52):
        bob.patch(increment={"/n": 1})
    revisions = [
        revision for page in bob.pages("working-memory/history", limit=20) for revision in page
    ]
    assert [(past["revision"], past["value"]["n"]) for past in revisions] == [
        (n, n) for n in range(52, 2, -1)
    ]
    assert bob.delete("working-memory") == {"value": None, "revision": 53}
    assert bob.get("working-memory/history")["items"] == []
    assert bob.patch(patch={"a": 1})["revision"] == 54


def test_a_repeated_patch_gets_its_first_answer(bob):
    first = bob.patch(increment={"/n": 1}, once=bob.resource)
    bob.patch(increment={"/n": 10})
    assert bob.patch(increment={"/n": 1}, once=bob.resource) == first
    assert value(bob) == {"n": 11}


def test_sixteen_writers_lose_and_double_nothing_on_a_slow_and_lossy_wire():
    outcome = contention.measure()
    assert outcome.replies_lost > 0
    assert (outcome.lost, outcome.doubled) == (0, 0)


names = st.sampled_from("abc")
leaves = st.none() | st.booleans() | st.integers() | st.text(max_size=3) | st.just([None, {}])
documents = st.dictionaries(
    names, st.recursive(leaves, lambda inner: st.dictionaries(names, inner), max_leaves=6)
)


def leaves_of(node, path=()):
    if not isinstance(node, dict):
        return {path: node}
    return {
        at: leaf
        for name, child in node.items()
        for at, leaf in leaves_of(child, (*path, name)).items()
    }


def paths_of(node, path=()):
    children = node.items() if isinstance(node, dict) else ()
    return {path}.union(*(paths_of(child, (*path, name)) for name, child in children))


def test_a_merge_sets_what_the_patch_names_and_nothing_else(bob):
    @settings(max_examples=60)
    @given(documents, documents)
    def check(before, patch):
        bob.put("working-memory", value=before)
        merged = bob.patch(patch=patch)
        given_leaves, named = leaves_of(patch), paths_of(patch)
        untouched = {
            path: leaf
            for path, leaf in leaves_of(before).items()
            if path not in named and not any(path[:n] in given_leaves for n in range(len(path)))
        }
        written = {path: leaf for path, leaf in given_leaves.items() if leaf is not None}
        assert leaves_of(merged["value"]) == untouched | written
        assert bob.patch(patch=patch) == merged

    check()


def test_edits_stop_as_soon_as_the_text_is_far_too_large(bob):
    with refused(413, saying="The text"):
        bob.patch(edits=[{"old": "", "new": "x" * 200_000}, {"old": "absent", "new": ""}])
