"""What a row is: one message, a whole turn, or an item of the Responses API."""

from longthread.cli.importers.fields import (
    CONTENT,
    QUESTION,
    ROLE,
    SPEAKER,
    TURNS,
    Fields,
    folded,
    is_prose,
)
from longthread.values.jsontext import Json, JsonObject

THREAD = (
    *("thread", "threadid", "conversationid", "conversation", "sessionid", "session"),
    *("chatid", "chat", "messagetreeid", "channelid", "roomid", "threadpath"),
)
TIME = (
    *("createdat", "timestamp", "datetime", "createtime", "created", "sentat", "ts"),
    *("date", "time", "timestampms"),
)
SYSTEM = ("system", "systemprompt", "systemmessage", "systeminstruction")
BODY = (*CONTENT, "parts", "toolcalls", "functioncall")
# Who wrote it, where no field gives a role or a speaker.
ACCOUNT = ("user", "fromid")
IS_USER = ("isuser", "iscreatedbyuser", "ishuman")
IS_BOT = ("isbot", "isassistant", "isai")
ROLES = {
    **dict.fromkeys(("user", "human", "customer", "client", "prompter"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "chatbot", "agent", "model"), "assistant"),
    **dict.fromkeys(("gpt", "chatgpt"), "assistant"),
    **dict.fromkeys(("observation", "ipython", "functionresponse", "toolresponse"), "tool"),
    # The assistant, whose text is a call in JSON.
    **dict.fromkeys(("functioncall", "toolcall"), "call"),
    **{role: role for role in ("system", "developer", "tool", "function")},
}
# Fields that may hold an object which describes the speaker, or the conversation.
_PEOPLE = ("author", "sender", "from", "user", "user_profile", "creator")
_PLACES = ("channel", "chat", "conversation", "thread", "room", "session")


def flattened(value: Json) -> Fields:
    """An envelope or a LangChain message, with its author and channel, as one level of fields."""
    match value:
        case {"type": "constructor", "id": [*_, str(name)], "kwargs": dict(inner)}:
            value = {"type": name.removesuffix("Chunk").removesuffix("Message")} | inner
        case dict():
            pass
        case _:
            return Fields(value)
    for name in ("message", "data"):
        if isinstance(inner := value.get(name), dict) and "role" not in value:
            value = _replaced(value, name, inner)
    for name in _PEOPLE:
        if isinstance(inner := value.get(name), dict) and (name == "author" or "role" not in value):
            value = _replaced(value, name, _person(Fields(inner)))
    return Fields(placed(value))


def placed(value: JsonObject, *, with_title: bool = False) -> JsonObject:
    """With an object such as `channel: {id, name}` as the thread's id, and perhaps its title."""
    for name in _PLACES:
        if isinstance(inner := value.get(name), dict) and (place := Fields(inner)).peek("id"):
            title = {"title": place.peek("name", "title")} if with_title else {}
            return _replaced(value, name, {"thread_id": place.peek("id")} | title)
    return value


def _replaced(value: JsonObject, name: str, fields: JsonObject) -> JsonObject:
    """With `fields` in place of one. The others win over those, unless they are null."""
    others = {key: inner for key, inner in value.items() if key != name}
    return fields | {key: fields.get(key) if held is None else held for key, held in others.items()}


def _person(person: Fields) -> JsonObject:
    name = person.peek("realname", "name", "displayname", "username", "firstname", "id")
    is_bot = ROLES.get(folded(str(person.peek("type", "usertype")))) == "assistant"
    flag = is_bot or person.peek(*IS_BOT, "bot")
    return {"role": person.peek("role"), "speaker": name, "is_bot": flag}


def is_item(value: JsonObject) -> bool:
    """A Responses item, which has a type in place of a role."""
    return "role" not in value and ("call_id" in value or value.get("type") == "reasoning")


def is_message(fields: Fields) -> bool:
    is_typed = folded(str(fields.peek("type"))) in ROLES
    return (is_typed or fields.has(*ROLE, *SPEAKER, *IS_USER)) and fields.has(*BODY)


def messages_in(value: Json) -> list[JsonObject]:
    """The value as a list of messages, if it is one message or several. Also a provider's reply."""
    match value:
        case {"choices": [{"message": dict(message)}, *_]}:
            return [message]
        case [dict(first), *_] | dict(first) if is_item(first) or is_message(flattened(first)):
            return value if isinstance(value, list) else [value]
    return []


def role_of(fields: Fields) -> str | None:
    return ROLES.get(folded(str(fields.peek("roletype", *ROLE, *SPEAKER, "type"))))


def turn(fields: Fields) -> tuple[str, str] | None:
    """The names of the question and the answer, if the row has both."""
    if fields.has(*ROLE, *SPEAKER) and fields.has(*BODY):
        return None
    # Beside a text, `user` is who wrote that text.
    pairs = (pair for pair in TURNS if pair[0] != "user" or not fields.has(*CONTENT))
    return next((pair for pair in pairs if fields.has(pair[0]) and fields.has(pair[1])), None)


def take_question(fields: Fields, name: str | None = None) -> Json:
    """All that the user gave: instruction files spread it over several fields."""
    name = name or next(filter(fields.peek, QUESTION), "")
    if not isinstance(fields.peek(name), str | None):
        return fields.take(name)
    # In a log, `context` is as likely to be a label as something that the user gave.
    has_context = fields.has("instruction") or is_prose(fields.peek("context"))
    names = ("instruction", "context" if has_context else "", name, "input")
    pieces = [fields.take(name) for name in names if name and isinstance(fields.peek(name), str)]
    # A `prompt` may be the other fields, already put together.
    whole = max(pieces, key=len, default="")
    return (whole if all(piece in whole for piece in pieces) else "\n\n".join(pieces)) or None


def take_system(fields: Fields) -> list[JsonObject]:
    """The system prompt that stands beside the messages, as a message."""
    match fields.peek(*SYSTEM):
        case {"parts": list(blocks)} | [*blocks]:
            texts = [block.get("text") if isinstance(block, dict) else block for block in blocks]
            text = "\n\n".join(text for text in texts if isinstance(text, str))
        case {"text": text} | text:
            pass
    # A single word is more likely the name of a system.
    if not is_prose(text):
        return []
    fields.take(*SYSTEM)
    return [{"role": "system", "content": text}]
