"""/v1/migrate."""

from longthread.api.routing import Call, Nothing, Routes
from longthread.features.migrations.progress import Migrating

route = Routes()


@route("POST", "/v1/migrate", "admin", 202)
def migrate(call: Call, request: Nothing) -> Migrating:
    """Convert old data for a few seconds. Call again while `running`. Root key only."""
    call.caller.require_root()
    return call.services.migrator.advance()


@route("GET", "/v1/migrate", "admin")
def get_migrating(call: Call, request: Nothing) -> Migrating:
    """How far the conversion to this release's format has come. Root key only."""
    call.caller.require_root()
    return call.services.migrator.progress()
