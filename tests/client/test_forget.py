def test_a_phrase_and_a_memory_are_forgotten(client, memory):
    client.agents.put("default", redact=["cards"])
    assert memory.append("Mail 12 Elm Street, card 4242424242424242").redacted == {"cards": 1}
    assert memory.forget("12 elm street", dry_run=True).items[0].kind == "message"
    assert memory.forget("12 elm street").found.messages == 1
    assert memory.forget(memories=memory.memories.add("Rows on Sundays").id).found.memories == 1
    memory.settle()
    assert [(forgetting.of, forgetting.done) for forgetting in memory.forgettings()] == [
        ("memories", True),
        ("text", True),
    ]
    assert memory.messages.list()[0].message["content"] == "Mail [forgotten], card [redacted card]"


def test_a_withheld_passage_is_listed_and_released(memory):
    memory.append("I live in Oslo.")
    forgotten = memory.forget(memories=memory.memories.add("Lives in Oslo.").id)
    assert [passage.text for passage in forgotten.withheld] == ["I live in Oslo"]
    assert next(iter(memory.messages.list())).withheld[0].forgetting == forgotten.id
    assert memory.undo_withholding(forgotten.id).found.messages == 1
