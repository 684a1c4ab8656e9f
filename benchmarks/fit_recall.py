"""Fit recall's weights and write them to weights.py: `fit_recall.py SET...`.

It also scores each set with weights fitted on the others, which shows whether a change to the
signals carries over. With --without, it does only that, leaving the named signals out.
"""

import math
import random
from argparse import ArgumentParser
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import numpy as np
from numpy.typing import NDArray

from benchmarks import recall_sets
from benchmarks.candidates import Case, Resource
from benchmarks.embedding_cache import FOLDER, CachedEmbedder
from benchmarks.locomo import Conversation, Question
from longthread.cli.evaluation.measuring import holds
from longthread.features.context.note import FRAMING_TOKENS
from longthread.features.recall import constraints, need, offer, packing, weights
from longthread.features.recall.candidates import Candidates
from longthread.features.recall.card import Card
from longthread.features.recall.ranking import Ranking
from longthread.providers.embedders import Embedder

Floats = NDArray[np.float64]
Sets = dict[str, list[Case]]

_ROOM, _HALF_ROOM = 1_500 - FRAMING_TOKENS, 750 - FRAMING_TOKENS
_SHRINKAGE, _NEED_SHRINKAGE = 0.03, 0.0001
# Few questions name a code, a day or a speaker, and few texts give an instruction or are cited by
# a memory, but each should count. So these weights are drawn towards these values, the others to 0.
_EXPECTED = {"exact": 3.0, "dates": 4.0, "speaker": 2.5, "reply_wanted": 1.5}
_EXPECTED |= {"instruction": 1.3, "sources": 1.0}
_MOST_STEPS = 50
_GENERAL, _PERSONAL, _IMPLIED = "needs no memory", "personal", "implied"
# A set counts as the root of its size, up to this: a small one may be the only one of its sort.
_MOST_WEIGHT = 200


@dataclass(frozen=True)
class Choices:
    """Several choices, each among rows of signals. The right rows' labels add up to 1 at most."""

    rows: Floats
    labels: Floats
    sizes: NDArray[np.int64]

    @classmethod
    def of(cls, each: Iterable[tuple[Floats, Floats]]) -> "Choices":
        rows, labels = zip(*(choice for choice in each if choice[1].any()), strict=True)
        return cls(np.concatenate(rows), np.concatenate(labels), np.array(list(map(len, labels))))

    def slope_and_curve(self, fitted: Floats) -> tuple[Floats, Floats]:
        """Of the mean loss, when each choice is a softmax over its rows."""
        starts = np.cumsum(self.sizes) - self.sizes
        odds, wanted = np.exp(self.rows @ fitted), np.add.reduceat(self.labels, starts)
        chances = odds * np.repeat(wanted / np.add.reduceat(odds, starts), self.sizes)
        weighted = self.rows * chances[:, None]
        means = np.add.reduceat(weighted, starts)
        curve = self.rows.T @ weighted - (means / wanted[:, None]).T @ means
        return self.rows.T @ (chances - self.labels) / len(starts), curve / len(starts)


def fit(
    names: Sequence[str], parts: list[tuple[float, Choices]], shrinkage: float
) -> dict[str, float]:
    """Newton's method, in steps of bounded length, since a long one overshoots."""
    expected = np.array([_EXPECTED.get(name, 0) for name in names], float)
    fitted, total = expected, sum(share for share, _ in parts)
    for _ in range(_MOST_STEPS):
        slope, curve = shrinkage * (fitted - expected), shrinkage * np.eye(len(names))
        for share, choices in parts:
            more_slope, more_curve = choices.slope_and_curve(fitted)
            slope, curve = slope + share / total * more_slope, curve + share / total * more_curve
        step = np.linalg.solve(curve, slope)
        if (length := float(np.linalg.norm(step))) < 0.02:
            return dict(zip(names, fitted.round(2).tolist(), strict=True))
        fitted = fitted - step / max(length, 1)
    raise ArithmeticError("The weights did not settle.")


def labels(case: Case, cards: Sequence[Card]) -> Floats:
    """Each passage's share goes to the cards that hold it, and to the memories drawn from them."""
    found = np.zeros(len(cards))
    for passage in case.question.evidence:
        items = {card.item for card in cards if not card.memory and passage in card.text}
        right = [
            any(source.item in items for source in card.memory.sources)
            if card.memory
            else passage in card.text
            for card in cards
        ]
        found += np.array(right) / max(sum(right), 1) / len(case.question.evidence)
    return found


def ranking_of(case: Case, room: int = _ROOM) -> Ranking:
    among = Candidates(case.query, case.proposals)
    return Ranking(case.query, case.read(among.for_note(room)), among)


class Ranker:
    """The signals of every candidate of every question, from which the weights are fitted."""

    def __init__(self, sets: Sets, without: Sequence[str]) -> None:
        self._names = [signal for signal in weights.RANKING if signal not in without]
        self._parts = {
            name: (
                math.sqrt(min(len({case.question.text for case in cases}), _MOST_WEIGHT)),
                Choices.of(map(self._choice, cases)),
            )
            for name, cases in sets.items()
        }

    def weights(self, left_out: str = "") -> dict[str, float]:
        others = [part for name, part in self._parts.items() if name.partition(",")[0] != left_out]
        return dict.fromkeys(weights.RANKING, 0.0) | fit(self._names, others, _SHRINKAGE)

    def _choice(self, case: Case) -> tuple[Floats, Floats]:
        among = Candidates(case.query, case.proposals)
        cards = case.read(among.traits)
        signals = Ranking(case.query, cards, among).signals
        columns = [signals.get(name, [0] * len(cards)) for name in self._names]
        return np.array(columns, float).T, labels(case, cards)


def fit_need(sets: Sets) -> dict[str, float]:
    """A turn is a choice between its signals and a row of zeros. Both answers weigh the same."""
    parts = []
    for name, cases in sets.items():
        rankings = map(ranking_of, cases[:_MOST_WEIGHT])
        measured = [need.measure(each, list(each.matches.values())) for each in rankings]
        rows = (np.array([[*turn.values()], [0] * len(turn)], float) for turn in measured)
        right = np.array([name != _GENERAL, name == _GENERAL], float)
        share = {_GENERAL: 1, _PERSONAL: 0.2, _IMPLIED: 0.2}.get(name, 0.6 / (len(sets) - 3))
        parts.append((share, Choices.of((row, right) for row in rows)))
    return fit(list(measured[0]), parts, _NEED_SHRINKAGE)


def note(case: Case, room: int) -> packing.Packed:
    ranking = ranking_of(case, room)
    offered = offer.for_note(ranking)
    stated = constraints.hits(case.read(constraints.to_read(case.proposals.constraints)), "", room)
    hits = packing.by_value(offered.hits, terse=True) if case.query.needs_memory else []
    return packing.pack(hits, ranking.rarity, offered.room(room, stated), terse=True, first=stated)


def found(cases: list[Case], room: int) -> float:
    notes = ((case.question.evidence, note(case, room).text) for case in cases)
    return mean(mean(holds(text, passage) for passage in evidence) for evidence, text in notes)


def gather(sets: Mapping[str, list[Conversation]], embedder: Embedder) -> Sets:
    cases: Sets = {_GENERAL: [], _PERSONAL: [], _IMPLIED: []}
    rng = random.Random(1)
    needless = recall_sets.GENERAL_TURNS + recall_sets.GREETINGS

    def ask(name: str, asked: Conversation, general: int = 0, *, observed: bool = False) -> None:
        resource = Resource(asked, embedder, observed=observed)
        for question in asked.questions:
            cases.setdefault(name or question.category, []).append(resource.case(question))
        turns = rng.sample(needless, general)
        cases[_GENERAL] += (resource.case(Question(turn, "", ())) for turn in turns)

    def remarks(conversation: Conversation, count: int) -> Conversation:
        kinds = (recall_sets.PERSONAL_TURNS, recall_sets.IMPLIED_TURNS)
        chosen = [question for turns in kinds for question in rng.sample(turns, count)]
        return recall_sets.with_remarks(conversation, chosen)

    for name, conversations in sets.items():
        for conversation in conversations:
            ask(name, conversation, min(40 // len(conversations) or 1, 30))
        for conversation in conversations[:2]:
            ask("", remarks(conversation, 12))
            if conversation.observations:
                ask(f"{name}, observed", conversation, observed=True)
    for count in (1, 3, 5, 15):
        ask("", remarks(Conversation("new", {}, []), count), 20)
    return cases


def fit_all(cases: Sets, without: Sequence[str]) -> None:
    asking = {name: each for name, each in cases.items() if name != _GENERAL}
    ranker = Ranker(asking, without)
    weights.RANKING = ranker.weights()
    weights.NEED = fit_need(cases)
    for name, each in asking.items():
        weights.RANKING = ranker.weights(left_out=name.partition(",")[0])
        whole, half = found(each, _ROOM), found(each, _HALF_ROOM)
        print(f"{name}, left out: {whole:.3f}, and {half:.3f} in 750 tokens", flush=True)
    weights.RANKING = ranker.weights()
    print(f"{_GENERAL}: {mean(note(case, _ROOM).tokens for case in cases[_GENERAL]):.0f} tokens")


def write() -> None:
    lines = ['"""Written by `make fit-recall`. List a new signal here, and then run that."""']
    for name in ("RANKING", "NEED"):
        pairs = (f'    "{signal}": {weight},' for signal, weight in getattr(weights, name).items())
        lines += ["", f"{name}: dict[str, float] = {{", *pairs, "}"]
    Path(weights.__file__).write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path, metavar="SET")
    parser.add_argument("--cache", type=Path, default=FOLDER)
    parser.add_argument("--without", nargs="+", default=[], metavar="SIGNAL")
    arguments = parser.parse_args()
    cases = gather(recall_sets.read(arguments.sets), CachedEmbedder("local", arguments.cache))
    fit_all(cases, arguments.without)
    if not arguments.without:
        write()


if __name__ == "__main__":
    main()
