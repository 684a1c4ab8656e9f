"""`longthread eval`."""

from pathlib import Path

import click

from longthread.cli import options, output
from longthread.cli.call import Call, connect
from longthread.cli.declaring import declare
from longthread.cli.evaluation import measuring, questions
from longthread.cli.options import AGENT, JSON, RESOURCE
from longthread.cli.output import show, show_json
from longthread.cli.progress import progress
from longthread.values import limits

_MISSES: output.Columns = {"question": "question", "missing": "passage", "why": "detail"}
_SUMMARY: output.Columns = {
    "kind": "kind",
    "questions": "questions",
    "evidence found": lambda row: None if row["found"] is None else f"{row['found']:.3f}",
    "tokens": "tokens",
}


@declare(RESOURCE, AGENT, JSON)
@click.argument("file", type=Path, help='JSON Lines, each like {"text": "…", "evidence": ["…"]}')
@options.number(
    "--max-tokens", low=1, high=limits.RECALL_TOKENS, help="of the note; default: the agent's"
)
def evaluate(call: Call) -> None:
    """Measure how much of each question's evidence reaches the note. Changes nothing."""
    asked = questions.read(call.file)
    with connect() as service:
        evaluation = measuring.Evaluation(service, call.resource, call.agent, call.max_tokens)
        outcomes = list(map(evaluation.ask, progress("Asking", "questions", items=asked)))
    output.warn(evaluation.warnings.values())
    summary = [row.model_dump() for row in measuring.summarise(outcomes)]
    if call.json:
        show_json({"summary": summary, "questions": [outcome.model_dump() for outcome in outcomes]})
        return
    misses = [
        {"question": outcome.question, **miss.model_dump()}
        for outcome in outcomes
        for miss in outcome.misses
    ]
    if misses:
        output.show_table(misses, _MISSES)
        show("")
    output.show_table(summary, _SUMMARY)
