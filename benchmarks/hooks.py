"""What a coding agent is told by the hooks."""

import argparse
import json
import resource
import subprocess
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from uuid import uuid4

from benchmarks import recall_sets
from longthread import Longthread
from longthread.runtime import tokens
from longthread.values.jsontext import JsonObject
from tests.rig.paths import COMMAND
from tests.rig.stack import running, sealed_environment

_PROJECT = "ledger"
# Model-written: what people type to a coding agent, where no earlier chat would help.
_NEEDING_NOTHING = (
    *("yes", "ok, go ahead", "thanks!", "looks good", "no, undo that", "try again", "stop"),
    *("run the tests", "commit this", "push it", "show me the diff", "git status", "lint it"),
    *("fix the typo in the README", "rename foo to bar", "add a newline at the end of the file"),
    *("what does git rebase --onto do?", "how do I list hidden files in bash?", "format the code"),
    *("what is the difference between TCP and UDP?", "write a regex that matches a hex colour"),
    *("bump the version to 2.1.0", "delete the build folder", "create a branch called cleanup"),
    *("how do I centre a div?", "explain what a Dockerfile's ENTRYPOINT is", "make it shorter"),
    *("add .DS_Store to .gitignore", "which port does Postgres use?", "open a pull request"),
)


class Hooks:
    """Runs the installed command as Claude Code would, in a scratch home."""

    def __init__(self, home: Path, url: str, key: str) -> None:
        own = {"HOME": str(home), "XDG_DATA_HOME": str(home), "LONGTHREAD_HOOK_SECONDS": "60"}
        service = {"LONGTHREAD_URL": url, "LONGTHREAD_API_KEY": key}
        self._home, self._variables = home, sealed_environment() | own | service
        self.run(["git", "init", "--quiet"])
        self.run(["git", "config", "longthread.project", _PROJECT])

    def run(self, words: list[str], given: str = "") -> tuple[str, float]:
        """What it printed, and its milliseconds of CPU."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        printed = subprocess.check_output(
            words, input=given, cwd=self._home, env=self._variables, text=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return printed, (sum(after[:2]) - sum(before[:2])) * 1000

    def send(self, chat: str, event: str, fields: JsonObject) -> tuple[str, float]:
        payload = {"session_id": chat, "cwd": str(self._home), "hook_event_name": event, **fields}
        printed, cpu = self.run([*COMMAND, "hook", "run", "claude"], json.dumps(payload))
        added = json.loads(printed or "{}").get("hookSpecificOutput", {})
        return added.get("additionalContext", ""), cpu


def told(hooks: Hooks, service: Longthread, prompt: str) -> str:
    """What a new chat's first prompt is given. The chat is deleted, so it sways no other."""
    context, _ = hooks.send(chat := str(uuid4()), "UserPromptSubmit", {"prompt": prompt})
    service.request("DELETE", "threads", resource=_PROJECT, thread=chat)
    return context


def measure_recall(hooks: Hooks, service: Longthread, path: Path) -> None:
    [conversation] = recall_sets.read([path])[path.name.partition(".")[0]]
    memory = service.resource(_PROJECT)
    if memory.status().resource == "new":
        for thread, envelopes in conversation.threads.items():
            memory.append(envelopes, thread=thread)
    memory.settle(timeout=1_800)
    shares, sizes = [], []
    for question in conversation.questions:
        context = " ".join(told(hooks, service, question.text).split())
        shares.append(mean(" ".join(passage.split()) in context for passage in question.evidence))
        sizes.append(tokens.count(context))
    print(
        f"{len(shares)} bug reports: evidence {mean(shares):.3f}, some of it for "
        f"{sum(map(bool, shares))}, {mean(sizes):.0f} tokens"
    )
    for name, prompts in ("coding", _NEEDING_NOTHING), ("general", recall_sets.GENERAL_TURNS[::3]):
        sizes = [tokens.count(told(hooks, service, prompt)) for prompt in prompts]
        print(
            f"{len(sizes)} {name} prompts that need nothing: {sum(map(bool, sizes))} get "
            f"something, {mean(sizes):.0f} tokens"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sde", type=Path, help="sde-bench, in the recall sets' form")
    parser.add_argument("--data", type=Path, help="keep the indexed chats here, for the next run")
    arguments = parser.parse_args()
    with running(workers=1, data=arguments.data) as rig, TemporaryDirectory() as home:
        hooks = Hooks(Path(home), rig.stack.url, rig.stack.root_key)
        measure_recall(hooks, Longthread(rig.stack.url, rig.stack.root_key), arguments.sde)


if __name__ == "__main__":
    main()
