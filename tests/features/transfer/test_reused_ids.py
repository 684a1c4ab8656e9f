"""`id_may_be_reused` in an import's records."""

from tests.rig.talk import user


def test_only_a_record_that_says_so_is_added_beside_the_message_with_its_id(bob):
    def add(text, **fields):
        record = {"type": "message", "thread": "main", "id": "1", "message": user(text), **fields}
        return bob.post("import", records=[record])["added"].get("message", 0)

    assert [add("Olá"), add("Adeus")] == [1, 0]
    assert [add(text, id_may_be_reused=True) for text in ("Olá", "Adeus", "Adeus")] == [0, 1, 0]
    assert [stored["id"][:2] for stored in bob.messages()] == ["1", "1~"]
