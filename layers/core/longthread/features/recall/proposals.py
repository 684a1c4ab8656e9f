"""Vector's answer to a query: points with their scores and their traits, and no text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median

from longthread.features.recall.traits import Traits

# So many are asked of Vector by meaning. A turn asks for replies apart, since they are many and
# long, and would leave no place for what the user said.
BY_MEANING, REPLIES = 100, 30
# For each of those, so many are asked by keyword.
KEYWORD_SHARE = 0.6
# A wording that comes more often than this is a routine, such as a scheduled check.
_MOST_REPEATS = 12
# Copies of a routine differ a little in length, and so in score. A further word adds more.
_STANDS_OUT, _MOST_STANDING_OUT = 0.25, 3
_FEWEST_FOR_A_SPREAD = 5


@dataclass(frozen=True)
class Proposals:
    """Vector's answer, by point."""

    dense: dict[str, float] = field(default_factory=dict)
    sparse: dict[str, float] = field(default_factory=dict)
    traits: dict[str, Traits] = field(default_factory=dict)
    # The items that each memory cites.
    links: dict[str, Sequence[str]] = field(default_factory=dict)
    # Those that lie in the query's period, or are by its asker.
    favoured: frozenset[str] = frozenset()
    # The checksums of the query's terms, one of which may be a speaker's name.
    names: frozenset[int] = frozenset()
    # Those that state a constraint, the clearest first.
    constraints: dict[str, Traits] = field(default_factory=dict)
    # The wordings that were known to recur, and so were searched for apart.
    recurring: frozenset[int] = frozenset()

    def __or__(self, other: "Proposals") -> "Proposals":
        names = self.__dataclass_fields__
        return Proposals(*(getattr(self, name) | getattr(other, name) for name in names))

    def likeness(self) -> dict[str, float]:
        """From 0 for the cosine of a text that is not about the query, to 1.

        That cosine is near 0 for some embedders and 0.7 for others, so no constant would do.
        """
        nearest = sorted(self.dense.values(), reverse=True)[: BY_MEANING + REPLIES]
        # Among very few, even the last may be a good match.
        floor = min(nearest[-1] - 1e-6, 0.99) if len(nearest) >= _FEWEST_FOR_A_SPREAD else 0
        return {
            point: (cosine - floor) / (1 - floor) if cosine > floor else 0
            for point, cosine in self.dense.items()
        }

    def keywords(self) -> dict[str, float]:
        """From 0 to 1, beside the best."""
        # Vector scores a term below zero if most texts have it.
        least = min(min(self.sparse.values(), default=0), 0)
        spread = max(self.sparse.values(), default=0) - least or 1
        return {point: (score - least) / spread for point, score in self.sparse.items()}

    @cached_property
    def routines(self) -> dict[int, list[str]]:
        """The points of each wording that recurs."""
        by_wording = defaultdict(list)
        for point, traits in self.traits.items():
            by_wording[traits.wording].append(point)
        return {
            wording: points
            for wording, points in by_wording.items()
            if wording and (len(points) > _MOST_REPEATS or wording in self.recurring)
        }

    def repeats(self) -> set[str]:
        """All of each routine but its latest copy and those that match best."""
        repeats: set[str] = set()
        for points in self.routines.values():
            latest = max(points, key=lambda point: (self.traits[point].day, point))
            repeats.update(set(points) - {latest, *self._best_copies(points, latest)})
        return repeats

    def _best_copies(self, points: list[str], latest: str) -> list[str]:
        """Copies differ in their figures, which keywords tell apart and meaning does not."""
        scores = {point: self.sparse[point] for point in points if point in self.sparse}
        ordered = sorted(scores, key=scores.__getitem__, reverse=True)
        if 0 < len(ordered) <= _MOST_STANDING_OUT:
            return ordered
        usual = median(scores.values()) if scores else 0
        leaders = [point for point in ordered if scores[point] - usual > _STANDS_OUT * abs(usual)]
        nearest = max(
            points, key=lambda point: (round(self.dense.get(point, 0), 2), point == latest)
        )
        return leaders[:_MOST_STANDING_OUT] or [nearest]
