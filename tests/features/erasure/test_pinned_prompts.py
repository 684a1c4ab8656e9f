"""Working memory that is removed stays in no pin."""

import pytest

from tests.rig.talk import assistant, text_of, user


def pin(client, agent="default"):
    for thread in ("main", "other"):
        client.append(user("Hello"), assistant("Hi"), thread=thread)
        client.context(thread=thread, agent=agent, input="And now?", recall=False)


@pytest.mark.parametrize("scope", ["resource", "thread"])
def test_cleared_working_memory_is_gone_once_the_due_work_is_done(watched, carol, scope):
    carol.patch(patch={"home": "Zanzibar"}, scope=scope)
    pin(carol)
    carol.patch(patch={"boat": "Calypso"}, scope=scope)
    assert "Calypso" in carol.context(input="And then?", recall=False)["note"]
    carol.delete("working-memory", scope=scope)
    watched.drain(carol.resource)
    assert "zanzibar" not in watched.stored() and "calypso" not in watched.stored()
    assert "Hello" in text_of(carol.context())


def test_a_removed_field_stays_only_in_the_history_of_revisions(watched, carol, agent):
    carol.patch(patch={"home": "Zanzibar", "name": "Carol"})
    carol.patch(patch={"mood": "calm"}, agent=agent)
    pin(carol)
    pin(carol, agent)
    carol.patch(remove=["/home"])
    watched.drain(carol.resource)
    pinned = watched.values(watched.stack.redis.client.keys("*:pins"))
    assert len(pinned) >= 2 and "Zanzibar" not in str(pinned)
    assert "Carol" in carol.context()["system"]
    assert not carol.context(agent=agent, recall=False)["cut"]
