"""`longthread profile` and `skill`: what has been learnt, in the form that people read."""

from pathlib import Path

import click

from longthread.cli.call import Call, connect
from longthread.cli.declaring import declare
from longthread.cli.failure import CommandError, Exit
from longthread.cli.options import AGENT, JSON, RESOURCE
from longthread.cli.output import show
from longthread.values import jsontext
from longthread.values.jsontext import JsonObject

_NONE = "There is no profile yet. The background model writes one when the resource is idle."


@declare(RESOURCE, AGENT, JSON)
def profile(call: Call) -> None:
    """Show the profile that opens every prompt."""
    reply = call.send("GET", "profile")
    if not reply["text"]:
        call.require_resource()
    call.answer(reply, reply["text"] or _NONE)


@declare(RESOURCE)
@click.argument("name", required=False)
@click.option("--out", type=Path, metavar="DIR", help="default: print it")
def skill(call: Call) -> None:
    """List a resource's skills, or write one out as a SKILL.md."""
    found = list(connect().paginate("GET", "memories", resource=call.resource, kinds="skill"))
    skills = {str(one["metadata"].get("name", one["id"])): one for one in reversed(found)}
    if not skills:
        call.require_resource()
    if call.name is None:
        show("\n".join(sorted(skills)) or "This resource has no skills.")
    elif call.name not in skills:
        line = f"There is no skill {call.name!r}. {call.hint('skill')} lists them."
        raise CommandError(line, Exit.NOT_FOUND)
    elif call.out is None:
        show(_markdown(call.name, skills[call.name]).rstrip())
    else:
        call.out.mkdir(parents=True, exist_ok=True)
        (path := call.out / "SKILL.md").write_text(_markdown(call.name, skills[call.name]), "utf-8")
        show(f"Wrote {path}")


def _markdown(name: str, memory: JsonObject) -> str:
    when = str(memory["metadata"].get("when") or name)
    body = memory["text"].removeprefix(f"{name}:\n").replace("\n1. ", "\n\n1. ", 1)
    # A JSON string is also a YAML one, whatever it holds.
    front = f"name: {jsontext.dump(name)}\ndescription: {jsontext.dump(when)}"
    return f"---\n{front}\n---\n\n# {name}\n\n{body}\n"
