"""Files that both count from 1 lose nothing to each other, and double nothing when read again."""

import pytest

from tests.rig.imports import notes, said
from tests.rig.talk import user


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


def test_memories_that_are_numbered_do_not_collide(load, bob):
    for text in ("Likes tea", "Keeps bees", "Likes tea"):
        load(f"id,memory\n1,{text}\n")
    assert sorted(memory["text"] for memory in bob.memories()) == ["Keeps bees", "Likes tea"]
