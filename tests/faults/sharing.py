"""Parting a reply that drew on a shared resource, so that each part meets its owner's checks."""

import re
from dataclasses import replace
from typing import Any

from tests.faults.history import Call

_SECTION = re.compile(r'<from_shared resource="[^"]*">.*?</from_shared>', re.DOTALL)


def parted(call: Call) -> list[Call]:
    """A word that is given as the wrong resource's then fails the check of isolation."""
    team = call.resource.team
    if "shared" not in call.fields or not call.is_done or team.vault != call.resource.vault:
        return [call]
    shared: list[Any] = []

    def own(value: Any) -> Any:
        if isinstance(value, str):
            shared.extend(_SECTION.findall(value))
            return _SECTION.sub("", value)
        if isinstance(value, dict) and value.get("resource") == team.name:
            return shared.append(value)
        if isinstance(value, dict):
            return {name: own(item) for name, item in value.items()}
        return [own(element) for element in value] if isinstance(value, list) else value

    mine = replace(call, reply=own(call.reply))
    return [mine, replace(call, kind="shared_read", resource=team, reply={"items": shared})]
