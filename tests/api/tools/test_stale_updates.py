"""A model changes working memory from what its prompt showed, while others change it too."""

from hypothesis import given
from hypothesis import strategies as st

from longthread.features.working_memory.stale import rebased
from tests.rig.talk import user
from tests.rig.tool_use import mistake, use


def shown(bob, value):
    if value:
        bob.put("working-memory", value=value)
    for thread in "ab":
        bob.context(thread=thread, input="Hello")


def update(bob, thread, **arguments):
    return use(bob, "update_working_memory", arguments, thread=thread)


def stored(bob):
    return bob.get("working-memory")["value"]


def test_a_stale_list_keeps_what_another_thread_added_and_removed(bob):
    shown(bob, {"allergies": ["peanut", "egg"], "city": "Oslo"})
    update(bob, "a", append={"/allergies": ["sesame"]}, remove=["/allergies/1"])
    update(bob, "a", patch={"city": "Porto"})
    result = update(bob, "b", patch={"allergies": ["peanut", "egg", "milk"], "city": "Oslo"})
    assert stored(bob) == {"allergies": ["peanut", "milk", "sesame"], "city": "Porto"}
    assert "their changes were kept" in result


def test_two_threads_that_both_saw_no_document_lose_nothing(bob):
    shown(bob, None)
    update(bob, "a", patch={"allergies": ["sesame"]})
    update(bob, "b", patch={"allergies": ["milk"]})
    assert stored(bob) == {"allergies": ["milk", "sesame"]}


def test_a_stale_text_is_refused_with_the_current_one_until_it_has_the_change(bob):
    shown(bob, "Allergies: peanut\nCity: Oslo")
    update(bob, "a", edits=[{"old": "peanut", "new": "peanut, sesame"}])
    stale = {"text": "Allergies: peanut\nCity: Porto"}
    for _ in range(2):
        assert "peanut, sesame" in mistake(bob, "update_working_memory", stale, thread="b")
    update(bob, "b", text="Allergies: peanut, sesame\nCity: Porto")
    assert stored(bob) == "Allergies: peanut, sesame\nCity: Porto"


def test_removing_by_a_stale_index_is_refused(bob):
    shown(bob, {"pets": ["eel", "cat", "dog"]})
    update(bob, "a", remove=["/pets/0"])
    mistake(bob, "update_working_memory", {"remove": ["/pets/1"]}, thread="b")
    assert stored(bob) == {"pets": ["cat", "dog"]}


def test_a_model_may_drop_what_it_wrote_read_or_was_told_in_a_later_prompt(bob):
    shown(bob, {"pets": ["eel"]})
    update(bob, "a", append={"/pets": ["cat", "dog", "hen"]})
    update(bob, "a", patch={"pets": ["eel", "cat", "dog"]})
    assert stored(bob) == {"pets": ["eel", "cat", "dog"]}
    use(bob, "read_working_memory", thread="b")
    update(bob, "b", patch={"pets": ["eel", "cat"]})
    assert stored(bob) == {"pets": ["eel", "cat"]}
    update(bob, "b", append={"/pets": ["owl"]})
    bob.append(user("Hello"), thread="a")
    bob.context(thread="a", input="The owl has left.")
    update(bob, "a", patch={"pets": ["eel", "cat"]})
    assert stored(bob) == {"pets": ["eel", "cat"]}


ITEMS = st.lists(st.integers(0, 6), unique=True)


@given(ITEMS, ITEMS, ITEMS)
def test_a_merged_list_has_what_either_side_added_and_nothing_that_either_removed(seen, now, sent):
    merged = rebased(sent, seen, now)
    before, theirs, ours = set(seen), set(now), set(sent)
    expected = (theirs | ours) - (before - theirs) - (before - ours)
    assert sorted(now if merged is None else merged) == sorted(expected)
