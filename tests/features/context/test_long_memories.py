"""What a request reads follows what it can use, however much lies beside it."""

from tests.rig.talk import turns, user, words


def test_a_context_beside_long_memories_reads_about_what_it_can_show(rig, bob):
    bob.append(*turns(1))
    for thread in ("main", "other"):
        for batch in range(4):
            facts = [{"text": words(1300, f"{thread} {batch} {n}")} for n in range(100)]
            bob.post("memories", memories=facts, thread=thread)
    bob.post("memories", memories=[{"text": "Is called Ana.", "priority": "high"}])

    for client, options in ((bob, {}), (bob.of("member"), {"shared": [bob.resource]})):
        with rig.tap.recording() as traffic:
            system = client.context(input="Hello", recall=False, preview=True, **options)["system"]
        assert "Is called Ana." in system
        assert "other 3 99" in system
        assert traffic.size < 400_000


def test_a_note_beside_long_memories_reads_only_the_likeliest(watched, carol):
    facts = [{"text": words(1300, f"The gate of depot {n} opens with")} for n in range(100)]
    carol.post("memories", memories=facts)
    watched.drain(carol.resource, "index")
    with watched.tap.recording() as traffic:
        note = carol.context(recall={"query": "the gate of depot 7"}, preview=True)["note"]
    assert "gate of depot" in note
    # The memories alone have 800 KB.
    assert traffic.size < 400_000


def test_the_observer_beside_long_memories_reads_a_bounded_part_of_them(rig, bob):
    for batch in range(4):
        facts = [{"text": words(1300, f"{batch} {n}")} for n in range(100)]
        bob.post("memories", memories=facts, thread="main")
    bob.append(user("remember one"))
    bob.post("observe")
    with rig.tap.recording() as traffic:
        rig.drain(bob.resource, "observe")
    assert [it["text"] for it in bob.search(kinds=["observation"])["results"]] == ["one"]
    # The thread's lines and the resource's have 6 MB between them.
    assert traffic.size < 1_500_000
