"""Evidence in the note, as `longthread eval` measures it on a whole stack: `recall.py SET...`."""

import random
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from statistics import mean

from benchmarks import recall_sets
from benchmarks.candidates import message_cards
from benchmarks.embedding_cache import FOLDER, CachedEmbedder
from benchmarks.locomo import Conversation
from longthread import Longthread
from longthread.cli.evaluation.measuring import Evaluation, Outcome, holds, summarise
from longthread.cli.evaluation.questions import Question
from longthread.local.web import Request, Response, Server
from longthread.providers.local_embedder import LOCAL_MODELS
from tests.rig.stack import running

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
    last = max(it["created_at"] for thread in conversation.threads.values() for it in thread)
    questions = [
        Question(
            text=it.text, evidence=list(it.evidence), kind=it.category, asked_at=it.asked_on or last
        )
        for it in conversation.questions
    ]
    questions += [Question(text=it, evidence=[], asked_at=questions[0].asked_at) for it in general]
    evaluation = Evaluation(service, conversation.name, max_tokens=budget)
    outcomes = [evaluation.ask(question) for question in questions]
    assert not evaluation.warnings and all(it.tokens <= budget for it in outcomes)
    return outcomes


def found_by_search(service: Longthread, conversation: Conversation) -> list[float]:
    memory = service.resource(conversation.name)
    texts = (
        (it.evidence, memory.search(it.text, max_tokens=_BUDGET).text)
        for it in conversation.questions
    )
    return [mean(holds(text, it) for it in evidence) for evidence, text in texts]


def report(service: Longthread, name: str, conversations: list[Conversation]) -> None:
    rng = random.Random(2)
    outcomes: list[Outcome] = []
    halved: list[Outcome] = []
    searched: list[float] = []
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
    remarked = recall_sets.with_remarks(conversations[-1], recall_sets.PERSONAL_TURNS)
    load(service, remarked)
    personal = summarise(measure(service, remarked, []))[1]

    print(f"\n{name}: {len(conversations)} resources. By search: {mean(searched):.3f}")
    print(f"In {_BUDGET // 2} tokens: {summarise(halved)[0].found:.3f}. Constraints: {constraints}")
    for row in (*summarise(outcomes), personal):
        found = "" if row.found is None else f"{row.found:.3f}"
        print(f"{row.kind:28} {row.questions:4} questions {found:>6} {row.tokens:5} tokens")
    print(
        "Misses:", dict(Counter(miss.reason for it in outcomes for miss in it.misses)), flush=True
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, metavar="SET")
    parser.add_argument("--embedder", choices=LOCAL_MODELS, default="local")
    parser.add_argument("--cache", type=Path, default=FOLDER)
    arguments = parser.parse_args()
    embedder = CachedEmbedder(arguments.embedder, arguments.cache)

    def embed(request: Request) -> Response:
        vectors = embedder.embed(request.json()["input"])
        return Response.of(200, {"data": [{"embedding": it} for it in vectors]})

    url = Server(embed).url
    variables = {"LONGTHREAD_EMBEDDER": "openai:cached", "LONGTHREAD_EMBEDDER_URL": url}
    for name, conversations in recall_sets.read(arguments.sets).items():
        # Beforehand, so that no job times out while it waits for the model.
        for conversation in conversations:
            embedder.embed([card.embedded for card in message_cards(conversation)])
        with running(variables) as rig, Longthread(rig.stack.url, rig.stack.root_key) as service:
            report(service, name, conversations)


if __name__ == "__main__":
    main()
