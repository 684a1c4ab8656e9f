"""All that the page may ask: each is the service's reply, with what is needed to show it."""

from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from longthread.cli import hints
from longthread.cli.inspector import revisions
from longthread.cli.inspector.transcript import transcribed
from longthread.client import Forbidden, Longthread
from longthread.features.redaction import secrets
from longthread.values import limits
from longthread.values.jsontext import JsonObject

# The API has no search by name, so names are compared here, among at most this many.
_NAMES_COMPARED = 10_000
_NAMES_SHOWN = 20


def _get(route: str, service: Longthread, fields: JsonObject) -> JsonObject:
    return service.request("GET", route, **fields)


def _listed(route: str, service: Longthread, fields: JsonObject) -> JsonObject:
    """The first `limit` items, however many pages they take."""
    wanted, cursor = fields.get("limit", limits.PAGE_ITEMS), fields.get("cursor")
    items: list[JsonObject] = []
    while len(items) < wanted:
        limit = min(wanted - len(items), limits.PAGE_ITEMS)
        page = _get(route, service, fields | {"limit": limit, "cursor": cursor})
        items += page["items"]
        if not (cursor := page.get("next_cursor")):
            break
    return {"items": items, "has_more": bool(cursor)}


def _named(route: str, service: Longthread, fields: JsonObject) -> JsonObject:
    """Those whose id or title has each of the `words`."""
    words = str(fields.pop("words", "")).casefold().split()
    listed = _listed(route, service, fields | {"limit": _NAMES_COMPARED})
    names = [
        (item, f"{item['id']} {item.get('title') or ''}".casefold()) for item in listed["items"]
    ]
    found = [item for item, name in names if all(word in name for word in words)]
    found.sort(key=lambda item: len(item["id"]))
    return {"items": found[:_NAMES_SHOWN], "found": len(found), "is_partial": listed["has_more"]}


def _agent_names(service: Longthread, fields: JsonObject) -> JsonObject:
    """Those with settings, and those with a working memory here. The page adds its threads'."""
    named = _listed("working-memory/list", service, fields)["items"]
    # A key that is fixed to a resource may not list the vault's agents.
    with suppress(Forbidden):
        named += _listed("agents/list", service, {})["items"]
    return {"items": [agent["agent"] for agent in named]}


def _context(service: Longthread, fields: JsonObject) -> JsonObject:
    """Adds where in the thread this prompt's history starts, and whether anything lies before."""
    context = service.request("POST", "context", **fields | {"preview": True, "explain": True})
    address = {name: fields.get(name) for name in ("resource", "thread", "agent")}
    first, explanation = None, context["explanation"]
    held = (message for message in explanation["messages"] if message["state"] != "omitted")
    from_cut = (
        message for message in held if (message["seq"] or -1) >= (explanation["starts_at"] or 0)
    )
    if first_id := next((message["id"] for message in from_cut), None):
        [stored] = _get("messages", service, address | {"id": first_id})["items"]
        first = {name: stored[name] for name in ("seq", "created_at")}
    before = {"limit": 1, "cursor": first and str(first["seq"])}
    return context | {
        "said": list(map(transcribed, context["messages"])),
        "json": revisions.written({name: context[name] for name in ("system", "messages")}),
        "first": first,
        "leaves_some_out": bool(_get("messages", service, address | before)["items"]),
    }


def _messages(service: Longthread, fields: JsonObject) -> JsonObject:
    listed = _listed("messages", service, fields)
    newest_first = sorted(listed["items"], key=lambda stored: -stored["seq"])
    for passage in (passage for stored in newest_first for passage in stored.get("withheld", ())):
        undoing = ("forget", "--undo", passage["forgetting"])
        passage["release"] = hints.command(*undoing, resource=fields.get("resource"))
    return listed | {"items": list(map(_readable, newest_first))}


def _first_since(service: Longthread, fields: JsonObject) -> JsonObject:
    """The `seq` of the first message of a `day` or after it, or else of the last message."""
    day = str(fields.pop("day", ""))

    def newest_up_to(seq: int | None) -> list[JsonObject]:
        cursor = None if seq is None else str(seq + 1)
        return list(_get("messages", service, fields | {"limit": 1, "cursor": cursor})["items"])

    def has_reached(seq: int) -> bool:
        return any(message["created_at"] >= day for message in newest_up_to(seq))

    last = max((message["seq"] for message in newest_up_to(None)), default=1)
    return {"seq": bisect_left(range(last), True, key=has_reached)}


def _lineage(service: Longthread, fields: JsonObject) -> JsonObject:
    lineage = _get("memories/lineage", service, fields)
    return lineage | {"messages": list(map(_readable, lineage["messages"]))}


def _working_memory(service: Longthread, fields: JsonObject) -> JsonObject:
    listed = _listed("working-memory/history", service, fields)
    current = _get("working-memory", service, fields)
    return {
        "text": None if current["value"] is None else revisions.written(current["value"]),
        "revision": current["revision"],
        "revisions": [
            {"revision": kept["revision"], "created_at": kept["created_at"], "lines": lines}
            for kept, lines in zip(listed["items"], revisions.changes(listed["items"]), strict=True)
        ],
    }


def _search(service: Longthread, fields: JsonObject) -> JsonObject:
    return service.request("POST", "search", **fields)


def _readable(stored: JsonObject) -> JsonObject:
    """Adds `elsewhere`, the text that other threads get, if it has a secret to mask."""
    said = transcribed(stored.pop("message"))
    elsewhere = secrets.masked(said["text"])
    return stored | {"said": said, "elsewhere": None if elsewhere == said["text"] else elsewhere}


READS: dict[str, Callable[[Longthread, JsonObject], JsonObject]] = {
    **{route: partial(_get, route) for route in ("status", "agents", "forget", "profile")},
    **{route: partial(_listed, route) for route in ("resources", "timeline", "memories")},
    **{f"{route}/named": partial(_named, route) for route in ("resources", "threads")},
    "agents/list": _agent_names,
    "context": _context,
    "messages": _messages,
    "messages/first": _first_since,
    "memories/lineage": _lineage,
    "working-memory/history": _working_memory,
    "search": _search,
}
