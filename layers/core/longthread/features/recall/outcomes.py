"""A recalled tool call comes with its outcome, or the model would take it to have worked."""

from dataclasses import replace

from longthread.features.recall import excerpts, need
from longthread.features.recall.card import Card
from longthread.features.recall.hits import Hit
from longthread.features.recall.ranking import Match, Ranking
from longthread.values.address import split_item

_OUTCOME_CHARACTERS = 240
_FURTHEST = 8


def completed(hit: Hit, match: Match, ranking: Ranking) -> Hit | None:
    """The call with its results. Failing that, only what the assistant said before it, if any."""
    call = hit.card
    results = [card for card in ranking.cards if _answers(card, call)]
    answered = {call_id for result in results for call_id in result.call_ids}
    # A result is a tool's word, so it takes a clear match to bring one in.
    if answered.issuperset(call.call_ids) and need.is_clear(match, ranking):
        return replace(hit, beside=tuple(_outcome(result, ranking) for result in results))
    return replace(hit, card=call.cut_to(call.before_calls)) if call.before_calls else None


def _answers(result: Card, call: Card) -> bool:
    if result.role != "tool" or result.chunk or result.corrected_by:
        return False
    (thread, seq), (own_thread, own_seq) = split_item(result.item), split_item(call.item)
    # Some providers use an id again in every turn.
    is_next = thread == own_thread and 0 < (seq or 0) - (own_seq or 0) <= _FURTHEST
    return is_next and not set(call.call_ids).isdisjoint(result.call_ids)


def _outcome(result: Card, ranking: Ranking) -> Card:
    if len(result.text) <= _OUTCOME_CHARACTERS:
        return result
    return result.cut_to(excerpts.outcome(result.text, ranking.rarity, _OUTCOME_CHARACTERS))
