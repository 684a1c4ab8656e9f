"""docs/command-line.md: its sessions are run, and it names every command and action."""

import re
import subprocess
from pathlib import Path

from tests.rig.paths import COMMAND
from tests.rig.stack import sealed_environment

PAGE = (Path(__file__).parents[2] / "docs/command-line.md").read_text()


def test_the_sessions_run_and_print_what_they_show(sh, alice, monkeypatch, tmp_path):
    key = alice.post("keys", vault=alice.resource, access="admin")["key"]
    variables = {"LONGTHREAD_URL": alice.url, "LONGTHREAD_API_KEY": key}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    sessions = "".join(re.findall(r"(?ms)^```console\n(.*?)^```", PAGE))
    for line, _, shown in (step.partition("\n") for step in re.split(r"(?m)^\$ ", sessions)[1:]):
        if set(line).isdisjoint("|>"):
            printed = sh(line.removeprefix("longthread ")).out
        else:
            script = ["bash", "-ec", f'longthread() {{ "$0" "$@"; }}; {line}', *COMMAND]
            environment = sealed_environment() | variables
            printed = subprocess.check_output(script, env=environment, cwd=tmp_path, text=True)
        assert not shown or printed == shown


def test_every_command_and_action_is_in_the_table(sh):
    def listed(line):
        return re.findall(r"(?m)^  ([a-z][a-z-]*)  ", sh(f"{line} --help").out)

    commands = listed("")
    assert "threads" in commands
    for command in commands:
        row = re.search(rf"(?m)^\| [^|]*`{command}`.*", PAGE)
        assert row, command
        assert [it for it in listed(command) if f"`{it}`" not in row[0]] == []
