"""Declaring a route: its path, the access it needs, and the models of its request and reply."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeVar, get_type_hints

from pydantic import Field

from longthread.features.access.caller import Access, Caller
from longthread.features.agents import privacy
from longthread.features.agents.store import Agent
from longthread.features.services import Services
from longthread.values.address import (
    DEFAULT_AGENT,
    DEFAULT_THREAD,
    Address,
    Hidden,
    Operation,
    Place,
)
from longthread.values.wire import Id, Limit, Model, Scope

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
Function = TypeVar("Function", bound=Callable[..., Model])


class Nothing(Model):
    pass


class OfResource(Model):
    resource: Id | None = Field(default=None, description="Required unless the key fixes it.")


class ByAgent(OfResource):
    agent: Id = Field(default=DEFAULT_AGENT, description="Whose `redact` applies.")


class Addressed(OfResource):
    thread: Id = DEFAULT_THREAD
    agent: Id = DEFAULT_AGENT


class Paged(Model):
    limit: Limit = 50
    cursor: str | None = Field(default=None, pattern=r"^[0-9a-zA-Z:]{1,80}$")


class PagedByNumber(Paged):
    cursor: str | None = Field(default=None, pattern=r"^[0-9]{1,15}$")

    @property
    def position(self) -> int | None:
        return None if self.cursor is None else int(self.cursor)


@dataclass(frozen=True)
class Call:
    caller: Caller
    operation: Operation
    services: Services
    # From the key. What is hidden from an agent is decided for each read: see `seen_by`.
    hidden: Hidden = field(default=Hidden())

    def guarded(self, request: Model) -> "Call":
        """Refuse an end user's key a private agent or its thread, and hide those from it."""
        if self.caller.reaches_private:
            return self
        redis = self.services.redis
        place = privacy.seen_by(redis, self.place(OfResource()), None)
        thread, agent = (
            filter(None, [getattr(request, name, None)]) for name in ("thread", "agent")
        )
        privacy.require_visible(redis, place, thread, agent)
        return replace(self, hidden=place.hiding_threads(False).hidden)

    def seen_by(self, agent: str | None, place: Place) -> tuple[Place, Agent]:
        """The place for what goes into that agent's prompt, and the agent's settings."""
        reader = agent if self.caller.reaches_private else None
        return privacy.with_settings(self.services.redis, place, reader, agent or DEFAULT_AGENT)

    def address(self, request: Addressed) -> Address:
        return self.address_in(request, request.thread, request.agent)

    def address_in(
        self, request: OfResource, thread: str | None, agent: str | None = None
    ) -> Address:
        caller = self.caller
        resource, thread = caller.reach(request.resource), thread or DEFAULT_THREAD
        place = replace(Address.of(caller.vault, resource, thread).place, hidden=self.hidden)
        return Address(place, resource, thread, agent or DEFAULT_AGENT, caller.reaches_private)

    def sharing(self, address: Address, named: list[str] | None, scope: Scope) -> Address:
        """The address with the shared resources that a request names, or else the key's."""
        names = self.caller.reach_shared(named, address.resource)
        if not names or scope != "resource":
            return address
        shared = tuple(
            replace(Address.of(self.caller.vault, name).place.whole_resource, shared_as=name)
            for name in sorted(names)
        )
        return replace(address, place=replace(address.place, shared=shared))

    def place(self, request: OfResource, thread: str | None = None) -> Place:
        """The whole resource, unless a thread is given."""
        place = self.address_in(request, thread).place
        return place if thread else place.whole_resource


@dataclass(frozen=True)
class Route:
    method: Method
    path: str
    access: Access
    status: int
    function: Callable[..., Model]
    # Open to readers, though some of its requests write. Those check for themselves.
    may_write: bool = False
    # Its script refuses what `Call.guarded` would, which saves a request.
    guards_itself: bool = False

    @property
    def takes_query(self) -> bool:
        return self.method in ("GET", "DELETE")

    @property
    def is_write(self) -> bool:
        return self.may_write or (self.method != "GET" and self.access != "read")

    @cached_property
    def models(self) -> tuple[type[Model], type[Model]]:
        """Of the request and of the reply."""
        hints: dict[str, Any] = get_type_hints(self.function)
        return hints["request"], hints["return"]


@dataclass
class Routes:
    table: list[Route] = field(default_factory=list)

    def __call__(
        self,
        method: Method,
        path: str,
        access: Access,
        status: int = 200,
        *,
        may_write: bool = False,
        guards_itself: bool = False,
    ) -> Callable[[Function], Function]:
        def register(function: Function) -> Function:
            self.table.append(
                Route(method, path, access, status, function, may_write, guards_itself)
            )
            return function

        return register
