"""Our own text, which a caller may store back as part of a message. It is nobody's words.

Search and the observer leave it out. Otherwise memory would learn from itself, what is deleted
would live on in quotations, and a shared resource's facts would be copied to its members.
"""

import re
from itertools import islice

from longthread.formats.parts import Part
from longthread.values import jsontext
from longthread.values.jsontext import JsonObject

# As the prompt's copy of a user turn has it.
_NOTE = re.compile(r"\A<memory_note>\n.*?\n</memory_note>\s*", re.DOTALL)
# How each kind of record opens in the results of api/tools. A result seldom names its tool.
# A client may have written the JSON anew, so each space here stands for any white space or none.
_STRING = r'"(?:[^"\\\n]|\\.){1,2000}"'
_RECORD = (
    rf'\{{ (?:"shared": true, "resource": "|(?:"resource": {_STRING}, )?(?:'
    r'"relation": "(?:itself|child|parent|source|ancestor)", "|'
    r'"kind": "(?:message|observation|reflection|fact|skill|profile)", "id": "|'
    rf'"id": {_STRING}, "seq": \d+, "at": "|"name": {_STRING}, "id": "mem_|'
    r'"revision": \d+, "(?:to_mend|value|text)":|'
    rf'"thread": {_STRING}, (?:"current": true, )?(?:"title": {_STRING}, )?"active_at": "))'
).replace(" ", r"\s*")
_ANY_RECORD, _RECORD_LINE = re.compile(_RECORD), re.compile(rf"^(?:{_RECORD}).*\n?", re.MULTILINE)


def left_out(text: str) -> str:
    text = _NOTE.sub("", text)
    return _RECORD_LINE.sub("", text) if '{"' in text else text


def is_lookup(part: Part) -> bool:
    """Whether it is what one of our tools found, perhaps wrapped in a client's own JSON."""
    output = part.tool_output
    return any(map(_ANY_RECORD.search, {output, output.replace('\\"', '"').replace("\\n", " ")}))


def is_record(value: JsonObject) -> bool:
    """Whether it is one line of a lookup, parsed."""
    return bool(_ANY_RECORD.match(jsontext.dump(dict(islice(value.items(), 6)))))
