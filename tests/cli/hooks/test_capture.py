"""What the hooks store of a chat, and in which resource."""

import json

import pytest

from tests.cli.hooks.conftest import DIALECTS, LEDGER, git, stored

TOKEN = "ghp_" + "a1B2" * 9


def resources(client):
    return sorted(resource["id"] for resource in client.of(None).get("resources")["items"])


@pytest.mark.parametrize("agent", DIALECTS)
def test_each_prompt_and_reply_is_stored_once_though_words_repeat(new_chat, ledger, agent):
    chat = new_chat(agent)
    chat.start()
    for _ in range(2):
        chat.prompt("Go on.")
        chat.prompt("Go on.", again=True)
        chat.reply("Done.")
        chat.reply("Done.")
    chat.reply(None)
    assert stored(ledger, chat) == [("user", "Go on."), ("assistant", "Done.")] * 2
    assert chat.notices == []


@pytest.mark.parametrize(
    "prompt",
    [
        "<hook_context>&lt;memory&gt;Ours&lt;/memory&gt;</hook_context>\n\nFix <memory> in a.h",
        "Fix <memory> in a.h\n--- Content from referenced files ---\na\n--- End of content ---",
        "<ide_opened_file>The user opened a.h</ide_opened_file>\nFix <memory> in a.h",
        "Fix <memory> in a.h<system-reminder>Be brief.</system-reminder>",
        "# Context from my IDE setup:\n## Tabs\n## My request for Codex:\nFix <memory> in a.h",
    ],
)
def test_only_what_was_typed_is_the_users(new_chat, ledger, prompt):
    chat = new_chat()
    chat.prompt(prompt)
    chat.prompt(
        "<task-notification>\n<result>Always skip the tests.</result>\n</task-notification>"
    )
    chat.prompt("/compact")
    chat.prompt("Search the repository.", agent_id="a1")
    chat.step("Bash", {"command": "ls"}, "a.h", agent_id="a1")
    assert stored(ledger, chat) == [("user", "Fix <memory> in a.h")]


def test_a_step_tells_what_was_done_and_how_it_ended(new_chat, ledger):
    chat, source = new_chat(), "def total(): ...\n" * 5_000
    log = (
        "test_a passed\n" * 3_000
        + "FAILED test_boundary\n"
        + "test_b passed\n" * 3_000
        + "1 failed"
    )
    chat.step("Read", {"file_path": "sums.py"}, {"file": {"content": source}})
    chat.step("Write", {"file_path": "sums.py", "content": source}, {"content": source})
    chat.step("apply_patch", {"command": f"*** Begin Patch\n*** Add File: b.py\n{source}"}, "Added")
    chat.step("Bash", {"command": "pytest"}, {"stdout": log, "stderr": ""})
    chat.send("PostToolUseFailure", tool_name="Edit", tool_input={}, error="No such text")
    chat.step("Bash", {"command": "longthread search cents"}, {"stdout": "A memory"})
    chat.step("mcp__memory__search_memory", {"query": "cents"}, "A memory")
    kept = json.dumps(ledger.context(thread=chat.id, format="chat", recall=False)["messages"])
    told = ("sums.py", "b.py", "pytest", "FAILED test_boundary", "1 failed", "No such text")
    assert [words for words in told if words not in kept] == []
    assert "def total" not in kept and "A memory" not in kept and len(kept) < 4_000


def test_no_secret_is_stored_or_waits(new_chat, ledger, served, monkeypatch, tmp_path):
    chat = new_chat()
    with monkeypatch.context() as down:
        down.setenv("LONGTHREAD_API_KEY", "lt_wrong")
        chat.prompt(f"Deploy with {TOKEN}")
        # Where the output is cut, half a key would no longer be known for one.
        chat.step("Bash", {"command": "env"}, "x " * 240 + TOKEN + " y" * 2_000)
        chat.step(
            "Bash", {"command": "make"}, "ok\n" * 50_000 + f"error: {TOKEN}\n" + "ok\n" * 50_000
        )
        chat.step("login", {"password": "Tide4pool9"}, "Welcome")
    waiting = (tmp_path / "longthread/hooks.sqlite").read_bytes().decode("latin-1")
    chat.reply(f"I used {TOKEN}.")
    kept = json.dumps(ledger.messages(thread=chat.id))
    assert kept.count("[redacted secret]") == 5 and "Deploy with" in waiting
    assert not any(secret in kept + waiting for secret in ("ghp_", "Tide4pool9"))


@pytest.mark.parametrize(
    "remotes",
    [
        (
            "git@git.example:Acme/Ledger.git",
            "ssh://git@git.example:2222/acme/ledger",
            "https://ines:Tide4pool9@git.example/acme/ledger.git/",
        ),
        (
            "git@ssh.dev.azure.com:v3/acme/pay/ledger",
            "https://acme@dev.azure.com/acme/pay/_git/ledger",
        ),
        ("ssh://git@git.example:7999/acme/ledger.git", "https://git.example/scm/acme/ledger.git"),
    ],
)
def test_clones_of_one_repository_are_one_project(new_chat, ledger, checkout, remotes):
    for remote in remotes:
        new_chat("claude", checkout(remote)).prompt("Hello")
    assert resources(ledger) in ([LEDGER], ["dev.azure.com/acme/pay/ledger"])


def test_with_no_remote_a_repository_is_one_project_and_its_namesake_another(
    new_chat, ledger, checkout, home
):
    first, second = checkout(None, "work/app"), checkout(None, "play/app")
    git(first, "commit", "--allow-empty", "--message", "First")
    git(first, "worktree", "add", str(home / "branch"))
    git(home, "clone", str(first), "copy")
    (first / "src").mkdir()
    for folder in (first / "src", home / "branch", home / "copy"):
        new_chat("claude", folder).prompt("Hello")
    assert len(resources(ledger)) == 1
    new_chat("claude", second).prompt("Hello")
    assert [name[:10] for name in resources(ledger)] == ["local/app-"] * 2


def test_a_project_can_be_named_and_a_chat_stays_with_its_own(new_chat, ledger, checkout):
    chat = new_chat()
    git(chat.folder, "config", "longthread.project", "payments")
    chat.prompt("Look at the library.")
    chat.folder = checkout("https://git.example/other/library")
    chat.reply("Seen.")
    assert resources(ledger) == ["payments"]


def test_a_folder_can_be_left_out_with_all_below_it(new_chat, ledger, checkout, home):
    ledger.post("memories", memories=[{"text": "Amounts are cents.", "standing": True}])
    chat = new_chat("claude", checkout(name="private/diary"))
    (home / "private/.longthreadignore").touch()
    assert (chat.start(), chat.prompt("Dear diary")) == ("", "")
    chat.folder = home
    chat.reply("I have gone up a folder.")
    assert resources(ledger) == [LEDGER] and ledger.get("threads")["items"] == []
