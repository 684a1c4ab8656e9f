"""`longthread skill`."""

from pathlib import Path

import click

from longthread.cli.calls import connect
from longthread.cli.declaring import Arguments, declare
from longthread.cli.failure import CommandError, Exit
from longthread.cli.options import (
    RESOURCE,
)
from longthread.cli.terminal import show
from longthread.values import jsontext
from longthread.values.jsontext import JsonObject


@declare(RESOURCE)
@click.argument("name", required=False)
@click.option("--out", type=Path, metavar="DIR", help="default: print it")
def command(arguments: Arguments) -> None:
    """List a resource's skills, or write one out as a SKILL.md."""
    found = list(connect().paginate("GET", "memories", resource=arguments.resource, kinds="skill"))
    skills = {str(it["metadata"].get("name", it["id"])): it for it in reversed(found)}
    if arguments.name is None:
        show("\n".join(sorted(skills)) or "This resource has no skills.")
    elif arguments.name not in skills:
        raise CommandError(
            f"There is no skill {arguments.name!r}. Leave the name out to list them.",
            Exit.NOT_FOUND,
        )
    elif arguments.out is None:
        show(_markdown(arguments.name, skills[arguments.name]).rstrip())
    else:
        arguments.out.mkdir(parents=True, exist_ok=True)
        path = arguments.out / "SKILL.md"
        path.write_text(_markdown(arguments.name, skills[arguments.name]), encoding="utf-8")
        show(f"Wrote {path}")


def _markdown(name: str, memory: JsonObject) -> str:
    when = str(memory["metadata"].get("when") or name)
    body = memory["text"].removeprefix(f"{name}:\n").replace("\n1. ", "\n\n1. ", 1)
    # A JSON string is also a YAML one, whatever it holds.
    front = f"name: {jsontext.dump(name)}\ndescription: {jsontext.dump(when)}"
    return f"---\n{front}\n---\n\n# {name}\n\n{body}\n"
