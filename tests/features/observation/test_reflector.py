from tests.rig.model import faithful
from tests.rig.talk import user, wrapped


def observed(rig, client, *facts, thread="main", at=None, **address):
    client.append(
        *(wrapped(user(f"remember {fact}"), fact, at) for fact in facts), thread=thread, **address
    )
    client.post("observe", thread=thread)
    rig.drain(client.resource)


def reflect(rig, client, **where):
    client.post("reflect", **where)
    rig.drain(client.resource)


def statuses(client, **filters):
    return {memory["text"]: memory["status"] for memory in client.memories(status="all", **filters)}


def numbers(asked, *containing):
    return [n for n, line in enumerate(asked.lines, 1) if any(word in line for word in containing)]


def test_it_reflects_at_the_threshold_and_deletes_nothing(rig, bob, agent):
    bob.put("agents", agent=agent, observation={"reflect_tokens": 6})
    observed(rig, bob, "likes green tea", agent=agent)
    assert bob.memories(kinds="reflection") == []
    observed(rig, bob, "dislikes black coffee")
    retired = dict.fromkeys(["likes green tea", "dislikes black coffee"], "superseded")
    assert statuses(bob) == {"Digest of 2.": "active", **retired}
    system = bob.context()["system"]
    assert ("Digest of 2." in system, "green tea" in system) == (True, False)
    assert "(superseded observation): likes green tea" in bob.search("tea")["text"]


def test_it_reflects_across_threads_when_enough_is_new(rig, bob, model, agent):
    bob.put("agents", agent=agent, observation={"reflect_tokens": 6})
    observed(rig, bob, "likes green tea", thread="a", agent=agent)
    observed(rig, bob, "dislikes black coffee", thread="b", agent=agent)
    assert [asked.is_across_threads for asked in model.asked] == [False, False, True]
    assert len(model.asked[-1].lines) == 2


def test_what_is_not_cited_is_archived_unless_it_is_high_priority(rig, bob, model):
    given = {"a": "low", "b": "low", "passed over": "medium", "vital": "high", "kept": "low"}
    memories = [{"text": text, "priority": given[text], "kind": "observation"} for text in given]
    bob.post("memories", thread="main", memories=memories)
    model.script = lambda _: {"memories": [{"text": "ab", "sources": [1, 2]}], "keep": [5]}
    reflect(rig, bob, thread="main")
    assert {memory["text"] for memory in bob.memories()} == {"ab", "vital", "kept"}
    [archived] = bob.memories(status="archived")
    assert [change["reason"] for change in archived["changes"]] == ["left out of a reflection"]


def test_a_reflector_that_echoes_gets_bounded_attempts_at_rising_strength(rig, bob, model):
    def script(asked):
        echo = [
            {"text": line.split(") ")[-1], "sources": [n]} for n, line in enumerate(asked.lines, 1)
        ]
        return {"memories": echo} if asked.name == "reflect" else faithful(asked)

    model.script = script
    observed(rig, bob, "one", "two")
    reflect(rig, bob, thread="main")
    assert (
        len({asked.system for asked in model.asked if asked.name == "reflect"})
        == 3
        == len(model.asked) - 1
    )
    assert bob.get("status")["last_error"]["code"] == "bad_reply"
    observed(rig, bob, "three")
    assert statuses(bob) == dict.fromkeys(["one", "two", "three"], "active")


def test_a_newer_fact_supersedes_the_one_it_contradicts_in_another_thread(rig, bob, model):
    observed(rig, bob, "lives in Oslo", "has a cat", thread="a", at="2026-01-05")
    reflect(rig, bob)
    observed(rig, bob, "moved to Porto", thread="b", at="2026-06-05")
    before = bob.memories()[0]["created_at"]
    model.script = lambda asked: {
        "memories": [{"text": "Lives in Porto.", "sources": numbers(asked, "Oslo", "Porto")}],
        "keep": numbers(asked, "cat"),
    }
    reflect(rig, bob)
    for thread in ("new", "a"):
        system = bob.context(thread=thread)["system"]
        assert (system.count("2026-06-05\n- Lives in Porto."), "Oslo" in system) == (1, False)
        assert "has a cat" in system
    alone = bob.context(thread="a", scope="thread")["system"]
    assert ("Porto" in alone, "2026-01-05\n- lives in Oslo" in alone) == (False, True)
    assert {memory["text"] for memory in bob.memories(as_of=before)} == {
        "lives in Oslo",
        "has a cat",
        "moved to Porto",
    }


def test_reflection_across_threads_is_shown_related_memories_not_all(rig, bob, model):
    for batch in range(3):
        old = [{"text": f"Ticket {batch}{n} about printers was closed"} for n in range(100)]
        bob.post("memories", memories=old)
    bob.post("memories", memories=[{"text": "Drives a red Volvo"}])
    reflect(rig, bob)
    bob.post("memories", memories=[{"text": "Sold the Volvo"}])
    reflect(rig, bob)
    assert len(model.asked[-1].lines) <= 4
    assert "red Volvo" in model.asked[-1].user


def test_a_conflict_that_cannot_be_settled_is_marked(rig, bob, model):
    observed(rig, bob, "born in 1980", "born in 1982")
    model.script = lambda _: {
        "memories": [{"text": "1980 or 1982", "sources": [1, 2], "conflict": True}]
    }
    reflect(rig, bob)
    assert bob.memories()[0]["metadata"] == {"conflict": True}
    assert "(unresolved) 1980 or 1982" in bob.context(thread="new")["system"]


def test_a_procedure_that_succeeded_twice_becomes_a_skill(rig, bob, model):
    observed(rig, bob, "restart fixed the VPN", "restart fixed the VPN again")
    skill = {"when": "When the VPN drops.", "steps": ["Flush DNS", "Restart the client"]}
    skills = [
        {**skill, "name": "Fix VPN", "sources": [1, 2]},
        {**skill, "name": "once", "sources": [1]},
    ]
    model.script = lambda _: {"memories": [], "skills": skills}
    for _ in range(2):
        reflect(rig, bob)
    system = bob.context(thread="new")["system"]
    assert ("- fix-vpn: When the VPN drops." in system, "Flush DNS" in system) == (True, False)
    [found] = bob.search("vpn", kinds=["skill"])["results"]
    assert found["text"].endswith("1. Flush DNS\n2. Restart the client")
    assert len(found["sources"]) == 2
    assert len(bob.memories()) == 3


def test_a_low_priority_memory_fades_unless_it_is_used(rig, bob, agent, days):
    bob.put("agents", agent=agent, observation={"fade_days": 2 / 86_400})
    low = ["The parking spot was B12", "The wifi name was Heron"]
    memories = [{"text": text, "priority": "low"} for text in low] + [
        {"text": "The parking spot was C40"}
    ]
    bob.post("memories", agent=agent, memories=memories)
    rig.drain(bob.resource, "index")
    # Too small a budget for it to stand in `system`, so that it has to be recalled.
    assert "Heron" in bob.context(input="wifi name?", max_tokens=130)["note"]
    days.wait(seconds=2.05)
    assert "C40" in bob.search("the parking spot was B")["results"][0]["text"]
    rig.drain(bob.resource)
    [faded] = bob.memories(status="archived")
    assert faded["text"] == low[0]
    assert faded["changes"][0]["reason"].startswith("faded")


def test_lineage_leads_from_a_reflection_down_to_the_messages(rig, bob):
    observed(rig, bob, "one", "two")
    reflect(rig, bob, thread="main")
    observed(rig, bob, "three")
    reflect(rig, bob, thread="main")
    lineage = bob.get("memories/lineage", id=bob.memories()[0]["id"])
    assert [parent["text"] for parent in lineage["parents"]] == ["Digest of 2.", "three"]
    assert len(lineage["ancestors"]) == 4
    assert [message["id"] for message in lineage["messages"]] == ["one", "two", "three"]
    child = bob.get("memories/lineage", id=lineage["parents"][0]["id"])["children"]
    assert child == [lineage["memory"]]


def test_deleting_a_message_deletes_its_descendants_and_restores_their_other_parents(rig, bob):
    observed(rig, bob, "quokka-secret", "two")
    reflect(rig, bob, thread="main")
    observed(rig, bob, "three")
    reflect(rig, bob, thread="main")
    assert "Digest" in bob.context()["system"]
    bob.delete("messages", id="quokka-secret")
    assert statuses(bob) == {"two": "active", "three": "active"}
    assert "Digest" not in bob.context()["system"]
    rig.drain(bob.resource)
    assert "quokka-secret" not in rig.dump()


def test_an_edited_message_loses_its_memories_and_is_observed_again(rig, bob):
    observed(rig, bob, "one", "two")
    bob.append(wrapped(user("remember uno"), "one"))
    assert [stretch["reason"] for stretch in bob.get("status")["set_aside"]] == ["edited"]
    rig.drain(bob.resource)
    assert statuses(bob) == {"uno": "active", "two": "active"}
    assert bob.get("status")["set_aside"] == []


def test_a_forgotten_memory_stays_forgotten(rig, bob):
    observed(rig, bob, "one")
    assert "one" in bob.context(thread="new", recall=False)["system"]
    bob.delete("memories", id=bob.memories()[0]["id"])
    observed(rig, bob, "two")
    assert statuses(bob) == {"two": "active"}
    assert [found["text"] for found in bob.search("one", kinds=["observation"])["results"]] == [
        "two"
    ]


def test_a_parent_stays_retired_while_another_reflection_replaces_it(rig, bob, model):
    observed(rig, bob, "Oslo, and has a cat", "filler", "more filler")
    both = [{"text": "Porto.", "sources": [1, 2, 3]}, {"text": "Cat.", "sources": [1]}]
    model.script = lambda _: {"memories": both}
    reflect(rig, bob, thread="main")
    bob.delete(
        "memories", id=next(memory["id"] for memory in bob.memories() if memory["text"] == "Cat.")
    )
    assert [memory["text"] for memory in bob.memories()] == ["Porto."]


def test_storing_a_fact_again_unchanged_does_not_undo_a_reflection(rig, bob, model):
    facts = [{"id": "a", "text": "one"}, {"id": "b", "text": "two"}]
    bob.post("memories", memories=facts)
    model.script = lambda _: {"memories": [{"text": "Both.", "sources": [1, 2]}]}
    reflect(rig, bob)
    assert bob.post("memories", memories=facts[:1])["items"][0]["status"] == "superseded"
    assert [memory["text"] for memory in bob.memories()] == ["Both."]


def test_new_metadata_on_a_message_keeps_its_memories(rig, bob):
    observed(rig, bob, "one")
    bob.append(wrapped(user("remember one"), "one", metadata={"liked": True}))
    rig.drain(bob.resource)
    assert statuses(bob) == {"one": "active"}
    assert [found["id"] for found in bob.search(metadata={"liked": True})["results"]] == ["one"]
    assert bob.context(recall=False)["message_ids"] == ["one"]


def test_what_was_erased_but_not_yet_purged_is_never_reflected_on(rig, bob, model):
    bob.post("memories", memories=[{"text": "Drinks erased tea."}])
    rig.drain(bob.resource)
    bob.delete("resources", resource=bob.resource)
    bob.post("memories", memories=[{"text": "Drinks green tea."}, {"text": "Drinks black tea."}])
    bob.post("reflect")
    rig.drain(bob.resource, "reflect")
    [asked] = model.asked
    assert (len(asked.lines), "erased" in asked.user) == (2, False)
