"""What is kept of a chat. A hook and the import of a log both go through here, so they agree."""

import hashlib
import re

from longthread.cli.shapes import as_arguments, tool_call, unwrapped
from longthread.features.redaction.secrets import masked
from longthread.values import jsontext
from longthread.values.jsontext import Json, JsonObject

_SAID_CHARACTERS, _ARGUMENT_CHARACTERS, _OUTPUT_CHARACTERS = 400_000, 600, 1_500
# A third of it is more than the longest private key.
_MARGIN_CHARACTERS = 24_000
_HARNESS_TAGS = (
    r"system[-_]reminder|hook_context|session_context|ide_\w+|(?:task|subagent)[-_]notification"
    r"|local-command-\w+|bash-(?:input|stdout|stderr)|(?:teammate|agent)-message|turn_aborted"
    r"|user-prompt-submit-hook|environment_context|user_instructions|user_shell_command|skill"
    r"|hook_prompt|memory|memory_note|recalled"
)
# Never past the tag's next opening, so that a prompt full of those takes linear time.
# No possessive group, which Python before 3.11.5 matches wrongly.
_TO_ITS_END = r"[^<]*(?:<(?!/?\1[ >])[^<]*)*</\1>"
# Each opens a line, so a person can still write about one.
_NOT_TYPED = re.compile(
    rf"(?ms)^[ \t]*(?:<({_HARNESS_TAGS})(?: [^>\n]*)?>{_TO_ITS_END}\s*)+"
    r"|^--- Content from referenced files ---$.*"
    r"|\A# AGENTS\.md instructions.*|\A# Context from my IDE.*?^## My request[^\n]*"
    r"|\A\[Request interrupted by user[^\n]*|\A\s*/[\w:-]+\s*\Z"
    r"|\AThis session is being continued from a previous conversation.*"
)
_ADDED_AFTER = re.compile(rf"<(hook_context|system-reminder)>{_TO_ITS_END}\s*\Z")
# The files themselves are in the repository, so of these tools only the call is kept.
_OF_FILES = re.compile(
    r"(?i)(multi|notebook)?(read|write(?!_stdin)|edit)|(replace|grep|glob|ls|view)(_|$)"
)
_FILE_TEXT = re.compile(r"(?i)content|edits|(old|new)_?(string|str|source)|file_text")
_PATCHED = re.compile(r"(?m)^\*\*\* (?:Add|Update|Delete) File: .*")
_OURS = re.compile(
    r"(?i)longthread|(search|trace|forget|working)_memory|recall_period|store_(fact|skill)"
    r"|read_(skill|messages)|list_threads"
)
_OUR_COMMAND = re.compile(r"(^|[\s/;|&(])longthread +[a-z]")
_OUTPUTS = ("error", "stdout", "stderr", "returnDisplay", "output", "content", "text", "result")
_STANDS_OUT = re.compile(r"FAIL|Error\b|ERROR|\b(error|panic|fatal)\b")


def typed(prompt: str) -> str:
    """A prompt without what the agent's harness, or a hook, has put into it."""
    return _ADDED_AFTER.sub("", _NOT_TYPED.sub("", prompt)).strip()


def said(role: str, text: str, turn: str, seen: dict[str, list[str]]) -> list[JsonObject]:
    """A prompt or a final reply, as an envelope. `seen` holds the turns that had each text.

    The id comes from the words and from how often the chat has had them, since hooks and logs
    do not always name a turn alike.
    """
    if not (text := _kept(text.strip(), _SAID_CHARACTERS)):
        return []
    name = f"{role}_{digest(text)}"
    if turn not in (turns := seen.setdefault(name, [])):
        turns.append(turn)
    return [{"id": f"{name}_{turns.index(turn) + 1}", "message": {"role": role, "content": text}}]


def step(call_id: str, tool: str, given: Json, output: Json, remark: str = "") -> list[JsonObject]:
    """A tool's call and its result, as far as they tell what was done and how it ended."""
    given = as_arguments(given)
    if _OURS.search(tool) or _OUR_COMMAND.search(str(given.get("command", given.get("cmd")))):
        return []
    is_failure = isinstance(output, dict) and output.get("error")
    told = _text_of(unwrapped(output)) if is_failure or not _OF_FILES.match(tool) else ""
    arguments = {name: _argument(name, given[name]) for name in given if not _FILE_TEXT.match(name)}
    call = {
        "role": "assistant",
        "content": _kept(remark.strip(), _SAID_CHARACTERS) or None,
        "tool_calls": [tool_call(call_id, tool, arguments)],
    }
    content = _kept(told, _OUTPUT_CHARACTERS) or "Done."
    result = {"role": "tool", "tool_call_id": call_id, "content": content}
    return [{"id": call_id, "message": call}, {"id": f"{call_id}:result", "message": result}]


def digest(text: str) -> str:
    """Of the words alone, however they are spaced."""
    return hashlib.sha256("".join(text.split()).encode(errors="replace")).hexdigest()[:16]


def _argument(name: str, value: Json) -> str:
    text = value if isinstance(value, str) else jsontext.dump(value)
    if "*** Begin Patch" in text:
        text = "\n".join(_PATCHED.findall(text)) or text
    # The name is the label by which a password is known.
    return _kept(f"{name}: {text}", _ARGUMENT_CHARACTERS).removeprefix(f"{name}: ")


def _text_of(output: Json) -> str:
    if isinstance(output, list):
        return "\n".join(filter(None, map(_text_of, output)))
    if not isinstance(output, dict):
        return "" if output is None else str(output).strip()
    if output.get("isImage") or output.get("type") in ("image", "input_image"):
        return "[image]"
    if not (fields := [output[name] for name in _OUTPUTS if name in output]):
        return jsontext.dump(output)
    code = output.get("exit_code", output.get("exitCode"))
    return _text_of([code and f"Exit code {code}", *fields])


def _kept(text: str, most: int) -> str:
    """Masked, and within about `most` characters."""
    # A cut can leave half a key, which no rule knows. So the first cut is far from the second.
    return _abridged(masked(_abridged(text, most + _MARGIN_CHARACTERS)), most)


def _abridged(text: str, most: int) -> str:
    """Its start, its end, and the whole lines between them that tell of a failure."""
    if len(text) <= most:
        return text
    third, telling, size = most // 3, dict[str, None](), 0
    for line in filter(_STANDS_OUT.search, text[third:-third].split("\n")[1:-1]):
        if line not in telling and size + len(line) <= third:
            telling[line], size = None, size + len(line) + 1
    return "\n[…]\n".join(filter(None, (text[:third], "\n".join(telling), text[-third:])))
