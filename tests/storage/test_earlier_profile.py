"""A resource that an earlier release stored gets a profile."""

from tests.rig.observing import profile, revise, system


def test_its_memories_are_shown_until_the_profile_has_taken_them_in(opened, model):
    with opened("2") as (rig, _):
        alice = rig.client("alice")
        known = [it["text"] for it in alice.memories(kinds=["observation", "reflection"])]
        assert any(text in system(alice) for text in known)
        revise(rig, alice, model, ("identity", "All about Alice", *known))
        assert profile(alice) == ["All about Alice"]
        assert not any(text in system(alice) for text in known)
