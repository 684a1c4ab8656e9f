"""The tools for working memory, whose arguments follow the agent's schema or template."""

from pydantic import Field

from longthread.api.tools import results, schemas
from longthread.api.tools.tool import Position, Tools, Use
from longthread.api.tools.working_memory_change import Amendment, amend
from longthread.features.agents.settings import WorkingMemorySettings
from longthread.features.context.system import document_text
from longthread.features.working_memory.store import Document
from longthread.runtime import tokens
from longthread.values import jsontext, markup
from longthread.values.errors import Caveat
from longthread.values.jsontext import Json, JsonObject
from longthread.values.wire import Model, Scope

tool = Tools()

_WARNING_TOKENS = 80
_MERGED = (
    "Others had changed it since you saw it, and their changes were kept. Read it to see them."
)


class Reading(Model):
    offset: Position = Field(default=0, description="A result's `next_offset`, to read on.")


@tool("read")
def read_working_memory(use: Use, arguments: Reading) -> str:
    """Read your working memory: the one document of standing notes on this user and the work."""
    stored = use.call.services.working_memory
    read = stored.show if use.call.caller.may("write") else stored.get
    document = read(use.address, _scope(use))
    record = _about(document)
    if not document.value:
        if not (template := use.settings.working_memory.template):
            return "Working memory is empty."
        blank = results.excerpt({**record, "text": template}, use.max_tokens, arguments.offset)
        return markup.lines(blank, "Working memory is empty. This is its blank template.")
    if isinstance(document.value, dict) and not arguments.offset:
        whole = results.line({**record, "value": document.value})
        if tokens.count(whole) <= use.max_tokens:
            return whole
    text = document_text(document.value)
    return results.excerpt({**record, "text": text}, use.max_tokens, arguments.offset)


@tool("write", destructive=True)
def update_working_memory(use: Use, arguments: Amendment) -> str:
    """Change your working memory, which is shown to you in later conversations. Use it when you
    learn something that should always be at hand. Send only what changes."""
    was_merged = False

    def rewrite(value: Json, shown: Json, settings: WorkingMemorySettings) -> Json:
        nonlocal was_merged
        amended, was_merged = amend(arguments, value, shown, settings)
        return amended

    stored = use.call.services.working_memory
    document = stored.update_for_model(use.address, _scope(use), rewrite, use.call.operation)
    return results.line({**_about(document), "merged": _MERGED if was_merged else None})


def fitted(schema: JsonObject, settings: WorkingMemorySettings, *, typed: bool) -> JsonObject:
    """The arguments of `update_working_memory` that apply to this agent's kind of document."""
    fields = dict(schema["properties"])
    names: tuple[str, ...] = ("patch", "remove", "append", "edits")
    if settings.template is not None:
        names = ("edits", "text")
    elif settings.json_schema is not None:
        names, description = ("patch", "remove", "append"), fields["patch"]["description"]
        if typed and (shape := schemas.of_document(settings.json_schema)):
            fields["patch"] = {**schemas.of_patch(shape), "description": description}
        else:
            rule = f"The document must satisfy this schema: {jsontext.dump(settings.json_schema)}"
            fields["patch"] = {"type": "object", "description": f"{description} {rule}"}
    return {**schema, "properties": {name: fields[name] for name in names}}


def _about(document: Document) -> JsonObject:
    misfits = (
        notice.detail
        for notice in document.warnings
        if notice.code == Caveat.SCHEMA_MISMATCH.name.lower()
    )
    # Short, so that the smallest budget still has room for the document.
    to_mend = tokens.head(" ".join(misfits), _WARNING_TOKENS)
    return {"revision": document.revision, "to_mend": to_mend or None}


def _scope(use: Use) -> Scope | None:
    return "thread" if use.is_confined else None
