"""Declaring a tool: its name, the access it needs, and the model of its arguments."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, TypeVar, get_type_hints

from pydantic import Field

from longthread.api.routing import Call
from longthread.api.tools import schemas
from longthread.features.access.caller import Access
from longthread.features.agents import privacy
from longthread.features.agents.settings import AgentSettings
from longthread.features.recall.filters import SecretsOf
from longthread.values import jsontext, markup
from longthread.values.address import Address
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Model

Function = TypeVar("Function", bound=Callable[..., str])
# Not strict, since some models write every number as 1.0, or as text.
Position = Annotated[int, Field(ge=0, lt=2**53)]


def parse_object(field: str, text: str) -> JsonObject:
    """An object that a model wrote as JSON text."""
    try:
        return jsontext.parse_request(text.encode(errors="backslashreplace"))
    except Problem as problem:
        raise Problem(problem.fault, problem.detail.replace("The body", f"`{field}`")) from None


@dataclass(frozen=True)
class Use:
    """What the calling code has fixed for one use of a tool. The model can change none of it."""

    call: Call
    address: Address
    settings: AgentSettings
    # Nothing from outside the thread may be read or changed.
    is_confined: bool
    max_tokens: int

    @property
    def secrets_of(self) -> SecretsOf:
        own = self.settings.recall.secrets or self.address.thread
        return not self.address.place.shared_as and own

    def thread(self, named: str | None) -> str | None:
        """The one thread that the model means. None leaves the choice to the tool."""
        if not self.is_confined:
            if named and not privacy.visible_threads(
                self.call.services.redis, self.address.place, [named]
            ):
                raise Problem(Fault.NOT_FOUND, "There is no such thread. list_threads names them.")
            return named
        if named not in (None, self.address.thread):
            own = jsontext.dump(self.address.thread)
            raise Problem(Fault.INVALID, f"thread: only this one, {own}, can be reached.")
        return self.address.thread

    @property
    def with_shared(self) -> list["Use"]:
        """This, and then the same use of each shared resource, where nothing can be written."""
        if not (shared := self.address.place.with_shared[1:]):
            return [self]
        call = replace(self.call, services=self.call.services.read_only)
        # No thread there is the current one.
        addresses = (
            replace(self.address, place=place, resource=place.shared_as, thread="")
            for place in shared
        )
        return [self, *(replace(self, call=call, address=address) for address in addresses)]

    def of(self, resource: str | None) -> "Use":
        for use in self.with_shared:
            if resource in (None, use.address.resource):
                return use
        raise Problem(Fault.INVALID, "resource: must be one that a result has named.")

    @property
    def whose(self) -> JsonObject:
        """Opens each record of a result. formats/own_text.py knows a shared one by these fields."""
        place = self.address.place
        named = {"resource": self.address.resource} if place.shared or place.shared_as else {}
        return {"shared": True, **named} if place.shared_as else named

    def reaches(self, thread: str | None) -> bool:
        return not self.is_confined or thread == self.address.thread


@dataclass(frozen=True)
class Tool:
    """Named and described by its function."""

    access: Access
    is_destructive: bool
    function: Callable[..., str]

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return markup.one_line(inspect.getdoc(self.function) or "")

    @cached_property
    def arguments(self) -> type[Model]:
        model: type[Model] = get_type_hints(self.function)["arguments"]
        return model

    @cached_property
    def schema(self) -> JsonObject:
        return schemas.of_arguments(self.arguments.model_json_schema())


@dataclass
class Tools:
    table: list[Tool] = field(default_factory=list)

    def __call__(
        self, access: Access, *, destructive: bool = False
    ) -> Callable[[Function], Function]:
        def register(function: Function) -> Function:
            self.table.append(Tool(access, destructive, function))
            return function

        return register
