"""Writing a message anew in a target's form, part by part. It may become several, or none."""

from longthread.formats import hosted
from longthread.formats.conversion.media import Media, read_media
from longthread.formats.conversion.target import Call, Content, Result, Target
from longthread.formats.message import Message
from longthread.formats.outputs import DENIED, denial, read_output
from longthread.formats.parts import Kind, Part
from longthread.values import markup
from longthread.values.jsontext import JsonObject

_FAILURES = ("error", "error-text", "error-json", "execution-denied")
# Hosted calls that are worth having even when they found nothing.
_WRITTEN_BY_THE_MODEL = ("mcp_call", "code_interpreter_call")
_LONGEST_LINK = 2_000


class Translation:
    """One message on its way into a target's form."""

    def __init__(self, target: Target, message: Message, label: str, *, is_own: bool) -> None:
        """No other message in the prompt has this label."""
        self._target, self._message, self._label, self._is_own = target, message, label, is_own
        self._is_reply = message.role == "assistant"
        self._written: list[JsonObject] = []
        self._said: list[Content | Call] = []
        self._results: list[JsonObject] = []
        self._attached: list[Media] = []
        # Its calls whose results are in a later message.
        self._open = {part.call_id for part in message.of_kind(Kind.CALL)}
        self._open -= {part.call_id for part in message.of_kind(Kind.RESULT)}
        self._has_open_call = False
        # What could not cross.
        self.lost: set[Kind] = set()

    def run(self) -> list[JsonObject]:
        for part in self._message.parts:
            self._take(part)
        for media in map(read_media, self._message.listed_files):
            if media.contents not in [attached.contents for attached in self._attached]:
                self._said.append(self._attachment(media, fits=not self._is_reply))
        if self._message.role == "user" and not self._said:
            self._said.append("[content left out]")
        self._flush()
        return self._written

    def _take(self, part: Part) -> None:
        # AI SDK and Mastra keep all of a turn's steps in one message.
        kind = part.block.get("type") if isinstance(part.block, dict) else None
        is_new_step = kind == "step-start" or part.kind in (Kind.TEXT, Kind.REASONING)
        if self._is_reply and self._results and is_new_step and not self._has_open_call:
            self._flush()
        self._has_open_call |= part.kind is Kind.CALL and part.call_id in self._open
        if kind == "steering-message" and self._is_reply:
            self._steer(part.block)
        elif carried := self._target.carried(self._message, part, is_own=self._is_own):
            self._said += carried.said
            self._results += carried.answers
            if part.kind is Kind.ATTACHMENT:
                self._attached.append(read_media(part.block))
            if carried.needs_result:
                self._results += self._target.result(self._result(part))
        else:
            self._translate(part)

    def _translate(self, part: Part) -> None:
        if part.kind in (Kind.CALL, Kind.EXCHANGE) and self._is_reply:
            self._said.append(Call.of(part))
        if part.kind is Kind.RESULT or (part.kind is Kind.EXCHANGE and self._is_reply):
            self._results += self._target.result(self._result(part))
        elif part.kind is Kind.ATTACHMENT:
            self._said.append(self._attachment(read_media(part.block), fits=not self._is_reply))
        elif part.kind is Kind.HOSTED:
            self._as_ordinary_tool(part)
        elif (words := part.text if part.kind is Kind.TEXT else part.words).strip():
            self._said.append(words)
        elif part.approved is False and not part.path:
            # OpenAI's request for approval is the only trace of the call, so no result can say it.
            self._said.append(denial(part.reason))
        elif part.kind in (Kind.REASONING, Kind.EXCHANGE) or (
            part.kind is Kind.OTHER and part.text
        ):
            self.lost.add(part.kind)

    def _as_ordinary_tool(self, part: Part) -> None:
        """So that what it found is not taken for the assistant's own words."""
        others = self._message.of_kind(Kind.HOSTED)
        if not (self._is_reply and (part.words or part.block.get("type") in _WRITTEN_BY_THE_MODEL)):
            answered = {result.needs for result in others if result.words}
            if not (part.call_id and part.call_id in answered):
                self.lost.add(part.kind)
            return
        calls = (call for call in others if part.is_result and call.call_id == part.needs)
        call = next(calls, part)
        arguments = hosted.arguments_of(call.block)
        call_id = f"hosted_{self._label}_{others.index(part)}"
        self._said.append(Call.written(call_id, call.tool, arguments))
        self._results += self._target.result(Result(call_id, part.words, [], _has_failed(part)))

    def _steer(self, block: JsonObject) -> None:
        """The AI SDK keeps what a user said during a reply inside that reply."""
        self._flush()
        said = Message.read({"role": "user", "parts": block.get("parts")})
        label = f"{self._label}-{len(self._written)}"
        self._written += Translation(self._target, said, label, is_own=False).run()

    def _flush(self) -> None:
        target = self._target
        if self._is_reply:
            self._written += (target.reply(self._said) if self._said else []) + self._results
        elif content := [piece for piece in self._said if not isinstance(piece, Call)]:
            rest = target.after_results(content) if self._results else [target.request(content)]
            self._written += self._results + rest
        else:
            self._written += self._results
        self._said, self._results = [], []

    def _result(self, part: Part) -> Result:
        files = read_output(part.output).attachments if part.estimate else ()
        attached = [self._attachment(read_media(file)) for file in files]
        texts = [
            part.text or _denial(part.block),
            *(mark for mark in attached if isinstance(mark, str)),
        ]
        blocks = [piece for piece in attached if not isinstance(piece, str)]
        return Result(part.call_id, "\n".join(filter(None, texts)), blocks, _has_failed(part))

    def _attachment(self, media: Media, *, fits: bool = True) -> Content:
        """No provider takes an attachment from the assistant, and all take text."""
        self._attached.append(media)
        if media.text:
            return (
                f"[file {markup.json_line(media.name)}]\n{media.text}" if media.name else media.text
            )
        if fits and (
            block := self._target.attachment(media, f"{self._label}-{len(self._attached)}")
        ):
            return block
        self.lost.add(Kind.ATTACHMENT)
        which = media.web_link[:_LONGEST_LINK] or media.name
        return f"[attachment left out: {which}]" if which else "[attachment left out]"


def _fields(block: JsonObject) -> JsonObject:
    inner = block.get("toolResult") or block.get("toolInvocation")
    return inner if isinstance(inner, dict) else block


def _has_failed(part: Part) -> bool:
    block, fields = part.block, _fields(part.block)
    output = fields.get("output") if block.get("type") == "tool-result" else None
    return (
        _is_error(fields)
        or (isinstance(part.output, dict) and _is_error(part.output))
        or fields.get("status") == "error"
        or (fields.get("type") == "mcp_call" and bool(fields.get("error")))
        or fields.get("state") == "output-error"
        or bool(_denial(block))
        or (isinstance(output, dict) and output.get("type") in _FAILURES)
    )


def _is_error(fields: JsonObject) -> bool:
    return fields.get("is_error") is True or fields.get("isError") is True


def _denial(block: JsonObject) -> str:
    match _fields(block):
        case {"approval": {"approved": False} as approval}:
            return denial(approval.get("reason"))
        case {"state": "output-denied"}:
            return DENIED
    return ""
