"""Which result answers which call, and so which messages must stay together."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from longthread.formats.items import PLACEHOLDER_ID
from longthread.formats.message import Message
from longthread.formats.parts import Kind, Part, as_text

_ALSO_ASK = (Kind.HOSTED, Kind.APPROVAL)


class Member(NamedTuple):
    """One message of a group."""

    # The message's position among those given.
    at: int
    # Its parts that belong to another group: one message may answer several replies.
    elsewhere: frozenset[Part] = frozenset()


@dataclass
class Pairing:
    """A conversation in groups that no cut may part, and what in it lacks its other half."""

    # Each is a user's message, or a reply with all that answers it.
    groups: list[list[Member]] = field(default_factory=list)
    # For a result or an approval, the earlier part that it makes no sense without.
    needs: dict[Part, Part] = field(default_factory=dict)
    # Parts that lack the earlier part that they need, or that stand where none may.
    orphans: set[Part] = field(default_factory=set)
    # Calls and requests for approval that nothing answers.
    unanswered: set[Part] = field(default_factory=set)
    # For a call or a request that needs approval: given, refused, or None while it is awaited.
    verdicts: dict[Part, bool | None] = field(default_factory=dict)
    reasons: dict[Part, str] = field(default_factory=dict)


def pair(messages: Sequence[Message]) -> Pairing:
    """Each result joins its call's group, however much later it was stored."""
    pairer = _Pairer(messages)
    for at, message in enumerate(messages):
        # Plain words stand alone, unless they go on with a reply that came as several items.
        if message.is_simple and (not at or messages[at - 1].is_simple or message.role == "user"):
            pairer.pairing.groups.append([Member(at)])
        elif message.role == "assistant":
            pairer.add_reply(at)
        else:
            pairer.add_answers(at)
    return pairer.pairing


class _Pairer:
    def __init__(self, messages: Sequence[Message]) -> None:
        self.pairing = Pairing()
        self._messages = messages
        self._groups = self.pairing.groups
        # By id, the calls and requests so far. Ids repeat, so each has a list.
        self._asked: dict[str, list[Part]] = {}
        self._positions: dict[Part, int] = {}
        self._item_ids: set[str] = set()

    def add_reply(self, at: int) -> None:
        message = self._messages[at]
        last = self._messages[self._groups[-1][-1].at] if self._groups else None
        # The Responses API spreads one reply over several items.
        if not (last and last.role == "assistant" and "item" in (last.shape, message.shape)):
            self._groups.append([])
        self._groups[-1].append(Member(at))
        if message.shape == "item" and self._is_repeated(message):
            self.pairing.orphans.update(message.parts)
            return
        for part in () if message.is_simple else message.parts:
            if (home := self._link(part, within_turn=True)) is not None:
                # A provider's own tool may answer some steps later. No cut may fall between.
                self._merge_from(home)
            if part.kind is Kind.CALL or (part.call_id and part.kind in _ALSO_ASK):
                self._ask(part, at)

    def add_answers(self, at: int) -> None:
        parts = self._messages[at].parts
        self.pairing.orphans.update(part for part in parts if part.kind is Kind.CALL)
        homes = {part: home for part in parts if (home := self._link(part)) is not None}
        if not homes:
            self._groups.append([Member(at)])
            return
        first = min(homes.values())
        later = (self._messages[member.at] for group in self._groups[first:] for member in group)
        if all(message.role == "assistant" for message in later):
            # Neighbouring replies are one reply to a provider.
            self._merge_from(first)
            homes = dict.fromkeys(homes, first)
        # What came with a late result stays where it was said.
        last = len(self._groups) - 1
        rest = last if last in homes.values() else last + 1
        for home in sorted({homes.get(part, rest) for part in parts}):
            self._groups += [[]] if home > last else []
            elsewhere = frozenset(part for part in parts if homes.get(part, rest) != home)
            self._groups[home].append(Member(at, elsewhere))

    def _is_repeated(self, item: Message) -> bool:
        """OpenAI refuses an id twice. A call can do without its own, but no other item can."""
        item_id = as_text(item.raw.get("id"))
        is_repeated = item_id in self._item_ids and item.parts[0].kind is not Kind.CALL
        self._item_ids.add(item_id)
        return is_repeated and item_id not in ("", PLACEHOLDER_ID)

    def _ask(self, part: Part, at: int) -> None:
        self._asked.setdefault(part.call_id, []).append(part)
        self._positions[part] = at
        # OpenAI takes its own tools' calls with no output. A request that names a call is
        # answered when that call is.
        is_item = part.kind is Kind.HOSTED and not part.path
        if not (is_item or (part.kind is Kind.APPROVAL and part.needs)):
            self.pairing.unanswered.add(part)
        if part.kind is Kind.APPROVAL or part.awaits_approval:
            self.pairing.verdicts[part] = None

    def _link(self, part: Part, *, within_turn: bool = False) -> int | None:
        """Tie the part to the earlier one that it needs, and give the group of that."""
        if not (part.needs or part.kind is Kind.RESULT):
            return None
        pairing, needed = self.pairing, self._needed(part)
        home = None if needed is None else self._group_of(needed)
        if needed is None or home is None or (within_turn and self._has_turn_after(home)):
            # A call that only names its caller, or its approval, can do without.
            if part.is_result or part.kind is Kind.APPROVAL:
                pairing.orphans.add(part)
            return None
        pairing.needs[part] = needed
        if part.kind is Kind.APPROVAL:
            call = pairing.needs.get(needed, needed)
            pairing.verdicts[call], pairing.reasons[call] = part.approved, part.reason
        if part.is_result or part.kind is needed.kind is Kind.APPROVAL:
            pairing.unanswered.discard(needed)
        if part.is_result:
            self._asked[needed.call_id].remove(needed)
        return home

    def _needed(self, part: Part) -> Part | None:
        if part.kind is Kind.RESULT:
            calls = [call for call in self._asked.get(part.call_id, ()) if call.kind is Kind.CALL]
        else:
            calls = self._asked.get(part.needs, [])
        # Of calls that share an id, the latest reply's, in their order.
        latest = self._group_of(calls[-1]) if calls else None
        return next((call for call in calls if self._group_of(call) == latest), None)

    def _group_of(self, part: Part) -> int:
        return bisect_right(self._groups, self._positions[part], key=lambda group: group[0].at) - 1

    def _has_turn_after(self, home: int) -> bool:
        return any(self._messages[group[0].at].opens_turn for group in self._groups[home + 1 :])

    def _merge_from(self, home: int) -> None:
        self._groups[home] += [member for group in self._groups[home + 1 :] for member in group]
        del self._groups[home + 1 :]
