"""`id_may_be_reused` in an import's records."""

from datetime import timedelta

from longthread.values import clock
from tests.rig.talk import user


def test_only_a_record_that_says_so_is_added_beside_the_message_with_its_id(bob):
    def add(text, **fields):
        record = {"type": "message", "thread": "main", "id": "1", "message": user(text), **fields}
        return bob.post("import", records=[record])["added"].get("message", 0)

    assert [add("Olá"), add("Adeus")] == [1, 0]
    assert [add(text, id_may_be_reused=True) for text in ("Olá", "Adeus", "Adeus")] == [0, 1, 0]
    assert [stored["id"][:2] for stored in bob.messages()] == ["1", "1~"]


def test_memories_that_share_an_id_are_told_apart_by_their_words_old_or_new(bob):
    def add(text):
        record = {"type": "memory", "id": "m", "text": text, "id_may_be_reused": True}
        return bob.post("import", records=[record])["added"].get("memory", 0)

    assert list(map(add, ("Likes tea", "Keeps bees", "Likes tea", "Keeps bees"))) == [1, 1, 0, 0]
    for text in ("Likes green tea", "Likes coffee"):
        bob.send("PATCH", "memories", id="m", text=text)
    assert add("Likes tea") == 0
    assert sorted(memory["text"] for memory in bob.memories()) == ["Keeps bees", "Likes coffee"]


def test_a_deleted_threads_id_does_not_keep_out_what_was_said_later(bob):
    def add(text, time):
        record = {"type": "message", "thread": "main", "id": "1", "message": user(text)}
        return bob.post("import", records=[record | {"created_at": time, "id_may_be_reused": True}])

    add("Olá", "2026-01-20")
    bob.delete("threads", thread="main")
    assert add("Olá", "2026-01-20")["deleted"] == {"message": 1}
    assert add("Adeus", (clock.now() + timedelta(days=2)).isoformat())["added"] == {"message": 1}
