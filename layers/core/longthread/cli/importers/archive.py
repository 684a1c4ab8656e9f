"""Longthread's own export file, which docs/data.md describes."""

from collections.abc import Iterator

from longthread.cli.failure import Unreadable, quoted
from longthread.cli.importers.files.parsed import Node, ParsedFile
from longthread.cli.importers.staging import Staging
from longthread.client import Forbidden, Longthread, NotFound
from longthread.values.jsontext import JsonObject

VERSION = 1
# The types of record that a report counts, in its order.
KINDS = ("agent", "resource", "thread", "message", "working_memory", "memory", "document")


def lines(service: Longthread, resource: str | None) -> Iterator[JsonObject]:
    """The file for one resource, or for all that the key reaches."""
    yield {"type": "longthread", "version": VERSION}
    count = 0
    for record in _vault(service) if resource is None else records_of(service, resource):
        count += 1
        yield record
    yield {"type": "end", "records": count}


def records_of(service: Longthread, resource: str | None) -> Iterator[JsonObject]:
    return iter(service.paginate("GET", "export", resource=resource))


def agents_of(service: Longthread) -> list[JsonObject] | None:
    """None if the key is fixed to a resource, and so has no say over the vault's settings."""
    try:
        return list(service.paginate("GET", "agents/list"))
    except Forbidden:
        return None


def _vault(service: Longthread) -> Iterator[JsonObject]:
    for agent in agents_of(service) or ():
        yield {"type": "agent", **agent}
    for resource in service.paginate("GET", "resources"):
        records = records_of(service, resource["id"])
        try:
            yield next(records)
        except NotFound:
            # It was erased after it was listed. Later than this, part of it would be in the file.
            continue
        yield from records


def recognises(value: JsonObject) -> bool:
    return value.get("type") in ("longthread", "resource")


def read(file: ParsedFile, staging: Staging) -> None:
    resource, where = None, ""
    # None outside a header and its end: the API's records alone are an export too.
    count: int | None = None
    for node in file.leaves():
        where = node.where
        kind = node.value.get("type") if isinstance(node.value, dict) else None
        if kind in ("longthread", "resource"):
            _require_known_version(node)
        if kind in ("longthread", "end"):
            _require_whole(node, count, staging)
            count = 0 if kind == "longthread" else None
            continue
        count = None if count is None else count + 1
        with staging.reading(where):
            if kind is None:
                raise ValueError("the record has no type")
            if kind == "agent":
                settings = {name: value for name, value in node.value.items() if name != "type"}
                staging.agents.append((where, settings))
                continue
            resource = node.value.get("id") if kind == "resource" else resource
            staging.restore(resource, node.value)
    if count is not None:
        staging.refuse(where, "the export stops here with no end line, so it was cut short")


def _require_known_version(node: Node) -> None:
    if (version := node.value.get("version")) != VERSION:
        cause = f"the export has version {quoted(version)}, and this release reads {VERSION}"
        raise Unreadable(node.where, cause)


def _require_whole(node: Node, count: int | None, staging: Staging) -> None:
    if count is None:
        return
    if node.value["type"] == "longthread":
        staging.refuse(node.where, "the export before this line was cut short")
    elif (stated := node.value.get("records")) != count:
        staging.refuse(node.where, f"the export had {quoted(stated)} records, but {count} are here")
