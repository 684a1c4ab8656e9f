"""The tool with which a model stores a skill itself."""

from typing import Annotated

from pydantic import Field

from longthread.api.tools import results
from longthread.api.tools.tool import Tools, Use
from longthread.features.memories.given import GivenMemory
from longthread.values import limits, markup
from longthread.values.address import digest
from longthread.values.wire import Model

tool = Tools()


class NewSkill(Model):
    name: str = Field(max_length=64, pattern=r"^[^:\n]*[^:\s][^:\n]*$", description="A few words.")
    when: str = Field(max_length=300, pattern=r"\S", description="The task that it fits.")
    steps: list[Annotated[str, Field(pattern=r"\S")]] = Field(
        min_length=1, max_length=30, description="In order, each with its exact command or file."
    )


@tool("write")
def store_skill(use: Use, arguments: NewSkill) -> str:
    """Keep a procedure that has just worked and will be needed again, such as a release. It
    replaces the one that you stored under that name before."""
    name, when = markup.one_line(arguments.name), markup.one_line(arguments.when)
    steps = (f"{number}. {step}" for number, step in enumerate(arguments.steps, start=1))
    text = "\n".join((f"{name}:", when, *steps))
    limits.require_within("The skill", len(text), limits.MEMORY_CHARACTERS, "characters")
    thread = use.thread(None)
    skill = GivenMemory(
        id="skill_" + digest(name.casefold(), thread or "", use.address.agent, length=20),
        kind="skill",
        text=text,
        priority="high",
        vouched_by="assistant",
        metadata={"name": name, "when": when},
    )
    use.call.services.memory_writer.store(use.address, thread, [skill], use.call.operation)
    return results.line({"stored": skill.id})
