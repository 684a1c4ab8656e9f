"""A hook never gets in the way, and a turn waits until it can be sent."""

import json
import os
import socket
import subprocess
import sys

import pytest

from tests.cli.hooks.conftest import stored
from tests.rig.paths import COMMAND


@pytest.fixture
def listener():
    """It takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}"


def prompt_in(folder):
    fields = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Hello"}
    return json.dumps(fields | {"cwd": str(folder)})


@pytest.mark.parametrize("words", ["claude", "", "emacs", "claude --unknown"])
@pytest.mark.parametrize("piped", [b"", b"\xff{", b"[]", b'{"hook_event_name": "Stop"}'])
def test_whatever_it_is_given_it_exits_0_and_adds_nothing(sh, words, piped):
    assert sh(f"hook run {words}", piped=piped).out == ""


@pytest.mark.parametrize(
    ("agent", "wrong"),
    [
        ("claude", {"LONGTHREAD_URL": ""}),
        ("codex", {"LONGTHREAD_URL": "no url"}),
        ("cursor", {"LONGTHREAD_API_KEY": "lt_x"}),
        ("gemini", {"LONGTHREAD_URL": ""}),
    ],
)
def test_turns_wait_and_the_user_is_told_once(
    new_chat, ledger, monkeypatch, tmp_path, agent, wrong
):
    ledger.post("memories", memories=[{"text": "Never push to main.", "standing": True}])
    chat, file = new_chat(agent), tmp_path / "longthread/hooks.sqlite"
    with monkeypatch.context() as down:
        for name, value in wrong.items():
            down.setenv(name, value)
        chat.start()
        chat.prompt("Keep the amounts in cents.")
        chat.reply("Done.")
    assert len(chat.notices) == 1 and file.stat().st_mode & 0o077 == 0
    assert "Never push to main." in chat.prompt("Thanks")
    assert [text for _, text in stored(ledger, chat)] == [
        "Keep the amounts in cents.",
        "Done.",
        "Thanks",
    ]
    assert b"cents" not in file.read_bytes()


def test_a_service_that_hangs_is_given_up_on(sh, ledger, checkout, listener):
    variables = os.environ | {"LONGTHREAD_URL": listener, "LONGTHREAD_HOOK_SECONDS": ""}
    folder = checkout()
    settings = {"env": variables, "text": True, "input": prompt_in(folder), "timeout": 60}
    answer = subprocess.check_output([*COMMAND, "hook", "run", "claude"], **settings)
    assert "not remembering" in json.loads(answer)["systemMessage"]
    os.chdir(folder)
    sh("hook install claude")
    assert sh("hook status claude --json").json["waiting"] == 0
    assert len(ledger.messages(thread="s")) == 1


def test_however_much_waits_none_of_it_is_dropped(new_chat, ledger, monkeypatch, sh):
    chat, replies = new_chat(), [f"{number} " + "漢字 " * 50_000 for number in range(13)]
    with monkeypatch.context() as down:
        down.setenv("LONGTHREAD_URL", "")
        chat.prompt("Run them all.")
        chat.step("Bash", {"command": "make"}, "output")
        for reply in replies:
            chat.reply(reply)
    sh("hook install claude")
    os.chdir(chat.folder)
    # Each run sends as much as it has time for.
    assert any(sh("hook status claude --json").json["waiting"] == 0 for _ in replies)
    pages = ledger.pages("messages", thread=chat.id)
    kept = [each["message"]["content"] for page in reversed(pages) for each in page]
    assert kept == ["Run them all.", None, "output", *map(str.strip, replies)]


def test_a_write_that_is_refused_holds_up_no_other(new_chat, ledger, monkeypatch):
    chat = new_chat()
    with monkeypatch.context() as down:
        down.setenv("LONGTHREAD_API_KEY", "lt_wrong")
        chat.prompt("First")
        chat.step("Bash", {}, "", tool_use_id="x" * 300)
    chat.reply("Second")
    assert [text for _, text in stored(ledger, chat)] == ["First", "Second"]
    assert "refused a write" in chat.notices[-1]


def test_one_projects_turns_never_go_to_anothers_service(new_chat, ledger, checkout, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("LONGTHREAD_URL", "the employer's")
        new_chat("claude", checkout("https://git.example/work/secret")).prompt("Hello")
    new_chat().prompt("Hello")
    assert len(ledger.of(None).get("resources")["items"]) == 1


def test_hooks_that_run_at_once_lose_nothing(ledger, checkout):
    payload = json.loads(prompt_in(checkout()))
    hooks = [
        subprocess.Popen([*COMMAND, "hook", "run", "claude"], stdin=subprocess.PIPE)
        for _ in range(6)
    ]
    for number, hook in enumerate(hooks):
        hook.stdin.write(json.dumps(payload | {"prompt_id": str(number + 1)}).encode())
        hook.stdin.close()
    assert [hook.wait() for hook in hooks] == [0] * 6
    assert len(ledger.messages(thread="s")) == 6


def test_a_hook_loads_no_large_library(ledger, checkout):
    program = (
        "import sys; from longthread.cli.main import main; "
        "main(['hook', 'run', 'claude']); print(*sys.modules)"
    )
    loaded = subprocess.check_output(
        [sys.executable, "-c", program], input=prompt_in(checkout()), text=True
    )
    assert {"asyncio", "click", "httpx", "pydantic", "rich"}.isdisjoint(loaded.split())
    assert len(ledger.messages(thread="s")) == 1
