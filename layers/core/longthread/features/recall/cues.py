"""What the wording of a turn, or of a stored text, says about it.

The cues are English, but for the first person. A text in another language has none, and is
ranked by its meaning and its keywords.
"""

import re

from longthread.features.recall import terms
from longthread.language import lists


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


# Of a turn.
ASKS_WHEN = _words("when|how long|days|weeks|months|years|date|ago|first")
ASKS_HOW_MANY = _words("how (many|much|long|old|often)|total")
ASKS_WHAT_WAS_REPLIED = _words(
    r"did you|you (said|told|gave|wrote|made|found|\w+ed)|remind me"
    r"|your (\w+ )?(advice|suggestion|recommendation|answer)s?"
    r"|(our|previous|last|earlier) (\w+ )?(conversation|chat|discussion)"
)
RESUMES = _words(
    "where were we|le(ft|ave) off|carry on|as i was saying|were we (talking|doing)"
    "|(we|i) (had )?stopped|unfinished|pick (it |that )?up where|pick (it|that) up|left to do"
)
# Its answer depends on who is asking, or on what went before.
IS_PERSONAL = _words(
    r"(did|have|had|was|were|am|are|should|shall|will) (i|we)|about me"
    r"|do (i|we) (have|own|like|still)"
    r"|wh(at|ere|en|o|ich)( \w+)? do (i|we)|(suggest|recommend)\w*|ideas?|remember|recall"
    r"|tonight|today|tomorrow|yesterday|earlier|last time|the user|this \w+"
    f"|{lists.pattern('my').pattern}"
)
SAYS_I = lists.pattern("i")

# Of a stored text. These run on hundreds of texts a turn, and a pattern that starts with a space
# is several times quicker than one that starts with a word's edge. So they are given " " + text.
FIRST_PERSON = re.compile(r" (?:[Ii](?:m|ve)?|[Mm]y|[Ww]e|[Oo]ur)\b")
NUMBER = re.compile(r"\d| (?:two|three|four|five|six|seven|eight|nine|ten)\b")
INSTRUCTION = re.compile(
    r" (?:[Ii] prefer\b|(?=[AaNnDdFf])(?:(?<=^ )|(?<=[.!] )|(?<=lease ))"
    r"(?i:always|never|don['’]t|from now on)\b)"
)


def time_terms() -> set[str]:
    listed = lists.named("times") | lists.named("weekdays") | lists.named("months")
    return set(terms.terms(" ".join(listed)))
