import io
import json
import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from longthread.cli.main import main
from tests.rig.paths import COMMAND


@dataclass(frozen=True)
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return [line.split("\t") for line in self.out.splitlines()]


class Shell:
    """Runs the command in this process. `@` stands for `--resource` and the test's resource."""

    def __init__(self, resource, monkeypatch, capsys):
        self._resource, self._monkeypatch, self._capsys = resource, monkeypatch, capsys

    def __call__(self, line, *, code=0, piped=b"", typed=None, columns=None):
        """With `typed`, standard input is a terminal; with `columns`, standard output is."""
        words = shlex.split(line.replace(" @", f" --resource {self._resource}"))
        stdin = io.TextIOWrapper(io.BytesIO(piped if typed is None else typed.encode()), "utf-8")
        stdin.isatty = lambda: typed is not None
        with self._monkeypatch.context() as patched:
            patched.setattr(sys, "stdin", stdin)
            patched.setattr(sys.stdout, "isatty", lambda: columns is not None)
            patched.setenv("COLUMNS", str(columns))
            ran = Ran(main(words), *self._capsys.readouterr())
        assert ran.code == code, ran
        return ran


@pytest.fixture
def sh(bob, monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("PATH", str(Path(COMMAND[0]).parent), prepend=os.pathsep)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("LONGTHREAD_URL", bob.url)
    monkeypatch.setenv("LONGTHREAD_API_KEY", bob.key)
    return Shell(bob.resource, monkeypatch, capsys)
