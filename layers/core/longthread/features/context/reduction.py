"""Making messages smaller: what is too large for the budget, and old media and tool output."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from longthread.features.context.shown import Shown
from longthread.features.context.steps import Step
from longthread.features.context.tail import message_cap
from longthread.features.context.window import Load, load_of
from longthread.formats.parts import Kind
from longthread.runtime import tokens
from longthread.values import limits
from longthread.values.errors import Fault, Problem

# An earlier turn's tool output keeps one part in so many of the budget.
_OLD_OUTPUT_PARTS = 32
_LEAST_OLD_OUTPUT_TOKENS = 100
# What is in the newest part of history is probably still being talked about.
_RECENT_SHARE = 1 / 3


@dataclass(frozen=True)
class Reduction:
    """Which messages a prompt shows in part. It changes only at a cut."""

    budget: int
    # The seqs of the running turn's request, which is never reduced.
    request: Collection[int]
    # The seqs of those whose media are placeholders.
    bare: frozenset[int] = frozenset()
    # The tokens that old tool output is held to, by seq.
    trimmed: Mapping[int, int] = field(default_factory=dict)

    def apply(self, steps: Sequence[Step]) -> list[Step]:
        marked, cap = self.bare | self.trimmed.keys(), message_cap(self.budget)
        return [
            step.with_each(self._reduced)
            if step.tokens > cap or (marked and _has(step, marked))
            else step
            for step in steps
        ]

    def towards(self, target: Load, kept: Sequence[Step], turn_seq: int, head: int) -> "Reduction":
        """With as much old media, and then old tool output, given up as it takes to fit the target.

        `kept` has been reduced by this one. The turn from `turn_seq` on is the latest.
        """
        load, bare, trimmed = load_of(kept, head, self.budget), set(self.bare), dict(self.trimmed)
        tokens_over, size_over = load.tokens - target.tokens, load.size - target.size
        old = {shown.entry.seq: shown for shown in self._older(kept, target.tokens * _RECENT_SHARE)}
        for shown in self._older(kept, 0):
            seq = shown.entry.seq
            must_give = size_over > 0 or (tokens_over > 0 and seq in old)
            if must_give and (less := shown.without_media()) is not shown:
                bare.add(seq)
                old |= {seq: less} if seq in old else {}
                tokens_over -= shown.tokens - less.tokens
                size_over -= shown.size - less.size
        for seq, shown in old.items():
            # The model may still need what the latest turn has found, so that keeps far more.
            small = max(self.budget // _OLD_OUTPUT_PARTS, _LEAST_OLD_OUTPUT_TOKENS)
            limit = small if seq < turn_seq else message_cap(self.budget)
            outputs = sum(
                len(part.text) for part in shown.message.of_kind(Kind.RESULT, Kind.EXCHANGE)
            )
            if tokens_over > 0 and outputs > limit:
                limit += tokens.count(shown.message.words)
                if saved := shown.tokens - shown.shortened(limit).tokens:
                    trimmed[seq], tokens_over = limit, tokens_over - saved
        return replace(self, bare=frozenset(bare), trimmed=trimmed)

    def _older(self, steps: Sequence[Step], recent_tokens: float) -> Iterator[Shown]:
        """Oldest first, all but the request, the last step, and the newest so many tokens."""
        left = sum(step.tokens for step in steps)
        for step in steps[:-1]:
            if left > recent_tokens:
                stored = (shown for shown in step.shown if not shown.is_added)
                yield from (shown for shown in stored if shown.entry.seq not in self.request)
            left -= step.tokens

    def _reduced(self, shown: Shown) -> Shown:
        seq = shown.entry.seq
        if shown.is_added or seq in self.request:
            return shown
        # A preview is small, but stands for a message that is not.
        if (shown.entry.header.tokens if shown.is_shortened else shown.tokens) > self.budget:
            shown = shown.shortened(message_cap(self.budget))
        if seq in self.bare:
            shown = shown.without_media()
        return shown.shortened(self.trimmed[seq]) if seq in self.trimmed else shown


def _has(step: Step, seqs: Collection[int]) -> bool:
    return any(shown.entry.header.seq in seqs for shown in step.shown)


def squeezed(
    steps: Sequence[Step], room: Load, request: Collection[int], cap: int | None
) -> list[Step]:
    """The same messages, with all but the request shortened until they fit, longest first.

    `cap` is the budget, if the caller set it. Without one they need not fit in the end.
    """
    each = [shown for step in steps for shown in step.shown]
    for at in sorted(range(len(each)), key=lambda at: each[at].entry.seq in request):
        if sum(shown.size for shown in each) > room.size:
            each[at] = each[at].without_media()
    limits.require_within("The latest turn", sum(shown.size for shown in each), int(room.size))
    remaining = iter(_within(each, int(room.tokens), lambda shown: shown.entry.seq in request, cap))
    return [Step([next(remaining) for _ in step.shown]) for step in steps]


def _within(
    each: list[Shown], room: int, is_request: Callable[[Shown], bool], cap: int | None
) -> list[Shown]:
    request = sum(shown.tokens for shown in each if is_request(shown))
    # Some messages cannot shrink to an equal share, so the others give up the difference.
    share = tokens.fair_share([s.tokens for s in each if not is_request(s)], room - request)
    while True:
        short = [shown if is_request(shown) else shown.shortened(share) for shown in each]
        needed = sum(shown.tokens for shown in short)
        if needed <= room or (share == 0 and cap is None):
            return short
        if share == 0:
            detail = (
                f"The running turn needs {needed} tokens, {request} of them for the user's "
                f"request. `max_tokens` is {cap}, and leaves it {room}."
            )
            raise Problem(Fault.BUDGET_TOO_SMALL, detail, size=needed, limit=cap)
        share = max(min(share - (needed - room), share * 3 // 4), 0)
