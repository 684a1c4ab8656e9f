"""What a thread's owner says of it, as it is stored, and the tags by which a list finds it."""

import json
import math
from typing import Annotated

from pydantic import Field, StrictBool

from longthread.features.agents.store import default_numbers
from longthread.features.redaction.withholding import Passage
from longthread.language import stems, words
from longthread.storage import keys, listing
from longthread.storage.creation import Origin
from longthread.storage.scripts import Named, Writes
from longthread.values import clock, jsontext
from longthread.values.address import Place
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Id, Model, Time, omitted_when_empty

Lifetime = Annotated[float, Field(gt=0, le=100 * 366 * 24 * 3600)]


class Branch(Model):
    """A thread's place among the versions of one conversation."""

    root: Id = Field(description="The thread that the conversation began in.")
    at: Id | None = Field(default=None, description="The first message that it left behind.")
    seq: int | None = Field(default=None, ge=1, description="That message's seq.")
    in_view: StrictBool = Field(default=True, description="If not, it is not remembered.")


class Description(Model):
    """Stored as `T:about`. Scripts never parse it, so `script_args` tells them what follows."""

    id: str
    agent: str
    title: str | None = None
    metadata: JsonObject = Field(default={})
    created_at: Time
    cloned_from: Origin | None = None
    # As the application set it. A branch that is out of view is hidden all the same.
    remember: bool = True
    ttl_seconds: float | None = None
    branch: Branch | None = None
    # What no model is shown of its title.
    withheld: list[Passage] = omitted_when_empty([])

    @classmethod
    def load(cls, about: str) -> "Description":
        fields = json.loads(about)
        fields.pop("hidden", None)
        return cls.model_validate(fields)

    def dump(self) -> str:
        unset = {"cloned_from", "remember", "ttl_seconds", "branch"}
        unset -= self.model_dump(include=unset, exclude_defaults=True).keys()
        # Readers that want only this fact need not know of branches.
        hidden = {} if self.is_remembered else {"hidden": True}
        return jsontext.dump({**self.model_dump(exclude=unset), **hidden})

    @property
    def is_remembered(self) -> bool:
        return self.remember and (not self.branch or self.branch.in_view)

    def tags(self, place: Place) -> list[str]:
        tags = [metadata_tag(place, pair) for pair in self.metadata.items()]
        tags += title_tags(place, self.title or "")
        tags += [] if self.is_remembered else [hidden_tag(place)]
        if branch := self.branch:
            tags += [branch_tag(place, branch.root)]
            tags += [in_view_tag(place, branch.root)] if branch.in_view else []
        return tags

    def script_args(self, place: Place) -> Named:
        """For description.lua."""
        return {
            **default_numbers(),
            "about": self.dump(),
            "own_tags": "".join(self.tags(place)),
            "is_remembered": self.is_remembered,
            "ttl_ms": math.ceil((self.ttl_seconds or 0) * 1000),
        }


def retag(writes: Writes, place: Place, old: tuple[str, str], new: tuple[str, str]) -> None:
    """Plan what thread_tags.lua does. A pair is a stored description and the observer's title."""
    named = keys.of(place)
    (old_own, old_drawn), (own, drawn) = (
        (Description.load(about).tags(place), title_tags(place, title))
        for about, title in (old, new)
    )
    writes.add_each(
        "ZREM", named["thread_tags"], (tag + place.thread for tag in old_own + old_drawn)
    )
    members = (word for tag in own + drawn for word in (0, tag + place.thread))
    writes.add_each("ZADD", named["thread_tags"], members)
    if old_own + old_drawn + own + drawn:
        writes.add("HSET", named["thread"], "own_tags", "".join(own), "title_tags", "".join(drawn))


def set_task(writes: Writes, place: Place, task: str) -> None:
    """With the copy that a list of threads reads."""
    named = keys.of(place)
    writes.add("HSET", named["thread"], "task", jsontext.dump(task))
    writes.put(named["tasked"], jsontext.dump(task))
    writes.add("HSET", named["resource"], "tasked_at", clock.now_ms())


def search_words(text: str) -> dict[str, str]:
    """Each word as it was written, by the form in which a title and a query are compared."""
    return {
        next(iter(stems.stems(word)), words.fold(word)): word for word in words.as_written(text)
    }


def title_words(title: str) -> set[str]:
    """With the parts of a word such as `tax-return`."""
    return {*search_words(title), *stems.stems(title)}


def title_tags(place: Place, title: str) -> list[str]:
    return [word_tag(place, word) for word in sorted(title_words(title))]


def word_tag(place: Place, word: str) -> str:
    return listing.tag(place, "title", word)


def metadata_tag(place: Place, pair: tuple[str, object]) -> str:
    return listing.tag(place, "metadata", pair)


def hidden_tag(place: Place) -> str:
    return listing.tag(place, "remember", False)


def branch_tag(place: Place, root: str) -> str:
    return listing.tag(place, "branch", root)


def in_view_tag(place: Place, root: str) -> str:
    return listing.tag(place, "in_view", root)
