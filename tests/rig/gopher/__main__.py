"""Name the scripts that no test has run on gopher-lua, and fail if there are any."""

import sys

from infra.check_lua import PACKAGE
from longthread.storage.scripts import Mode, Script
from tests.rig.gopher import SCRIPTS_RUN

# Fragments run as part of the scripts that include them, and the gateway's wrapper around each.
NOT_SCRIPTS = (PACKAGE / "storage/lua", PACKAGE / "local")

missed = [
    f"No test ran {path.relative_to(PACKAGE)} on gopher-lua."
    for path in sorted(PACKAGE.rglob("*.lua"))
    if path.parent not in NOT_SCRIPTS
    and not any((SCRIPTS_RUN / Script(str(path), path.name).source(m).sha).exists() for m in Mode)
]
sys.exit("\n".join(missed) or None)
