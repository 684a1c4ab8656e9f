"""Examples for fine-tuning, which hold parts of a conversation in fields of their own.

`regroup` makes each an ordinary conversation: some fields, and a list of messages.
"""

import re
from collections import deque

from longthread.cli.importers.fields import ANSWER, HISTORY, Fields, folded
from longthread.cli.importers.files.parsed import Node, ParsedFile, StoredList
from longthread.cli.importers.transcripts import rows
from longthread.values.jsontext import Json, JsonObject

# Objects that hold the conversation: a request's body, Open WebUI's chat, AI Studio's prompt.
_WRAPPERS = ("input", "body", "request", "chat", "chunkedprompt")
_MESSAGES = ("messages", "contents", "chunks")
_PROMPTS = ("prompt", "input", "inputs", "question", "context")
_ANSWER = (*ANSWER, "choices")
# A conversation as one text: what opens a turn, and what ends it.
_TEMPLATES = (
    (re.compile(r"(?:\A\s*|\n\n)(Human|Assistant):"), ""),
    (re.compile(r"### ?(Human|User|Assistant|System):"), ""),
    (re.compile(r"<\|im_start\|>(\w+)"), "<|im_end|>"),
    (
        re.compile(r"(?:<\|begin_of_text\|>)?<\|start_header_id\|>(\w+)<\|end_header_id\|>"),
        "<|eot_id|>",
    ),
    (re.compile(r"<\|(system|user|assistant)\|>"), "</s>"),
)


def is_example(value: JsonObject) -> bool:
    return bool(_take_conversation(_unwrapped(value)))


def regroup(file: ParsedFile) -> None:
    for node in file.walk():
        # Most rows are plain messages, which need no closer look.
        if not isinstance(node.value, dict) or node.value.keys() >= {"role", "content"}:
            continue
        lists = {name: held for name, held in node.value.items() if isinstance(held, StoredList)}
        fields = _unwrapped({name: held for name, held in node.value.items() if name not in lists})
        before, after = (
            _take_ends(fields, node, file) if lists else (_take_conversation(fields), [])
        )
        if before or after:
            # A node's children are those of all its lists, in order.
            first, last = (file.list_of(ends, node.where) for ends in (before, after))
            file.replace(node, {"\0before": first, **lists, "\0after": last, **fields.untaken})


def _unwrapped(value: JsonObject) -> Fields:
    for name, inner in value.items():
        is_wrapper = isinstance(inner, dict) and folded(name) in _WRAPPERS
        if is_wrapper and rows.messages_in(Fields(inner).peek(*_MESSAGES)):
            return Fields(inner | {key: held for key, held in value.items() if key != name})
    return Fields(value)


def _take_ends(
    fields: Fields, conversation: Node, file: ParsedFile
) -> tuple[list[JsonObject], list[JsonObject]]:
    """The system prompt and the last answer, where they are not among the messages."""
    if not fields.has(*rows.SYSTEM, *_ANSWER):
        return [], []
    start = next(file.children(conversation), None)
    if start is None or start.lists or not isinstance(start.value, dict):
        return [], []
    first, last = rows.flattened(start.value), deque(file.children(conversation), 1)[0].value
    if first.peek(*rows.THREAD) and not fields.peek(*rows.THREAD, "id", "uuid"):
        return [], []
    system = [] if rows.role_of(first) == "system" else rows.take_system(fields)
    time = {"created_at": first.peek(*rows.TIME)} if first.has(*rows.TIME) else {}
    is_open = isinstance(last, dict) and rows.role_of(rows.flattened(last)) in ("user", "tool")
    # With a question of its own beside it, the answer is not to the last message.
    answer = _take_answer(fields) if is_open and not rows.turn(fields) else []
    return [message | time for message in system], answer


def _take_conversation(fields: Fields) -> list[JsonObject]:
    """Nothing for a row that is only a message, or one turn in plain text."""
    if rows.is_message(fields):
        return []
    chosen = rows.messages_in(fields.peek("chosen")) or _split(fields.peek("chosen"))
    if chosen and rows.role_of(rows.flattened(chosen[0])) in ("user", "system"):
        fields.take("chosen")
        return [*rows.take_system(fields), *chosen]
    has_history = isinstance(fields.peek(*HISTORY), list) and bool(rows.turn(fields))
    earlier = (_take_history(fields) if has_history else []) + _take_prompt(fields)
    if not (
        earlier or has_history or (rows.turn(fields) and rows.messages_in(fields.peek(*ANSWER)))
    ):
        return []
    question = rows.take_question(fields, (rows.turn(fields) or (None,))[0])
    asked = [] if question is None else [{"role": "user", "content": question}]
    return [*rows.take_system(fields), *earlier, *asked, *_take_answer(fields)]


def _take_history(fields: Fields) -> list[JsonObject]:
    return [
        {"user": turn[0], "assistant": turn[1]}
        if isinstance(turn, list) and len(turn) == 2
        else turn
        for turn in fields.take(*HISTORY)
    ]


def _take_prompt(fields: Fields) -> list[JsonObject]:
    for name in (*_MESSAGES, *_PROMPTS):
        if found := rows.messages_in(fields.peek(name)):
            fields.take(name)
            return found
    # A user may have typed "Human:". Only a template ends by handing the word to the assistant.
    if (found := _split(fields.peek("prompt"))) and not found[-1]["content"]:
        fields.take("prompt")
        return found[:-1]
    if not rows.turn(fields) and (found := _split(fields.peek("text"))):
        fields.take("text")
        return found
    return []


def _take_answer(fields: Fields) -> list[JsonObject]:
    answer = fields.peek(*_ANSWER)
    found = (
        [{"role": "assistant", "content": answer}]
        if isinstance(answer, str | int | float)
        else rows.messages_in(answer)
    )
    if found:
        fields.take(*_ANSWER)
    return found


def _split(text: Json) -> list[JsonObject]:
    for opener, end in _TEMPLATES:
        if isinstance(text, str) and opener.match(text.lstrip()):
            _, *pieces = opener.split(text)
            return [
                {"role": role, "content": words.strip().removesuffix(end).rstrip()}
                for role, words in zip(pieces[::2], pieces[1::2], strict=True)
            ]
    return []
