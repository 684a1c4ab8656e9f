"""`longthread eval`."""

from pathlib import Path

import click
from tqdm import tqdm

from longthread.cli import calls, options, output
from longthread.cli.declaring import Arguments, declare
from longthread.cli.evaluation import measuring, questions
from longthread.cli.options import (
    AGENT,
    JSON,
    RESOURCE,
)
from longthread.cli.terminal import show, show_json
from longthread.values import limits

_MISSES: output.Columns = {"question": "question", "missing": "passage", "why": "detail"}
_SUMMARY: output.Columns = {
    "kind": "kind",
    "questions": "questions",
    "evidence found": lambda it: None if it["found"] is None else f"{it['found']:.3f}",
    "tokens": "tokens",
}


@declare(RESOURCE, AGENT, JSON)
@click.argument("file", type=Path, help='JSON Lines, each like {"text": "…", "evidence": ["…"]}')
@options.number(
    "--max-tokens", low=1, high=limits.RECALL_TOKENS, help="of the note; default: the agent's"
)
def command(arguments: Arguments) -> None:
    """Measure how much of each question's evidence reaches the note. Changes nothing."""
    asked = questions.read(arguments.file)
    with calls.connect() as service:
        evaluation = measuring.Evaluation(
            service, arguments.resource, arguments.agent, arguments.max_tokens
        )
        outcomes = [evaluation.ask(it) for it in tqdm(asked, disable=None, leave=False)]
    output.warn({"warnings": list(evaluation.warnings.values())})
    summary = [it.model_dump() for it in measuring.summarise(outcomes)]
    if arguments.json:
        show_json({"summary": summary, "questions": [it.model_dump() for it in outcomes]})
        return
    misses = [
        {"question": it.question, **miss.model_dump()} for it in outcomes for miss in it.misses
    ]
    if misses:
        output.show_table(misses, _MISSES)
        show("")
    output.show_table(summary, _SUMMARY)
