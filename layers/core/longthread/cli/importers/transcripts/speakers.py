"""Who said a message: its role, and the name that it keeps."""

import re
from collections.abc import Callable

from longthread.cli.failure import quoted
from longthread.cli.importers.fields import ROLE, SPEAKER, Fields, folded
from longthread.cli.importers.options import Options
from longthread.cli.importers.transcripts import rows
from longthread.values.jsontext import JsonObject

# OpenAI refuses these in a message's name.
_NOT_IN_NAMES = re.compile(r"[\s<>|/\\]+")
# "Claude", "Claude 3.5 Sonnet", "gpt-4o" and "Support Bot", but not "Claude Monet" or "Talbot".
_MODELS_NAME = re.compile(
    r"""(?ix)
      (google\ |microsoft\ |github\ |openai\ |anthropic\ )?
      (claude|gemini|copilot|(chat)?gpt|grok|llama|mistral|deepseek|qwen|perplexity|codex|openai
       |bard|le\ chat|o[1-9])
      ([-_ .:]*(v?\d\w*|r\d|opus|sonnet|haiku|pro|flash|mini|turbo|large
                |chat|code|ai|instruct|said))*:?
    | (.*[-_ ])?((chat)?bot|assistant|(?-i:AI))(\ ?\(.*\))? | .*[a-z](?-i:Bot|GPT|AI)
    """
)


class Speakers:
    """Tells the sides apart: by the user's options, then by the row, and last by a name alone."""

    def __init__(self, options: Options) -> None:
        self._sides = dict.fromkeys(map(folded, options.users), "user")
        self._sides |= dict.fromkeys(map(folded, options.assistants), "assistant")
        self._knows_assistant = bool(options.assistants)

    def take(self, fields: Fields, note: Callable[[str], None]) -> JsonObject:
        flagged = _flagged_role(fields)
        stated, speaker = _take_labels(fields)
        if not (label := stated or speaker or flagged):
            raise ValueError("the message has no role, speaker or sender")
        given = self._sides.get(folded(label))
        known = "assistant" if given == "assistant" else rows.ROLES.get(folded(label))
        name = fields.take_label("name")
        if not name and speaker and (stated or not known):
            name = _NOT_IN_NAMES.sub("_", speaker)
        if role := given or known or flagged:
            return {"role": role, "name": name}
        if not self._knows_assistant and _MODELS_NAME.fullmatch(label):
            note("Speakers taken as the assistant, for their name (see --user)")
            return {"role": "assistant", "name": name}
        if stated:
            advice = "use user, assistant, system or tool, or name it with --assistant or --user"
            raise ValueError(f"the role {quoted(stated)} is unknown; {advice}")
        if not self._knows_assistant:
            note("Named speakers taken as users (see --assistant)")
        return {"role": "user", "name": name}


def _take_labels(fields: Fields) -> tuple[str | None, str | None]:
    """The role that the row states, and its speaker."""
    if fields.has("roletype"):
        # Zep's `role` is a free name.
        stated, speaker = fields.take_label("roletype"), fields.take_label("role")
        return None if stated == "norole" else stated, speaker
    stated = fields.take_label(*ROLE)
    if not stated and folded(str(fields.peek("type"))) in rows.ROLES:
        stated = fields.take_label("type")
    # Beside a role, `user` is more likely whose conversation it is.
    names = (*SPEAKER, *(() if stated else rows.ACCOUNT))
    # What was passed on is the word of whoever first wrote it.
    return stated, fields.take_label("forwardedfrom", *names)


def _flagged_role(fields: Fields) -> str | None:
    """Chat apps often give a display name, and a flag for which side it is on."""
    # ShareGPT's names for two assistants. Elsewhere they may be people's.
    if fields.has("value") and fields.peek("from") in ("bard", "bing"):
        return "assistant"
    is_user, is_bot = (str(fields.peek(*names)).lower() for names in (rows.IS_USER, rows.IS_BOT))
    if is_user in ("false", "0") or is_bot in ("true", "1") or fields.peek("botid"):
        return "assistant"
    return "user" if is_user in ("true", "1") or is_bot in ("false", "0") else None
