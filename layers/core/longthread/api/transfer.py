"""/v1/export and /v1/import."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StrictBool

from longthread.api.routing import ByAgent, Call, OfResource, Paged, Routes
from longthread.features.transfer import exporter, lifetimes, private_agents
from longthread.features.transfer.importer import Imported
from longthread.features.transfer.records import AnyRecord
from longthread.values import limits

route = Routes()


def _few_enough(records: Any) -> Any:
    if isinstance(records, list):
        limits.require_within("The list", len(records), limits.RECORDS_PER_IMPORT, "records")
    return records


class ExportRequest(OfResource, Paged):
    cursor: str | None = Field(default=None, pattern=exporter.CURSOR)


class ImportRequest(ByAgent):
    nesting_slack = 5

    records: Annotated[list[AnyRecord], Field(min_length=1), BeforeValidator(_few_enough)]
    observe: StrictBool = Field(default=True, description="`false`: no model work on these.")
    restore: StrictBool = Field(
        default=False, description="Also store what was deleted earlier, and renew what ran out."
    )
    dry_run: StrictBool = Field(default=False, description="Only count. A reading key may do so.")


@route("GET", "/v1/export", "read")
def export_records(call: Call, request: ExportRequest) -> exporter.RecordPage:
    """Everything that a resource holds, as records for POST /v1/import."""
    return call.services.exporter.page(call.place(request), request.limit, request.cursor)


@route("POST", "/v1/import", "read", may_write=True)
def import_records(call: Call, request: ImportRequest) -> Imported:
    """Store the records that the resource lacks, which needs write access. What exists is left."""
    call.caller.require("read" if request.dry_run else "write")
    address = call.address_in(request, None).at(None, request.agent)
    return call.services.importer.store(
        address,
        list(map(lifetimes.renewed, request.records)) if request.restore else request.records,
        call.operation,
        observe=request.observe,
        revives=request.restore,
        dry_run=request.dry_run,
        newly_private=private_agents.named_in(request.records, call.services.agents, call.caller),
    )
