"""`longthread context`."""

from collections import Counter

import click

from longthread.cli import inputs, options, output
from longthread.cli.call import Call
from longthread.cli.declaring import declare
from longthread.cli.inspector.transcript import transcribed
from longthread.cli.options import AGENT, JSON, RESOURCE, SCOPES, SHARED, THREAD
from longthread.cli.output import show, tell
from longthread.values import limits
from longthread.values.jsontext import JsonObject

_FORMATS = ("chat", "responses", "anthropic", "converse", "ai-sdk")
_REASONS: output.Columns = {
    "outcome": "outcome",
    "score": lambda found: None if found["score"] is None else f"{found['score']:.2f}",
    "mostly for": lambda found: ", ".join(dict(Counter(found["signals"]).most_common(2))),
    "thread": "thread",
    "text": "text",
}


@declare(RESOURCE, THREAD, AGENT, SHARED, JSON)
@click.argument(
    "input", nargs=-1, type=inputs.text, help="the user's next message, or - for standard input"
)
@options.number("--max-tokens", low=1, high=limits.PROMPT_TOKENS, help="of the whole prompt")
@options.number("--last-messages", low=0, high=10**6, help="of the history")
@click.option("--scope", type=SCOPES, help="thread: nothing from outside it")
@options.opposite("--no-recall", "recall", help="do not search the past")
@options.assignments("--metadata", "recall only where that is equal; repeatable")
@click.option("--format", type=click.Choice(_FORMATS), help="convert the messages for this API")
@click.option("--explain", is_flag=True, help="say why each item was recalled, or was not")
def context(call: Call) -> None:
    """Show the prompt that an agent would get. Changes nothing."""
    if call.metadata and call.recall is None:
        call.recall = {"metadata": call.metadata}
    turn = " ".join(call.input or ())
    context = call.send("POST", "context", input=turn, metadata=None, preview=True)
    if new := [part for part, standing in context["address"].items() if standing == "new"]:
        tell(f"warning: Nothing is stored yet for this {new[0]}.")
    call.answer(context, _written(context))
    if call.explain and not call.json:
        explanation = context["explanation"]
        show(f"\nSearch: {explanation['search'].replace('_', ' ')}")
        if explanation["candidates"]:
            output.show_table(explanation["candidates"], _REASONS)
        for repair in explanation.get("repairs", ()):
            show(f"Repaired {repair['message'] or 'the input'}: {repair['detail']}")


def _written(context: JsonObject) -> str:
    said = [{"speaker": "system", "text": context["system"]}] if context["system"] else []
    said += map(transcribed, context["messages"])
    counts = "{total:,} tokens: {system:,} system, {history:,} history, {note:,} note"
    sections = (f"--- {message['speaker']} ---\n{message['text']}" for message in said)
    return "\n\n".join([*sections, counts.format_map(context["tokens"])])
