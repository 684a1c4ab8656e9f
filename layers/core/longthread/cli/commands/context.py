"""`longthread context`."""

import click

from longthread.cli import calls, inputs, options, output
from longthread.cli.declaring import Arguments, declare
from longthread.cli.inspector.transcript import transcribed
from longthread.cli.options import AGENT, JSON, RESOURCE, SCOPES, SHARED, THREAD
from longthread.cli.terminal import show, tell
from longthread.values import limits
from longthread.values.jsontext import JsonObject

_FORMATS = ("chat", "responses", "anthropic", "converse", "ai-sdk")
_SIGNALS_SHOWN = 2
_REASONS: output.Columns = {
    "outcome": "outcome",
    "score": lambda it: None if it["score"] is None else f"{it['score']:.2f}",
    "mostly for": lambda it: ", ".join(
        sorted(it["signals"], key=it["signals"].get, reverse=True)[:_SIGNALS_SHOWN]
    ),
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
@click.option("--no-recall", is_flag=True, help="do not search the past")
@options.assignments("--metadata", "recall only where that is equal; repeatable")
@click.option("--format", type=click.Choice(_FORMATS), help="convert the messages for this API")
@click.option("--explain", is_flag=True, help="say why each item was recalled, or was not")
def command(arguments: Arguments) -> None:
    """Show the prompt that an agent would get. Changes nothing."""
    names = ("max_tokens", "last_messages", "scope", "shared", "recall", "format", "explain")
    arguments.recall = not arguments.no_recall
    if arguments.recall and arguments.metadata:
        arguments.recall = {"metadata": arguments.metadata}
    turn = " ".join(arguments.input or ())
    context = calls.send(arguments, "POST", "context", *names, input=turn, preview=True)
    if new := [part for part, standing in context["address"].items() if standing == "new"]:
        tell(f"warning: Nothing is stored yet for this {new[0]}.")
    output.answer(arguments, context, _written(context))
    if arguments.explain and not arguments.json:
        explanation = context["explanation"]
        show(f"\nSearch: {explanation['search'].replace('_', ' ')}")
        output.show_list(arguments, explanation["candidates"], _REASONS, "candidates")
        for repair in explanation.get("repairs", ()):
            show(f"Repaired {repair['message'] or 'the input'}: {repair['detail']}")


def _written(context: JsonObject) -> str:
    said = [{"speaker": "system", "text": context["system"]}] if context["system"] else []
    said += map(transcribed, context["messages"])
    counts = "{total:,} tokens: {system:,} system, {history:,} history, {note:,} note"
    sections = (f"--- {it['speaker']} ---\n{it['text']}" for it in said)
    return "\n\n".join([*sections, counts.format_map(context["tokens"])])
