"""A message in which passages are withheld is stored twice: as it was sent, and as models see it.

So a turn reads a message without doing anything for it, and a withholding can be undone.
"""

from collections.abc import Sequence
from typing import NamedTuple

from longthread.features.redaction.withholding import Passage, veiled
from longthread.formats import editing
from longthread.formats.files import File, files_of
from longthread.formats.message import Message
from longthread.formats.rewriting import Edit, Rewriter
from longthread.values.jsontext import JsonObject


class Withheld(NamedTuple):
    """A message as it was sent, and what of it no model is shown."""

    sent: JsonObject
    passages: Sequence[Passage]

    @classmethod
    def whole(cls, sent: JsonObject) -> "Withheld":
        """Formats 1 and 2 withheld a message only as a whole, and recorded no passages."""
        texts: list[str] = []

        def note(text: str, _: str) -> str:
            texts.append(text)
            return text

        with_speaker_kept(Rewriter(), sent, note)
        passages = (Passage(text=text, forgetting="fgt_0") for text in texts if text.strip())
        return cls(sent, tuple(dict.fromkeys(passages)))


class Veil:
    """Makes what models see of one conversation's messages, in their order."""

    def __init__(self) -> None:
        self._rewriter = Rewriter()

    def over(self, sent: Message, passages: Sequence[Passage]) -> tuple[Message, Withheld | None]:
        # An item may have to change because the reasoning before it was dropped.
        if not (passages or self._rewriter.follows_dropped_item):
            return sent, None

        def edit(text: str, _: str) -> str:
            return veiled(text, passages)

        shown = Message.read(with_speaker_kept(self._rewriter, sent.raw, edit))
        shown, _ = without_files_changed_by(shown, edit)
        if shown.raw is sent.raw and not passages:
            return sent, None
        return shown, Withheld(sent.raw, passages)


def with_speaker_kept(rewriter: Rewriter, raw: JsonObject, edit: Edit) -> JsonObject:
    """A fact may name who told it, but is not their name."""
    if raw.get("role") not in ("user", "assistant") or "name" not in raw:
        return rewriter.message(raw, edit)
    rest = {name: value for name, value in raw.items() if name != "name"}
    return raw if (new := rewriter.message(rest, edit)) is rest else {**raw, **new}


def without_files_changed_by(message: Message, edit: Edit) -> tuple[Message, list[File]]:
    """A PDF cannot be edited, so it is left out. Also answers what those then say."""
    edits, left_out = {}, []
    for part in message.parts:
        files = list(files_of(part))
        new = [File(file.name, edit(file.text, "")) for file in files]
        if new != files and part.rewrite:
            edits[part.path] = part.rewrite(f"{part.text}\n[attachment left out]".strip())
            left_out += new
    return editing.edited(message, edits), left_out
