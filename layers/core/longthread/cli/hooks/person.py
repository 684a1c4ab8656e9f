"""What a prompt says of all the person's projects.

One project's words must not reach another by a guess, so only a sentence that says so counts.
"""

import re

from longthread.cli.hooks import capture
from longthread.features.redaction.secrets import masked
from longthread.values.jsontext import JsonObject

# A longer prompt is mostly pasted, and those are someone else's words.
_PROMPT_CHARACTERS = 1_000
_QUOTED = re.compile(r"(?ms)```.*?(```|\Z)|^\s*>.*?$|\"[^\"\n]*\s[^\"\n]*\"")
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|$)", re.MULTILINE)
_EVERYWHERE = re.compile(
    r"(?i)\b(?:(?:in|for|across|on) (?:(?:all|any|each)(?: of)? my|every|all|any)(?: \w+)?|"
    r"whatever the|no matter the|regardless of(?: the)?) (?:project|repo(?:sitor(?:y|ie))?)s?\b"
    r"(?! (?:of|in|that|under|with)\b)"
)
_LASTING = re.compile(r"(?i)\b(?:always|never|from now on|prefer|remember|use)\b")
_HABIT = re.compile(r"(?i)(?:\w+, )?I (?:personally )?(?:always|never|prefer) (?!\w+ed\b|get|kn)")
_OF_THIS_PROJECT = re.compile(r"(?i)\b(?:here|this|that|these|it|the|our|we)\b|\w[/_.]\w|`")


def memories_in(prompt: str) -> list[JsonObject]:
    """Standing instructions for the person's own resource."""
    if not prompt or len(prompt) > _PROMPT_CHARACTERS:
        return []
    unquoted = _QUOTED.sub("\n", masked(prompt))
    return [
        {"id": f"rule_{capture.digest(sentence)}", "text": sentence, "standing": True}
        for sentence in _SENTENCE.findall(unquoted)
        if not sentence.endswith("?") and _is_personal(sentence)
    ]


def _is_personal(sentence: str) -> bool:
    if _EVERYWHERE.search(sentence):
        return bool(_LASTING.search(sentence))
    return bool(_HABIT.match(sentence)) and not _OF_THIS_PROJECT.search(sentence)
