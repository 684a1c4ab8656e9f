"""Sending what is staged, or finding out what sending it would do."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from longthread.cli.failure import Unreadable, quoted
from longthread.cli.importers import archive
from longthread.cli.importers.continuing import Continuing
from longthread.cli.importers.staging import UNNAMED, Staged, Staging
from longthread.cli.output import warn
from longthread.client import Invalid, Longthread, Refused, TooLarge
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
    """Sends each staged resource in pages, and counts what the service did with the records."""

    def __init__(self, staging: Staging, resource: str | None, choices: dict[str, bool]) -> None:
        """`choices` are the request's `observe`, `restore` and `dry_run`."""
        self._staging, self._choices = staging, choices
        self.destinations = _destinations(staging, resource)
        self.size = sum(map(staging.count, self.destinations))
        self.added, self.existing = Counter[str](), Counter[str]()
        self.is_partial = False

    def send(self, service: Longthread, advance: Callable[[int], object]) -> None:
        # First, since it may refuse a conversation.
        placed = {
            name: Continuing(self._staging, name, service, resource)
            for name, resource in self.destinations.items()
        }
        for where, settings in self._new_agents(service):
            try:
                if not self._choices["dry_run"]:
                    service.request("PUT", "agents", **settings)
            except (Invalid, TooLarge) as error:
                self._staging.refuse(where, error.detail)
            else:
                self.added["agent"] += 1
        for staged, resource in self.destinations.items():
            for page in _pages(self._first_of_each(placed[staged].records())):
                self._send_page(service, list(page), {"resource": resource, **self._choices})
                self.is_partial = True
                advance(len(page))
        self.is_partial = False

    def count_as_new(self) -> None:
        """For a dry run with no service to ask."""
        staged = (staged for name in self.destinations for staged in self._staging.of(name))
        self.added, self.existing = +Counter(agent=len(self._staging.agents)), Counter()
        self._count(self.added, Counter(record["type"] for _, record, _ in staged))

    def _first_of_each(self, records: Iterable[Staged]) -> Iterator[Staged]:
        """Files may overlap, and a dry run's later page does not see what an earlier one held."""
        thread, seen = None, set[int]()
        for staged in records:
            record = staged.record
            if thread != (thread := record.get("thread")):
                seen.clear()
            mark = hash(repr([record.get(name) for name in ("id", "created_at", "message")]))
            if record["type"] == "message" and mark in seen:
                self.existing["message"] += 1
            else:
                seen.add(mark)
                yield staged

    def _new_agents(self, service: Longthread) -> list[tuple[str, JsonObject]]:
        if not (staged := self._staging.agents):
            return []
        if (agents := archive.agents_of(service)) is None:
            what = "Agents' settings left out, as the key is fixed to a resource"
            self._staging.note(what, len(staged), where=staged[0][0])
            return []
        known = [agent["agent"] for agent in agents]
        new = [
            (where, own) for where, own in staged if own.get("agent", DEFAULT_AGENT) not in known
        ]
        self._count(self.existing, {"agent": len(staged) - len(new)})
        return new

    def _send_page(self, service: Longthread, page: list[Staged], fields: JsonObject) -> None:
        while given := [staged.record for staged in page]:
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
                self._staging.note(
                    _DELETED, sum(reply.get("deleted", {}).values()), where=page[0].where
                )
                warn(one for one in reply.get("warnings", ()) if one["code"] != "deleted_before")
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
            staging.note("Records of other resources, left out", staging.count(name), where=where)
    if staging.agents:
        staging.note("Agents' settings left out", len(staging.agents), where=staging.agents[0][0])
        staging.agents.clear()
    return {wanted: wanted}


def _pages(records: Iterable[Staged]) -> Iterator[list[Staged]]:
    page: list[Staged] = []
    size, steps, run = 0, 0, None
    for staged in records:
        is_full = len(page) == limits.PAGE_ITEMS or steps == _PAGE_STEPS
        if page and (is_full or size + staged.size > _PAGE_BYTES):
            yield page
            page, size, steps, run = [], 0, 0, None
        thread = staged.record["thread"] if staged.record["type"] == "message" else None
        steps += thread is None or thread != run
        page.append(staged)
        size, run = size + staged.size, thread
    if page:
        yield page
