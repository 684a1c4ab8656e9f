"""Installing keeps the user's settings, and can be repeated and undone."""

import json
import re
import subprocess

import pytest

from tests.cli.hooks.conftest import LEDGER

FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "cursor": ".cursor/hooks.json",
    "gemini": ".gemini/settings.json",
}


@pytest.mark.parametrize("agent", FILES)
def test_installing_twice_and_uninstalling_leaves_what_was_there(sh, ledger, home, agent):
    own = {"command": "say done"} if agent == "cursor" else {"hooks": [{"command": "say done"}]}
    before = {"version": 1, "env": {"KEY": "the user's"}, "hooks": {"Stop": [own], "Other": []}}
    real, path = home / "dotfiles.json", home / FILES[agent]
    real.write_text(text := json.dumps(before, indent=4) + "\n")
    path.parent.mkdir()
    path.symlink_to(real)
    shown = sh(f"hook install {agent}").out
    assert re.search(rf"(?m)^\+.*hook run {agent}", shown) and "the user's" not in shown
    installed = real.read_text()
    assert own in json.loads(installed)["hooks"]["Stop"] and ledger.key not in installed + shown
    assert sh(f"hook install {agent} --json").json["changes"] == ""
    assert real.read_text() == installed
    sh(f"hook uninstall {agent}")
    assert path.is_symlink() and real.read_text() == text


def test_the_installed_command_needs_nothing_of_the_shells(sh, ledger, home, checkout, tmp_path):
    sh("hook install claude")
    [entry] = json.loads((home / FILES["claude"]).read_text())["hooks"]["UserPromptSubmit"]
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Hello"}
    variables = {"HOME": str(home), "XDG_DATA_HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
    subprocess.run(
        ["/bin/sh", "-c", entry["hooks"][0]["command"]],
        input=json.dumps(payload | {"cwd": str(checkout())}).encode(),
        env=variables | {"LONGTHREAD_HOOK_SECONDS": "60"},
    )
    saved = tmp_path / "longthread/hooks-service.json"
    assert len(ledger.messages(thread="s")) == 1 and saved.stat().st_mode & 0o077 == 0
    sh("hook uninstall claude")
    assert not saved.exists()


@pytest.mark.parametrize("text", ['{"model": "x", // mine\n}', "[]", '{"hooks": {"Stop": 1}}'])
def test_settings_that_cannot_be_read_are_not_touched(sh, home, text):
    (path := home / FILES["gemini"]).parent.mkdir()
    path.write_text(text)
    assert "Nothing was changed" in sh("hook install gemini", code=1).err
    assert path.read_text() == text


def test_status_says_whether_it_works(sh, ledger, home, checkout, monkeypatch):
    monkeypatch.chdir(checkout())
    assert "hook install codex" in sh("hook status codex", code=1).out
    sh("hook install codex")
    assert LEDGER in sh("hook").out
    with monkeypatch.context() as reading:
        reading.setenv("LONGTHREAD_API_KEY", ledger.post("keys")["key"])
        assert "may only read" in sh("hook status codex", code=1).out
    path = home / FILES["codex"]
    path.write_text(path.read_text().replace('"/', '"/moved/'))
    assert "broken" in sh("hook status codex", code=1).out
    sh("hook install codex")
    assert "moved" not in path.read_text() and sh("hook status codex --json").json["works"]
