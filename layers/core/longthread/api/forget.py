"""/v1/forget."""

from typing import Self

from pydantic import Field, StrictBool, model_validator

from longthread.api.routing import Call, OfResource, Routes
from longthread.features.forgetting.report import Forgetting, Forgotten
from longthread.features.forgetting.target import Undoing
from longthread.values import limits
from longthread.values.wire import Id, Page

route = Routes()


class ForgettingRequest(OfResource):
    text: str | None = Field(
        default=None, max_length=limits.PHRASE_CHARACTERS, description="In any letter case."
    )
    memories: list[Id] = Field(
        default=[], max_length=limits.MEMORIES_PER_WRITE, description="Their ids."
    )
    dry_run: StrictBool = Field(default=False, description="Change nothing; say what would go.")

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if (self.text is None) == (not self.memories):
            raise ValueError("give either `text` or `memories`")
        return self


class UndoRequest(OfResource):
    id: Id = Field(description="The forgetting's, as a listed passage has it.")
    thread: Id | None = Field(default=None, description="By default, everywhere.")
    message: Id | None = Field(default=None, description="Only this one, of that thread.")

    @model_validator(mode="after")
    def _has_thread(self) -> Self:
        if self.message and not self.thread:
            raise ValueError("with `message`, give its `thread`")
        return self


@route("POST", "/v1/forget", "write")
def forget(call: Call, request: ForgettingRequest) -> Forgotten:
    """Erase a phrase, or memories and their own words. What is only found is withheld."""
    place, forgetter = call.place(request), call.services.forgetter
    if request.text is not None:
        return forgetter.phrase(place, request.text, call.operation, dry_run=request.dry_run)
    return forgetter.memories(place, request.memories, call.operation, dry_run=request.dry_run)


@route("POST", "/v1/forget/undo", "write")
def undo_withholding(call: Call, request: UndoRequest) -> Forgotten:
    """Show models again what a forgetting withheld. What it erased or deleted stays gone."""
    undoing = Undoing(forgetting=request.id, message=request.message)
    return call.services.forgetter.undo(
        call.place(request), undoing, request.thread, call.operation
    )


@route("GET", "/v1/forget", "read")
def list_forgettings(call: Call, request: OfResource) -> Page[Forgetting]:
    """The last 100 forgettings, newest first: counts and kinds, and never the words."""
    return call.services.forgetter.page(call.place(request))
