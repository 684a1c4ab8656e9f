"""Files that both count from 1 lose nothing to each other, and double nothing when read again."""

import pytest

from tests.rig.imports import lines, notes, said
from tests.rig.talk import assistant, user


def month(name, date=""):
    return f"id,role,text,date\n1,user,Hi,{date}\n2,user,It is {name},{date}\n"


def texts(client):
    return [text for _, text in said(client)]


@pytest.mark.parametrize("dates", [("", ""), ("2026-01-20", "2026-01-20")])
def test_a_second_file_with_the_same_ids_is_added(load, bob, dates):
    january, february = month("January", dates[0]), month("February", dates[1]) + "3,user,Bye,\n"
    load(january)
    assert load(february, "@ --dry-run")["added"] == load(february)["added"] == {"message": 2}
    assert texts(bob) == ["Hi", "It is January", "It is February", "Bye"]
    assert load(january)["added"] == load(february)["added"] == {}
    assert load(february, "@ --dry-run")["added"] == {}


def test_the_same_words_a_month_later_are_another_message(sh, bob, tmp_path):
    (tmp_path / "jan").write_text(month("January", "2026-01-20"))
    (tmp_path / "feb").write_text(month("February", "2026-02-20"))
    for _ in range(2):
        sh(f"import {tmp_path}/jan {tmp_path}/feb @")
        assert texts(bob) == ["Hi", "It is January", "Hi", "It is February"]
    assert sh(f"import {tmp_path}/jan @ --timezone Asia/Tokyo --json").json["added"] == {}


@pytest.mark.parametrize("gone", [[1], [3], [1, 3]])
def test_what_was_deleted_or_edited_since_stays_so(load, bob, gone):
    files = month("January", "2026-01-20"), month("February", "2026-02-20")
    for file in files:
        load(file)
    ids = [stored["id"] for stored in bob.messages()]
    bob.delete("messages", id=[ids[at] for at in gone])
    bob.append({"id": "1", "message": user("Hello")})
    before = texts(bob)
    for file in files:
        load(file)
    assert texts(bob) == before


def test_what_was_deleted_is_reported_and_can_be_restored(load, bob):
    load(january := month("January"))
    bob.delete("messages", id="2")
    assert [count for what, count in notes(load(january)).items() if "--restore" in what] == [1]
    assert load(january, "@ --restore")["added"] == {"message": 1}
    assert texts(bob) == ["Hi", "It is January"]


@pytest.mark.parametrize("id", ["1", "m1"])
def test_memories_that_share_an_id_do_not_collide(load, bob, id):
    for text in ("Likes tea", "Keeps bees", "Likes tea"):
        load(f"id,memory\n{id},{text}\n")
    assert sorted(memory["text"] for memory in bob.memories()) == ["Keeps bees", "Likes tea"]


def test_a_memory_that_mem0_has_rewritten_replaces_its_former_words(load, bob):
    made = {"id": "m", "created_at": "2026-01-01T09:00:00.123456-08:00"}
    cities = {"Oslo": None, "Porto": "2026-02-01", "Lima": "2026-03-01"}
    exports = [[made | {"memory": city, "updated_at": time}] for city, time in cities.items()]
    for export in exports * 2:
        load(export)
    assert [memory["text"] for memory in bob.memories()] == ["Lima"]
    assert len(bob.memories(status="all")) == 3


def chats(*conversations, **fields):
    """Each is given as its words, which the two sides say in turn."""
    return lines(
        *(
            {
                "messages": [
                    (user, assistant)[at % 2](word) | fields for at, word in enumerate(words)
                ]
            }
            for words in map(str.split, conversations)
        )
    )


def everything(client):
    threads = [thread["id"] for thread in client.get("threads")["items"]]
    return sorted(" ".join(text for _, text in said(client, thread)) for thread in threads)


@pytest.mark.parametrize("fields", [{}, {"date": "2026-03-01"}])
def test_conversations_with_no_id_may_grow_and_multiply(load, bob, fields):
    days = [
        ["Hi Hello"],
        ["Hi Hello Tides?", "Hey Yes"],
        ["Hi Hello Tides? Noon", "Hey Yes Knots?", "Hi Hello Flags?"],
        ["Hi Hello Tides? Noon Thanks", "Hey Yes Knots? Two", "Hi Hello Flags?"],
    ]
    for day in days:
        foreseen = load(chats(*day, **fields), "@ --dry-run")
        assert load(chats(*day, **fields)) == foreseen | {"dry_run": False}
        assert everything(bob) == sorted(day)
    assert [load(chats(*day, **fields))["added"] for day in days] == [{}] * len(days)


def test_conversations_that_only_open_alike_stay_apart(load, bob):
    for file in (["Hi Hello", "Hey"], ["Hi Hello Tides?", "Hey"], ["Hi Hello Knots?", "Hi Yes"]):
        load(chats(*file))
    assert everything(bob) == ["Hey", "Hi Hello Knots?", "Hi Hello Tides?", "Hi Yes"]


def test_a_deleted_conversation_with_no_id_does_not_come_back_when_it_has_grown(load, bob):
    load(chats("Secret Noted", "Another Noted"))
    for thread in bob.get("threads")["items"]:
        bob.delete("threads", thread=thread["id"])
    load(chats("Secret Noted More", "Another Noted"))
    assert everything(bob) == ["More"]


def test_a_dry_run_of_files_that_overlap_counts_each_message_once(sh, tmp_path):
    (tmp_path / "log").write_text(lines(*(user(f"{n}") for n in range(1_001))))
    (tmp_path / "copy").write_text((tmp_path / "log").read_text())
    report = sh(f"import {tmp_path}/log {tmp_path}/copy @ --dry-run --json").json
    assert report["added"] == {"thread": 1, "message": 1_001}


TALK = ["When is high tide?", "At noon.", "And tomorrow?", "Fifty minutes later.", "Thanks", "Bye"]


@pytest.mark.parametrize(
    "changed",
    [
        ["When is low tide?", *TALK[1:]],
        [*TALK[:3], "An hour later.", *TALK[4:], "One more thing"],
        TALK[2:],
        ["Good morning", *TALK],
    ],
)
@pytest.mark.parametrize("others", [[], [{"messages": [user("Another chat")]}]])
def test_a_conversation_with_no_ids_whose_earlier_rows_changed_is_refused(
    load, bob, changed, others
):
    load(lines({"messages": list(map(user, TALK))}, *others))
    before = everything(bob)
    for options in ("@ --dry-run", "@"):
        error = load(lines({"messages": list(map(user, changed))}, *others), options, code=1)
        assert "in, line 1: " in error and "an earlier row has changed" in error
    assert everything(bob) == before


def test_a_changed_conversation_can_be_skipped_and_holds_up_no_other(load, bob):
    load(chats("Tides? Noon Thanks Bye", "Hey Yes"))
    load(chats("Tide? Noon Thanks Bye", "Hey Yes Knots?"), "@ --skip-invalid")
    assert everything(bob) == ["Hey Yes Knots?", "Tides? Noon Thanks Bye"]


def test_conversations_that_share_only_stock_phrases_are_not_taken_for_changed_ones(load, bob):
    files = [
        ["Welcome Tides? Goodbye", "Welcome Knots? Goodbye"],
        ["Welcome Flags? Goodbye", "Welcome Sails? Goodbye"],
    ]
    for file in files:
        load(chats(*file))
    for question in TALK[0], TALK[2]:
        load(lines(user(question), assistant("ok")))
    stock = [conversation for file in files for conversation in file]
    assert everything(bob) == sorted([*stock, f"{TALK[0]} ok {TALK[2]} ok"])


@pytest.mark.parametrize(
    ("first", "again"),
    [({"date": "2026-03-01T09:00:00Z"}, {"date": "2026/03/01 09:00"}), ({}, {"checked": True})],
)
def test_a_conversation_with_no_id_is_known_however_its_rows_are_spelt(load, bob, first, again):
    load(chats("Tides? Noon", "Hey Yes", **first))
    load(chats("Tides? Noon Thanks", "Hey Yes", **again))
    assert everything(bob) == ["Hey Yes", "Tides? Noon Thanks"]
