"""A model's change to working memory, in which nothing is lost unless its removal is asked for."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo

from longthread.api import reading
from longthread.api.tools import schemas
from longthread.api.tools.tool import parse_object
from longthread.features.agents.settings import WorkingMemorySettings
from longthread.features.working_memory.change import Change, Edit, Pointer, apply
from longthread.features.working_memory.stale import has_moved, rebased, undoes_text, without_nulls
from longthread.values import jsontext
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import Json, JsonObject
from longthread.values.wire import Model

_MOST_STEPS = 1_000


def _parsed(value: Any, info: ValidationInfo) -> Any:
    """Strict mode has no open objects, so there they come as JSON text."""
    return parse_object(str(info.field_name), value) if isinstance(value, str) else value


class Amendment(Model):
    patch: Annotated[JsonObject | None, BeforeValidator(_parsed)] = Field(
        default=None,
        description="The fields to set. Objects merge, and an array replaces the old one. "
        "A field that is null or left out stays as it is.",
    )
    remove: list[Pointer] | None = Field(
        default=None,
        max_length=_MOST_STEPS,
        description='JSON pointers to what should go, such as "/city" or "/tags/0".',
    )
    append: Annotated[JsonObject | None, BeforeValidator(_parsed)] = Field(
        default=None,
        description='Items to add to arrays, by JSON pointer: {"/tags": ["new"]}.',
    )
    edits: list[Edit] | None = Field(
        default=None, max_length=_MOST_STEPS, description="For a text document: exact replacements."
    )
    text: str | None = Field(
        default=None, description="The whole new document, with all that is still true."
    )


def amend(
    amendment: Amendment, value: Json, shown: Json, settings: WorkingMemorySettings
) -> tuple[Json, bool]:
    """Apply a change that was made from `shown`. Also answers whether it had to be merged."""
    text, before = amendment.text, shown if isinstance(shown, str) else ""
    is_undoing = text and isinstance(value, str) and undoes_text(text, before, value)
    if is_undoing or any(has_moved(pointer, shown, value) for pointer in amendment.remove or ()):
        raise _refused(
            "it has changed since you saw it, and this would undo that. Read it and try again. "
            f"It is now {jsontext.dump(value)}"
        )
    rest = amendment.model_dump(include={"remove", "append", "edits"})
    if text is not None:
        if amendment.patch or any(rest.values()):
            raise Problem(Fault.INVALID, "text: replaces the whole document, so give it alone.")
        return _rewritten(text, value, settings.template or ""), False
    shape = schemas.of_document(settings.json_schema)
    sent = without_nulls(amendment.patch or {}, shape)
    merged = rebased(sent, shown, value)
    # Merging puts a null where the model only repeated what it saw.
    patch = without_nulls(merged or {}, shape)
    _refuse_blanking(patch, value)
    change = reading.validated(Change, {"patch": patch, **rest})
    return apply(change, value, settings.template), merged != sent


def _rewritten(text: str, value: Json, template: str) -> Json:
    if isinstance(value, dict) and value:
        raise _refused("the document is JSON, so use patch")
    if not _is_blank_form(text, template):
        return text
    if value and not _is_blank_form(value, template):
        raise _refused("it would put the blank template over what is known. To remove, use edits")
    return value


def _is_blank_form(text: str, template: str) -> bool:
    """Whether it is the template or a part of it, however spaced and decorated."""
    remaining = iter(_words(template))
    return all(word in remaining for word in _words(text))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _refuse_blanking(patch: Json, value: Json, *path: str) -> None:
    """Models that must fill every field send "" or [] for those that they mean to leave."""
    if isinstance(patch, dict) and isinstance(value, dict):
        for name, new in patch.items():
            _refuse_blanking(new, value.get(name), *path, name)
    elif path and _is_blank(patch) and not _is_blank(value):
        where = jsontext.dump(jsontext.pointer(path))
        raise _refused(f"it would blank {where}. Send null to keep that, or name it in remove")


def _is_blank(value: Json) -> bool:
    return not value.strip() if isinstance(value, str) else value in (None, [], {})


def _refused(reason: str) -> Problem:
    return Problem(Fault.INAPPLICABLE_CHANGE, f"Nothing was changed: {reason}.")
