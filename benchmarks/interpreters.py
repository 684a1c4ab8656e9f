"""A LoCoMo conversation, turn by turn on both interpreters, must get the same notes: `FILE`."""

import sys
from difflib import unified_diff
from pathlib import Path
from typing import Any

from benchmarks import locomo
from benchmarks.embedding_cache import FOLDER, CachedEmbedder
from tests.faults.log import faults_in
from tests.rig.embedders import serving
from tests.rig.model import Asked, ScriptedModel, faithful
from tests.rig.stack import running

_FILTER_BUDGET = 300
_PRIORITIES = ("low", "medium", "high")


def observer(asked: Asked) -> Any:
    """Every third message becomes a memory, of each priority in turn."""
    if asked.name != "observe":
        return faithful(asked)
    chosen = list(enumerate(asked.lines, 1))[::3]
    return {
        "memories": [
            {"text": line[-150:], "sources": [number], "priority": _PRIORITIES[at % 3]}
            for at, (number, line) in enumerate(chosen)
        ]
    }


def notes(
    conversation: locomo.Conversation, variables: dict[str, str], *, on_gopher: bool
) -> list[str]:
    """That of each user's turn, and then that of each question in a new thread."""
    found = []
    with running(variables, by_hand=True, workers=1, on_gopher=on_gopher) as rig:
        rig.stack.vectors.filter_budget = _FILTER_BUDGET
        client = rig.client("reader")

        def ask(**fields: Any) -> None:
            context = client.context(**fields)
            assert not context["warnings"], context["warnings"]
            found.append(context["note"] or "")

        for thread, envelopes in conversation.threads.items():
            for envelope in envelopes:
                if envelope["message"]["role"] == "user":
                    ask(thread=thread, input=[envelope])
                client.append(envelope, thread=thread)
                rig.drain("reader")
            client.post("observe", thread=thread)
            rig.drain("reader")
            status = client.get("status")
            assert not (status["last_error"] or status["set_aside"]), status
        for question in conversation.questions:
            turn = {"role": "user", "content": question.text}
            ask(thread="new", input=[{"message": turn, "created_at": envelope["created_at"]}])
        assert not list(faults_in((rig.stack.data / "functions.log").read_text()))
        name = "gopher-lua" if on_gopher else "Redis's Lua"
        print(f"{name}: {len(client.memories(status='all'))} memories, no error", flush=True)
    return found


def main(path: str, cache: str = str(FOLDER)) -> None:
    [conversation], model = locomo.read(Path(path)), ScriptedModel()
    model.script = observer
    variables = model.variables() | serving(CachedEmbedder("local", Path(cache)))
    ours, theirs = (notes(conversation, variables, on_gopher=choice) for choice in (False, True))
    differing = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
    print(f"{len(ours)} contexts, {sum(map(bool, ours))} with a note; {len(differing)} differ")
    for one, other in differing:
        print(*unified_diff(one.splitlines(), other.splitlines(), n=0, lineterm=""), sep="\n")
    sys.exit(bool(differing))


if __name__ == "__main__":
    main(*sys.argv[1:])
