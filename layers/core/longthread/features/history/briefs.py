"""Text that has the user's role, but is not the user's word: a brief, or a framework's own."""

from longthread.values.jsontext import JsonObject

# What one agent asks of another.
BRIEF = "brief from another agent"
FRAMEWORK = "text from the agent's framework"


def stand_in(role: str | None, metadata: JsonObject) -> str:
    """What stands where a prompt would name the speaker. Nothing, for anyone's own words."""
    if role != "user":
        return ""
    return BRIEF if "delegated_by" in metadata else FRAMEWORK * ("written_by" in metadata)
