"""Keeping a write from bringing back what was forgotten, or quoting what was deleted.

Forgetting is no ban: what a user says afterwards is stored. But a client may send its history
again, a log may be imported again, and the turn in which a model forgot a fact is stored after it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from longthread.features.forgetting import kept, messages
from longthread.features.forgetting.clauses import Terms, terms_of
from longthread.features.forgetting.facts import Facts
from longthread.features.forgetting.phrase import Phrase, fold
from longthread.features.forgetting.quotations import Quotations
from longthread.features.forgetting.target import Target, Undoing
from longthread.features.history.draft import Draft, fingerprint_of
from longthread.features.history.reader import HistoryReader
from longthread.features.history.withheld import Withheld
from longthread.formats.message import Message
from longthread.formats.parts import Kind
from longthread.storage.redis import Redis
from longthread.values import clock
from longthread.values.address import Address, Place

_TOOL = "forget_memory"
# How the tool's result opens.
_RESULT = '{"forgotten":'
_LONGEST_TURN_MS, _TURN_MESSAGES = 3_600_000, 50


class _Turn:
    """The words of one turn, read once, so that any number of forgettings can be ruled out fast."""

    def __init__(self, drafts: Sequence[Draft], positions: range) -> None:
        self.positions = positions
        self._drafts = [drafts[at] for at in positions]
        self._terms_by_salt: dict[str, Terms] = {}

    def may_hold(self, sought: Phrase | Facts) -> bool:
        if isinstance(sought, Phrase):
            return sought.may_be_in(self._folded)
        if sought.salt not in self._terms_by_salt:
            self._terms_by_salt[sought.salt] = sought.hidden(self.terms)
        return not sought.clues.isdisjoint(self._terms_by_salt[sought.salt])

    @cached_property
    def terms(self) -> Terms:
        return terms_of(self._text)

    @cached_property
    def _text(self) -> str:
        return "\n".join(text for draft in self._drafts for text in messages.texts_of(draft))

    @cached_property
    def _folded(self) -> str:
        return fold(self._text)


@dataclass(frozen=True)
class Sifter:
    """A write's script calls for it only where something was forgotten or deleted."""

    redis: Redis
    history: HistoryReader
    quotations: Quotations

    def sift(self, address: Address, drafts: Sequence[Draft], checks_quotes: bool) -> list[Draft]:
        """For those of a write's messages that are new or changed."""
        place, lately = address.place, clock.now_ms() - _LONGEST_TURN_MS
        sifted = self._with_what_was_withheld(place, drafts)
        turns = [_Turn(sifted, positions) for positions in messages.turns(sifted)]
        turn_that_forgot = cache(lambda: self._turn_that_forgot(place, drafts))

        def terms() -> Terms:
            return frozenset().union(*(turn.terms for turn in turns))

        for target in kept.bearing_on(self.redis, place, _since_ms(sifted), terms):
            if isinstance(target.sought, Undoing) or target.only_thread not in (None, place.thread):
                continue
            holding = [
                at for turn in turns if turn.may_hold(target.sought) for at in turn.positions
            ]
            older = [at for at in holding if _predates(sifted[at], target)]
            _apply(target, place, sifted, older, is_near=False)
            if holding and target.by_model and clock.to_ms(target.asked_at) > lately:
                _apply(target, place, sifted, turn_that_forgot(), is_near=True)
        if checks_quotes:
            sifted = self.quotations.checked(address, sifted)
        return [
            # Under its old fingerprint too, so that sending it once more changes nothing.
            replace(new, earlier_fingerprints=f"~{fingerprint_of(old)}") if new != old else old
            for old, new in zip(drafts, sifted, strict=True)
        ]

    def _with_what_was_withheld(self, place: Place, drafts: Sequence[Draft]) -> list[Draft]:
        """A message that replaces one in which words were forgotten is as old as that was."""
        found = self.history.by_refs(place, [draft.ref for draft in drafts if draft.has_own_id])
        marked = {entry.id: entry for entry in found if entry.header.earlier_fingerprints}
        carried = [
            replace(
                draft,
                created_at=draft.created_at or old.header.created_at,
                withheld=Withheld(draft.sent.raw, old.passages),
                message=draft.sent,
            )
            if (old := marked.get(draft.id))
            else draft
            for draft in drafts
        ]
        # Undoing nothing keeps just those passages that the new words still hold.
        nothing = Target(sought=Undoing(forgetting=""))
        positions = [at for at, draft in enumerate(drafts) if draft.id in marked]
        _apply(nothing, place, carried, positions, is_near=False)
        return carried

    def _turn_that_forgot(self, place: Place, drafts: Sequence[Draft]) -> range:
        """It is likely to quote the fact, since the model has just looked that up."""
        said = [draft.message for draft in drafts]
        earlier: list[Message] = []
        if not said[0].opens_turn:
            span = self.history.span(place, _TURN_MESSAGES, newest_first=True)
            earlier = [entry.message for entry in span.entries]
        said = earlier + said
        if not (uses := [at for at, message in enumerate(said) if _uses_the_tool(message)]):
            return range(0)
        openers = [at for at, message in enumerate(said) if message.opens_turn]
        start = max((at for at in openers if at < uses[-1]), default=0)
        end = min((at for at in openers if at > uses[-1]), default=len(said))
        return range(max(start - len(earlier), 0), end - len(earlier))


def _since_ms(drafts: Sequence[Draft]) -> int:
    """No earlier forgetting bears on them, so a new turn costs the same however many there are."""
    if any(draft.is_history and not draft.created_at for draft in drafts):
        return 0
    dates = (clock.to_ms(draft.created_at) for draft in drafts if draft.created_at)
    return max(min([clock.now_ms(), *dates]) - _LONGEST_TURN_MS, 0)


def _predates(draft: Draft, target: Target) -> bool:
    return draft.created_at < target.asked_at if draft.created_at else draft.is_history


def _apply(
    target: Target, place: Place, drafts: list[Draft], positions: Sequence[int], *, is_near: bool
) -> None:
    chosen = [drafts[at] for at in positions]
    for at, draft in zip(positions, messages.cut(target, place, chosen, is_near), strict=True):
        drafts[at] = draft


def _uses_the_tool(message: Message) -> bool:
    # An MCP client puts its server's name before the tool's.
    return any(
        part.tool.endswith(_TOOL) or (part.kind is Kind.RESULT and part.text.startswith(_RESULT))
        for part in message.parts
    )
