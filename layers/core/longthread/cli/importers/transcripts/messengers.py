"""What Slack, Discord, Telegram and Messenger put in an export beside what people wrote."""

import re
from contextlib import suppress

from longthread.cli.importers.fields import ROLE, SPEAKER, Fields, folded
from longthread.cli.importers.transcripts.rows import ACCOUNT
from longthread.values.jsontext import Json, JsonObject

_NOTICE = re.compile(
    r"notice|notification|systemevent(message)?|tombstone"
    r"|(channel|group)(join|leave|topic|purpose|name|(un)?archive|(name|icon)change|pinnedmessage)"
    r"|(un)?pinneditem|bot(add|remove)|recipient(add|remove)|guildmemberjoin|threadcreated"
)
# In other files these may be the kind of a conversation in which people did speak.
_NOTICE_IN_AN_APP = ("service", "event", "call", "subscribe", "unsubscribe")
# Messenger leaves `content` out of a message that has only one of these.
WORDLESS = ("photos", "videos", "audiofiles", "gifs", "sticker", "files", "isunsent")
# Where a message with no text of its own may have its words, and the fields there that hold them.
BESIDE = ("caption", "attachments", "embeds", "share", "poll", "blocks")
_WORDS = {"pretext", "title", "text", "description", "value", "sharetext", "link", "question"}


def is_notice(fields: Fields) -> bool:
    """Something that happened, such as a member joining, and that nobody said."""
    # A row that states its role is a message, whatever else it says of itself.
    if role := fields.peek(*ROLE):
        return bool(_NOTICE.fullmatch(folded(str(role))))
    labels = [folded(str(fields.peek(name))) for name in ("subtype", "type")]
    # Telegram's notices have no speaker. Messenger's and Discord's have these fields.
    is_an_apps = not fields.peek(*SPEAKER, *ACCOUNT) or fields.has("timestampms", "ispinned")
    return any(map(_NOTICE.fullmatch, labels)) or (is_an_apps and labels[1] in _NOTICE_IN_AN_APP)


def take_words_beside(fields: Fields) -> dict[str, str]:
    """By the field that held them. Slack's `blocks` only repeat the rest, if there is any."""
    found: dict[str, str] = {}
    for name in BESIDE:
        words = _words(fields.peek(name), is_named=name == "caption")
        if words and not (found and name == "blocks"):
            fields.take(name)
            found[name] = "\n".join(dict.fromkeys(words))
    return found


def take_attachments(fields: Fields) -> list[JsonObject]:
    """Beside a message's own text, these are mostly a linked page's words and not the speaker's."""
    found = take_words_beside(fields)
    return [{"name": name, "text": text} for name, text in found.items() if name != "blocks"]


def unescaped(value: Json) -> Json:
    """Messenger and Instagram write each byte of UTF-8 as a character of its own."""
    match value:
        case {"sender_name": _, "timestamp_ms": _} | {"participants": _, "messages": _}:
            return _decoded(value)
    return value


def _decoded(value: Json) -> Json:
    if isinstance(value, dict):
        return {name: _decoded(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(_decoded, value))
    if isinstance(value, str):
        # Text that was written rightly is not valid UTF-8 when it is read this way.
        with suppress(UnicodeError):
            return value.encode("latin-1").decode()
    return value


def _words(value: Json, *, is_named: bool) -> list[str]:
    if isinstance(value, dict):
        inner = (_words(held, is_named=folded(name) in _WORDS) for name, held in value.items())
        return [text for texts in inner for text in texts]
    if isinstance(value, list):
        return [text for held in value for text in _words(held, is_named=is_named)]
    return [value] if is_named and isinstance(value, str) and value.strip() else []
