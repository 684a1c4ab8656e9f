"""A forgotten memory's fact is in no prompt, search or tool result again."""

import json

from tests.rig.talk import assistant, calls, codes, refused, result, text_of, user, wrapped

SAID = "I live at 12 Elm Street, and I cannot eat peanuts."
HOME, ALLERGY = "User lives at 12 Elm Street.", "User has a severe peanut allergy."


def observe(watched, client, *texts, thread="main"):
    memories = [{"text": text, "sources": [1]} for text in texts]
    watched.model.script = lambda _: {"memories": memories, "current_task": texts[0]}
    client.post("observe", thread=thread)
    watched.drain(client.resource)
    return [id_of(client, text) for text in texts]


def id_of(client, text):
    return next(it["id"] for it in client.memories(status="all") if it["text"] == text)


def said(client, **fields):
    return [listed["message"]["content"] for listed in client.messages(**fields)]


def withheld(client, **fields):
    listed = client.messages(**fields)
    return [passage["text"] for message in listed for passage in message.get("withheld", ())]


def tool(client, name, arguments, **fields):
    return client.post("tools/call", name=name, arguments=arguments, **fields)["text"]


def all_that_a_model_sees(client):
    question = "Where do I live, and what can I not eat?"
    threads = [it["id"] for it in client.get("threads")["items"]]
    return " ".join(
        [
            *(text_of(client.context(thread=it, input=question)) for it in (*threads, "new")),
            *(tool(client, "read_messages", {"thread": it}) for it in threads),
            tool(client, "search_memory", {"query": question}),
            tool(client, "recall_period", {"since": "2020-01-01"}),
            str([client.search(question), client.memories(status="all")]),
        ]
    )


def test_the_address_goes_and_the_allergy_stays(watched, carol):
    carol.append(wrapped(user(SAID), "m1"), assistant("Elm Street is lovely! No peanuts, then."))
    carol.append(user("Send it to 12 Elm Street, please. I work on Oak Street."), thread="shop")
    carol.patch(patch={"address": "12 Elm Street", "name": "Carol"})
    home, _ = observe(watched, carol, HOME, ALLERGY)
    carol.post("threads/clone", new_thread="before")
    assert "Elm" in all_that_a_model_sees(carol)

    assert json.loads(tool(carol, "forget_memory", {"ids": [home]})) == {"forgotten": 1}
    assert "Elm" not in all_that_a_model_sees(carol)
    carol.post("threads/clone", new_thread="after")
    watched.clear_sent()
    watched.model.script = lambda asked: {"memories": [{"text": asked.lines[0], "sources": [1]}]}
    for thread in ("main", "shop", "after"):
        carol.post("observe", thread=thread, again=True)
    watched.drain(carol.resource)
    seen = all_that_a_model_sees(carol)
    assert "elm" not in (seen + watched.sent()).lower()
    assert "cannot eat peanuts" in seen and "Oak Street" in seen and "Carol" in seen
    assert said(carol) == [SAID, "Elm Street is lovely! No peanuts, then."]
    assert withheld(carol) == ["I live at 12 Elm Street", "Elm Street is lovely"]
    assert "[forgotten], and I cannot eat peanuts." in text_of(carol.context())
    assert carol.get("forget")["items"][0]["memories"] == [{"id": home, "kind": "observation"}]


def test_a_memory_in_other_words_is_found_by_what_its_neighbours_leave(watched, carol):
    carol.append(user(SAID))
    _, allergy = observe(watched, carol, HOME, ALLERGY)
    carol.post("forget", memories=[allergy])
    assert said(carol) == ["I live at 12 Elm Street, and I cannot eat [forgotten]."]


def test_words_that_are_only_found_are_withheld_in_every_copy(watched, carol):
    news = user("We are expecting in June! Also, I need a sofa.")
    carol.append(wrapped(news, "m1"), assistant("Which colour?"))
    baby, _ = observe(watched, carol, "User is pregnant.", "User needs a sofa.")
    trial = carol.post("forget", memories=[baby], dry_run=True)
    assert {"kind": "message", "thread": "main", "id": "m1", "change": "withheld"} in trial["items"]
    reply = carol.post("forget", memories=[baby])
    assert reply["found"] == trial["found"] and codes(reply) == ["messages_withheld"]
    where = {"kind": "message", "thread": "main", "id": "m1"}
    assert reply["withheld"] == [where | {"text": "We are expecting in June"}]
    carol.append(wrapped(news, "m1"))
    carol.post("threads/clone", new_thread="clone")
    copy = carol.of(carol.resource + "-copy")
    copy.post("import", records=[it for page in carol.pages("export") for it in page])
    for client in (carol, copy):
        watched.drain(client.resource)
        seen = all_that_a_model_sees(client)
        assert "expecting" not in seen and "User needs a sofa." in seen
        assert client.messages()[0]["message"] == news and "I need a sofa" in seen
        assert withheld(client) == ["We are expecting in June"]
    carol.post("forget", text="expecting in June")
    assert "expecting" not in str(carol.messages())


def reflect(watched, client, text):
    watched.model.script = lambda asked: {
        "memories": [{"text": text, "sources": list(range(1, len(asked.lines) + 1))}]
    }
    client.post("reflect", thread="main")
    watched.drain(client.resource, "reflect")
    return id_of(client, text)


def test_a_reflection_takes_the_fact_out_of_its_parents(watched, carol):
    carol.append(user(SAID + " I row on Sundays."))
    observe(watched, carol, ALLERGY, "Moved to 12 Elm Street, and rows on Sundays.", HOME)
    carol.post("forget", memories=[reflect(watched, carol, "Home: 12 Elm Street.")])
    watched.drain(carol.resource, "forget")
    assert "Elm" not in all_that_a_model_sees(carol)
    assert {it["text"] for it in carol.memories()} == {"[forgotten], and rows on Sundays.", ALLERGY}


def test_a_parent_takes_its_reflection_and_leaves_the_other_parents(watched, carol):
    carol.append(user(SAID))
    home, _ = observe(watched, carol, HOME, ALLERGY)
    reflect(watched, carol, "At the corner house; no nuts.")
    carol.post("forget", memories=[home])
    assert [(it["text"], it["status"]) for it in carol.memories(status="all")] == [
        (ALLERGY, "active")
    ]


def test_what_a_forgotten_correction_replaced_does_not_come_back(carol):
    carol.post("memories", memories=[{"id": "old", "text": "Drives a van."}])
    carol.post("memories", memories=[{"id": "new", "text": "Has a Tesla.", "supersedes": ["old"]}])
    carol.post("forget", memories=["new"])
    assert carol.memories() == []


def call(id, name, arguments):
    [message] = calls(id, tool=name)
    message["tool_calls"][0]["function"]["arguments"] = json.dumps(arguments)
    return message


def test_the_turns_that_stored_and_forgot_a_fact_do_not_keep_it(watched, carol):
    fact = {"text": "User is allergic to peanuts."}
    stored = tool(carol, "store_fact", fact)
    carol.append(user(SAID), call("a", "store_fact", fact), result("a", stored), assistant("Done."))
    watched.drain(carol.resource)
    query, ids = {"query": "peanuts"}, {"ids": [json.loads(stored)["stored"]]}
    turn = [user("Forget my allergy."), call("b", "search_memory", query)]
    turn += [result("b", tool(carol, "search_memory", query)), call("c", "forget_memory", ids)]
    turn += [result("c", tool(carol, "forget_memory", ids)), assistant("No more about peanuts.")]
    watched.drain(carol.resource)
    carol.append(*turn)
    watched.drain(carol.resource)
    assert "peanut" not in all_that_a_model_sees(carol)
    assert "12 Elm Street" in text_of(carol.context())


def test_the_user_may_tell_it_again(watched, carol):
    carol.post("memories", memories=[{"id": "home", "text": HOME}])
    carol.post("forget", memories=["home"])
    carol.append(user(SAID))
    carol.post("memories", memories=[{"text": HOME}])
    watched.drain(carol.resource)
    assert carol.messages()[0]["message"] == user(SAID) and len(carol.memories()) == 1


def test_a_tool_changes_only_what_it_may_reach(watched, carol):
    for thread in ("main", "other"):
        carol.append(user(SAID), thread=thread)
        carol.post("memories", thread=thread, memories=[{"id": thread, "text": HOME}])
    carol.put("store", namespace=["a"], key="k", value={"home": "12 Elm Street"})
    assert "no memory" in tool(carol, "forget_memory", {"ids": ["other"]}, scope="thread")
    tool(carol, "forget_memory", {"ids": ["main"]}, scope="thread")
    watched.drain(carol.resource)
    assert withheld(carol) and not withheld(carol, thread="other")
    tool(carol, "forget_memory", {"ids": ["other"]})
    watched.drain(carol.resource)
    assert "Elm" in str(carol.get("store", namespace=["a"], key="k"))


def test_deleting_a_memory_still_leaves_its_messages(watched, carol):
    carol.append(user(SAID))
    home, _ = observe(watched, carol, HOME, ALLERGY)
    carol.delete("memories", id=home)
    assert carol.messages()[0]["message"] == user(SAID)
    with refused(404):
        carol.post("forget", memories=[home])


def test_a_long_lineage_is_read_in_a_few_requests(watched, carol):
    for n in range(30):
        carol.append(wrapped(user(f"I weigh {n}."), "m"), thread=f"t{n}")
        memory = {
            "id": f"w{n}",
            "text": f"Weighs {n}.",
            "sources": [{"thread": f"t{n}", "id": "m"}],
        }
        carol.post("memories", memories=[memory | {"supersedes": [f"w{n - 1}"][:n]}])
    with watched.tap.recording() as traffic:
        lineage = carol.get("memories/lineage", id="w29")
        traced = tool(carol, "trace_memory", {"id": "w29"})
    assert (len(lineage["ancestors"]), len(lineage["messages"])) == (29, 30) and "I weigh" in traced
    assert len(traffic) <= 18
