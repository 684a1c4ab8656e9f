"""The front of the prompt changes only at a cut."""

from tests.rig.talk import assistant, calls, codes, result, text_of, turns, user, words, wrapped


def thinking(n):
    thought = {"type": "thinking", "thinking": f"thought {n}", "signature": "sig"}
    return assistant([thought, {"type": "text", "text": words(30)}])


def opens(first, second):
    stable = first["messages"][: first["stable"]]
    return first["system"] == second["system"] and second["messages"][: len(stable)] == stable


def test_the_prefix_holds_between_cuts_and_cuts_are_few(bob):
    before, cuts = None, 0
    for n in range(60):
        question, answer = turns(1, start=n)
        if n % 5 == 0:
            bob.patch(patch={"turn": n})
        context = bob.context(input=[question], max_tokens=2000, recall=False)
        assert context["stable"] == len(context["messages"]) - 1
        assert not before or opens(before, context) != context["cut"]
        assert f'"turn":{n - n % 5}' in context["system"] + context["note"]
        before, cuts = context, cuts + context["cut"]
        bob.append(question, answer)
    assert 2 <= cuts <= 6
    assert codes(context) == ["observer_behind"]


def test_a_change_to_working_memory_is_in_the_note_and_a_removal_is_a_cut(bob):
    bob.patch(patch={"city": "Oslo", "pin": "1234"})
    bob.append(*turns(1))
    first = bob.context(input="a")
    bob.patch(patch={"city": "Porto"})
    second = bob.context(input="b")
    assert opens(first, second)
    assert '{"city":"Porto"}' in second["note"]
    bob.patch(remove=["/pin"])
    third = bob.context(input="c")
    assert third["cut"]
    assert "1234" not in text_of(third)


def test_a_tool_loop_sees_the_same_prefix_note_included(rig, bob):
    bob.append(wrapped(user("My cat is called Miso"), at="2026-01-01"), thread="old")
    rig.drain(bob.resource)
    first = bob.context(input="What is my cat called?")
    assert "Miso" in first["note"]
    bob.append(user("What is my cat called?"), *calls("c1"), result("c1"))
    bob.append(user("My cat is called Tofu too"), thread="old")
    bob.patch(patch={"cats": 2})
    rig.drain(bob.resource)
    second = bob.context()
    assert (second["system"], second["messages"][0]) == (first["system"], first["messages"][0])
    bob.append(assistant("Miso."))
    third = bob.context(input="Any other cat?")
    assert third["messages"][0] == user("What is my cat called?")
    assert "Tofu" in third["note"]


def test_a_long_tool_loop_is_cut_in_large_steps(bob):
    before, cuts = bob.append(user("the request"), context={})["context"], 0
    for n in range(40):
        context = bob.append(*calls(f"c{n}"), result(f"c{n}", words(600)), context={})["context"]
        assert context["messages"][0] == user("the request")
        assert (
            context["cut"] or context["messages"][: len(before["messages"])] == before["messages"]
        )
        before, cuts = context, cuts + context["cut"]
    assert 1 <= cuts <= 4


def test_signed_reasoning_keeps_its_notes_and_is_dropped_when_its_prefix_changes(bob):
    before, cut_at = None, None
    for n in range(30):
        bob.patch(patch={"turn": n})
        context = bob.context(input=f"question {n}", max_tokens=1200)
        if context["cut"]:
            cut_at = n
            assert "signature" not in text_of(context)
            assert "reasoning_dropped" in codes(context)
        elif before:
            assert context["messages"][:-2] == before["messages"]
            assert context["messages"][-2] == thinking(n - 1)
        bob.append(user(f"question {n}"), thinking(n))
        before = context
    assert cut_at


def test_reasoning_goes_with_a_note_that_lasts_one_turn(bob):
    bob.append(user("elsewhere"), thread="web")
    assert bob.context(input="one", notes="turn")["note"]
    bob.append(user("one"), thinking(1))
    assert "signature" not in text_of(bob.context(input="two", notes="turn"))


def test_editing_an_earlier_message_drops_the_reasoning_after_it(bob):
    bob.append(wrapped(user("one"), "u1"), thinking(1))
    assert "signature" in text_of(bob.context(input="two"))
    bob.append(wrapped(user("uno"), "u1"))
    context = bob.context(input="two")
    assert context["cut"]
    assert "signature" not in text_of(context)


def test_a_deleted_message_leaves_a_pinned_note_at_once(rig, bob):
    bob.append(wrapped(user("My locker code is 4471"), "secret"), thread="old")
    rig.drain(bob.resource)
    bob.append(user("What is my locker code?"), *calls("c1"), result("c1"))
    assert "4471" in bob.context()["note"]
    bob.delete("messages", thread="old", id="secret")
    assert "4471" not in text_of(bob.context())


def test_a_preview_pins_nothing(bob):
    bob.append(*turns(1))
    bob.context(preview=True)
    bob.patch(patch={"city": "Oslo"})
    assert "Oslo" in bob.context()["system"]


def test_a_larger_budget_gets_back_what_a_smaller_one_cut(bob):
    bob.append(*turns(40))
    assert len(bob.context(max_tokens=300)["messages"]) < 10
    assert len(bob.context()["messages"]) == 80


def test_going_back_to_before_the_cut_shows_the_history_there(bob):
    ids = [item["id"] for item in bob.append(*turns(40))["items"]]
    bob.context(max_tokens=400)
    bob.append(after=ids[3])
    assert bob.context(max_tokens=400, input="again")["message_ids"] == [*ids[:4], None]
    bob.append(*turns(40))
    bob.context(max_tokens=400)
    bob.append(user("regenerated"), after=ids[3])
    assert bob.context(max_tokens=400)["message_ids"][:4] == ids[:4]


def test_a_long_gap_is_noted(bob):
    bob.append(wrapped(user("hi"), at="2026-03-01T09:00:00Z"))
    context = bob.context(input=[wrapped(user("back again"), at="2026-03-04T10:00:00Z")])
    assert "3 days earlier" in context["note"]


def test_what_was_just_said_elsewhere_is_in_the_prompt_before_any_indexing(bob):
    bob.append(user("Book the 7:40 train"), surface="web", thread="web")
    bob.append(user("off the record"), thread="web", remember=False)
    bob.append(user("another agent's talk"), thread="helper", agent="helper")
    context = bob.context(thread="slack", input="Which train?")
    assert "user on web: Book the 7:40 train" in context["note"]
    assert [source["thread"] for source in context["sources"]] == ["web"]
    assert bob.context(thread="slack", input="Which train?", scope="thread")["note"] == ""


def test_an_oversized_request_reads_the_same_before_and_after_it_is_stored(bob):
    before = bob.context(input=words(26_000), recall=False)
    bob.append(user(words(26_000)), *calls("c1"), result("c1"))
    assert bob.context(recall=False)["messages"][0] == before["messages"][0]


def test_a_result_that_arrives_turns_later_is_a_cut(bob):
    bob.append(user("go"), *calls("c1"), *turns(2))
    bob.context(recall=False)
    bob.append(result("c1"))
    assert bob.context(recall=False)["cut"]


def test_a_busy_thread_does_not_push_the_others_out_of_the_recap(bob):
    bob.append(user("Book the 7:40 train"), thread="web")
    for _ in range(30):
        bob.append(*turns(3, size=2), thread="helper", agent="helper")
    assert "7:40" in bob.context(thread="slack", input="Which train?", recall=False)["note"]
