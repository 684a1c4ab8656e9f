"""Exports of chat apps and memory services lose no words, and give none to the wrong speaker."""

import json

import pytest

from tests.rig.imports import lines, notes, said
from tests.rig.talk import assistant, user


def spoken(client, thread="main"):
    messages = [stored["message"] for stored in client.messages(thread=thread)]
    return [(message["role"], message.get("name"), message["content"]) for message in messages]


def threads(client):
    return {thread["title"]: thread["id"] for thread in client.get("threads")["items"]}


@pytest.mark.parametrize(
    ("name", "role"),
    [
        *((name, "assistant") for name in ("Claude", "Gemini 2.5 Pro", "gpt-4o", "Harbour Bot")),
        *((name, "assistant") for name in ("TideBot", "AI Assistant", "Assistant (beta)")),
        *((name, "user") for name in ("Claude Monet", "Talbot", "Mei Ai", "Kai")),
    ],
)
def test_a_models_name_is_the_assistant_and_a_persons_is_not(load, bob, name, role):
    load(f"speaker,text\nInês,Is it calm?\n{name},Until noon.\n")
    assert said(bob) == [("user", "Is it calm?"), (role, "Until noon.")]


def test_a_person_may_have_a_models_name_or_a_role_of_their_own(load, bob):
    load(
        "role,speaker,text\n,Claude,Bonjour\npatient,,It hurts\n", "@ --user claude --user patient"
    )
    assert spoken(bob) == [("user", "Claude", "Bonjour"), ("user", None, "It hurts")]


@pytest.mark.parametrize(
    "fields",
    [
        {"content": [{"type": "text", "value": "Berth nine"}]},
        {"content": [{"type": "text", "text": {"value": "Berth nine", "annotations": []}}]},
        {"content": [{"type": "markdown", "body": "Berth nine"}]},
        {"content": [{"value": "Berth nine"}]},
        {"parts": [{"type": "text", "content": "Berth nine"}]},
        {"content": {"msgtype": "m.text", "body": "Berth nine"}},
        {"body": {"contentType": "text", "content": "Berth nine"}},
        {"text": "", "attachments": [{"color": "red", "text": "Berth nine"}]},
        {"content": "", "embeds": [{"description": "Berth nine"}]},
        {"caption": "Berth nine", "text": None},
    ],
    ids=json.dumps,
)
def test_words_are_found_wherever_a_message_keeps_them(load, bob, fields):
    load([{"role": "user", **fields}])
    [message] = bob.post("context", format="chat", recall=False)["messages"]
    assert message["content"] in ("Berth nine", [{"type": "text", "text": "Berth nine"}])


def test_an_embed_beside_a_text_is_searched_as_a_files_word(load, bob):
    blocks = [{"text": "Look"}]
    load([{"user": "U1", "text": "Look", "blocks": blocks, "embeds": [{"title": "Berth nine"}]}])
    [stored] = bob.messages()
    assert stored["message"]["content"] == "Look"
    assert stored["attachments"] == [{"name": "embeds", "text": "Berth nine"}]


def test_words_in_a_field_that_is_not_known_are_refused(load):
    block = {"type": "text", "wording": "Berth nine"}
    assert "has its words in 'wording'" in load([user([block])], code=1)
    table = "role,content,spoken\nuser,,Please book berth nine for the whole week\n"
    assert "empty but for 'spoken'" in load(table, code=1)


def test_a_row_may_name_its_speaker_and_hold_the_reply(load, bob):
    load("sender,message,response\nInês,Is it calm?,Until noon.\n")
    assert spoken(bob) == [("user", "Inês", "Is it calm?"), ("assistant", None, "Until noon.")]


def test_slack(load, bob):
    def row(second, **fields):
        return {"type": "message", "ts": f"177235560{second}.000100", **fields}

    report = load(
        [
            row(0, user="U2", subtype="channel_join", text="<@U2> has joined the channel"),
            row(1, user="U1", text="Ship it?", user_profile={"real_name": "Rui Paz"}),
            row(2, user="U2", text="Friday."),
            row(3, subtype="bot_message", bot_id="B1", username="ci", text="Green."),
        ]
    )
    assert spoken(bob) == [
        ("user", "Rui_Paz", "Ship it?"),
        ("user", "U2", "Friday."),
        ("assistant", "ci", "Green."),
    ]
    assert notes(report)["Notices that nobody said, left out"] == 1


def test_each_discord_channel_is_a_thread(load, bob):
    for number, name in enumerate(("deck", "galley")):
        author = {"id": "7", "name": "rui", "isBot": False}
        joined = {"id": "1", "type": "GuildMemberJoin", "content": "Joined.", "author": author}
        message = {"id": "2", "type": "Default", "content": f"On {name}", "author": author}
        load({"channel": {"id": f"9{number}", "name": name}, "messages": [joined, message]})
    assert threads(bob) == {"deck": "90", "galley": "91"}
    assert spoken(bob, "91") == [("user", "rui", "On galley")]


def test_telegram(load, bob):
    pinned = {"id": 1, "type": "service", "actor": "Rui", "action": "pin_message", "text": ""}
    orphan = {"id": 2, "type": "message", "from": None, "from_id": "user5", "text": "Olá"}
    load({"name": "Crew", "id": 4, "messages": [pinned, orphan]})
    assert spoken(bob, "4") == [("user", "user5", "Olá")]


def test_what_was_said_on_a_call_is_no_notice(load, bob):
    load("type,speaker,text\ncall,Inês,Is it calm?\nservice,Rui,Until noon.\n")
    assert [text for _, text in said(bob)] == ["Is it calm?", "Until noon."]
    assert "the role 'service' is unknown" in load("role,text\nservice,Hello\n", code=1)


def test_messenger_escapes_each_byte(load, bob):
    def escaped(text):
        return text.encode().decode("latin-1")

    sender = {"sender_name": escaped("Zoë"), "timestamp_ms": 1772355600000}
    messages = [sender | {"content": escaped("Um café ☕")}, sender | {"photos": [{"uri": "a"}]}]
    load({"participants": [], "messages": messages, "title": escaped("Zoë"), "thread_path": "z"})
    assert (threads(bob), spoken(bob, "z")) == ({"Zoë": "z"}, [("user", "Zoë", "Um café ☕")])


def test_garbled_text_that_someone_wrote_is_kept(load, bob):
    load([user("Why does it print cafÃ©?")])
    assert said(bob) == [("user", "Why does it print cafÃ©?")]


def test_zep(load, bob):
    rows = [("user", "Inês", "Hi"), ("assistant", "Pilot", "Hello"), ("norole", "Rui", "Me too")]
    load([{"role": name, "role_type": kind, "content": text} for kind, name, text in rows])
    assert spoken(bob) == [*rows[:2], ("user", "Rui", "Me too")]


def test_titled_conversations_stay_apart_and_may_grow(load, bob):
    tides = {"title": "Tides", "messages": [user("Hi")]}
    load(tides)
    load({"title": "Knots", "messages": [user("Hi")]})
    tides["messages"].append(assistant("At noon."))
    assert load(lines(tides, {"title": "Flags", "messages": [user("Hi")]}))["added"] == {
        "thread": 1,
        "message": 2,
    }
    assert said(bob, threads(bob)["Tides"]) == [("user", "Hi"), ("assistant", "At noon.")]


def test_a_mem0_memory_expires(load, bob):
    load([{"id": "m", "memory": "Is abroad", "expiration_date": "2999-03-01"}])
    assert bob.get("memories")["items"][0]["expires_at"] == "2999-03-01T00:00:00Z"


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"%PDF-1.7\n\xe2\xe3", "PDF"),
        (b"PAR1\x15\x04\xff", "Parquet"),
        ('{"sessionId": "s", "projectHash": "0", "messages": []}', "Gemini CLI"),
        ("<!DOCTYPE html>\n<html>", "HTML"),
        ("[14/03/2026, 18:05:09] Rui: Olá\n", "WhatsApp"),
        ("3/14/26, 6:05\u202fPM - Rui: Hi\n", "WhatsApp"),
    ],
)
def test_a_format_that_is_not_read_is_refused_by_name(load, content, name):
    assert name in load(content, code=1)
