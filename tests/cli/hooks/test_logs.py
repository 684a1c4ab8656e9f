"""Importing the logs of Claude Code and Codex gives what their hooks would have stored."""

import json
from uuid import uuid4

import pytest

from tests.cli.hooks.conftest import stored
from tests.rig.imports import lines, notes

TIME, TOKEN = "2026-03-01T09:00:00.000Z", "ghp_" + "a1B2" * 9
ASKED, ANSWER = f"Test it with {TOKEN}", "One fails.\nIt is the boundary."


def text(words, kind="text"):
    return {"type": kind, "text": words}


def claude_log(chat):
    def line(kind, content, message_id=None, **fields):
        message = {"role": kind, "content": content, "id": message_id}
        about = {
            "parentUuid": None,
            "sessionId": chat.id,
            "cwd": str(chat.folder),
            "timestamp": TIME,
        }
        return {**about, "type": kind, "uuid": str(uuid4()), "message": message, **fields}

    call = {"type": "tool_use", "id": "c1", "name": "Bash", "input": {"command": "pytest"}}
    command = "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n"
    return [
        {"type": "summary", "summary": "Tests", "leafUuid": "x"},
        line("user", "Caveat: not a request", isMeta=True),
        line("user", [text("<ide_opened_file>a.py</ide_opened_file>"), text(ASKED)]),
        line(
            "attachment", None, attachment={"type": "hook_additional_context", "content": ["Ours"]}
        ),
        line("assistant", [{"type": "thinking", "thinking": "Hmm"}], "m1"),
        line("assistant", [text("Running them.")], "m1"),
        line("assistant", [call], "m1"),
        line("user", "Search the repository.", isSidechain=True),
        line("user", [{"type": "tool_result", "tool_use_id": "c1", "content": "1 failed"}]),
        *(line("assistant", [text(piece)], "m2") for piece in ANSWER.split("\n")),
        line("user", "What happened so far", isCompactSummary=True),
        line("user", "<command-name>/model</command-name><command-args>opus</command-args>"),
        line("user", "<local-command-stdout>Set</local-command-stdout>"),
        line("user", [text("[Request interrupted by user]")]),
        line("user", command + "<command-args>that</command-args>"),
        line("user", "ok"),
        line("user", "ok"),
    ]


def codex_log(chat):
    def line(kind, **payload):
        return {"timestamp": TIME, "type": kind, "payload": payload}

    def said(role, *texts):
        return line("response_item", type="message", role=role, content=list(map(text, texts)))

    call = {"name": "exec_command", "arguments": '{"cmd": "pytest"}', "call_id": "c1"}
    remote = {"repository_url": "https://git.example/acme/ledger"}
    return [
        line("session_meta", id=chat.id, cwd="/a/checkout/that/is/gone", git=remote),
        said("developer", "<memory>Ours</memory>"),
        said(
            "user",
            "# AGENTS.md instructions for /a\n\nBe brief.",
            "<environment_context>\n</environment_context>",
        ),
        said("user", ASKED),
        line("event_msg", type="user_message", message=ASKED),
        line("response_item", type="reasoning", summary=[]),
        said("assistant", "Running them."),
        line("response_item", type="function_call", **call),
        line("response_item", type="function_call_output", call_id="c1", output="1 failed"),
        said("assistant", ANSWER),
        line("event_msg", type="task_complete", last_agent_message=ANSWER),
        *(said("user", words) for words in ("/fix that", "ok", "ok")),
    ]


LOGS = {"claude": claude_log, "codex": codex_log}


@pytest.mark.parametrize("agent", LOGS)
def test_a_log_gives_what_was_typed_done_and_answered(sh, new_chat, ledger, home, agent):
    chat = new_chat(agent)
    (home / "logs/deep").mkdir(parents=True)
    (home / "logs/auth.json").write_text(json.dumps({"role": "user", "content": "A key"}))
    (home / "logs/deep/chat.jsonl").write_text(lines(*LOGS[agent](chat)) + '{"type": "us')
    report = sh("import logs --json").json
    assert stored(ledger, chat) == [
        ("user", "Test it with [redacted secret]"),
        ("assistant", "Running them."),
        ("tool", "1 failed"),
        ("assistant", ANSWER),
        *(("user", words) for words in ("/fix that", "ok", "ok")),
    ]
    assert report["added"] == {"thread": 1, "message": 7} and len(notes(report)) == 3


@pytest.mark.parametrize("agent", LOGS)
def test_importing_a_chat_that_the_hooks_stored_adds_nothing(sh, new_chat, home, agent):
    chat = new_chat(agent)
    chat.prompt(ASKED)
    chat.step("Bash", {"command": "pytest"}, "1 failed", tool_use_id="c1")
    chat.reply(ANSWER)
    for words in ("/fix that", "ok", "ok"):
        chat.prompt(words)
    (home / "log").write_text(lines(*LOGS[agent](chat)))
    (home / "copy").write_text(json.dumps(LOGS[agent](chat), indent=1))
    assert sh("import log copy --json").json["added"] == {}


def test_a_subagents_log_and_a_folder_that_is_left_out_give_nothing(sh, new_chat, home):
    chat = new_chat()
    (chat.folder / ".longthreadignore").touch()
    (home / "private").write_text(lines(*claude_log(chat)))
    first, *rest = codex_log(chat)
    first["payload"]["source"] = {"subagent": "review"}
    (home / "subagent").write_text(lines(first, *rest))
    assert sh("import private subagent --json").json["added"] == {}


def test_a_broken_line_and_a_folder_with_no_log_are_refused(sh, new_chat, home):
    first, *rest = codex_log(new_chat())
    (home / "log").write_text(lines(first) + "{broken\n" + lines(*rest))
    assert "log, line 2: not valid JSON" in sh("import log", code=1).err
    assert "no log of Claude Code or Codex" in sh("import .", code=1).err
