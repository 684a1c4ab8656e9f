"""What the wording of a turn, or of a stored text, says about it.

The cues are English. A text in another language has none, and is ranked by its meaning and its
keywords.
"""

import re
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Cue:
    """Words to look for in a text, in any case. A cold function compiles only those it needs."""

    words: str

    def is_in(self, text: str) -> bool:
        return bool(self._pattern.search(text.lower()))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(rf"\b(?:{self.words})\b")


# Of a turn.
ASKS_WHEN = Cue("when|how long|days|weeks|months|years|date|ago|first")
ASKS_HOW_MANY = Cue("how (many|much|long|old|often)|total")
ASKS_WHAT_WAS_REPLIED = Cue(
    r"did you|you (said|told|gave|wrote|made|found|\w+ed)|remind me"
    r"|your (\w+ )?(advice|suggestion|recommendation|answer)s?"
    r"|(our|previous|last|earlier) (\w+ )?(conversation|chat|discussion)"
)
ASKS_OF_THE_PAST = Cue(
    "before|used to|previous(ly)?|originally|formerly|at first|earlier|my old|when did"
)
RESUMES = Cue(
    "where were we|le(ft|ave) off|carry on|as i was saying|were we (talking|doing)"
    "|(we|i) (had )?stopped|unfinished|pick (it |that )?up where|pick (it|that) up|left to do"
)
# Its answer depends on who is asking, or on what went before.
IS_PERSONAL = Cue(
    r"(did|have|had|was|were|am|are|should|shall|will) (i|we)|about me"
    r"|do (i|we) (have|own|like|still)"
    r"|wh(at|ere|en|o|ich)( \w+)? do (i|we)|(suggest|recommend)\w*|ideas?|remember|recall"
    r"|tonight|today|tomorrow|yesterday|earlier|last time|the user|this \w+"
)

# Of a stored text.
NUMBER = Cue(r"\w*\d\w*|two|three|four|five|six|seven|eight|nine|ten")
INSTRUCTION = Cue(r"i prefer|(^|(?<=[.!] )|please )(always|never|don['’]t|from now on)")
# It says that something has changed, whatever else it shares with an older text.
CHANGE = Cue(
    "moved|relocated|changed|switched|no longer|any ?more|correction|updated|renamed|replaced"
    "|migrated|rescheduled|postponed|quit"
)
HINT_OF_CHANGE = Cue("now|new|instead|actually|started|stopped|turned|these days")
