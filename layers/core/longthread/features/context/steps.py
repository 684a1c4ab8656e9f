"""The log as steps that a provider will accept: each is kept or cut whole."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from longthread.features.context.shown import Shown
from longthread.features.history.entry import Entry
from longthread.formats import editing, placeholders
from longthread.formats.message import Format, Message
from longthread.formats.outputs import denial, has_adapters_files
from longthread.formats.pairing import Member, pair
from longthread.formats.parts import Kind, Part
from longthread.formats.repair import Repair

# Their providers take a prompt that opens with the assistant. Behind the AI SDK, or with no format
# named, the provider is not known.
_OPEN_ANY_WAY = ("chat", "responses", "anthropic")


@dataclass(slots=True)
class Step:
    """A user's message, or a reply with the results of its tool calls."""

    shown: list[Shown]
    # What goes before it if it opens the prompt, for want of a user turn to keep.
    opening: Sequence[Shown] = ()
    # Fields, not properties, since each is read many times of hundreds of steps.
    seq: int = field(init=False)
    opens_turn: bool = field(init=False)
    tokens: int = field(init=False)

    def __post_init__(self) -> None:
        first = self.shown[0].entry
        self.seq, self.opens_turn = first.header.seq, first.message.opens_turn
        self.tokens = sum([shown.tokens for shown in self.shown])

    def with_each(self, change: Callable[[Shown], Shown]) -> "Step":
        return Step(list(map(change, self.shown)), self.opening)

    @property
    def last_seq(self) -> int:
        return max(shown.entry.header.seq for shown in self.shown)


@dataclass
class Steps:
    """A conversation's steps, oldest first."""

    steps: list[Step]
    # Where a later message may yet change the prompt: a seq for each call or result that lacks
    # its other half, and for a last reply that may have more items to come.
    unpaired: list[int]


def arrange(
    entries: Sequence[Entry],
    hides: Callable[[Entry, Part], bool],
    format: Format | None,
    for_adapter: bool,
) -> Steps:
    """Pair calls with results, repair what is unpaired, and leave out what is empty or hidden."""
    spoken = [entry for entry in entries if entry.message.role != "system"]
    return _Arranger(spoken, hides, format, for_adapter).run()


def is_in_tool_loop(entries: Sequence[Entry]) -> bool:
    """Whether the model has yet to answer after its last tool call."""
    messages = (entry.message for entry in reversed(entries) if entry.message.role != "system")
    last = next(messages, None)
    if last is None or last.role != "assistant":
        return last is not None and last.role == "tool"
    answered = {part.call_id for part in last.of_kind(Kind.RESULT)}
    ending = last.of_kind(Kind.TEXT, Kind.RESULT, Kind.EXCHANGE)[-1:]
    is_waiting = any(part.call_id not in answered for part in last.of_kind(Kind.CALL))
    return is_waiting or any(part.kind is not Kind.TEXT for part in ending)


class _Arranger:
    """Works back from the end, since what a step needs depends on what follows it."""

    def __init__(
        self,
        entries: list[Entry],
        hides: Callable[[Entry, Part], bool],
        format: Format | None,
        for_adapter: bool,
    ) -> None:
        self._entries, self._hides, self._format = entries, hides, format
        self._for_adapter = for_adapter
        self._pairing = pair([entry.message for entry in entries])
        self._unpaired: list[int] = []
        self._following: Step | None = None
        self._is_latest_turn = True

    def run(self) -> Steps:
        steps: list[Step] = []
        for group in reversed(self._pairing.groups):
            first = self._entries[group[0].at]
            if len(group) == 1 and first.message.is_simple:
                shown = [Shown.of(first, first.message, self._format)]
            else:
                shown = self._separated(self._show(group))
            if shown:
                steps.append(step := Step(shown))
                if shown[0].converted or any(each.converted for each in shown):
                    self._following = step
                self._is_latest_turn &= not step.opens_turn
        if steps and self._format not in (None, "responses") and _may_have_more_items(steps[0]):
            self._unpaired.append(steps[0].seq)
        steps.reverse()
        for step in steps:
            if step.opens_turn:
                break
            step.opening = self._opening(step.shown[0])
        return Steps(steps, sorted(self._unpaired))

    def _show(self, group: list[Member]) -> list[Shown]:
        dropped: set[Part] = set()
        shown: list[Shown] = []
        failures: list[Shown] = []
        for at, elsewhere in group:
            entry = self._entries[at]
            if not entry.message.of_kind(Kind.CALL, Kind.RESULT, Kind.APPROVAL):
                shown += failures
                failures = []
            message, repairs = self._kept(entry, elsewhere, dropped, failures)
            if message:
                shown.append(Shown.of(entry, message, self._format, repairs))
        return _without_stranded_reasoning(shown + failures)

    def _kept(
        self, entry: Entry, elsewhere: frozenset[Part], dropped: set[Part], failures: list[Shown]
    ) -> tuple[Message | None, list[Repair]]:
        """What is left of one message. It adds to the parts dropped, and to the results owed."""
        message, pairing = entry.message, self._pairing
        edits, repairs = {part.path: editing.REMOVED for part in elsewhere}, []
        for part in (each for each in message.parts if each not in elsewhere):
            if pairing.needs.get(part) in dropped or self._hides(entry, part):
                dropped.add(part)
                repairs += [Repair.REASONING] if part.signed else []
            elif _is_empty_block(message, part):
                dropped.add(part)
                repairs.append(Repair.BLANK)
            elif part in pairing.orphans or part in pairing.unanswered:
                self._unpaired.append(entry.seq)
                if part in pairing.unanswered and self._may_wait(message, part):
                    continue
                why = self._failure_of(part) if part in pairing.unanswered else None
                if why and placeholders.holds_own_result(part):
                    edits[part.path] = placeholders.failed_in_place(part, why)
                    repairs.append(Repair.INTERRUPTED)
                elif why and (raw := placeholders.failure(part, why)):
                    failures.append(Shown.added(entry, raw, self._format, Repair.INTERRUPTED))
                else:
                    dropped.add(part)
                    repairs.append(Repair.UNPAIRED)
        edits |= {part.path: editing.REMOVED for part in message.parts if part in dropped}
        if has_adapters_files(message.raw) and not self._for_adapter:
            # Without the adapter's mark, the result is made fit for a provider as any other is.
            edits[("provider_specific_fields",)] = editing.REMOVED
        return editing.remainder(message, edits), repairs

    def _may_wait(self, message: Message, part: Part) -> bool:
        """Whether the provider, or the AI SDK, is itself to go on from this unanswered part."""
        if part in self._pairing.verdicts:
            is_running = self._following is None
        else:
            is_running = self._is_latest_turn and (part.is_hosted or part.kind is Kind.HOSTED)
        if not (is_running and self._format):
            return is_running
        from longthread.formats.conversion.origin import formats_of

        return self._format in formats_of(message)

    def _failure_of(self, call: Part) -> str | None:
        """What to tell the model of a call that has no result. None leaves the call out."""
        if call.kind is not Kind.CALL or call.is_hosted:
            return None
        if self._pairing.verdicts.get(call) is False:
            return denial(self._pairing.reasons.get(call))
        # At the thread's end the result may yet come, and the call is left out until it does. A
        # reply that was made then, and signed, holds only while the call stays out.
        after = self._following.shown[0].entry.message if self._following else None
        if after is None or any(part.signed for part in after.parts):
            return None
        return placeholders.INTERRUPTED

    def _separated(self, shown: list[Shown]) -> list[Shown]:
        """Converse joins a user's turn to the results before it, which some models refuse."""
        sent = [(each, message) for each in shown for message in each.converted]
        if not (sent and self._following and self._following.shown[0].message.role == "user"):
            return shown
        last, message = sent[-1]
        if message.role != "tool" or message.shape != "converse":
            return shown
        reply = {"role": "assistant", "content": [{"text": placeholders.AFTER_RESULTS}]}
        return [*shown, Shown.added(last.entry, reply, self._format, Repair.SEPARATED)]

    def _opening(self, first: Shown) -> list[Shown]:
        message = first.message
        is_compaction = self._format is None and message.raw.get("type") == "compaction"
        if message.role == "user" or self._format in _OPEN_ANY_WAY or is_compaction:
            return []
        turn = editing.user_message(placeholders.OPENING_TURN, message.shape)
        return [Shown.added(first.entry, turn, self._format, Repair.OPENING_TURN)]


def _may_have_more_items(step: Step) -> bool:
    """The other formats make one message of a reply's items."""
    last = step.shown[-1].message
    return last.role == "assistant" and "type" in last.raw and "stop_reason" not in last.raw


def _is_empty_block(message: Message, part: Part) -> bool:
    if part.kind is not Kind.TEXT or part.text.strip() or not isinstance(part.path[-1], int):
        return False
    block, *after = editing.value_at(message.raw, part.path[:-1])[part.path[-1] :]
    # Gemini may put its signature on an empty text, and a line break is how callers keep a cache
    # point from following a document.
    is_spacer = part.text and after and isinstance(after[0], dict) and "cachePoint" in after[0]
    return not (is_spacer or "thoughtSignature" in str(block))


def _without_stranded_reasoning(shown: list[Shown]) -> list[Shown]:
    """Reasoning is refused without what it led to."""
    kept: list[Shown] = []
    for each in reversed(shown):
        sent_next = kept[-1].converted[:1] if kept else ()
        leads_on = any(message.role == "assistant" for message in sent_next)
        stranded = [] if leads_on else list(_closing_reasoning(each.message))
        if not stranded or not each.converted:
            kept.append(each)
        elif rest := editing.without(each.message, stranded):
            again = Shown.of(each.entry, rest, each.asked, [*each.repairs, Repair.REASONING])
            kept.append(again)
    return kept[::-1]


def _closing_reasoning(message: Message) -> Iterator[Part]:
    for part in reversed(message.parts):
        if part.kind is Kind.REASONING:
            yield part
        elif part.kind not in (Kind.TEXT, Kind.OTHER) or part.text.strip():
            return
