"""Commands that the user is told to run. Each must work when it is pasted into their shell."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

_NAME = "longthread"


def executable() -> Path:
    """Where the running command is installed."""
    started = Path(sys.argv[0])
    return (started if started.stem == _NAME else Path(sys.executable).with_name(_NAME)).absolute()


def program() -> str:
    """The bare name if the PATH leads here by it, and otherwise the whole path, quoted."""
    found = shutil.which(_NAME)
    is_ours = found and os.path.realpath(found) == os.path.realpath(executable())
    return _NAME if is_ours else shlex.quote(str(executable()))


def command(*words: str, resource: str | None = None) -> str:
    """Such as `longthread status -r alice`. No resource is named when the key fixes it."""
    return f"{program()} {shlex.join([*words, '-r', resource] if resource else words)}"


def runnable(advice: str) -> str:
    """Mend the commands in advice that the service or the client wrote. Never for stored text."""
    return re.sub(rf"(?<=`){_NAME}(?= )", lambda _: program(), advice)


def install(extra: str) -> str:
    return shlex.join([sys.executable, "-m", "pip", "install", f"{_NAME}[{extra}]"])
