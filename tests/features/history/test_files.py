"""An attachment's name and words are searched and observed."""

import pytest

from longthread.formats import pdf as pdf_text
from longthread.values import limits
from tests.rig.files import SHAPES, attached, encoded, pdf
from tests.rig.talk import calls, refused, result, user, wrapped

LEASE = "The deposit for the boathouse is 940 euros."


def remembered(watched, client, *messages):
    """What search finds, and what the observer was shown."""
    client.append(*messages)
    client.post("observe")
    watched.drain(client.resource)
    return client.search("boathouse deposit lease")["text"], watched.model.asked[0].user


@pytest.mark.parametrize(
    ("name", "contents"),
    [("lease.txt", LEASE), ("lease.yaml", LEASE.encode("utf-16")), ("lease.pdf", pdf("1", LEASE))],
    ids=["text", "untyped", "pdf"],
)
def test_a_files_name_and_words_are_found_in_every_shape(watched, carol, name, contents):
    messages = [attached(name, contents, shape, f"As {shape}.") for shape in SHAPES]
    _, observed = remembered(watched, carol, *messages)
    found = [hit["text"] for hit in carol.search("boathouse", kinds=["message"])["results"]]
    assert sum(name in text and LEASE in text for text in found) == len(SHAPES)
    assert name in observed and LEASE in observed
    assert [listed["message"] for listed in carol.messages()] == messages


@pytest.mark.parametrize("is_given", [False, True])
def test_a_file_is_recalled_though_the_recap_has_its_message(rig, bob, is_given):
    given = wrapped(user("See this."), attachments=[{"name": "lease.txt", "text": LEASE}])
    bob.append(given if is_given else attached("lease.pdf", pdf(LEASE), "anthropic", "See this."))
    rig.drain(bob.resource, "index")
    assert LEASE in bob.context(thread="new", input="What about the boathouse lease?")["note"]


def test_a_file_that_a_tool_returns_is_read_too(watched, carol):
    document = attached("lease.pdf", pdf(LEASE), "anthropic")["content"][1]
    turn = user("Fetch it."), *calls("c", shape="anthropic"), result("c", "", "anthropic")
    turn[-1]["content"][0]["content"] = [document]
    assert all(LEASE in text for text in remembered(watched, carol, *turn))


def test_a_spoken_turn_is_found_by_its_transcript(watched, carol):
    asked = {"role": "user", "content": [{"type": "input_audio", "transcript": "What deposit?"}]}
    reply = {"role": "assistant", "content": [{"type": "audio", "transcript": LEASE}]}
    for text in remembered(watched, carol, asked, reply):
        assert "What deposit?" in text and LEASE in text


def test_an_envelope_gives_the_words_of_a_linked_file(watched, carol):
    photo = {"type": "image_url", "image_url": {"url": "https://files.test/a/sign%201.jpg?v=2"}}
    message = {"role": "user", "content": [photo]}
    attachments = [{"name": "lease.docx", "text": f"{LEASE} The door's password is Quay7lantern"}]
    sent = wrapped(message, "m1", attachments=attachments)
    for text in remembered(watched, carol, sent):
        assert "sign 1.jpg" in text and "lease.docx" in text and LEASE in text
        assert "Quay7lantern" not in text
    assert carol.context(recall=False)["messages"] == [message]

    copy = carol.of("copy")
    copy.post("import", records=carol.get("export")["items"])
    carol.post("threads/clone", new_thread="clone")
    for listed in (carol.messages(), carol.messages(thread="clone"), copy.messages()):
        assert listed[0]["attachments"] == attachments
    carol.append(*carol.messages())
    assert carol.messages()[0]["attachments"] == attachments
    with refused(422, saying="attachments"):
        carol.append(wrapped(message, attachments=[{"name": "a"}]))


def test_a_damaged_pdf_is_found_by_its_name(watched, carol):
    found, _ = remembered(watched, carol, attached("lease.pdf", pdf(LEASE)[:300]))
    assert "lease.pdf" in found and pdf_text.UNREADABLE in found


@pytest.mark.parametrize(
    ("limit", "most"), [("PDF_PAGES", 2), ("PDF_DRAWING_STEPS", 11), ("FILE_CHARACTERS", 17)]
)
def test_a_long_pdf_is_read_as_far_as_the_limits_and_says_so(monkeypatch, limit, most):
    monkeypatch.setattr(limits, limit, most)
    text = pdf_text.text_of(encoded(pdf("first page", "second", "third page", limit)))
    assert "second" in text and "third" not in text and text.endswith(pdf_text.CUT_SHORT)


def test_redaction_reaches_into_a_text_file(carol, agent):
    carol.put("agents", agent=agent, redact=["secrets"])
    carol.append(attached("env.txt", "DB_PASSWORD=Quay7lantern\n"), agent=agent)
    assert carol.messages()[0]["message"] == attached("env.txt", "DB_PASSWORD=[redacted secret]\n")
