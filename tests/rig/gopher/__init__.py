"""A second interpreter for a stack's scripts: gopher-lua, which Upstash very probably runs.

With TEST_LUA=gopher in the environment, every stack of the rig uses it.
"""

import functools
import hashlib
import os
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from longthread.local.redis_connection import connect
from longthread.local.stack import Stack
from tests.rig.paths import ROOT

_SOURCE = Path(__file__).parent
_BUILT = ROOT / ".longthread/gopher"
# An empty file for each script that has run, named for its digest.
SCRIPTS_RUN = _BUILT / "run"


def is_chosen() -> bool:
    return {"redis": False, "gopher": True}[os.environ.get("TEST_LUA") or "redis"]


@functools.cache
def program() -> Path:
    """Built once for each version of its source."""
    sources = sorted([*_SOURCE.glob("*.go"), *_SOURCE.glob("go.*")])
    built = _BUILT / hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
    if not built.exists():
        own = built.with_suffix(f".{os.getpid()}")
        subprocess.run(["go", "build", "-o", own, "."], cwd=_SOURCE, check=True)
        own.replace(built)
    return built


@contextmanager
def interpreting(stack: Stack) -> Iterator[None]:
    """Put the program between the stack's gateway and its Redis."""
    gateway, direct = stack.gateway, stack.redis.client
    # Each of a script's writes now comes alone, and would wait for the disk.
    direct.config_set("appendfsync", "no")
    SCRIPTS_RUN.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder:
        socket = Path(folder, "gopher.sock")
        command = [program(), socket, direct.get_connection_kwargs()["path"]]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            assert process.stdout.readline() == b"listening\n"
            with closing(connect(f"unix://{socket}")) as client:
                gateway.client = client
                gateway.on_loaded = lambda digest: (SCRIPTS_RUN / digest).touch()
                try:
                    yield
                finally:
                    gateway.client, gateway.on_loaded = direct, lambda _: None
