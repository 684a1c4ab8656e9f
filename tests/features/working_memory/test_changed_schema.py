import pytest

from tests.rig.talk import codes, refused

SCHEMA = {
    "type": "object",
    "properties": {
        "age": {"type": "integer"},
        "name": {"type": "string"},
        "pets": {"items": {"type": "string"}},
    },
    "required": ["name"],
    "additionalProperties": False,
}


@pytest.fixture
def patch(bob, agent):
    bob.patch(agent=agent, patch={"age": "forty", "city": "Oslo", "shoe": 43, "pets": [1, 2]})
    bob.put("agents", agent=agent, working_memory={"schema": SCHEMA})
    return lambda **change: bob.patch(agent=agent, **change)


def test_a_read_says_all_that_no_longer_fits(bob, agent, patch):
    document = bob.get("working-memory", agent=agent)
    assert codes(document) == ["schema_mismatch"]
    assert all(
        fault in document["warnings"][0]["detail"] for fault in ("/age", "name", "city", "/pets/1")
    )
    told = bob.post("tools/call", agent=agent, name="read_working_memory")["text"]
    assert "does not fit the schema" in told


def test_it_can_be_mended_one_field_at_a_time(patch):
    steps = [{"patch": {"age": 40}}, {"remove": ["/city"]}, {"remove": ["/pets/0"]}]
    for step in (*steps, {"patch": {"name": "Bob", "pets": []}}):
        assert codes(patch(**step)) == ["schema_mismatch"]
    assert "warnings" not in patch(remove=["/shoe"])


@pytest.mark.parametrize(
    "change", [{"age": "fifty"}, {"age": 40, "name": 7}, {"hat": 1}, {"pets": [1, 2, 2]}]
)
def test_a_patch_that_adds_a_fault_is_still_refused(patch, change):
    with refused(422, "schema_violation"):
        patch(patch=change)


def test_a_document_of_the_other_kind_is_named_too(bob, agent, patch):
    bob.put("agents", agent=agent, working_memory={"template": "Name:"})
    assert "must be text" in bob.get("working-memory", agent=agent)["warnings"][0]["detail"]
