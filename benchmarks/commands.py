"""The CPU of commands and hooks, at a usual size and at ten times that.

With `--beside PROGRAM`, another release's `longthread` runs the same commands in turn.
"""

import argparse
import json
import os
import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from uuid import uuid4

from benchmarks import chatter
from benchmarks.hooks import Hooks
from benchmarks.transfer import write_transcript
from longthread.values.jsontext import JsonObject
from tests.rig.embedders import HostedSearchModels
from tests.rig.paths import COMMAND
from tests.rig.stack import running

MESSAGES = 1_000
SCALES = (1, 10)


def commands(file: Path, scale: int) -> Iterator[tuple[str, list[str]]]:
    resource = ["--resource", f"size-{scale}"]
    yield "import, the first time", ["import", str(file), "--resource", str(uuid4())]
    yield "import --dry-run", ["import", str(file), *resource, "--dry-run"]
    yield "export", ["export", *resource]
    yield "threads", ["threads", *resource]
    yield "search", ["search", "ferry", *resource]
    yield "context", ["context", "When is the ferry?", *resource]
    yield "messages --all", ["messages", "--all", *resource]


def events(scale: int) -> Iterator[tuple[str, JsonObject]]:
    said = " ".join(turn["content"] for turn in chatter.turns(200, random.Random(scale)))
    output = f"{said[:70]}\n" * 1_000 * scale
    yield "SessionStart", {"source": "startup"}
    yield "UserPromptSubmit", {"prompt": said[: 2_000 * scale]}
    yield "PostToolUse", {"tool_name": "Bash", "tool_input": {}, "tool_response": output}
    yield "Stop", {"last_assistant_message": f"My password: Tide4pool9. {said[: 2_000 * scale]}"}


def measure(hooks: Hooks, folder: Path, beside: str | None, runs: int) -> None:
    taken = defaultdict[str, dict[str, list[float]]](lambda: defaultdict(list))
    programs = {"": COMMAND, **({" beside": [beside]} if beside else {})}
    for scale in SCALES:
        write_transcript(file := folder / "chat.json", MESSAGES * scale)
        hooks.run([*COMMAND, "import", str(file), "--resource", f"size-{scale}"])
        # They take turns, so that a change in the machine's load falls on each alike.
        for chat in (str(uuid4()) for _ in range(runs)):
            floor = hooks.run([sys.executable, "-c", "import urllib.request"])[1]
            taken["python, importing urllib"][f"x{scale}"].append(floor)
            for label, program in programs.items():
                for name, words in commands(file, scale):
                    taken[name][f"x{scale}{label}"].append(hooks.run([*program, *words])[1])
            for event, fields in events(scale):
                taken[f"hook: {event}"][f"x{scale}"].append(hooks.send(chat, event, fields)[1])
    for name, columns in taken.items():
        print(f"{name:25}", json.dumps({key: round(median(ms)) for key, ms in columns.items()}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", metavar="PROGRAM")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    # With no bytecode, each start would compile every import again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    embedder = HostedSearchModels()
    variables = {**embedder.variables(), "LONGTHREAD_EMBEDDER": "openai:stand-in"}
    with running(variables, by_hand=True) as rig, TemporaryDirectory() as home:
        hooks = Hooks(Path(home), rig.stack.url, rig.stack.root_key)
        measure(hooks, Path(home), arguments.beside, arguments.runs)
    embedder.server.stop()


if __name__ == "__main__":
    main()
