"""The writers and readers: what each kind of operation sends."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from longthread.values import limits
from tests.faults.history import TOKEN, Call, Outcome, Resource, secret_beside
from tests.faults.sending import Sender
from tests.rig.talk import user, wrapped

THREADS = ("main", "side")
MIX = {
    **{"patch_store": 120, "swap_store": 30, "delete_store": 10, "read_store": 90},
    **{"append": 200, "edit": 20, "delete_message": 25, "pop": 15},
    **{"patch": 200, "swap": 60, "clear": 10, "store_fact": 20, "forget_fact": 10},
    **{"delete_thread": 6, "erase": 3, "observe": 8, "reflect": 8},
    **{"read_document": 220, "list_messages": 90, "context": 99, "search": 30, "list_memories": 25},
    **{"shared_context": 60, "shared_search": 15, "shared_tool_search": 10, "append_private": 25},
    **{"forget_phrase": 12, "forget_source": 12, "append_expired": 10},
    **{"hide_thread": 15, "merge": 15, "take_back": 10, "confide": 8, "append_twice": 5},
    **{"resend": 6},
    **{"search_store": 15, "export": 10},
    **{"clone": 16, "import_messages": 25, "import_again": 8, "import_document": 15},
    **{"tool_patch": 40, "tool_store_fact": 15, "tool_forget_fact": 10, "tool_trace": 8},
    **{"tool_read_document": 25, "tool_list_messages": 15, "tool_search": 10, "tool_recall": 8},
}
RETENTION_DAYS, _LONG_AGO = 30, "2020-01-01"
PRIVATE = {"agent": "analyst", "thread": "analysis"}
_NOTE = {"namespace": ["team"], "key": "plan"}
# Most clones go within a few operations: beside one, a deleted word may rightly still be found.
_CLONE_KEPT_SHARE, _CLONE_GOES_SHARE = 0.2, 0.2


class Client(Sender):
    """Each name in MIX is a method. Ids are alike in every resource, on purpose."""

    def __init__(self, url: str, number: int, seed: str) -> None:
        super().__init__(url, number, seed)
        self._counts: Counter[Resource] = Counter()
        # What it has written and not yet removed: (thread, id, mark), and (id, mark).
        self._messages: dict[Resource, list[tuple[str, str, str]]] = defaultdict(list)
        self._facts: dict[Resource, list[tuple[str, str]]] = defaultdict(list)
        # Messages with a secret that is not yet forgotten: (thread, id, secret).
        self._secrets: dict[Resource, list[tuple[str, str, str]]] = defaultdict(list)
        self._passing_clones: list[Call] = []
        self.guests: list[Resource] = []

    def act(self, resources: Sequence[Resource], mix: Mapping[str, int]) -> None:
        [kind] = self._random.choices(list(mix), list(mix.values()))
        getattr(self, kind)(self._random.choice(resources), self._random.choice(THREADS))
        if self._passing_clones and self._random.random() < _CLONE_GOES_SHARE:
            self.read_clone(clone := self._passing_clones.pop(0))
            self._write("delete_clone", clone.resource, "DELETE threads", **_place_of(clone))
            self.read_clone(clone)

    def append(self, resource: Resource, thread: str) -> None:
        marks = [self._mark(resource) for _ in range(self._random.randint(1, 3))]
        has_ids = self._random.random() < 0.5
        texts = [f"remember {mark}, {secret_beside(mark)}" for mark in marks]
        sent = [
            wrapped(user(text), _id(mark) if has_ids else None)
            for mark, text in zip(marks, texts, strict=True)
        ]
        call = self._write("append", resource, "POST messages", thread=thread, messages=sent)
        if call.is_done:
            receipts = zip(call.reply["items"], marks, strict=True)
            self._messages[resource] += [(thread, item["id"], mark) for item, mark in receipts]
            first = call.reply["items"][0]["id"]
            self._secrets[resource].append((thread, first, secret_beside(marks[0])))

    def append_twice(self, resource: Resource, thread: str) -> None:
        sent = [user(f"remember {self._mark(resource)}")]
        self._insist("append", resource, "POST messages", times=2, thread=thread, messages=sent)

    def take_back(self, resource: Resource, thread: str) -> None:
        """Say something, delete it, and at once ask another thread what was just said."""
        id = _id(mark := self._mark(resource))
        sent = [wrapped(user(f"remember {mark}"), id)]
        if self._write("append", resource, "POST messages", thread=thread, messages=sent).is_done:
            self._write("delete_message", resource, "DELETE messages", mark, thread=thread, id=id)
            self.context(resource, f"after-{id}")

    def resend(self, resource: Resource, _: str) -> None:
        """Delete a message, and then send it again as a client with the whole history would."""
        id = _id(self._mark(resource))
        said = {"thread": f"again-{id}", "messages": [wrapped(user("Said once."), id)]}
        began = self._insist("to_resend", resource, "POST messages", **said).started
        self._insist("to_resend", resource, "DELETE messages", thread=said["thread"], id=id)
        self._insist("resend", resource, "POST messages", **said).started = began
        self._insist("to_resend", resource, "DELETE threads", thread=said["thread"])

    def confide(self, resource: Resource, thread: str) -> None:
        """Give a token in a thread that no model is ever asked about."""
        sent = [user(f"remember {self._mark(resource)} and {TOKEN}")]
        self._write("append", resource, "POST messages", thread="confided", messages=sent)
        self.context(resource, thread)

    def hide_thread(self, resource: Resource, _: str) -> None:
        """Hide a thread while it is being indexed and observed. Half are shown again."""
        thread = f"quiet-{_id(mark := self._mark(resource))}"
        sent = [user(f"remember {mark}")]
        if not self._write(
            "append", resource, "POST messages", thread=thread, messages=sent
        ).is_done:
            return
        self.observe(resource, thread)
        self.search(resource, thread)
        self._write("hide", resource, "PATCH threads", thread=thread, remember=False)
        self.context(resource, f"after-{thread}")
        self.search(resource, thread)
        if self._random.random() < 0.5:
            self._write("show", resource, "PATCH threads", thread=thread, remember=True)

    def merge(self, resource: Resource, _: str) -> None:
        """A visitor says something and signs in. To the resource, all that is one append."""
        marks = [self._mark(resource) for _ in range(self._random.randint(1, 3))]
        guest, sent = resource.guest(_id(marks[0])), [user(f"remember {mark}") for mark in marks]
        said = {"thread": f"visit-{_id(marks[0])}", "messages": sent}
        self.guests.append(guest)
        self._insist("visit", guest, "POST messages", **said)
        call = self._insist("merge", guest, "POST resources/merge", into=resource.name)
        call.resource, call.fields = resource, said
        if not (call.is_done and call.reply["done"]):
            # A job goes on with it, or an erasure has ended it half way.
            call.outcome, call.ended = Outcome.UNKNOWN, math.inf
        self.list_messages(resource, said["thread"])

    def append_expired(self, resource: Resource, thread: str) -> None:
        sent = [wrapped(user(f"remember {self._mark(resource)}"), at=_LONG_AGO)]
        self._write("append_expired", resource, "POST messages", thread=thread, messages=sent)

    def forget_phrase(self, resource: Resource, thread: str) -> None:
        if not self._secrets[resource]:
            return self.append(resource, thread)
        *_, secret = self._take(self._secrets[resource])
        self._write("forget_phrase", resource, "POST forget", text=secret.upper()).forgets = secret
        return None

    def forget_source(self, resource: Resource, thread: str) -> None:
        """Store a fact that was drawn from a message's secret, and forget that."""
        if not self._secrets[resource]:
            return self.append(resource, thread)
        thread, id, secret = self._take(self._secrets[resource])
        fact = {
            "id": _id(self._mark(resource)),
            "text": secret,
            "sources": [{"thread": thread, "id": id}],
        }
        if self._write("store_secret", resource, "POST memories", memories=[fact]).is_done:
            call = self._write("forget_source", resource, "POST forget", memories=[fact["id"]])
            call.forgets = secret
        return None

    def edit(self, resource: Resource, thread: str) -> None:
        if not self._messages[resource]:
            return self.append(resource, thread)
        (thread, id, old), new = self._take(self._messages[resource]), self._mark(resource)
        sent = [wrapped(user(f"remember {new}"), id)]
        self._drop_secret(resource, thread, id)
        if self._write(
            "edit", resource, "POST messages", old, thread=thread, messages=sent
        ).is_done:
            self._messages[resource].append((thread, id, new))
        return None

    def delete_message(self, resource: Resource, thread: str) -> None:
        if not self._messages[resource]:
            return self.append(resource, thread)
        thread, id, mark = self._take(self._messages[resource])
        self._write("delete_message", resource, "DELETE messages", mark, thread=thread, id=id)
        return None

    def pop(self, resource: Resource, thread: str) -> None:
        call = self._write("pop", resource, "POST messages/pop", thread=thread)
        call.removes = tuple(call.saw)

    def patch(self, resource: Resource, _: str) -> None:
        self._write("patch", resource, "PATCH working-memory", **self._change(resource))

    def swap(self, resource: Resource, _: str) -> None:
        self._write("swap", resource, "PUT working-memory", **self._replacement(resource, False))

    def patch_store(self, resource: Resource, _: str) -> None:
        self._write("patch_store", resource, "PATCH store", **_NOTE, **self._change(resource))

    def swap_store(self, resource: Resource, _: str) -> None:
        fields = self._replacement(resource, True)
        self._write("swap_store", resource, "PUT store", **_NOTE, **fields)

    def delete_store(self, resource: Resource, _: str) -> None:
        self._write("delete_store", resource, "DELETE store", **_NOTE)

    def clear(self, resource: Resource, _: str) -> None:
        self._write("clear", resource, "DELETE working-memory")

    def store_fact(self, resource: Resource, _: str) -> None:
        mark = self._mark(resource)
        facts = [{"id": _id(mark), "text": f"Fact {mark}", "priority": "high"}]
        if self._write("store_fact", resource, "POST memories", memories=facts).is_done:
            self._facts[resource].append((_id(mark), mark))

    def forget_fact(self, resource: Resource, thread: str) -> None:
        if not self._facts[resource]:
            return self.store_fact(resource, thread)
        id, mark = self._take(self._facts[resource])
        self._write("forget_fact", resource, "DELETE memories", mark, id=id)
        return None

    def delete_thread(self, resource: Resource, thread: str) -> None:
        self._write("delete_thread", resource, "DELETE threads", thread=thread)

    def erase(self, resource: Resource, _: str) -> None:
        self._write("erase", resource, "DELETE resources")

    def observe(self, resource: Resource, thread: str) -> None:
        self._write("observe", resource, "POST observe", thread=thread)

    def reflect(self, resource: Resource, thread: str) -> None:
        self._write("reflect", resource, "POST reflect", thread=self._random.choice([thread, None]))

    def read_document(self, resource: Resource, _: str) -> None:
        self._read("read_document", resource, "GET working-memory")

    def read_store(self, resource: Resource, _: str) -> None:
        self._read("read_store", resource, "GET store", **_NOTE)

    def search_store(self, resource: Resource, _: str) -> None:
        self._read("search_store", resource, "POST store/search", query="last count")

    def list_messages(self, resource: Resource, thread: str) -> None:
        self._read("list_messages", resource, "GET messages", thread=thread, limit=1000)

    def list_memories(self, resource: Resource, _: str) -> None:
        self._read("list_memories", resource, "GET memories", status="all", limit=1000)

    def export(self, resource: Resource, _: str) -> None:
        self._read("export", resource, "GET export", limit=1000)

    def context(self, resource: Resource, thread: str, **shared: Any) -> None:
        fields = {"thread": thread, "input": "What should I remember?", "max_tokens": 1200}
        self._read("context", resource, "POST context", **fields, **shared)

    def search(self, resource: Resource, _: str, **shared: Any) -> None:
        query = self._random.choice(["remember this fact", None])
        self._read("search", resource, "POST search", query=query, **shared)

    def shared_context(self, resource: Resource, thread: str) -> None:
        self.context(resource, thread, **_shared(resource))

    def shared_search(self, resource: Resource, thread: str) -> None:
        self.search(resource, thread, **_shared(resource))

    def shared_tool_search(self, resource: Resource, _: str) -> None:
        fields = _tool("search_memory", query="remember this fact") | _shared(resource)
        self._read("tool_search", resource, "POST tools/call", **fields)

    def append_private(self, resource: Resource, _: str) -> None:
        sent = [user(f"remember {self._mark(resource)}")]
        self._write("append_private", resource, "POST messages", messages=sent, **PRIVATE)

    def clone(self, resource: Resource, thread: str) -> None:
        target = {"new_thread": f"copy-{_id(self._mark(resource))}"}
        target |= self._random.choice([{}, {"new_resource": resource.annex.name}])
        target |= self._random.choice([{}, {}, {"last": self._random.randint(1, 6)}])
        clone = self._write("clone", resource, "POST threads/clone", thread=thread, **target)
        self.read_clone(clone)
        if self._random.random() > _CLONE_KEPT_SHARE:
            self._passing_clones.append(clone)

    def read_clone(self, clone: Call) -> None:
        fields = {**_place_of(clone), "limit": 1000}
        self._read("clone_messages", clone.resource, "GET messages", **fields)
        fields |= {"kinds": "observation", "status": "all"}
        self._read("clone_memories", clone.resource, "GET memories", **fields)

    def import_messages(self, resource: Resource, thread: str) -> None:
        """With a fact that quotes and cites the first, and so must go when that does."""
        marks = [self._mark(resource) for _ in range(self._random.randint(1, 3))]
        cited = {"thread": thread, "id": _id(marks[0])}
        fact = {"type": "memory", "id": cited["id"], "text": f"Said {marks[0]}", "sources": [cited]}
        records = [*(_message_record(thread, _id(mark), mark) for mark in marks), fact]
        if self._write("import_messages", resource, "POST import", records=records).is_done:
            self._messages[resource] += [(thread, _id(mark), mark) for mark in marks]

    def import_again(self, resource: Resource, thread: str) -> None:
        """Other words under an id that is taken, unless its message has been removed."""
        if not self._messages[resource]:
            return self.import_messages(resource, thread)
        thread, id, _ = self._take(self._messages[resource])
        self._drop_secret(resource, thread, id)
        records = [_message_record(thread, id, self._mark(resource))]
        call = self._write("import_again", resource, "POST import", records=records)
        if call.is_done and not call.reply["added"]:
            call.outcome = Outcome.REFUSED
        return None

    def import_document(self, resource: Resource, _: str) -> None:
        records = [{"type": "working_memory", "value": {"last": self._mark(resource)}}]
        self._write("import_document", resource, "POST import", records=records)

    def tool_patch(self, resource: Resource, _: str) -> None:
        fields = _tool("update_working_memory", patch=self._change(resource)["patch"])
        self._write("tool_patch", resource, "POST tools/call", **fields)

    def tool_store_fact(self, resource: Resource, _: str) -> None:
        mark = self._mark(resource)
        # A fact goes with the thread that it was stored in, so this is one that nobody deletes.
        fields = _tool("store_fact", text=f"Fact {mark}", priority="high") | {"thread": "tools"}
        call = self._write("tool_store_fact", resource, "POST tools/call", **fields)
        if call.is_done and "stored" in call.reply:
            self._facts[resource].append((call.reply["stored"], mark))

    def tool_forget_fact(self, resource: Resource, thread: str) -> None:
        if not self._facts[resource]:
            return self.tool_store_fact(resource, thread)
        id, mark = self._take(self._facts[resource])
        fields = _tool("forget_memory", ids=[id])
        self._write("tool_forget_fact", resource, "POST tools/call", mark, **fields)
        return None

    def tool_trace(self, resource: Resource, _: str) -> None:
        """Of a memory that was there a moment ago."""
        found = self._ask("tool_search", resource, "search_memory", query="digest said fact")
        items = found.reply["items"] if found.is_done else []
        if ids := [item["id"] for item in items if item["kind"] != "message"]:
            self._ask("tool_trace", resource, "trace_memory", id=self._random.choice(ids))

    def tool_read_document(self, resource: Resource, _: str) -> None:
        self._ask("tool_read_document", resource, "read_working_memory")

    def tool_list_messages(self, resource: Resource, thread: str) -> None:
        fields = _tool("read_messages")
        self._read("tool_list_messages", resource, "POST tools/call", thread=thread, **fields)

    def tool_search(self, resource: Resource, _: str) -> None:
        self._ask("tool_search", resource, "search_memory", query="remember this fact")

    def tool_recall(self, resource: Resource, _: str) -> None:
        self._ask("tool_recall", resource, "recall_period", since="2020-01-01")

    def _ask(self, kind: str, resource: Resource, name: str, **arguments: Any) -> Call:
        return self._read(kind, resource, "POST tools/call", **_tool(name, **arguments))

    def _drop_secret(self, resource: Resource, thread: str, id: str) -> None:
        """The message gets other words. Forgetting its old secret would withhold those."""
        self._secrets[resource] = [
            secret for secret in self._secrets[resource] if secret[:2] != (thread, id)
        ]

    def _mark(self, resource: Resource) -> str:
        self._counts[resource] += 1
        return f"z{resource.number}x{self._number}x{self._counts[resource]}"

    def _take(self, own: list[Any]) -> Any:
        return own.pop(-self._random.randint(1, min(len(own), 8)))

    def _change(self, resource: Resource) -> dict[str, Any]:
        mark = self._mark(resource)
        return {"patch": {"last": mark, f"by{self._number}": mark}, "increment": {"/count": 1}}

    def _replacement(self, resource: Resource, in_store: bool) -> dict[str, Any]:
        told = (
            call.reply.get("revision")
            for call in reversed(self.calls)
            if call.reply and (call.resource, "namespace" in call.fields) == (resource, in_store)
        )
        last_seen = next(filter(None, told), 1)
        return {"value": {"last": self._mark(resource)}, "if_revision": last_seen}


def _tool(name: str, **arguments: Any) -> dict[str, Any]:
    # With room for all, since a word that is cut short could pass for another.
    return {"name": name, "arguments": arguments, "max_tokens": limits.RECALL_TOKENS}


def _shared(resource: Resource) -> dict[str, Any]:
    return {"shared": [resource.team.name]} if resource.team else {}


def _message_record(thread: str, id: str, mark: str) -> dict[str, Any]:
    return {"type": "message", "thread": thread, "id": id, "message": user(f"remember {mark}")}


def _place_of(clone: Call) -> dict[str, str]:
    resource = clone.fields.get("new_resource", clone.resource.name)
    return {"resource": resource, "thread": clone.fields["new_thread"]}


def _id(mark: str) -> str:
    return mark.partition("x")[2]
