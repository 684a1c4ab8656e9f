"""Whether LONGTHREAD_MODEL keeps a prompt true, over invented lives that change.

It observes and reflects as the service does for a light user, and so spends real tokens.
"""

import os
import re
import sys
import time
import tomllib
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from longthread.local.stack import Stack
from tests.rig.client import Client

STORIES = Path(__file__).with_name("life_stories.toml")
_IDLE_SECONDS = 1
_WAIT_SECONDS = 600
_AT_ONCE = 4


@dataclass(frozen=True)
class Verdict:
    story: Any
    prompt: str
    faults: list[str]
    model_tokens: int


def read(path: Path = STORIES) -> list[Any]:
    return list(tomllib.loads(path.read_text(encoding="utf-8-sig"))["story"])


def envelopes(sitting: Any, now: datetime) -> Iterator[Any]:
    def date(found: re.Match[str]) -> str:
        day = now + timedelta(days=int(found[1]))
        return f"{day.day} {day:%B %Y}"

    start = now - timedelta(days=sitting["days_ago"])
    for at, line in enumerate(sitting["lines"]):
        who, _, text = re.sub(r"\{([+-]\d+)\}", date, line).partition(": ")
        sent_at = (start + timedelta(minutes=at)).isoformat()
        match who.split():
            case ["tool", name]:
                call = {"type": "function_call", "name": name, "arguments": "{}"}
                output = {"type": "function_call_output", "output": text}
                messages = [{**item, "call_id": f"c{at}"} for item in (call, output)]
            case ["user" | "brief"]:
                messages = [{"role": "user", "content": text}]
            case ["assistant"]:
                messages = [{"role": "assistant", "content": text}]
            case _:
                raise ValueError(f"a line opens with no speaker: {line!r}")
        metadata = {"delegated_by": "supervisor"} if who == "brief" else None
        yield from (
            {"message": message, "created_at": sent_at, "metadata": metadata}
            for message in messages
        )


def faults(story: Any, prompt: str) -> list[str]:
    def finds(pattern: str, text: str) -> bool:
        return bool(re.search(pattern, text, re.IGNORECASE))

    block = re.search(r"^<standing>\n(.*?)\n</standing>", prompt, re.DOTALL | re.MULTILINE)
    standing, wanted = block[1] if block else "", story.get("standing", [])
    lines = [line for line in prompt.splitlines() if not finds(story.get("unless", "(?!)"), line)]
    return [
        *(
            f"does not say /{pattern}/"
            for pattern in story.get("must", [])
            if not finds(pattern, prompt)
        ),
        *(
            f"says {line!r}"
            for line in lines
            if any(finds(no, line) for no in story.get("must_not", []))
        ),
        *(f"/{pattern}/ is not standing" for pattern in wanted if not finds(pattern, standing)),
        *([f"is standing: {standing!r}"] if standing and not wanted else []),
    ]


def live(client: Client, story: Any) -> Verdict:
    now = datetime.now(UTC)
    for sitting in story["sitting"]:
        client.append(*envelopes(sitting, now), thread=sitting["thread"])
        # The observer and the reflector then start by themselves, as when a user leaves.
        time.sleep(_IDLE_SECONDS + 0.1)
        status = client.settle(_WAIT_SECONDS)
    # Recall is off unless the story is about it: it would find the messages without any model.
    context = client.context(thread="new", input=story["ask"], recall=story.get("recall", False))
    prompt = f"{context['system']}\n{context['note']}"
    errors = [status["last_error"]["detail"]] if status["last_error"] else []
    found = faults(story, prompt)
    return Verdict(story, prompt, found and found + errors, sum(status["model_tokens"].values()))


def run(stories: Sequence[Any], variables: Mapping[str, str]) -> list[Verdict]:
    with TemporaryDirectory() as data, Stack(Path(data), variables, sweep_seconds=0.25) as stack:
        root = Client(stack.url, stack.root_key)
        root.put("agents", observation={"idle_seconds": _IDLE_SECONDS})
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            return list(pool.map(lambda story: live(root.of(story["name"]), story), stories))


def report(verdicts: Sequence[Verdict], *, with_prompts: bool) -> Iterator[str]:
    kinds = defaultdict(list)
    for verdict in verdicts:
        kinds[verdict.story["kind"]].append(verdict)
        yield f"{'FAIL' if verdict.faults else 'ok':5}{verdict.story['name']}"
        yield from (f"       {fault}" for fault in verdict.faults)
        if with_prompts:
            yield f"{verdict.prompt}\n"
    yield ""
    for kind, group in {**kinds, "all": verdicts}.items():
        yield f"{kind:14}{sum(not verdict.faults for verdict in group):3} of {len(group)}"
    yield f"model tokens  {sum(verdict.model_tokens for verdict in verdicts):,}"


def main() -> None:
    parser = ArgumentParser(prog="make bench-truth", description=__doc__)
    parser.add_argument("stories", nargs="?", type=Path, default=STORIES, help="a file of your own")
    parser.add_argument("--prompts", action="store_true", help="also print each final prompt")
    arguments = parser.parse_args()
    if not os.environ.get("LONGTHREAD_MODEL"):
        parser.error("set LONGTHREAD_MODEL")
    try:
        verdicts = run(read(arguments.stories), os.environ)
    except TimeoutError as error:
        sys.exit(f"The background work did not end: {error}")
    except (OSError, ValueError, LookupError) as error:
        sys.exit(f"Not a file of stories: {error!r}")
    print("\n".join(report(verdicts, with_prompts=arguments.prompts)))


if __name__ == "__main__":
    main()
