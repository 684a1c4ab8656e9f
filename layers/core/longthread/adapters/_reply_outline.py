"""What a Chat Completions message has no field for: a reply's reasoning, ids and hosted tools.

They go in the two fields that gateways use for the same need. The service counts what is there,
and takes out signed reasoning that its provider would refuse. So the outline refers to the
reasoning and does not hold it, and it serves only while all that it refers to is still there.
"""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from longthread.client.replies import JsonObject

Place = Literal["text", "call", "thought", "hosted"]


class Slot(NamedTuple):
    """One of the reply's parts."""

    place: Place
    # Its ids, and whatever else the message does not hold.
    fields: JsonObject
    # A thought, a hosted tool's part or, once read back, a call.
    block: JsonObject | None = None


def outline(framework: str, about: JsonObject, slots: Sequence[Slot]) -> JsonObject:
    """The fields to store. An ordinary reply needs none."""
    thoughts = [slot.block for slot in slots if slot.place == "thought"]
    hosted = [slot.block for slot in slots if slot.place == "hosted"]
    parts = [{"place": slot.place, "fields": slot.fields} for slot in slots]
    own = {"about": about, "parts": parts}
    # Gemini signs a call, and may show no thought.
    if not (thoughts or hosted or "signature" in json.dumps(own, default=str).lower()):
        return {}
    specific = {framework: own} | ({"hosted_parts": hosted} if hosted else {})
    return {"provider_specific_fields": specific} | (
        {"thinking_blocks": thoughts} if thoughts else {}
    )


def outlined(framework: str, message: JsonObject) -> tuple[JsonObject, list[Slot]] | None:
    """None if this framework did not store it, or the service has taken something out."""
    specific = message.get("provider_specific_fields") or {}
    if not (own := specific.get(framework)):
        return None
    blocks = {
        "call": list(message.get("tool_calls") or ()),
        "thought": list(message.get("thinking_blocks") or ()),
        "hosted": list(specific.get("hosted_parts") or ()),
    }
    places = Counter(part["place"] for part in own["parts"])
    if any(places[place] != len(found) for place, found in blocks.items()):
        return None
    # The message holds all of its text as one, so that goes in the first place for any.
    texts = [part for part in own["parts"] if part["place"] == "text"][:1]
    slots = []
    for part in own["parts"]:
        if part["place"] in blocks:
            slots.append(Slot(part["place"], part["fields"], blocks[part["place"]].pop(0)))
        elif part is texts[0]:
            slots.append(Slot("text", part["fields"]))
    return own["about"], slots
