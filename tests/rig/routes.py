"""A request for every route, and the least key that may send it. A new route needs a row."""

from dataclasses import dataclass, field

from tests.rig.talk import user

NOTE = {"namespace": ["notes"], "key": "k"}
TOOL_CALL = {"name": "store_fact", "arguments": {"text": "x"}}


@dataclass
class Row:
    access: str
    # What it needs besides `resource` to succeed, given the rows above it.
    fields: dict = field(default_factory=dict)
    # The "resource" that it names, the key's "own" share, the whole "vault", or all ("root").
    reach: str = "resource"


TABLE = {
    "POST context": Row("read", {"input": "What is the word?"}),
    "POST search": Row("read", {"query": "the word"}),
    "GET messages": Row("read"),
    "GET working-memory": Row("read"),
    "GET working-memory/history": Row("read"),
    "GET working-memory/list": Row("read"),
    "GET threads": Row("read"),
    "GET memories": Row("read"),
    "GET memories/lineage": Row("read", {"id": "f"}),
    "GET profile": Row("read"),
    "GET entities": Row("read"),
    "GET extractions": Row("read"),
    "GET timeline": Row("read"),
    "GET status": Row("read"),
    "GET store": Row("read", NOTE),
    "POST store/search": Row("read", {"query": "the word"}),
    "POST store/namespaces": Row("read"),
    "GET checkpoints": Row("read"),
    "POST checkpoints/parts": Row("read", {"ids": []}),
    "GET forget": Row("read"),
    "GET export": Row("read"),
    "GET agents/list": Row("read", reach="vault"),
    "GET tools": Row("read"),
    "GET resources": Row("read", reach="own"),
    "GET agents": Row("read", reach="own"),
    "GET keys": Row("admin", reach="own"),
    "GET doctor": Row("admin", reach="root"),
    "GET migrate": Row("admin", reach="root"),
    "POST migrate": Row("admin", reach="root"),
    "GET reindex": Row("admin", reach="root"),
    "POST reindex": Row("admin", reach="root"),
    "POST keys": Row("admin"),
    "PUT agents": Row("write", reach="vault"),
    "POST messages": Row("write", {"messages": [user("x")]}),
    "PATCH working-memory": Row("write", {"patch": {"a": 1}}),
    "PUT working-memory": Row("write", {"value": {}}),
    "POST threads": Row("write", {"thread": "new"}),
    "POST threads/clone": Row("write"),
    "POST threads/fork": Row("write", {"at": "m"}),
    "POST threads/switch": Row("write", {"thread": "main"}),
    "POST import": Row("write", {"records": [{"type": "thread", "id": "imported"}]}),
    "PATCH threads": Row("write", {"title": "x"}),
    "POST memories": Row("write", {"memories": [{"text": "x"}]}),
    "PATCH memories": Row("write", {"id": "f", "priority": "high"}),
    "PUT store": Row("write", {**NOTE, "value": {}}),
    "PATCH store": Row("write", {**NOTE, "patch": {"a": 1}}),
    "PUT checkpoints": Row("write", {"entries": [{"kind": "checkpoint", "id": "c", "shape": ""}]}),
    "POST tools/call": Row("write", TOOL_CALL),
    "POST forget/undo": Row("write", {"id": "fgt_0"}),
    "POST forget": Row("write", {"text": "nothing like it"}),
    "POST observe": Row("write"),
    "POST reflect": Row("write"),
    "POST messages/pop": Row("write"),
    "DELETE checkpoints": Row("write", {"thread": "main", "id": "c"}),
    "DELETE store": Row("write", NOTE),
    "DELETE memories": Row("write", {"id": "f"}),
    "DELETE messages": Row("write", {"id": "m"}),
    "DELETE working-memory": Row("write"),
    "DELETE threads": Row("write", {"thread": "main"}),
    "DELETE keys": Row("admin", reach="own"),
    "POST resources/merge": Row("write", {"resource": "guest", "into": "ann"}, reach="vault"),
    "DELETE resources": Row("write"),
}

_ASKED = "What is the word?"
# Each route that can draw on shared resources: its fields, given those that name them.
SHARING = {
    "POST context": lambda shared: {"input": _ASKED, **shared},
    "POST messages": lambda shared: {"messages": [user(_ASKED)], "context": shared},
    "POST search": lambda shared: {"query": "the word", **shared},
    "GET tools": lambda shared: shared,
    "POST tools/call": lambda shared: {
        "name": "search_memory",
        "arguments": {"query": "the word"},
        **shared,
    },
}
