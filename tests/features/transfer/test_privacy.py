"""What a private agent wrote stays private in the vault that imports it."""

import uuid

import pytest

from tests.rig.client import Client
from tests.rig.talk import refused, user


def vault(rig):
    key = rig.client().post("keys", vault=str(uuid.uuid4()), access="admin")["key"]
    return Client(rig.stack.url, key, "ana")


@pytest.fixture
def records(rig):
    source = vault(rig)
    for name in ("analyst", "unused"):
        source.put("agents", agent=name, private=True)
    source.append(user("She is likely to churn."), thread="notes", agent="analyst")
    source.append(user("Hello."), thread="chat")
    return source.get("export")["items"]


def test_the_agent_becomes_private_in_a_vault_that_lacks_it(rig, records):
    other = vault(rig)
    other.post("import", records=records)
    assert records[0]["private_agents"] == ["analyst"]
    assert "churn" not in str(
        other.context(thread="new", input="Is she likely to churn?")["system"]
    )
    with refused(403):
        other.context(thread="notes")
    assert "churn" in str(other.context(thread="notes", agent="analyst"))


def test_an_import_is_refused_where_that_would_change_another_agent(rig, records):
    other = vault(rig)
    other.put("agents", agent="analyst")
    fixed = vault(rig).post("keys", resource="ana", access="write")["key"]
    for client in (other, Client(other.url, fixed, "ana")):
        with refused(422, saying="was private"):
            client.post("import", records=records)
        assert not client.get("threads")["items"]
    other.post("import", records=[records[0] | {"private_agents": []}, *records[1:]])
    assert "churn" in str(other.context(thread="notes"))


def test_an_import_that_is_refused_or_only_tried_makes_no_agent_private(rig, records):
    other = vault(rig)
    with refused(422, saying="version 2"):
        other.post("import", records=[{**records[0], "version": 2}])
    other.post("import", records=records, dry_run=True)
    assert other.get("agents", agent="analyst")["private"] is False
