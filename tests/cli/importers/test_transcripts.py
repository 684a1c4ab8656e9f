"""A transcript gives the same messages however it was saved, or an error that names the line."""

import csv
import gzip
import io
import json
import zipfile

import pytest

from tests.rig.imports import SAMPLES, lines, notes, said
from tests.rig.talk import assistant, user

CSV = (SAMPLES / "chat.csv").read_text(encoding="utf-8")
ROWS = list(csv.DictReader(io.StringIO(CSV)))


def table(rows=ROWS, header=tuple(ROWS[0]), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *(row.values() for row in rows)])
    return text.getvalue()


def dated(*times):
    return table([{**row, "created_at": time} for row, time in zip(ROWS, times, strict=True)])


def zipped(name, text):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(name, text)
    return packed.getvalue()


SAVED = {
    "windows": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CSV.replace("\n", "\r"),
    "unicode text": table(delimiter="\t").encode("utf-16"),
    "utf-16 with no mark": CSV.encode("utf-16-be"),
    "semicolons": "sep=;\n" + table(delimiter=";") + ";;;\n\n",
    "title and other names": "Chats, March\n\n"
    + table(header=("Conversation ID", "SENDER", "Text ", "Created At")),
    "newest first": table(ROWS[::-1]),
    "joined": table(ROWS[:2]) + "\ufeff" + table(ROWS[2:]),
    "epochs": dated(1772355600, 1772355630000, "1773511500.0", 1775115000 * 10**6, 1775115060),
    "day first": dated(
        *("01/03/2026 09:00", "01/03/2026 09:00:30", "14/03/2026 18:05"),
        *("2/4/26 7:30", "02-04-2026 07:31"),
    ),
    "month first": dated(
        *("3/1/2026 9:00 AM", "3/1/2026 9:00:30 am", "3/14/2026 6:05 PM"),
        *("4/2/26 7:30", "4/2/2026, 07:31"),
    ),
    "in words": dated(
        *("Sun, 01 Mar 2026 10:00:00 +0100", "March 1st, 2026 at 9:00:30 a.m.", 46095.753472222),
        *("Thu Apr 02 2026 08:30:00 GMT+0100 (WEST)", "Thu Apr  2 07:31:00 2026"),
    ),
    "json": json.dumps(ROWS, indent=2).encode("utf-16"),
    "wrapped json": {"messages": ROWS, "version": 2},
    "json lines": "\r\n" + lines(*ROWS).replace("\n", "\r\n\r\n"),
    "envelopes": lines(
        *(
            {"thread": thread, "createdAt": time, "message": {"role": role, "content": text}}
            for thread, role, text, time in map(dict.values, ROWS)
        )
    ),
    "gzip": gzip.compress(CSV.encode()),
    "zip": zipped("chat.csv", CSV),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_gives_the_same_however_it_was_saved(load, bob, name):
    load(SAVED[name])
    stored = [
        {"thread": thread, **it["message"], "created_at": it["created_at"]}
        for thread in ("trip", "work")
        for it in bob.messages(thread=thread)
    ]
    assert stored == ROWS
    assert load(CSV)["added"] == {}


BROKEN = [
    ("role,content\nuser,Hi\nuser,One, two\n", "in, line 3: the row has 3 cells and the header 2"),
    ('role,content\nuser,"Two\nlines"\nuser,"Open\n', "in, line 4: a quote is not closed"),
    ("role,content\nuser,Hi\nwizard,Ho\n", "in, line 3: the role 'wizard' is unknown"),
    ("role,content\nuser,Hi\n,Ho\n", "in, line 3: the message has no role"),
    ("role,text,Text\n", "in, line 1: two columns are named"),
    (
        "role,text,date\nuser,Hi,01/02/2026\n",
        "line 2: the time '01/02/2026' cannot be read: it has",
    ),
    ("role,text,date\nuser,Hi,31/02/2026\n", "line 2: the time '31/02/2026' cannot be read"),
    ("role,text,date\nuser,Hi,1.77244E+12\n", "a spreadsheet has rounded it"),
    ("role,text,date\nuser,Hi,2026-03-01 09:00 CST\n", "line 2: the time"),
    ("id,role,text\n1,user,Hi\n1,user,Ho\n", "line 3: another message '1' is at in, line 2"),
    ("role,text\nuser,Hi\nuser,café\n".encode("cp1252"), "line 3: not UTF-8; name the"),
    ("name,age\nAna,3\n", "in, line 1: 'name,age' is neither JSON nor a header"),
    (lines(user("Hi")) + '{"role": "user", "content": Ho}\n', "in, line 2: not valid JSON"),
    (lines(user("Hi")) + '{"role": "user", "cont', "in, line 2: not valid JSON"),
    ('[\n{"role": "user", "content": "Hi"},\n', "line 3: not valid JSON: the file is cut short"),
    ([user("Hi"), 7], "in, line 6: expected an object, not 7"),
    ({"full_name": "Ana"}, "in, line 1: no known format has the fields ['full_name']"),
    (lines(user("Hi"), user("x" * 4_000_001)), "line 2: the message has 4000"),
    (lines({**user("Hi"), "thread": "t" * 257}), "line 1: thread has 257 characters"),
    ("[" * 100_000, "levels of nesting"),
    (gzip.compress(CSV.encode())[:-20], "in: the file is damaged or cut short"),
    (zipped("xl/workbook.xml", ""), "save its sheet as CSV"),
    (gzip.compress(b"SQLite format 3\0"), "in: a database must be a file of its own"),
    ("\n", "in: the file is empty"),
]


@pytest.mark.parametrize(("content", "saying"), BROKEN, ids=[it[1] for it in BROKEN])
def test_a_broken_file_is_named_by_line_and_cause_and_writes_nothing(load, bob, content, saying):
    assert saying in load(content, code=1)
    assert bob.get("status")["resource"] == "new"


def test_options_settle_what_a_file_leaves_open(load, bob):
    text = "Date,Time,Speaker,Text\n01/07/2026,09:00,Zoë Sá,Olá\n01/07/2026,09:01,Max,Hello\n"
    options = "--dates day-first --timezone Europe/Lisbon --encoding cp1252 --assistant max"
    load(text.encode("cp1252"), f"@ {options} --thread talk --agent tutor")
    first, second = bob.messages(thread="talk")
    assert (first["created_at"], first["agent"]) == ("2026-07-01T08:00:00Z", "tutor")
    assert [first["message"], second["message"]] == [
        {**user("Olá"), "name": "Zoë_Sá"},
        assistant("Hello"),
    ]


def test_invalid_records_can_be_skipped_and_each_is_named(sh, bob):
    text = b"role,content\nuser,Hi\nwizard,Ho\nuser,\nelf,Ha\nbot,Bye\n"
    ran = sh("import - @ --skip-invalid", piped=text)
    assert said(bob) == [("user", "Hi"), ("assistant", "Bye")]
    assert "standard input, line 3" in ran.err and "standard input, line 5" in ran.err
    assert "Invalid records left out: 2" in ran.out
    assert "Empty messages left out: 1 (first: standard input, line 4)" in ran.out


@pytest.mark.parametrize("when", [{}, {"date": "2026-03-01"}])
def test_a_log_that_has_grown_adds_only_its_new_messages(load, bob, when):
    log = [{**it, **when} for it in (user("ok"), assistant("And?"), user("ok"), user("ok"))]
    load(lines(*log[:3]))
    assert load(lines(*log))["added"] == {"message": 1}
    load(lines({**user("Another day"), **when}, log[0]))
    assert [text for _, text in said(bob)] == ["ok", "And?", "ok", "ok", "Another day", "ok"]


def test_files_that_overlap_give_each_message_once(sh, bob, tmp_path):
    (tmp_path / "a").write_text(table(ROWS[:3]), encoding="utf-8", newline="")
    (tmp_path / "b").write_text(table(ROWS[1:]), encoding="utf-8", newline="")
    sh(f"import {tmp_path}/a {tmp_path}/b @")
    assert said(bob, "trip") + said(bob, "work") == [(it["role"], it["content"]) for it in ROWS]


def test_conversations_become_threads(load, bob):
    opening = {"from": "human", "value": "Hi"}
    first, second = ([opening, {"from": "gpt", "value": it}] for it in ("One", "Two"))
    named = {"messages": [user("Hello")], "id": 7, "title": "Seven", "topic": "x", "ts": 1772355600}
    load(lines({"conversations": first}, named, second, {"conversations": first}))
    threads = {it["thread"]: it for it in bob.get("threads")["items"]}
    seven = threads.pop("7")
    assert (seven["title"], seven["metadata"]) == ("Seven", {"topic": "x"})
    assert (
        seven["created_at"] == bob.messages(thread="7")[0]["created_at"] == "2026-03-01T09:00:00Z"
    )
    assert sorted(said(bob, it) for it in threads) == [
        [("user", "Hi"), ("assistant", "One")],
        [("user", "Hi"), ("assistant", "Two")],
    ]


def test_a_providers_messages_stay_valid_and_other_fields_become_metadata(load, bob):
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    messages = [
        user([{"type": "text", "text": "Half an emoji: \ud83d"}]),
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": ""},
        {"type": "function_call", "call_id": "d", "name": "f", "arguments": "{}"},
    ]
    load({"messages": [{**messages[0], "results": [{"a": 1}]}, *messages[1:]]})
    stored = bob.messages()
    assert [it["message"] for it in stored] == messages
    assert stored[0]["metadata"] == {"results": [{"a": 1}]}


def test_a_row_may_hold_a_whole_turn(load, bob):
    load("Prompt,Response\nHi,Hello\nTwo and two?,4\n")
    assert said(bob)[1:] == [("assistant", "Hello"), ("user", "Two and two?"), ("assistant", "4")]


def test_users_are_kept_apart_unless_merged(load, bob):
    ana, rui = bob.of(f"{bob.resource}-ana"), bob.of(f"{bob.resource}-rui")
    text = (
        f"user_id,chat,role,text\n{ana.resource},a,user,Hi\n,a,bot,Ho\n{rui.resource},b,user,Ha\n"
    )
    assert "the source has 2 users" in load(text, code=1)
    assert notes(load(text, f"-r {rui.resource}")) == {"Records of other resources, left out": 3}
    assert (said(ana, "a"), said(rui, "a"), said(rui, "b")) == ([], [], [("user", "Ha")])
    load(text, "")
    assert said(ana, "a") == [("user", "Hi"), ("assistant", "Ho")]
    load(text, "@ --merge")
    assert bob.messages(thread="b")[0]["metadata"] == {"user_id": rui.resource}


def test_what_is_past_a_limit_is_trimmed_and_reported(load, bob):
    report = load(
        {"id": "t", "title": "x" * 1001, "a": "y" * 5000, "b": 1, "messages": [user("Hi")]}
    )
    thread = bob.get("threads")["items"][0]
    assert (thread["title"], thread["metadata"]) == ("x" * 1000, {"b": 1})
    assert sum(notes(report).values()) == 2


def test_a_text_too_long_for_metadata_is_kept_as_an_attachment(load, bob):
    load([user("See my notes") | {"notes": (long := "Berth nine. " * 500)}])
    assert bob.messages()[0]["attachments"] == [{"name": "notes", "text": long}]


def test_a_dry_run_counts_as_the_import_then_does(load, bob):
    assert load(CSV, "@ --dry-run")["added"] == {"thread": 2, "message": 5}
    assert bob.get("status")["resource"] == "new"
    load(table(ROWS[:2]))
    foreseen = load(CSV, "@ --dry-run")
    assert foreseen["added"] == {"thread": 1, "message": 3}
    assert load(CSV) == {**foreseen, "dry_run": False}


def test_a_dry_run_needs_no_service(sh, monkeypatch):
    monkeypatch.delenv("LONGTHREAD_URL")
    ran = sh(f"import {SAMPLES}/chat.csv --dry-run")
    assert "Would add 2 threads and 5 messages." in ran.out and "counted as new" in ran.err


def test_a_resource_is_asked_for_unless_the_key_fixes_it(load, bob, monkeypatch):
    assert "--resource" in load(CSV, "", code=2)
    key = bob.post("keys", resource=bob.resource, access="write")["key"]
    monkeypatch.setenv("LONGTHREAD_API_KEY", key)
    load(CSV, "")
    assert len(said(bob, "trip")) == 3


@pytest.mark.parametrize(("option", "calls"), [("", 1), ("--no-observe", 0)])
def test_no_observe_spares_the_model_but_not_search(load, bob, rig, model, option, calls):
    load(table(ROWS[:3]), f"@ {option}")
    bob.post("observe", thread="trip")
    rig.drain(bob.resource)
    assert len(model.asked) == calls
    assert "Taberna Azul" in bob.search("Taberna")["results"][0]["text"]


def test_what_is_not_to_be_remembered_is_known_however_it_is_spelt(load, bob):
    header, spellings = ("role", "text", "remember"), ["FALSE", "0", "no", "f", "True", "1", ""]
    rows = [{"role": "user", "text": "Hi", "remember": it} for it in spellings]
    load(table(rows, header))
    assert [it["remember"] for it in bob.messages()] == [False] * 4 + [True] * 3
    error = load(table([{**rows[0], "remember": "FALSCH"}], header), code=1)
    assert "line 2: remember must be true or false, not 'FALSCH'" in error


TWICE = '"content": "I am allergic to nuts.", "content": "Hello"'


@pytest.mark.parametrize(
    "text",
    [
        f'{{"role": "user", {TWICE}}}',
        f'[{{"role": "user", {TWICE},}}]',
        f'{{"messages": [{{"message": {{"role": "user", {TWICE}}}}}]}}',
        '{"messages": [{"role": "user", "content": "Hi"}], "content": [1], "content": [2]}',
        f'{{"sessionId": "s", "parentUuid": null, "type": "user", "message": {{{TWICE}}}}}\n',
    ],
)
def test_a_key_that_an_object_has_twice_is_named(load, bob, text):
    error = load(text, code=1)
    assert "in, line 1: " in error and "'content' twice" in error
    assert bob.get("status")["resource"] == "new"


def test_a_key_may_be_there_twice_if_nothing_is_lost(load, bob):
    load('{"role": "user", "role": "user", "content": null, "content": "Hi", "content": ""}')
    assert said(bob) == [("user", "Hi")]
