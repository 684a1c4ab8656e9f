"""The one renderer for stored text, wherever a model will read it.

A rendering is made of entries inside tags, and stored text can add to neither:

- Only an entry's first line starts at the margin, and we write how it begins.
- The `<` of anything that reads as one of our tags is escaped.

Nothing else is changed, so that code and paths can be copied from a prompt.
"""

import re
import unicodedata
from collections.abc import Collection
from typing import Literal, get_args

from longthread.values import jsontext
from longthread.values.jsontext import Json

Tag = Literal[
    "memory",
    "memory_note",
    "working_memory",
    "working_memory_changes",
    "observations",
    "current_task",
    "from_other_threads",
    "from_shared",
    "recent_elsewhere",
    "recalled",
    "unfinished",
    "known_memories",
    "skills",
    "standing",
    "profile",
    "new_memories",
    "previous_value",
    "numbered",
]
TAGS: frozenset[str] = frozenset(get_args(Tag))

_ROLES = "user|assistant|system|developer|tool"
_ROLE = re.compile(rf"\b(?:{_ROLES})\b")
_SPEAKS_FOR_US = re.compile(r"(?:assistant|system|developer) *:")
_PLAIN_NAME = re.compile(r"\w+(?:[ .'@-]\w+)*")
# Greek and Cyrillic have letters that pass for Latin ones.
_MIXED_ALPHABETS = re.compile("[A-Za-z][\u0370-\u052f]|[\u0370-\u052f][A-Za-z]")

# All that `str.splitlines` breaks at.
_LINE_BREAKS = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_LINE_BREAK_IN_JSON = re.compile("[\x85\u2028\u2029]")
_LIKE_AN_ENTRY = re.compile(rf"\W*(?:{_ROLES}|\d{{4}}-\d\d-\d\d|\d+\])")

# The brackets, with their small and full-width forms.
_OPEN, _CLOSE = "<\ufe64\uff1c", ">\ufe65\uff1e"
_BRACKETED = re.compile(f"[{_OPEN}]([^{_OPEN}]+)")
_TAG_NAME = re.compile(r"[ /\\]*(\w+(?:[.-]\w+)*)")
# Common code that no reader takes for a tag: a C++ header, and a comparison.
_CODE = re.compile(rf"(?<=#include )<memory>|(?<=\w )< \w[^{_OPEN}{_CLOSE}]*+(?![{_CLOSE}])")
_OTHER_SPACE = re.compile(r"[^\S ]")
_CONTROLS = bytes([*range(32), 127])


def entry(head: str, text: str) -> str:
    """One message or memory. `head` is ours, and any stored words in it come from `name`."""
    # One space rarely costs a token, and four cost one a line: they are kept for where a model
    # could be misled. All lines move alike, so that code keeps its shape.
    later = text.splitlines()[1:]
    indent = "    " if any(_LIKE_AN_ENTRY.match(_as_read(line)) for line in later) else " "
    return inert(head + _LINE_BREAKS.sub(rf"\g<0>{indent}", text.rstrip()))


def speaker(role: str, called: str | None = None) -> str:
    """The role comes first, since a speaker can choose any name but not their role."""
    return f"{role} {name(called)}" if called and called != role else role


def name(text: str) -> str:
    """A name or an id for an entry's head, quoted if it could be read as more than that."""
    is_plain = _PLAIN_NAME.fullmatch(text) and not (
        _ROLE.search(_as_read(text)) or _MIXED_ALPHABETS.search(text)
    )
    return text if is_plain else json_line(text)


def json_line(value: Json) -> str:
    """JSON that stays on one line for any reader, holds no tag, and parses to the same value."""
    text = _LINE_BREAK_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", jsontext.dump(value))
    return _escape_tags(text, TAGS, r"\u{:04x}")


def inert(text: str, tags: Collection[str] = TAGS) -> str:
    """The text verbatim, except that it cannot open or close one of our tags."""
    return _escape_tags(text, tags, "&lt;")


def without_brackets(text: str) -> str:
    """For a piece of text, where what follows it could make a tag of any bracket."""
    return re.sub(f"[{_OPEN}]", "&lt;", text)


def frame(tag: Tag, rendered: str, attributes: str = "") -> str:
    """Wrap what this module has rendered. Nothing to say makes no element."""
    opening = f"{tag} {attributes}" if attributes else tag
    return f"<{opening}>\n{rendered}\n</{tag}>" if rendered else ""


def element(tag: Tag, document: str, attributes: str = "") -> str:
    """A tag around one whole document. A model edits it by quoting it, so it keeps its margin,
    but for any line that speaks as the assistant or the system."""
    each = document.splitlines(keepends=True)
    kept = "".join(f"    {line}" if _SPEAKS_FOR_US.match(_as_read(line)) else line for line in each)
    return frame(tag, inert(kept), attributes)


def one_line(text: str) -> str:
    return " ".join(text.split())


def lines(*sections: str) -> str:
    return "\n".join(section for section in sections if section)


def has_bracket(text: str) -> bool:
    """Text without one holds no tag. Three plain searches are ten times as quick as a pattern."""
    return _OPEN[0] in text or _OPEN[1] in text or _OPEN[2] in text


def _escape_tags(text: str, tags: Collection[str], escape: str) -> str:
    def escaped(found: re.Match[str]) -> str:
        tag = _TAG_NAME.match(_as_read(found[1]))
        if not tag or tag[1] not in tags or _CODE.match(text, found.start()):
            return found[0]
        return escape.format(ord(found[0][0])) + found[1]

    # A page of HTML has thousands of brackets, and most often none of our names.
    read = _as_read(text) if has_bracket(text) else ""
    return _BRACKETED.sub(escaped, text) if read and any(tag in read for tag in tags) else text


def _as_read(text: str) -> str:
    """Without what a model reads past: case, width, accents, padding and invisible characters."""
    spaced = _OTHER_SPACE.sub(" ", unicodedata.normalize("NFKD", text))
    return spaced.encode("ascii", "ignore").translate(None, _CONTROLS).decode().lower()
