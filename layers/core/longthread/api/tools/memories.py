"""The tools for memories: storing, forgetting, tracing, skills, and the background work."""

from collections.abc import Sequence

from pydantic import Field

from longthread.api.routing import Nothing
from longthread.api.tools import results
from longthread.api.tools.search import message_record
from longthread.api.tools.tool import Position, Tools, Use
from longthread.features.history.entry import Entry
from longthread.features.memories.given import GivenMemory
from longthread.features.memories.reader import Memory, Selection
from longthread.features.memories.record import Priority, Record
from longthread.features.schedule.status import read_status
from longthread.values import jsontext, limits, markup
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Id, Model, Time

tool = Tools()


class Fact(Model):
    text: str = Field(
        max_length=limits.MEMORY_CHARACTERS,
        pattern=r"\S",
        description="One statement that makes sense alone, with names and dates spelt out.",
    )
    priority: Priority = Field(default="medium", description="Medium by default. Low ones fade.")
    occurred_at: Time | None = Field(default=None, description="ISO 8601, if not now.")
    entities: list[Id] = Field(
        default=[], max_length=16, description="The people, places and things that it names."
    )
    supersedes: list[Id] = Field(
        default=[], max_length=20, description="Ids of the memories that it corrects."
    )


class Forgetting(Model):
    ids: list[Id] = Field(
        min_length=1, max_length=limits.MEMORIES_PER_WRITE, description="From search_memory."
    )


class Tracing(Model):
    id: Id = Field(description="A memory's id, from search_memory.")


class Skill(Model):
    name: Id | None = Field(default=None, description="Without one, the skills are listed.")
    offset: Position = Field(default=0, description="A result's `next_offset`, to read on.")


class Reflecting(Model):
    thread: Id | None = Field(default=None, description="By default, across all threads.")


@tool("write")
def store_fact(use: Use, arguments: Fact) -> str:
    """Remember a lasting fact for later conversations, such as one that the user asks you to
    keep. To correct a memory, name it in supersedes."""
    _refuse_if_elsewhere(use, arguments.supersedes)
    # Nothing shows whether the model has this from the user or from a page that it fetched.
    fact = GivenMemory(**arguments.model_dump(exclude_unset=True), vouched_by="assistant")
    stored = use.call.services.memory_writer.store(
        use.address, use.address.thread, [fact], use.call.operation
    )
    # A repeat of the request finds nothing if the fact has been forgotten since.
    if not stored:
        return "Stored, and since forgotten."
    waits = "What it corrects is the user's word, and stays until their own message bears this out."
    return markup.lines(results.line({"stored": stored[0].id}), waits * bool(stored[0].disputes))


@tool("write", destructive=True)
def forget_memory(use: Use, arguments: Forgetting) -> str:
    """Forget memories, when the user asks you to. You will see [forgotten] wherever a conversation
    told them; other facts stay. Do not repeat what you forgot. To correct a fact, use store_fact
    instead."""
    use.call.services.forgetter.for_a_model(
        use.address, arguments.ids, use.call.operation, is_confined=use.is_confined
    )
    return results.line({"forgotten": len(set(arguments.ids))})


@tool("read")
def trace_memory(use: Use, arguments: Tracing) -> str:
    """Show where a memory came from (earlier memories, and the messages behind them) and which
    memories were drawn from it. Use it to check a memory, or for the exact words."""
    if use.address.place.shared:
        use = next((other for other in use.with_shared if _holds(other, arguments.id)), use)
    family, cited = use.call.services.lineage.trace(use.address.place, arguments.id)
    if not use.reaches(family.record.thread):
        raise _no_such_memory()
    related = [
        _memory("itself", family.record),
        *(_memory("child", child) for child in family.children),
        *(_memory("parent", parent) for parent in family.parents),
        *(_source(use, thread, entry) for thread, entry in cited),
        *(_memory("ancestor", older) for older in family.ancestors if older not in family.parents),
    ]
    return results.listed(
        [use.whose | record for record in related if use.reaches(record["thread"])], use.max_tokens
    )


@tool("read")
def read_skill(use: Use, arguments: Skill) -> str:
    """Read the steps of a skill: a procedure that has worked for this user before. Read it before
    you start a task that it fits."""
    skills = [(other.whose, skill) for other in use.with_shared for skill in _skills(other)]
    if arguments.name is None:
        listed = [
            {**whose, "name": _name(skill), "text": _occasion(skill)} for whose, skill in skills
        ]
        return results.listed(listed, use.max_tokens) or "There are no skills."
    for whose, skill in skills:
        # The prompt lists a skill by its first line, which is all that some have for a name.
        names = (_name(skill), skill.id, skill.text.partition("\n")[0].partition(":")[0])
        if arguments.name.casefold() in map(str.casefold, names):
            record = {**whose, "name": _name(skill), "id": skill.id, "text": skill.text}
            return results.excerpt(record, use.max_tokens, arguments.offset)
    detail = f"There is no skill {jsontext.dump(arguments.name)}. Leave the name out to list them."
    raise Problem(Fault.NOT_FOUND, detail)


@tool("write")
def request_reflection(use: Use, arguments: Reflecting) -> str:
    """Ask for the observations so far to be merged and condensed in the background. It happens
    by itself in time; ask when memories repeat or contradict each other."""
    services, place, thread = use.call.services, use.address.place, use.thread(arguments.thread)
    subject = place.in_thread(thread) if thread else place.whole_resource
    services.schedule.request("reflect", subject, use.call.operation)
    if services.environment.longthread_model is None:
        return "Requested, but it will wait: the service has no background model."
    return "Requested. memory_status shows when it is done."


@tool("read")
def memory_status(use: Use, arguments: Nothing) -> str:
    """Show the background work on this user's memory. While some is pending, the newest messages
    and facts may not be found yet."""
    services, place = use.call.services, use.address.place.whole_resource
    status = read_status(services.redis, place, services.environment.longthread_model)
    return results.line(
        {
            "has_memory": status.resource == "known",
            "pending": status.pending.model_dump(),
            "has_background_model": status.model is not None,
            "last_error": status.last_error and status.last_error.code,
        }
    )


def _refuse_if_elsewhere(use: Use, ids: Sequence[str]) -> None:
    # One that is missing is left to the write, which knows whether this request deleted it.
    found = use.call.services.memory_reader.find(use.address.place, ids) if use.is_confined else []
    if not all(use.reaches(record.thread) for record in found):
        raise _no_such_memory()


def _holds(use: Use, memory_id: str) -> bool:
    return bool(use.call.services.memory_reader.find(use.address.place, [memory_id]))


def _skills(use: Use) -> list[Memory]:
    selection = Selection(kinds=["skill"], thread=use.thread(None))
    place = use.address.place
    return use.call.services.memory_reader.page(place, selection, limits.PAGE_ITEMS, None).items


def _no_such_memory() -> Problem:
    return Problem(Fault.NOT_FOUND, "There is no memory with that id.")


def _memory(relation: str, memory: Record) -> JsonObject:
    return {
        "relation": relation,
        **{
            name: getattr(memory, name) for name in ("id", "kind", "status", "thread", "vouched_by")
        },
        "at": results.minute(memory.occurred_at),
        "text": memory.text,
    }


def _source(use: Use, thread: str, entry: Entry) -> JsonObject:
    record = message_record(use, thread, entry)
    return {"relation": "source", "kind": "message", "thread": thread, **record}


def _name(skill: Memory) -> str:
    return str(skill.metadata.get("name", skill.id))


def _occasion(skill: Memory) -> str:
    return markup.one_line(str(skill.metadata.get("when") or skill.text.partition("\n")[0]))
