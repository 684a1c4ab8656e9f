"""What must hold once the trouble is over: work drains, and an erasure leaves nothing."""

import json
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing

from longthread.storage import keys
from longthread.values import clock
from longthread.values.address import Address
from tests.faults.clients import PRIVATE, THREADS
from tests.faults.history import TOKEN, Call, Resource, Violation, marks_in
from tests.faults.workers import Workers
from tests.rig.client import Client
from tests.rig.stack import Rig

_DRAIN_SECONDS = 120
_CARD = "lt:c:"


class Rest:
    def __init__(
        self, rig: Rig, workers: Workers, resources: Sequence[Resource], guests: Sequence[Resource]
    ) -> None:
        self._rig, self._workers, self._guests = rig, workers, guests
        self._clients = {
            resource: Client(rig.stack.url, resource.key, resource.name) for resource in resources
        }

    def drains(self) -> Iterator[Violation]:
        give_up_at = time.monotonic() + _DRAIN_SECONDS
        resources = [*self._clients, *self._guests]
        while any(self._rig.due(resource.name, vault=resource.vault) for resource in resources) or (
            not self._workers.is_idle
        ):
            if time.monotonic() > give_up_at:
                stuck = [client.get("status") for client in self._clients.values()]
                yield Violation("work drains", f"after {_DRAIN_SECONDS} s: {stuck}")
                return
            time.sleep(0.05)

    def all_is_indexed(self) -> Iterator[Violation]:
        for client in self._clients.values():
            # What a thread and its clone both hold is found once.
            hidden = {
                listed["id"]
                for listed in client.get("threads", remember=False, limit=1000)["items"]
            }
            stored = {_as_shown(text) for at, text in _messages(client) if at not in hidden}
            results = client.search(kinds=["message"], limit=1000, agent=PRIVATE["agent"])
            found = [found["text"] for found in results["results"]]
            if sorted(found) != sorted(stored):
                differing = set(found) ^ stored or "a repeat"
                yield Violation("work drains", f"search and the threads differ in {differing}")
        redis = self._rig.stack.redis.client
        # The profile's lines only repeat other memories, and are not indexed.
        indexed = (
            key for key in redis.keys(_CARD + "*") if '"kind":"profile"' not in str(redis.get(key))
        )
        cards = {key.removeprefix(_CARD) for key in indexed}
        if missing := cards - self._vector_ids():
            yield Violation("work drains", f"Vector lacks {sorted(missing)}")

    def all_is_observed(self) -> Iterator[Violation]:
        """Each message once, but for those that status lists as set aside.

        A clone may lack an observation: one that its source lacked, or lost during the cloning.
        """
        for client in self._clients.values():
            for thread in client.get("threads", limit=1000)["items"]:
                client.post("observe", thread=thread["id"])
        yield from self.drains()
        for client in self._clients.values():
            observations = client.memories(status="all", kinds="observation")
            hidden = {
                listed["id"]
                for listed in client.get("threads", remember=False, limit=1000)["items"]
            }
            times = Counter(
                (observation["thread"], mark)
                for observation in observations
                for mark in marks_in(observation["text"])
            )
            aside = {
                (stretch["thread"], seq)
                for stretch in client.get("status")["set_aside"]
                for seq in range(stretch["first_seq"], stretch["last_seq"] + 1)
            }
            for thread, item in _messages(client):
                [mark] = marks_in(item["message"]["content"])
                allowed = (0, 1) if thread.startswith("copy-") else (int(thread not in hidden),)
                if (
                    times.pop((thread, mark), 0) not in allowed
                    and (thread, item["seq"]) not in aside
                ):
                    yield Violation("work drains", f"{mark} was not observed exactly once")
            if times:
                yield Violation("deletion", f"observations of {list(times)} outlive their messages")

    def nothing_outlives_its_end(self, history: Sequence[Call]) -> Iterator[Violation]:
        """A forgotten secret, but for its copies in another resource; and an expired message.

        A phrase is erased everywhere. A memory's words are erased only where it cites them.
        """
        self._bring_waits_forward()
        yield from self.drains()
        annexes = (client for resource, client in self._clients.items() if resource.is_annex)
        cloned_out = str(
            [[text for _, text in _messages(c)] + c.memories(status="all") for c in annexes]
        )
        stored = self._rig.dump()
        shown = str(
            [
                _shown_by(client)
                for resource, client in self._clients.items()
                if not resource.is_annex
            ]
        )
        for call in (call for call in history if call.is_done):
            is_erased = call.kind == "forget_phrase" and call.forgets not in cloned_out
            if is_erased and call.forgets in stored:
                yield Violation("forgetting", f"Redis still holds what {call} forgot")
            if call.forgets and call.forgets in shown:
                yield Violation("forgetting", f"a model can still be shown what {call} forgot")
            if call.kind == "append_expired" and call.wrote[0] in marks_in(stored):
                yield Violation("expiry", f"Redis still holds {call}")

    def erasure_leaves_nothing(self) -> Iterator[Violation]:
        # A guest is left only if the resource that it was being merged into was erased.
        guests = [Client(self._rig.stack.url, guest.key, guest.name) for guest in self._guests]
        for client in (*guests, *self._clients.values()):
            if client.get("status")["resource"] == "known":
                client.delete("resources", resource=client.resource)
        yield from self.drains()
        self._bring_waits_forward()
        yield from self.drains()
        if left := marks_in(self._rig.dump()):
            yield Violation("deletion", f"Redis still holds {sorted(set(left))}")
        if vectors := self._vector_ids():
            yield Violation("deletion", f"Vector still holds {json.dumps(sorted(vectors))}")

    def _bring_waits_forward(self) -> None:
        client, now = self._rig.stack.redis.client, clock.now_ms()
        for resource in (*self._clients, *self._guests):
            named = keys.of(Address.of(resource.vault, resource.name).place)
            for key in (named["trash"], named["owed"]):
                for member in client.zrange(key, 0, -1):
                    client.zadd(key, {member: now}, xx=True)

    def _vector_ids(self) -> set[str]:
        with closing(sqlite3.connect(self._rig.stack.data / "vectors.sqlite")) as database:
            # The marks by which a loss is noticed belong to no resource.
            return {id for (id,) in database.execute("select id from vectors where id != 'mark'")}


def _shown_by(client: Client) -> list[str]:
    memories = [memory["text"] for memory in client.memories(status="all")]
    return memories + [_as_shown(listed) for _, listed in _messages(client)]


def _as_shown(listed: dict) -> str:
    text = listed["message"]["content"].replace(TOKEN, "[redacted secret]")
    for passage in listed.get("withheld", ()):
        text = text.replace(passage["text"], "[forgotten]")
    return text


def _messages(client: Client) -> list[tuple[str, dict]]:
    threads = {*THREADS, *(listed["id"] for listed in client.get("threads", limit=1000)["items"])}
    return [(thread, item) for thread in threads for item in client.messages(thread=thread)]
