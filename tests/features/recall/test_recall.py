import time
from datetime import UTC, datetime, timedelta

import pytest

from longthread.runtime import tokens
from tests.rig.talk import assistant, calls, refused, result, turns, user, words, wrapped

SMALL_TALK = [
    "The train was late again this morning.",
    "I repainted the kitchen a pale yellow.",
    "My sister is learning the cello.",
    "The quarterly report needs two more charts.",
    "We watched a documentary about volcanoes.",
]


@pytest.fixture
def told(rig, bob):
    """Store each text in a thread of its own, long ago, among small talk, and index it."""

    def tell(*messages, at="2026-01-10"):
        for message in (*messages, *SMALL_TALK):
            message = user(message) if isinstance(message, str) else message
            envelope = message if "message" in message else wrapped(message, at=at)
            bob.append(envelope, thread=f"t{len(bob.get('threads')['items'])}")
        rig.drain(bob.resource)

    return tell


def texts(reply):
    return [found["text"] for found in reply["results"]]


@pytest.mark.parametrize(
    ("said", "lookalike", "query"),
    [
        ("我下周去杭州开会", "我下周去北京开会", "杭州"),
        ("明日は東京タワーに行きます", "明日は家にいます", "タワー"),
        ("서울에서 친구를 만났어요", "부산에서 친구를 만났어요", "서울"),
        ("We met at the Café Zürich", "We met at the cafe in town", "ZURICH"),
        ("It failed with ERR_CONN_4012", "It failed with ERR_CONN_4013", "why err_conn_4012?"),
        ("See src/api/users.py", "See src/users/api.py", "src/api/users.py"),
        ("See src/api/users.py", "The users like py files", "users.py"),
        ("Invoice 88231 is paid", "Invoice 88213 is not paid yet", "is invoice 88231 not paid yet"),
        ("It cost $1,250.00", "It cost $1,520.00", "1250"),
        ("I cannot eat peanuts", "I cannot come on Friday", "food allergies"),
    ],
)
def test_what_was_said_is_found_first(bob, told, said, lookalike, query):
    told(said, lookalike)
    assert texts(bob.search(query))[0] == said


def test_the_assistants_words_are_found_and_unremembered_ones_are_not(bob, told):
    hidden = wrapped(user("Marlin is my password"), remember=False)
    told(assistant("try Hotel Marlin"), hidden, {"role": "system", "content": "Marlin rules"})
    found = bob.search("Marlin")
    assert (found["results"][0]["role"], found["text"].count("Marlin")) == ("assistant", 1)


def test_a_long_result_shows_its_matching_part_with_its_id(rig, bob):
    log = "\n".join(
        f"line {n}: request served" if n != 700 else "panic: E_DISK_77" for n in range(900)
    )
    bob.append(user("read the log"), *calls("c1"), wrapped(result("c1", log), "log"))
    rig.drain(bob.resource)
    for budget in (80, 1500):
        found = bob.search("E_DISK_77", max_tokens=budget)
        assert "panic: E_DISK_77" in found["results"][0]["text"]
        assert '[part of "log"]' in found["text"]
        assert tokens.count(found["text"]) == found["tokens"] <= budget


def test_dates_in_a_query_steer_the_ranking(bob, told):
    today = datetime.now(UTC)
    tuesday = today - timedelta(days=(today.weekday() - 2) % 7 + 1)
    days = {"pasta": tuesday.isoformat(), "sushi": "2024-03-12", "curry": "2024-08-02"}
    told(*(wrapped(user(f"I had {dish} for dinner"), at=day) for dish, day in days.items()))
    asked = {"last Tuesday": "pasta", "in March 2024": "sushi", "on 2024-08-02": "curry"}
    for when, dish in asked.items():
        assert dish in texts(bob.search(f"What did I have for dinner {when}?"))[0]


@pytest.mark.parametrize(
    ("old", "new", "query"),
    [
        ("I live in Oslo", "I moved to Porto", "Where do I live?"),
        ("I live in Oslo", "moved to Porto", "where does the user live"),
        (
            "My favourite colour is blue",
            "My favourite colour is green these days",
            "favourite colour",
        ),
        ("My daughter is 6", "My daughter turned 7 today", "How old is my daughter?"),
        (
            "The launch is on March 3",
            "The launch moved to April 9",
            "Is the launch still on March 3?",
        ),
        (
            "My phone number is 555 0101",
            "My phone number is 555 0199, can you save it?",
            "phone number",
        ),
        ("I work at Acme", "I work at Globex, managing the data team", "Where do I work?"),
        ("The deadline is 3 May", "The deadline is 17 July", "When is the deadline?"),
    ],
)
def test_of_two_statements_that_conflict_the_newer_leads_and_both_are_dated(
    bob, told, old, new, query
):
    told(wrapped(user(old), at="2026-01-05"), wrapped(user(new), at="2026-06-05"))
    found = bob.search(query, limit=2)
    assert texts(found) == [new, old]
    assert found["text"] == f"# 2026-01-05\nuser: {old}\n# 2026-06-05\nuser: {new}"


@pytest.mark.parametrize(
    "turn",
    [
        "thanks!",
        "Thanks, have a nice day!",
        "How are you?",
        "Great job!",
        "👍",
        "What is 17 times 3?",
    ],
)
def test_a_turn_that_needs_no_memory_gets_none(bob, told, turn):
    told("Thanks, that was great")
    assert bob.context(input=turn)["note"] == ""


@pytest.mark.parametrize(
    ("answer", "later", "query"),
    [
        ("I live in Oslo", "My new favourite city to visit is Rome", "Where do I live?"),
        ("The build uses Node v18.2.0", "Actually the build changed and is slow", "v18.2.0"),
        ("My dog is called Rex", "I have a new cat now", "What is my dog called?"),
        ("I work at Acme", "Work was tiring", "Where do I work?"),
        ("My notes are in Obsidian", "Noted, thanks", "Where are my notes?"),
    ],
)
def test_a_later_remark_does_not_displace_the_answer(bob, told, answer, later, query):
    told(answer, wrapped(user(later), at="2026-06-05"))
    assert texts(bob.search(query))[0] == answer
    assert answer in bob.context(input=query)["note"]


def test_a_named_day_leads_among_the_days_around_it(rig, bob):
    days = [wrapped(user(f"I asked about topic {n}x"), at=f"2026-03-{n:02}") for n in range(1, 15)]
    for envelope in days:
        bob.append(envelope, thread=envelope["created_at"])
    rig.drain(bob.resource)
    for when in ("on 2026-03-09", "on March 9"):
        assert "9x" in texts(bob.search(f"What did I ask about {when}?"))[0]


def test_a_follow_up_borrows_from_the_turn_before(bob, told):
    told("Hotel Marlin costs 140 euros a night")
    bob.append(user("Which hotels did I like?"), assistant("Hotel Azul and Hotel Marlin."))
    assert "140 euros" in bob.context(input="and the second one?")["note"]


def test_the_note_never_repeats_the_prompt_but_recalls_what_was_cut(rig, bob):
    bob.append(user("My locker is number 417"), assistant("Noted."))
    rig.drain(bob.resource)
    assert bob.context(input="Which locker is mine?")["note"] == ""
    bob.append(*turns(40))
    rig.drain(bob.resource)
    context = bob.context(input="Which locker is mine?", max_tokens=1000)
    assert "417" in context["note"]
    assert not {source["id"] for source in context["sources"]} & set(context["message_ids"])


def test_top_k_and_neighbors_give_fixed_windows(rig, bob):
    lines = [*SMALL_TALK[:3], "My passport expires in 2031", *SMALL_TALK[3:]]
    bob.append(
        *(wrapped(user(line), str(n), "2026-01-01") for n, line in enumerate(lines)), thread="old"
    )
    rig.drain(bob.resource)
    for neighbors, ids in ((0, "3"), (1, "234"), ({"before": 3}, "0123")):
        context = bob.context(input="passport", recall={"top_k": 1, "neighbors": neighbors})
        assert "".join(sorted(source["id"] for source in context["sources"])) == ids


def test_thread_scope_recalls_nothing_from_outside(bob, told):
    told("My salary is 91000")
    bob.patch(patch={"salary": 91000})
    context = bob.context(input="What is my salary?", scope="thread")
    assert (context["system"], context["note"]) == ("", "")


def test_an_observation_leads_to_its_source(rig, bob, model):
    model.script = lambda _: {"memories": [{"text": "The user owns a dog.", "sources": [3]}]}
    bob.append(*map(user, [*SMALL_TALK[:2], "Biscuit turns four today", *SMALL_TALK[2:]]))
    bob.post("observe")
    rig.drain(bob.resource)
    assert texts(bob.search("owns a dog", limit=2)) == [
        "The user owns a dog.",
        "Biscuit turns four today",
    ]


def test_an_edit_or_deletion_hides_the_old_text_at_once_and_the_index_follows(rig, bob):
    bob.append(wrapped(user("code apple " + words(600)), "a"), wrapped(user("code pear"), "b"))
    rig.drain(bob.resource)
    bob.append(wrapped(user("code plum"), "a"))
    bob.delete("messages", id="b")
    assert texts(bob.search("code")) == texts(bob.search()) == []
    rig.drain(bob.resource)
    assert texts(bob.search("code")) == texts(bob.search()) == ["code plum"]
    assert "code apple" not in rig.dump()
    assert "code pear" not in rig.dump()


def test_indexing_does_not_wait_to_read_its_vectors_back(rig, bob, monkeypatch):
    monkeypatch.setattr(rig.stack.vectors, "delay_seconds", 1)
    bob.append(user("written late"))
    rig.drain(bob.resource)
    assert not any(bob.get("status")["pending"].values())
    assert texts(bob.search("late")) == ["written late"]
    time.sleep(1)
    assert bob.search("late")["results"][0]["score"] == 1


@pytest.mark.parametrize("query", [None, "tea"])
def test_every_filter_gives_a_full_page_even_if_vector_gives_up(rig, bob, monkeypatch, query):
    for thread in ("a", "b"):
        envelopes = [
            wrapped(
                user(f"note {n}"), f"{thread}{n}", f"2026-01-{n + 1:02}", metadata={"odd": n % 2}
            )
            for n in range(30)
        ]
        bob.append(*envelopes, thread=thread)
    fact = {"priority": "high", "entities": ["Ana"], "occurred_at": "2025-01-01"}
    bob.post(
        "memories", memories=[{"text": f"fact {n}", **fact} for n in range(6)] + [{"text": "plain"}]
    )
    rig.drain(bob.resource)
    checks = [
        ({"thread": "a"}, lambda found: found["thread"] == "a"),
        ({"kinds": ["fact"]}, lambda found: found["kind"] == "fact"),
        ({"priority": "high"}, lambda found: found["priority"] == "high"),
        ({"entity": "ana"}, lambda found: found["entities"] == ["Ana"]),
        (
            {"metadata": {"odd": 1}, "thread": "b"},
            lambda found: found["id"][0] == "b" and int(found["id"][1:]) % 2,
        ),
        (
            {"since": "2026-01-10", "until": "2026-01-12"},
            lambda found: 9 <= int(found["id"][1:]) <= 11,
        ),
        ({"as_of": "2026-01-03"}, lambda found: int(found["id"][1:]) <= 2),
    ]
    for budget in (None, 2):
        monkeypatch.setattr(rig.stack.vectors, "filter_budget", budget)
        for filters, matches in checks:
            results = bob.search(query, limit=5, **filters)["results"]
            assert len(results) == 5, filters
            assert all(map(matches, results)), filters


def test_without_a_query_the_newest_come_first(rig, bob):
    bob.append(*(wrapped(user(str(n)), at="2026-02-01") for n in range(120)))
    bob.append(wrapped(user("older, stored later"), at="2026-01-01"))
    rig.drain(bob.resource)
    assert texts(bob.search(limit=3)) == ["119", "118", "117"]
    assert texts(bob.search(until="2026-01-31")) == ["older, stored later"]


def test_an_odd_query_gets_results_or_a_422(bob, told):
    told("hello")
    odd = [
        "",
        " ",
        "?",
        "the",
        "\0",
        "\ud800",
        "x" * 2_000_000,
        "a " * 500_000,
        "31 February 2026",
        "2026-19-39",
    ]
    for query in [*odd, "99 years ago, last Tuesday in May"]:
        assert bob.search(query, max_tokens=100)["results"]
    assert bob.search("last year", as_of="0001-01-01")["results"] == []
    with refused(422):
        bob.search(["a"])


def test_our_own_note_is_not_indexed_if_a_caller_stores_it(rig, bob):
    bob.append(user("the code is wombat"), thread="web")
    bob.append(*bob.context(input="which code?")["messages"])
    rig.drain(bob.resource)
    assert texts(bob.search(thread="main")) == ["which code?"]


def test_scores_mean_the_same_for_every_query(bob, told):
    told("My passport expires in 2031")

    def scores(query, **more):
        return [found["score"] for found in bob.search(query, **more)["results"]]

    assert max(scores("qwxzzy") + scores("the boiling point of neon")) < 0.25
    near, same = scores("When must I renew my travel documents?"), scores("passport expires")
    assert 0.25 < near[0] < same[0]
    assert same == sorted(same, reverse=True)
    assert same[1] < 0.25
    assert (len(scores("passport", min_score=0.5)), scores("qwxzzy", min_score=0.5)) == (1, [])
    clear = {"recall": {"min_score": 0.5}, "preview": True}
    assert "2031" in bob.context(input="When does my passport expire?", **clear)["note"]
    assert bob.context(input="What should I do this evening?", **clear)["note"] == ""


def test_a_result_that_was_replaced_says_by_what(rig, bob):
    bob.append(wrapped(user("I live in Oslo"), "m1"))
    bob.post(
        "memories", memories=[{"id": "old", "text": "Oslo is home", "sources": [{"id": "m1"}]}]
    )
    bob.post("memories", memories=[{"id": "new", "text": "Is in Porto", "supersedes": ["old"]}])
    rig.drain(bob.resource, "index")
    later = [{"id": "new", "text": "Is in Porto"}]
    for query in ("Oslo", None):
        replaced = {found["id"]: found["replaced_by"] for found in bob.search(query)["results"]}
        assert replaced == {"m1": later, "old": later, "new": []}


def test_narrow_filters_read_only_what_they_match(rig, bob):
    bob.append(wrapped(user("early"), at="2026-01-01", metadata={"team": "a"}), thread="small")
    for thread, team in (("big", "a"), ("small", "b")):
        bob.append(*[wrapped(user("ok"), metadata={"team": team})] * 600, thread=thread)
    rig.drain(bob.resource, "index")
    for filters in ({"as_of": "2026-01-15"}, {"thread": "small", "metadata": {"team": "a"}}):
        with rig.tap.recording() as traffic:
            assert texts(bob.search(**filters)) == ["early"]
        assert len(traffic) <= 6
        assert traffic.size < 40_000


def test_as_of_finds_a_plan_that_was_known_by_then(rig, bob):
    bob.post("memories", memories=[{"text": "Sails to Bergen", "occurred_at": "2099-06-01"}])
    soon = (datetime.now(UTC) + timedelta(minutes=1)).isoformat()
    assert texts(bob.search(as_of=soon)) == ["Sails to Bergen"]
    assert texts(bob.search(as_of="2020-01-01")) == []
