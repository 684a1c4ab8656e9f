"""The arguments with which any write can create its resource and thread (lua/creation.lua)."""

from datetime import datetime

from longthread.storage.scripts import Value
from longthread.values import clock, jsontext
from longthread.values.address import Address, Place, agent_digest, digest, new_generation
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Id, Model


class Origin(Model):
    """The thread that a clone was made from."""

    resource: Id
    thread: Id

    @property
    def digest(self) -> str:
        return digest(self.resource, self.thread)


def place_args(place: Place) -> dict[str, Value]:
    return {"vault": place.vault, "resource": place.resource, "thread": place.thread}


def creation_args(address: Address, *, created_at: datetime | None = None) -> dict[str, Value]:
    """A thread that is made in passing has the least description: see threads/description.py."""
    about: JsonObject = {
        "id": address.thread,
        "agent": address.agent,
        "title": None,
        "metadata": {},
        "created_at": clock.rfc3339(created_at or clock.now()),
    }
    return {
        **place_args(address.place),
        "agent": agent_digest(address.agent),
        "may_be_private": address.may_be_private,
        "resource_id": address.resource,
        "resource_generation": new_generation(),
        "thread_generation": new_generation(),
        "about": jsontext.dump(about),
    }
