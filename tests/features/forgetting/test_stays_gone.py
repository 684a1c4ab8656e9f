"""What was deleted or forgotten does not come back, wherever a copy of it was kept."""

import json
import uuid

import pytest

from longthread.values.address import Address, Operation
from tests.features.forgetting.test_memory import all_that_a_model_sees, call, said, tool
from tests.rig.files import attached, pdf
from tests.rig.observing import day
from tests.rig.stopping import each_stop
from tests.rig.talk import assistant, calls, codes, result, text_of, user, wrapped

HOME = "I live at 12 Elm Street."


def row(id, text, thread="log", **more):
    return {"type": "message", "thread": thread, "id": id, "message": user(text), **more}


def test_a_deleted_message_stays_so_when_a_grown_log_is_imported(carol):
    log = [row("1", HOME), row("2", "I row.")]
    carol.post("import", records=log)
    carol.delete("messages", thread="log", id="1")
    reply = carol.post("import", records=[*log, row("3", "I sail.")])
    assert said(carol, thread="log") == ["I row.", "I sail."]
    assert (reply["deleted"], reply["existing"]) == ({"message": 1}, {"message": 1})
    assert codes(reply) == ["deleted_before"]
    carol.post("import", records=log, restore=True)
    assert HOME in said(carol, thread="log")


def test_a_deleted_thread_and_memory_stay_so_when_an_export_is_imported(carol):
    carol.append(user(HOME), thread="log")
    carol.post("memories", memories=[{"id": "boat", "text": "Owns a ketch."}])
    backup = carol.get("export")["items"]
    carol.delete("threads", thread="log")
    carol.delete("memories", id="boat")
    reply = carol.post("import", records=backup)
    assert reply["deleted"] == {"thread": 1, "message": 1, "memory": 1}
    assert carol.get("threads")["items"] == carol.memories() == []
    carol.post("import", records=[row("new", "Said since.")])
    assert said(carol, thread="log") == ["Said since."]


def test_a_client_that_sends_a_deleted_message_again_is_told_so(carol):
    history = [wrapped(user(HOME), "m1"), wrapped(assistant("Noted."), "m2")]
    carol.append(*history)
    carol.delete("messages", id="m1")
    reply = carol.append(*history, wrapped(user("Next."), "m3"))
    assert said(carol) == ["Noted.", "Next."] and codes(reply) == ["deleted_before"]
    assert reply["items"][0] == {"id": "m1", "seq": 1, "deleted": True}
    carol.append(wrapped(user("Other words."), "m1"))
    assert said(carol)[-1] == "Other words."


@pytest.mark.parametrize("how", ["phrase", "memory", "tool"])
def test_history_that_is_sent_or_imported_again_in_another_form_is_sifted(watched, carol, how):
    carol.append(wrapped(user(HOME), "m1"), assistant("Noted."))
    carol.post(
        "memories",
        memories=[{"id": "m", "text": "Lives at 12 Elm Street.", "sources": [{"id": "m1"}]}],
    )
    if how == "tool":
        tool(carol, "forget_memory", {"ids": ["m"]})
    else:
        carol.post(
            "forget", **{"text": "12 Elm Street"} if how == "phrase" else {"memories": ["m"]}
        )
    watched.drain(carol.resource)
    carol.append(wrapped(user(HOME), "m1", metadata={"read": True}))
    carol.append(wrapped(user(f"{HOME} I row."), "m1"))
    carol.append(user(HOME), assistant("Noted."), user("Next."), thread="without ids")
    carol.append(wrapped(user(HOME), at=day(-3)), thread="dated")
    carol.post("import", records=[row("other id", HOME)])
    watched.drain(carol.resource)
    seen = all_that_a_model_sees(carol)
    assert "Elm" not in seen and "I row." in seen
    assert ("Elm" in said(carol)[0]) == (how == "tool")


def test_the_first_of_many_forgettings_still_sifts_history_and_costs_a_turn_nothing(
    watched, carol, days
):
    def cost_of_a_turn_that_forgets():
        days.wait(hours=2)
        carol.post("memories", memories=[{"id": "m", "text": "Owns a ketch."}])
        tool(carol, "forget_memory", {"ids": ["m"]})
        with watched.tap.recording() as traffic:
            carol.append(user("Thanks."), assistant("Of course."))
        return traffic

    carol.append(user(HOME))
    carol.post("forget", text="12 Elm Street")
    before = min((cost_of_a_turn_that_forgets() for _ in range(3)), key=lambda cost: cost.size)
    for n in range(101):
        carol.post("forget", text=f"locker {n}")
        watched.drain(carol.resource, "forget")
    after = min((cost_of_a_turn_that_forgets() for _ in range(3)), key=lambda cost: cost.size)
    assert after.commands <= before.commands and after.size <= before.size * 1.1
    assert len(carol.get("forget")["items"]) == 100

    carol.append(user(HOME), assistant("Noted."), user("Next."), thread="without ids")
    carol.append(wrapped(user(HOME), at=day(-3)), thread="dated")
    heir = carol.of(f"heir-of-{carol.resource}")
    heir.append(user("Hello."))
    watched.drain(carol.resource)
    carol.post("resources/merge", into=heir.resource)
    watched.drain(None)
    heir.post("import", records=[row("other id", HOME)])
    assert said(heir, thread="log") == ["I live at [forgotten]."]
    assert "elm st" not in watched.stored()


def test_a_forgetting_of_many_facts_sifts_history_too(watched, carol):
    facts = [
        {"id": str(n), "text": f"Keeps cello {n} at {n}7 Elm Street, and its bow in locker {n}555."}
        for n in range(100)
    ]
    carol.post("memories", memories=facts)
    carol.delete("memories", id=[fact["id"] for fact in facts])
    watched.drain(carol.resource)
    carol.post("import", records=[row("1", "I keep cello 5 at 57 Elm Street.")])
    assert "Elm" not in text_of(carol.context(thread="log", recall=False))


def test_the_reply_that_follows_a_models_forgetting_is_sifted_in_its_own_request(watched, carol):
    carol.post("memories", memories=[{"id": "m", "text": "Has been diagnosed with HIV."}])
    carol.append(user("Forget my diagnosis."))
    forgotten = tool(carol, "forget_memory", {"ids": ["m"]})
    carol.append(call("c", "forget_memory", {"ids": ["m"]}), result("c", forgotten))
    carol.append(assistant("Done, nothing on HIV is left."))
    carol.append(user("What is HIV?"))
    carol.append(assistant("HIV is a virus."))
    prompt = text_of(carol.context(recall=False))
    assert "nothing on HIV" not in prompt and "HIV is a virus." in prompt


@pytest.mark.parametrize("deleted", ["message", "thread"])
@pytest.mark.parametrize("wrap", [str, lambda text: json.dumps([{"type": "text", "text": text}])])
def test_our_tools_stored_results_follow_a_deletion(watched, carol, deleted, wrap):
    carol.append(wrapped(user(f"remember {HOME}"), "m1"), thread="home")
    carol.append(user("I row on the Cam."), thread="sport")
    carol.post("observe", thread="home")
    watched.drain(carol.resource)
    carol.append(user("Where do I live?"))
    asked = {
        "search_memory": {"query": "Where do I live and row?"},
        "read_messages": {"thread": "home"},
    }
    for name, arguments in asked.items():
        carol.append(call(name, name, arguments), result(name, wrap(tool(carol, name, arguments))))
    watched.drain(carol.resource)
    assert {hit["thread"] for hit in carol.search("Elm")["results"] if "Elm" in hit["text"]} == {
        "home"
    }

    carol.delete(f"{deleted}s", thread="home", **{"id": "m1"} if deleted == "message" else {})
    prompt = text_of(carol.context(recall=False))
    assert "Elm" not in prompt and "on the Cam" in prompt
    watched.drain(carol.resource)
    assert "elm st" not in watched.stored()


REMOVALS = {
    "delete": lambda client: client.delete("messages", thread="home", id="m2"),
    "pop": lambda client: client.post("messages/pop", thread="home"),
    "edit": lambda client: client.append(wrapped(user("I live here."), "m2"), thread="home"),
    "after": lambda client: client.append(user("Anyway."), thread="home", after="m1"),
}


@pytest.mark.parametrize("stored", ["before", "after"])
@pytest.mark.parametrize("how", REMOVALS)
def test_a_result_loses_the_words_that_are_gone_whenever_it_is_stored(watched, carol, how, stored):
    carol.append(wrapped(user("I row on the Cam."), "m1"), wrapped(user(HOME), "m2"), thread="home")
    carol.append(user("What did I say?"))
    asked = {"thread": "home"}
    step = [call("c", "read_messages", asked), result("c", tool(carol, "read_messages", asked))]
    for act in [lambda _: carol.append(*step), REMOVALS[how]][:: 1 if stored == "before" else -1]:
        act(carol)
    prompt = text_of(carol.context(recall=False))
    assert "Elm" not in prompt and "on the Cam" in prompt
    watched.drain(carol.resource)
    assert "elm st" not in watched.stored()


def test_a_title_in_a_result_goes_with_the_turn_that_it_was_taken_from(carol):
    carol.append(wrapped(user(HOME), "m2"), thread="home")
    carol.append(user("Which chats?"))
    carol.append(call("c", "list_threads", {}), result("c", tool(carol, "list_threads", {})))
    REMOVALS["edit"](carol)
    assert "Elm" not in said(carol)[-1] and "Which chats?" in said(carol)[-1]


def test_an_edit_that_nothing_quotes_reads_no_stored_result(watched, carol):
    carol.append(user(HOME), thread="home")
    asked = {"thread": "home"}
    carol.append(
        call("c", "read_messages", asked), result("c", tool(carol, "read_messages", asked))
    )
    carol.append(wrapped(assistant("You live"), "reply"))
    with watched.tap.recording() as traffic:
        carol.append(wrapped(assistant("You live in town."), "reply"))
    assert len(traffic) == 2


def test_an_echo_is_withheld_by_its_meaning_and_a_like_fact_is_not(rig, bob, model):
    model.script = lambda _: {"telling": []}
    texts = ["I have voted Green all my life.", "I like green tea.", "I vote for Labour."]
    for text in texts:
        bob.append(user(text), thread=text)
    bob.post("memories", memories=[{"id": "m", "text": "Votes for the Green Party."}])
    rig.drain(bob.resource, "index")
    withheld = bob.post("forget", memories=["m"])["withheld"]
    assert [passage["thread"] for passage in withheld] == texts[:1]


def test_a_fact_that_a_model_stored_goes_with_its_thread(watched, carol):
    tool(carol, "store_fact", {"text": "Lives at 12 Elm Street."}, thread="home")
    assert "Elm" in carol.context(thread="new")["system"]
    carol.delete("threads", thread="home")
    assert "Elm" not in carol.context(thread="new")["system"]


FILES = {
    "text": attached("note.txt", f"{HOME} I row."),
    "pdf": attached("note.pdf", pdf(HOME, "I row.")),
    "envelope": wrapped(user("See it."), attachments=[{"name": "n", "text": f"{HOME} I row."}]),
}


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("how", ["phrase", "memory"])
def test_forgetting_reaches_into_files(watched, carol, file, how):
    carol.append(FILES[file])
    carol.post("memories", memories=[{"id": "m", "text": "Lives at 12 Elm Street."}])
    before = carol.messages()[0]["message"]
    carol.post("forget", **{"text": "12 Elm Street"} if how == "phrase" else {"memories": ["m"]})
    watched.drain(carol.resource)
    seen, after = all_that_a_model_sees(carol), carol.messages()[0]
    assert "Elm" not in seen and "I row." in seen
    if file != "envelope":
        assert carol.context(recall=False)["messages"][0] != before
        assert (after["message"] == before) == (how == "memory")
    assert ("Elm" in str(after)) == (how == "memory")


def test_history_pays_only_for_the_deleted_memories_that_share_a_word_with_it(watched, carol):
    def delete(*texts):
        for text in texts:
            carol.post("memories", memories=[{"id": "m", "text": text}])
            carol.delete("memories", id="m")
        watched.drain(carol.resource, "forget")

    def cost_of_history(client):
        with watched.tap.recording() as traffic:
            said = (user("Any news?"), assistant("None."), user("Thanks."))
            client.append(*said, thread=uuid.uuid4().hex)
        return len(traffic), traffic.commands, traffic.size

    delete("Keeps a cello at 57 Elm Street.")
    before = min(cost_of_history(carol) for _ in range(3))
    delete(*(f"Rents locker {n}555." for n in range(30)))
    heir = carol.of(f"heir-of-{carol.resource}")
    heir.append(user("Hello."))
    for client in (carol, heir):
        after = min(cost_of_history(client) for _ in range(3))
        assert after[0] == before[0] and after[1] <= before[1] and after[2] <= before[2] * 1.1
        client.post("import", records=[row(client.resource, "I keep a cello at 57 Elm Street.")])
        assert "Elm" not in text_of(client.context(thread="log", recall=False))
        if client is carol:
            carol.post("resources/merge", into=heir.resource)


def test_a_finished_forgetting_that_is_undone_sifts_history_no_more(watched, carol):
    carol.post("memories", memories=[{"id": "m", "text": "Keeps a cello at 57 Elm Street."}])
    carol.delete("memories", id="m")
    watched.drain(carol.resource)
    carol.post("forget/undo", id=carol.get("forget")["items"][0]["id"])
    watched.drain(carol.resource)
    carol.post("import", records=[row("1", "I keep a cello at 57 Elm Street.")])
    assert "Elm" in text_of(carol.context(thread="log", recall=False))


def test_a_result_loses_a_deleted_threads_memory_though_the_purge_comes_later(
    watched, carol, monkeypatch
):
    carol.append(wrapped(user("I play."), "m1"), thread="music")
    cited = {"text": "Keeps a cello.", "sources": [{"thread": "music", "id": "m1"}]}
    carol.post("memories", memories=[cited])
    watched.drain(carol.resource)
    found = tool(carol, "search_memory", {"query": "cello"})
    carol.append(user("What do I own?"), *calls("c"), result("c", found))
    assert "Keeps a cello" in str(carol.messages())

    # As when the thread has more memories than its request has time for.
    services = watched.services()
    monkeypatch.setattr(services.purger, "hide", lambda place: None)
    address = Address.of("default", carol.resource, "music")
    services.eraser.delete_thread(address, Operation.unkeyed(), keep_memories=False)
    watched.drain(carol.resource, "unquote")
    watched.drain(carol.resource)
    assert "Keeps a cello" not in str(carol.messages())


def test_a_forgetting_that_is_stopped_as_it_ends_still_ends_and_sifts_history(rig):
    def prepare(client):
        client.post("memories", memories=[{"id": "m", "text": "Keeps a cello at 57 Elm Street."}])
        client.delete("memories", id="m")

    def finish(client):
        rig.deliver(*rig.due(client.resource, "forget"))

    for client, writes in each_stop(rig, prepare, finish, twice=False):
        rig.drain(client.resource)
        assert client.get("forget")["items"][0]["done"], writes
        client.post("import", records=[row("1", "I keep a cello at 57 Elm Street.")])
        assert "Elm" not in text_of(client.context(thread="log", recall=False)), writes
