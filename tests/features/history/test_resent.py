"""A context with `resent` says what is new in a list that may repeat the thread."""

from tests.rig.talk import assistant, calls, result, user


def news(client, *given):
    return client.context(input=given, resent=True, recall=False)["news"]


def in_chat(id, role, text):
    return {"id": id, "message": {"role": role, "parts": [{"type": "text", "text": text}]}}


def test_only_what_follows_the_last_known_message_is_new(alice):
    alice.append(user("Hello."), assistant("Good day."))
    given = [user("Hello."), assistant("Good day."), user("Cabins?"), assistant("Two."), user("Ok")]
    context = alice.context(input=given, resent=True, recall=False)
    assert context["news"] == {"held": 2, "changed": [], "after": None}
    assert context["messages"] == given


def test_a_message_is_known_in_another_shape(alice):
    alice.append(user("Hello.", "converse"), assistant("Good day.", "converse"))
    assert news(alice, user("Hello."), assistant("Good day."), user("Hello."))["held"] == 2


def test_a_short_message_that_was_said_long_ago_hides_nothing(alice):
    alice.append(user("Yes."), assistant("Done."), user("Later."), assistant("Fine."))
    given = assistant("Book it?"), user("Yes."), assistant("A window?"), user("Please.")
    assert news(alice, *given)["held"] == 0


def test_a_request_is_a_retry_until_its_turn_has_ended(alice):
    alice.append(user("Pay."))
    assert news(alice, user("Pay."))["held"] == 1
    alice.append(*calls("c1"), result("c1"))
    assert [news(alice, user(text))["held"] for text in ("Pay.", "Wait.")] == [1, 0]
    alice.append(*calls("c2"), result("c2"), ends_turn=True)
    assert news(alice, user("Pay."))["held"] == 0


def test_the_same_words_with_another_picture_are_no_retry(alice):
    def asking(url):
        return user(
            [{"type": "text", "text": "This?"}, {"type": "image_url", "image_url": {"url": url}}]
        )

    first, second = (asking(f"data:image/png;base64,{data}") for data in ("AAAA", "BBBB"))
    alice.append(first)
    assert [news(alice, sent)["held"] for sent in (first, second)] == [1, 0]


def test_an_edit_keeps_its_fields_and_says_where_the_thread_is_to_end(alice):
    first = in_chat("u1", "user", "One") | {"metadata": {"tab": 1}, "surface": "web"}
    alice.append(first, in_chat("a1", "assistant", "A."))
    changed = {"id": "u1", "metadata": {"tab": 1}, "remember": True, "surface": "web"}
    edit = in_chat("u1", "user", "Uno")
    assert news(alice, edit) == {"held": 1, "changed": [changed], "after": "u1"}


def test_redacted_messages_are_known_again(alice, agent):
    alice.put("agents", agent=agent, redact=["secrets"])
    said = [user("Use ghp_" + "a1B2c3D4e5F6" * 3), assistant("I will.")]
    alice.append(said[0], agent=agent)
    given = [said[0]]
    assert alice.context(input=given, resent=True, agent=agent)["news"]["held"] == 1
