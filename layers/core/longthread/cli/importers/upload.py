"""Sending what is staged, or finding out what sending it would do."""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress

from longthread.cli.importers import archive, records
from longthread.cli.importers.errors import Unreadable, quoted
from longthread.cli.importers.staging import UNNAMED, Staged, Staging
from longthread.client import Invalid, Longthread, NotFound, Refused, TooLarge
from longthread.values import limits
from longthread.values.address import DEFAULT_AGENT
from longthread.values.jsontext import JsonObject

_PAGE_BYTES = 900_000
# Each run of messages in one thread, and each other record, costs the service a store request.
_PAGE_STEPS = 100
_NAMES_SHOWN = 5
_DELETED = "Records that were deleted here before, left out (see --restore)"
_POSITION = re.compile(r"records\[(\d+)\][.:]? ?")


class Upload:
    def __init__(self, staging: Staging, resource: str | None) -> None:
        self._staging = staging
        self.destinations = _destinations(staging, resource)
        self.size = sum(map(staging.count, self.destinations))
        self.added, self.existing = Counter[str](), Counter[str]()
        self.is_partial = False

    def send(self, service: Longthread, advance: Callable[[int], object], **choices: bool) -> None:
        """`choices` are the request's `observe` and `restore`."""
        for where, settings in self._new_agents(service):
            try:
                service.request("PUT", "agents", **settings)
            except (Invalid, TooLarge) as error:
                self._staging.refuse(where, error.detail)
            else:
                self.added["agent"] += 1
        for staged, resource in self.destinations.items():
            for page in _pages(self._staging.of(staged)):
                self._send_page(service, list(page), {"resource": resource, **choices})
                self.is_partial = True
                advance(len(page))
        self.is_partial = False

    def compare(self, service: Longthread | None, advance: Callable[[int], object]) -> None:
        """Count as `send` would, by reading what the resources hold."""
        self.added, self.existing = Counter(), Counter()
        self.added.update("agent" for _ in self._new_agents(service))
        with closing(sqlite3.connect("")) as known:
            known.execute("create table known (resource, identity, unique (resource, identity))")
            remember = "insert or ignore into known values (?, ?)"
            for resource in dict.fromkeys(self.destinations.values()):
                with suppress(NotFound):
                    for record in archive.records_of(service, resource) if service else ():
                        for name in (records.identity(record), records.wording(record)):
                            known.execute(remember, [resource or UNNAMED, name])
            for staged, resource in self.destinations.items():
                for _, record, _ in self._staging.of(staged):
                    named = records.wording if "id_may_be_reused" in record else records.identity
                    row = [resource or UNNAMED, named(record)]
                    is_new = known.execute(remember, row).rowcount
                    self._count(self.added if is_new else self.existing, {record["type"]: 1})
                    advance(1)

    def _new_agents(self, service: Longthread | None) -> list[tuple[str, JsonObject]]:
        if not (staged := self._staging.agents) or not service:
            return staged
        if (agents := archive.agents_of(service)) is None:
            what = "Agents' settings left out, as the key is fixed to a resource"
            self._staging.note(what, staged[0][0], len(staged))
            return []
        known = [agent["agent"] for agent in agents]
        new = [it for it in staged if it[1].get("agent", DEFAULT_AGENT) not in known]
        self._count(self.existing, {"agent": len(staged) - len(new)})
        return new

    def _send_page(self, service: Longthread, page: list[Staged], fields: JsonObject) -> None:
        while given := [it.record for it in page]:
            try:
                reply = service.request("POST", "import", records=given, **fields)
            except Refused as error:
                named = _POSITION.search(error.detail)
                if not named and not (isinstance(error, TooLarge) and len(page) == 1):
                    raise
                cause = _POSITION.sub("", error.detail, count=1)
                self._staging.refuse(page.pop(int(named[1]) if named else 0).where, cause)
            else:
                self._count(self.added, reply["added"])
                self._count(self.existing, reply["existing"])
                self._staging.note(_DELETED, page[0].where, sum(reply.get("deleted", {}).values()))
                for warning in reply.get("warnings", ()):
                    if warning["code"] != "deleted_before":
                        self._staging.warn(f"warning: {warning['detail']}")
                return

    @staticmethod
    def _count(tally: Counter[str], counts: dict[str, int]) -> None:
        tally.update({kind: n for kind, n in counts.items() if n and kind != "resource"})


def _destinations(staging: Staging, wanted: str | None) -> dict[str, str | None]:
    """Where each staged resource goes. Two users' data is never put into one unasked."""
    names = staging.resources()
    named = [name for name in names if name != UNNAMED]
    if wanted is None:
        return {name: name or None for name in names}
    if len(named) <= 1:
        return dict.fromkeys(names, wanted)
    if wanted not in named:
        shown = ", ".join(map(quoted, named[:_NAMES_SHOWN])) + ", …" * (len(named) > _NAMES_SHOWN)
        advice = "name one of them, leave it out to import each as itself, or add --merge"
        raise Unreadable("--resource", f"the source has {len(named):,} users ({shown}); {advice}")
    for name in names:
        if name != wanted:
            where = next(staging.of(name)).where
            staging.note("Records of other resources, left out", where, staging.count(name))
    if staging.agents:
        staging.note("Agents' settings left out", staging.agents[0][0], len(staging.agents))
        staging.agents.clear()
    return {wanted: wanted}


def _pages(staged: Iterable[Staged]) -> Iterator[list[Staged]]:
    page: list[Staged] = []
    size, steps, run = 0, 0, None
    for it in staged:
        if page and (
            len(page) == limits.PAGE_ITEMS or size + it.size > _PAGE_BYTES or steps == _PAGE_STEPS
        ):
            yield page
            page, size, steps, run = [], 0, 0, None
        thread = it.record["thread"] if it.record["type"] == "message" else None
        steps += thread is None or thread != run
        page.append(it)
        size, run = size + it.size, thread
    if page:
        yield page
