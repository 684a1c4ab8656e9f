"""Evidence in the note, as `longthread eval` measures it on a whole stack: `recall.py SET...`."""

import random
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median

from benchmarks import recall_sets
from benchmarks.candidates import message_cards
from benchmarks.embedding_cache import FOLDER, CachedEmbedder
from benchmarks.locomo import Conversation
from longthread import Longthread
from longthread.cli.evaluation.measuring import Evaluation, Outcome, holds, summarise
from longthread.cli.evaluation.questions import Question
from longthread.providers.local_embedder import LOCAL_MODELS
from tests.rig.embedders import serving
from tests.rig.stack import Rig, running

_BUDGET = 1_500
_GENERAL_TURNS = 80
_INDEXING_SECONDS = 3_600


def load(service: Longthread, conversation: Conversation) -> None:
    memory = service.resource(conversation.name)
    for thread, envelopes in conversation.threads.items():
        memory.append(envelopes, thread=thread)
    status = memory.settle(timeout=_INDEXING_SECONDS)
    if any(status.pending.values()) or status.set_aside:
        raise SystemExit(f"{conversation.name} was not indexed whole: {status.last_error}")


def measure(
    service: Longthread, conversation: Conversation, general: list[str], budget: int = _BUDGET
) -> list[Outcome]:
    last = max(
        envelope["created_at"] for thread in conversation.threads.values() for envelope in thread
    )
    questions = [
        Question(
            text=asked.text,
            evidence=list(asked.evidence),
            kind=asked.category,
            asked_at=asked.asked_on or last,
        )
        for asked in conversation.questions
    ]
    questions += [
        Question(text=turn, evidence=[], asked_at=questions[0].asked_at) for turn in general
    ]
    evaluation = Evaluation(service, conversation.name, max_tokens=budget)
    outcomes = [evaluation.ask(question) for question in questions]
    assert not evaluation.warnings and all(outcome.tokens <= budget for outcome in outcomes)
    return outcomes


def found_by_search(service: Longthread, conversation: Conversation) -> list[float]:
    memory = service.resource(conversation.name)
    texts = (
        (asked.evidence, memory.search(asked.text, max_tokens=_BUDGET).text)
        for asked in conversation.questions
    )
    return [mean(holds(text, passage) for passage in evidence) for evidence, text in texts]


def costs(rig: Rig, conversation: Conversation) -> Iterator[tuple[float, float]]:
    """Of each question's context: the function's CPU in ms, and the KB to and from the stores."""
    seconds: list[float] = []
    rig.stack.foreground.on_cpu_seconds = seconds.append
    for asked in conversation.questions:
        with rig.tap.recording() as traffic:
            rig.client(conversation.name).context(input=asked.text, thread="new", preview=True)
        yield seconds[-1] * 1000, traffic.size / 1000


def report(rig: Rig, service: Longthread, name: str, conversations: list[Conversation]) -> None:
    rng = random.Random(2)
    outcomes: list[Outcome] = []
    halved: list[Outcome] = []
    searched: list[float] = []
    spent: list[tuple[float, float]] = []
    constraints = 0
    for conversation in conversations:
        load(service, conversation)
        general = rng.sample(recall_sets.GENERAL_TURNS, _GENERAL_TURNS // len(conversations) or 1)
        outcomes += measure(service, conversation, general)
        halved += measure(service, conversation, [], _BUDGET // 2)
        greeted = service.resource(conversation.name).context("Hi!", preview=True).note
        constraints += (
            greeted.partition("<recalled>")[2].partition("</recalled>")[0].count("\nuser")
        )
        searched += found_by_search(service, conversation)
        spent += costs(rig, conversation)
    remarked = recall_sets.with_remarks(conversations[-1], recall_sets.PERSONAL_TURNS)
    load(service, remarked)
    personal = summarise(measure(service, remarked, []))[1]

    print(f"\n{name}: {len(conversations)} resources. By search: {mean(searched):.3f}")
    print(f"In {_BUDGET // 2} tokens: {summarise(halved)[0].found:.3f}. Constraints: {constraints}")
    ms, size = map(median, zip(*spent, strict=True))
    print(f"A context takes {ms:.1f} ms of CPU and {size:.0f} KB.")
    for row in (*summarise(outcomes), personal):
        found = "" if row.found is None else f"{row.found:.3f}"
        print(f"{row.kind:28} {row.questions:4} questions {found:>6} {row.tokens:5} tokens")
    print(
        "Misses:",
        dict(Counter(miss.reason for outcome in outcomes for miss in outcome.misses)),
        flush=True,
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, metavar="SET")
    parser.add_argument("--embedder", choices=LOCAL_MODELS, default="local")
    parser.add_argument("--cache", type=Path, default=FOLDER)
    arguments = parser.parse_args()
    embedder = CachedEmbedder(arguments.embedder, arguments.cache)
    variables = serving(embedder)
    for name, conversations in recall_sets.read(arguments.sets).items():
        # Beforehand, so that no job times out while it waits for the model.
        for conversation in conversations:
            embedder.embed([card.embedded for card in message_cards(conversation)])
        with running(variables) as rig, Longthread(rig.stack.url, rig.stack.root_key) as service:
            report(rig, service, name, conversations)


if __name__ == "__main__":
    main()
