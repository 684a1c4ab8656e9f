"""The profile: a picture of the person, whose lines are memories with lineage."""

import pytest

from benchmarks import year
from longthread.runtime import tokens
from tests.rig.model import faithful
from tests.rig.observing import active, day, label, observe, profile, reflect, revise, system
from tests.rig.talk import assistant, calls, result, user, wrapped

WHO = ("identity", "Mira, a vet in Oslo", "Mira", "vet", "Oslo")


def told(rig, client, model, *facts, **fields):
    messages = [wrapped(user(fact), fact, fields.pop("at", None)) for fact in facts]
    memories = [{"text": fact, "sources": [n]} for n, fact in enumerate(facts, 1)]
    observe(rig, client, model, messages, *memories, **fields)


@pytest.fixture
def mira(rig, bob, model):
    told(rig, bob, model, "Is called Mira", "Works as a vet", "Lives in Oslo", "Likes jazz")
    revise(rig, bob, model, ("preferences", "Jazz", "jazz"), WHO)
    return bob


def find(client, text):
    return next(memory for memory in client.memories(status="all") if memory["text"] == text)


def moved(asked):
    return {"text": "Moved to Porto", "replaces": [label(asked, "Oslo")]}


def test_a_line_rests_on_its_sources_and_does_not_retire_them(mira):
    found = mira.get("profile")
    assert found["text"] == "# identity\n- Mira, a vet in Oslo\n# preferences\n- Jazz"
    line = found["items"][0]
    assert (line["kind"], line["section"]) == ("profile", "identity")
    lineage = mira.get("memories/lineage", id=line["id"])
    assert [parent["status"] for parent in lineage["parents"]] == ["active"] * 3
    assert len(lineage["messages"]) == 3


def test_it_is_written_when_the_resource_is_idle_and_something_is_new(rig, bob, model, agent, days):
    bob.put("agents", agent=agent, observation={"idle_seconds": 1})
    model.profile = lambda _: {"memories": [{"text": "Rows", "sources": [1], "section": "open"}]}
    for said in ("remember rowing", "nothing of note"):
        bob.append(user(said), agent=agent)
        days.wait(seconds=1.05)
        rig.drain(bob.resource)
    assert (profile(bob), len(model.revisions)) == (["Rows"], 1)


def test_a_revision_reads_only_the_last_profile_and_what_is_new(rig, mira, model):
    told(rig, mira, model, "Likes opera", thread="later")
    revise(rig, mira, model, ("preferences", "Jazz and opera", "Jazz", "opera"))
    shown = [line.split(") ")[1] for line in model.revisions[-1].lines]
    assert sorted(shown) == ["Jazz", "Likes opera", "Mira, a vet in Oslo"]
    assert model.revisions[0].system == model.revisions[1].system
    assert profile(mira) == ["Mira, a vet in Oslo", "Jazz and opera"]
    parents = mira.get("memories/lineage", id=find(mira, "Jazz and opera")["id"])["parents"]
    assert [parent["text"] for parent in parents] == ["Likes jazz", "Likes opera"]


def test_a_correction_takes_the_line_away_at_once_and_its_other_facts_are_kept(rig, mira, model):
    observe(rig, mira, model, [user("I moved to Porto")], moved, thread="later")
    assert "a vet in" not in model.asked[-1].user
    assert profile(mira) == ["Jazz"]
    prompt = system(mira)
    assert [word in prompt for word in ("Oslo", "Porto", "Mira", "vet")] == [
        False,
        True,
        True,
        True,
    ]
    revise(rig, mira, model, ("identity", "Mira, a vet in Porto", "Mira", "vet", "Porto"))
    assert len(find(mira, "Mira, a vet in Porto")["parents"]) == 3


def test_a_correction_finds_the_line_after_its_source_has_been_merged(rig, mira, model):
    merge = {"text": "An Oslo vet", "sources": [2, 3], "outdated": []}
    reflect(rig, mira, model, {"memories": [merge]})
    assert (len(profile(mira)), len(model.revisions)) == (2, 1)
    correction = {"text": "Is a nurse", "supersedes": [find(mira, "An Oslo vet")["id"]]}
    mira.post("memories", memories=[correction])
    assert profile(mira) == ["Jazz"]


@pytest.mark.parametrize("by", ["observer", "application"])
def test_a_merge_in_a_hidden_thread_does_not_come_back_with_what_was_corrected(rig, bob, model, by):
    told(rig, bob, model, "Lives in Oslo", "Has a cat")
    told(rig, bob, model, "Works as a vet", thread="work")
    merge = {"text": "An Oslo vet with a cat", "sources": [1, 2, 3], "outdated": []}
    reflect(rig, bob, model, {"memories": [merge]})
    bob.send("PATCH", "threads", thread="work", remember=False)
    if by == "observer":
        observe(rig, bob, model, [user("I moved to Porto")], moved, thread="later")
    else:
        old = find(bob, "Lives in Oslo")["id"]
        bob.post("memories", memories=[{"text": "Moved to Porto", "supersedes": [old]}])
    bob.send("PATCH", "threads", thread="work", remember=True)
    assert active(bob) == ["Has a cat", "Moved to Porto", "Works as a vet"]


@pytest.mark.parametrize("what", ["message", "memory", "phrase"])
def test_what_is_deleted_is_in_no_line_past_or_present(rig, mira, model, what):
    told(rig, mira, model, "Is a mother", thread="later")
    revise(rig, mira, model, ("identity", "Mira, a mother and vet in Oslo", "Mira", "mother"))
    if what == "message":
        mira.delete("messages", id="Lives in Oslo")
    elif what == "memory":
        mira.delete("memories", id=find(mira, "Lives in Oslo")["id"])
    else:
        mira.post("forget", text="Oslo")
    rig.drain(mira.resource)
    assert "Oslo" not in str([memory["text"] for memory in mira.memories(status="all")])
    assert all(word in system(mira) for word in ("Mira", "vet", "mother"))


def test_a_line_that_is_deleted_is_no_longer_known(rig, mira, model):
    mira.delete("memories", id=find(mira, "Jazz")["id"])
    revise(rig, mira, model, ("preferences", "Jazz", "jazz"))
    prompt = mira.context(thread="new", input="What music do I like? Jazz?")
    assert ("jazz" in (prompt["system"] + prompt["note"]).lower(), profile(mira)) == (
        False,
        [WHO[1]],
    )


def test_the_members_of_a_shared_resource_see_its_profile(mira):
    member = mira.of(f"{mira.resource}-member")
    assert WHO[1] in system(member, shared=[mira.resource])


def test_an_edit_of_a_line_corrects_its_source_and_the_model_leaves_it_alone(rig, mira, model):
    line = find(mira, "Mira, a vet in Oslo")
    edited = mira.send("PATCH", "memories", id=line["id"], text="Mira, a vet in Bergen")
    assert (edited["id"], edited["section"]) == (line["id"], "identity")
    assert active(mira) == sorted(
        ["Is called Mira", "Works as a vet", "Likes jazz", "Jazz", "Mira, a vet in Bergen"]
    )
    told(rig, mira, model, "Likes opera", thread="later")
    revise(rig, mira, model, ("identity", "Somebody", "Bergen"))
    assert "Bergen" in model.revisions[-1].user
    assert profile(mira) == ["Mira, a vet in Bergen", "Jazz"]


def test_a_fact_that_supersedes_a_line_retires_only_the_source_that_it_is_about(mira):
    correction = {"text": "Lives in Porto", "supersedes": [find(mira, WHO[1])["id"]]}
    mira.post("memories", memories=[correction])
    prompt = system(mira)
    assert [word in prompt for word in ("Oslo", "Porto", "Mira", "vet")] == [
        False,
        True,
        True,
        True,
    ]


def test_no_weaker_word_gets_into_the_profile_unmarked_or_replaces_a_line(rig, mira, model):
    messages = [*calls("c"), result("c", "Mira hates jazz"), assistant("You live in Rome")]
    found = [{"text": "Hates jazz", "sources": [2]}, {"text": "Lives in Rome", "sources": [3]}]
    observe(rig, mira, model, messages, *found, thread="later")
    model.profile = lambda asked: {
        "memories": [{"text": "In Rome", "section": "identity", "sources": [1, 2, 3]}],
        "retire": [{"source": n, "reason": "wrong"} for n in (1, 2)],
    }
    reflect(rig, mira, model, faithful)
    assert "Hates" not in model.revisions[-1].user
    assert profile(mira) == ["Mira, a vet in Oslo", "In Rome", "Jazz"]
    assert "- (the assistant's word) In Rome" in mira.get("profile")["text"]


def test_a_plan_lapses_with_a_date_or_without(rig, bob, model):
    told(rig, bob, model, "Wants to ski", at=day(-45))
    told(rig, bob, model, "Is moving house", at=day(-3))
    revise(rig, bob, model, ("open", "Ski trip", "ski"), ("open", "Moving", "moving"))
    told(rig, bob, model, "Has an exam")
    revise(rig, bob, model, ("open", "Exam", "exam"), until=day(5))
    found = bob.get("profile")
    expiries = {line["text"]: line["expires_at"][:10] for line in found["items"]}
    assert expiries == {"Moving": day(27), "Exam": day(7)}
    assert f"- (as of {day(-3)}) Moving" in found["text"]


def test_a_fact_that_is_merged_with_a_passing_one_outlasts_it(rig, bob, model):
    flu = {"text": "Has the flu", "expires_at": day(2)}
    bob.post("memories", memories=[flu, {"text": "Is called Mira"}])
    reflect(rig, bob, model, {"memories": [{"text": "Ill", "sources": [1, 2], "outdated": []}]})
    assert active(bob) == ["Ill", "Is called Mira"]


def test_a_line_that_expires_with_one_source_leaves_the_others_to_the_prompt(rig, mira, model):
    flu = {"id": "flu", "text": "Has the flu", "expires_at": day(2)}
    mira.post("memories", memories=[flu])
    revise(rig, mira, model, ("identity", "Mira has the flu", "Mira", "flu"))
    for id in (find(mira, "Mira has the flu")["id"], "flu"):
        mira.send("PATCH", "memories", id=id, expires_at=day(-1))
    rig.drain(mira.resource, "fade")
    assert ("flu" in system(mira), "Mira" in system(mira)) == (False, True)


def test_a_stored_fact_follows_the_profile_also_once_it_is_merged(rig, mira, model):
    mira.post("memories", memories=[{"text": "Account 17"}, {"text": "Gold plan"}])

    def merge(asked):
        last = len(asked.lines)
        return {"memories": [{"text": "Gold, 17", "sources": [last - 1, last], "outdated": []}]}

    reflect(rig, mira, model, merge)
    assert ("Gold, 17" in system(mira), "Likes jazz" in system(mira)) == (True, False)


def test_it_keeps_to_its_size_and_never_drops_who_they_are(rig, mira, model, agent):
    mira.put("agents", agent=agent, profile={"max_tokens": 120})
    for sitting in range(3):
        facts = [f"Collects stamps of kind {sitting}{n}, mostly in winter" for n in range(8)]
        told(rig, mira, model, *facts, thread=f"t{sitting}", agent=agent)
        revise(rig, mira, model, *(("preferences", fact) for fact in facts))
    told(rig, mira, model, "Has asthma", thread="last", agent=agent)
    revise(rig, mira, model, ("constraints", "Asthma", "asthma"))
    assert 90 < tokens.count(mira.get("profile")["text"]) <= 120
    assert profile(mira)[:3] == ["Mira, a vet in Oslo", "Asthma", "Jazz"]


def test_an_agent_may_have_other_sections_or_none(rig, bob, model, agent):
    sections = [{"name": "Boat", "instructions": "Its make and berth."}]
    bob.put("agents", agent=agent, profile={"sections": sections})
    told(rig, bob, model, "Sails a Folkboat", agent=agent)
    revise(rig, bob, model, ("boat", "A Folkboat", "Folkboat"))
    assert "- Boat: Its make and berth." in model.revisions[0].system
    assert bob.get("profile")["text"] == "# Boat\n- A Folkboat"
    bob.put("agents", agent=agent, profile={"sections": []})
    told(rig, bob, model, "Has a dinghy", agent=agent)
    revise(rig, bob, model)
    assert (profile(bob), len(model.revisions)) == ([], 1)
    assert "Sails a Folkboat" in system(bob)


def test_a_private_agent_has_lines_of_its_own(rig, mira, model, agent):
    mira.put("agents", agent=agent, private=True)
    told(rig, mira, model, "May churn", thread="analysis", agent=agent)
    revise(rig, mira, model, ("open", "Churn risk", "churn"))
    assert len(model.revisions[-1].lines) == 1
    assert ("Churn risk" in profile(mira), "Churn risk" in profile(mira, agent=agent)) == (
        False,
        True,
    )


def test_a_line_is_written_anew_when_one_of_its_sources_becomes_private(rig, bob, model, agent):
    told(rig, bob, model, "Is called Mira")
    told(rig, bob, model, "Sees a therapist", thread="care", agent=agent)
    revise(rig, bob, model, ("identity", "Mira; in therapy", "Mira", "therapist"))
    bob.put("agents", agent=agent, private=True)
    assert profile(bob) == []
    told(rig, bob, model, "Likes jazz")
    revise(rig, bob, model, ("identity", "Mira", "called Mira"))
    assert profile(bob) == ["Mira"]
    assert not any("Mira" in asked.user and "therap" in asked.user for asked in model.revisions[1:])


def test_it_travels_with_an_export_and_is_not_paid_for_again(rig, mira, model):
    copy = mira.of(f"{mira.resource}-copy")
    copy.post("import", records=[record for page in mira.pages("export") for record in page])
    assert copy.get("profile")["text"] == mira.get("profile")["text"]
    revise(rig, copy, model)
    assert len(model.revisions) == 1
    copy.delete("messages", id="Lives in Oslo")
    assert profile(copy) == ["Jazz"]


def test_a_memory_on_which_the_model_fails_holds_up_no_other(rig, bob, model):
    told(rig, bob, model, "Likes tea", "POISON", "Likes jam", "Likes rye")

    def script(asked):
        new = [(n, line) for n, line in enumerate(asked.lines, 1) if "Likes" in line]
        lines = [{"text": line[-3:], "sources": [n], "section": "preferences"} for n, line in new]
        return "no" if "POISON" in asked.user else {"memories": lines}

    model.profile = script
    for _ in range(2):
        reflect(rig, bob, model, faithful)
    assert sorted(profile(bob)) == ["jam", "rye", "tea"]
    assert bob.get("status")["last_error"]["code"] == "bad_reply"


@pytest.mark.long
@pytest.mark.parametrize("script", [year.plausible, year.minimal])
def test_after_a_year_a_new_threads_system_is_short_and_true_and_costs_no_more(script):
    lived = year.live(script, weeks=52)
    first, last = lived.systems[0], lived.systems[-1]
    assert max(map(tokens.count, lived.systems)) <= 900
    assert all(year.NAME in system and year.ALLERGY in system for system in lived.systems)
    assert (year.PLAN in first, year.PLAN in last) == (True, False)
    assert (year.OLD_HOME in last, year.NEW_HOME in last) == (False, True)
    spring, autumn = (lived.a_sitting("profile", slice(week, week + 13)) for week in (13, 39))
    assert autumn < 1.1 * spring
