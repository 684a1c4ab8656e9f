"""A wrong URL, key or argument is one clear line, with an exit code for its kind."""

import re
import subprocess

import pytest

from longthread.local.web import Response, Server
from tests.rig.paths import COMMAND
from tests.rig.stack import sealed_environment
from tests.rig.talk import user


def is_one_line(ran, saying):
    return not ran.out and ran.err.count("\n") == 1 and saying in ran.err


@pytest.mark.parametrize(
    ("line", "code", "saying"),
    [
        ("thread", 2, "Did you mean 'threads'?"),
        ("threads remove main @", 2, "choose from list, show"),
        ("threads @ --limt 3", 2, "longthread threads list --help"),
        ("threads @ -n 0", 2, "a number from 1"),
        ("threads", 2, "--resource"),
        ("threads -r ''", 2, "resource"),
        ("threads update main @", 2, "--title or --metadata"),
        ("threads update main @ --metadata a=1 --metadata a=2", 2, "twice"),
        ("search @ --since yesterday", 2, "ISO 8601"),
        ("search @ --since 99999999999d", 2, "year 1"),
        ("search @ --metadata 'a={'", 2, "not JSON"),
        ("working-memory set @ '{name: 1}'", 2, "not JSON"),
        ("working-memory set @ '{\"a\": NaN}'", 2, "not JSON"),
        ("working-memory patch @ [1]", 2, "JSON object"),
        ("working-memory patch @", 2, "--append"),
        ("working-memory patch @ --remove diet", 2, "--remove: a path starts with a slash"),
        ("working-memory patch @ --append tags=a", 2, "a slash: /tags"),
        ("search tea @ --entity", 2, "expected one argument"),
        ("export @ -o backups/", 2, "is a folder"),
        ("threads -r nobody", 3, "no resource 'nobody'"),
        ("search -r nobody tea", 3, "no resource 'nobody'"),
        ("messages @ -t other", 3, "no thread 'other'"),
        ("messages delete gone @ -y", 3, "gone"),
        ("memories lineage gone @", 3, "no memory"),
    ],
)
def test_a_wrong_argument(sh, bob, line, code, saying):
    bob.append(user("hello"))
    assert is_one_line(sh(line, code=code), saying)


@pytest.mark.parametrize(
    ("variable", "value", "code", "saying"),
    [
        ("LONGTHREAD_API_KEY", "lt_wrong", 4, "LONGTHREAD_API_KEY"),
        ("LONGTHREAD_API_KEY", "", 2, "LONGTHREAD_API_KEY"),
        ("LONGTHREAD_API_KEY", "clé", 2, "key"),
        ("LONGTHREAD_URL", "memory.example", 2, "not a URL"),
        ("LONGTHREAD_URL", "", 2, "longthread serve"),
    ],
)
def test_a_wrong_setting(sh, monkeypatch, variable, value, code, saying):
    monkeypatch.setenv(variable, value)
    assert is_one_line(sh("resources", code=code), saying)


@pytest.mark.parametrize("body", [b"<html>Welcome</html>", b'{"hello": "world"}'])
def test_the_url_of_something_else(sh, monkeypatch, body):
    other = Server(lambda _: Response(200, body))
    monkeypatch.setenv("LONGTHREAD_URL", other.url)
    for line in ("resources", "doctor", "status @", "context @", "messages @", "keys create"):
        assert is_one_line(sh(line, code=5), "not Longthread")
    other.stop()
    assert is_one_line(sh("resources", code=5), other.url)


@pytest.mark.parametrize("text", ["- buy milk", "-5", "--- a rule"])
def test_text_that_opens_with_a_dash_is_no_option(sh, text):
    sh(f"messages add '{text}' @")
    assert sh("messages @").rows[0][-1] == f"user: {text}"


@pytest.mark.parametrize("line", ["messages -t other", "observe", "threads --limt", "threads lst"])
def test_a_hint_runs_as_it_stands_with_nothing_on_the_path(bob, line):
    bob.append(user("hello"))
    variables = {**sealed_environment(), "LONGTHREAD_URL": bob.url, "LONGTHREAD_API_KEY": bob.key}
    settings = {"env": variables | {"PATH": ""}, "capture_output": True, "text": True}
    ran = subprocess.run([*COMMAND, *line.split(), "-r", bob.resource], **settings)
    [hint] = re.findall("`(.+?)`", ran.stdout + ran.stderr)
    assert subprocess.run(["/bin/sh", "-c", hint], **settings).returncode == 0


def test_input_that_is_not_text_is_refused(sh):
    assert is_one_line(sh("messages add @ -", piped=b"caf\xe9", code=2), "not UTF-8")


def test_a_reader_that_leaves_early_is_no_error(bob):
    bob.append(user("word " * 40_000))
    variables = {**sealed_environment(), "LONGTHREAD_URL": bob.url, "LONGTHREAD_API_KEY": bob.key}
    script = ["bash", "-c", '"$@" | head -c 1', "-", *COMMAND, "messages", "-r", bob.resource]
    ran = subprocess.run(script, env=variables, capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("1", "")
