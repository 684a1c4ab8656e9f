"""The check that a script meets only data in today's format. It rides on the script's own request.

The database's format is checked now and then: on every script, all would queue for that key's lock.
Only while a migration is under way does each script also check its resource and its vault.
"""

import time
from dataclasses import dataclass
from typing import Any, Literal

from longthread.storage import keys
from longthread.storage.scripts import Named, Script
from longthread.values.address import Place
from longthread.values.errors import Fault, Problem

FORMAT_VERSION = 3
TRUSTED_SECONDS = 30


@dataclass(frozen=True)
class Outdated:
    """What a script found in an earlier format, and so did not run."""

    what: Literal["database", "vault", "resource"]
    # As far as the script's keys name it.
    place: Place


class FormatCheck:
    """What one process knows of the database's format. prelude.lua is the other half."""

    def __init__(self) -> None:
        self._trusted_until = 0.0
        self._is_migrating = False

    def keys_for(self, script: Script, named: Named) -> dict[str, Any]:
        added: dict[str, Any] = {}
        if time.monotonic() > self._trusted_until:
            added |= {"database_format": keys.FORMAT, "database_migration": keys.MIGRATION}
        if added or self._is_migrating:
            place = place_named_by(named)
            if place.resource:
                added["checked_resource"] = keys.of(place)["resource"]
            if place.vault and "agents" in script.key_names:
                added["checked_agents"] = [named["vault_agents"], named["agents"]]
        return added

    def outdated_in(self, reply: dict[str, Any], named: Named) -> Outdated | None:
        """Take the check's part out of the reply to a script that was given these keys."""
        if newer := reply.get("newer_format"):
            detail = f"The database has format {newer}; this release knows {FORMAT_VERSION}."
            raise Problem(Fault.NEWER_FORMAT, detail)
        standing = reply.pop("database_is", None)
        if standing:
            self._is_migrating = standing == "migrating"
            self._trusted_until = time.monotonic() + TRUSTED_SECONDS
        what = reply.get("outdated_format")
        return Outdated(what, place_named_by(named)) if what else None


def place_named_by(named: Named) -> Place:
    """The resource that a script's keys belong to, and its vault. Either is "" if none names it."""
    given = (named.get(name) for name in ("resource", "read", "lists"))
    firsts = (str(key[0] if isinstance(key, list) and key else key) for key in given)
    resource = next((key.split(":")[2] for key in firsts if key.startswith("lt:r:")), "")
    vault = str(named.get("vault_agents", "::")).split(":")[2]
    return Place(vault, resource)
