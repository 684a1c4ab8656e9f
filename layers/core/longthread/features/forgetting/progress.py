"""Seeing a forgetting through, as a walk on the one runner.

Passes are repeated until one finds nothing, since other writers may copy words to where a pass has
been. The request makes as much of the first as it has time for.
"""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field

from longthread.features.forgetting import working_memory
from longthread.features.forgetting.clauses import Clause
from longthread.features.forgetting.echoes import Echoes, source_of
from longthread.features.forgetting.facts import Facts
from longthread.features.forgetting.report import Report, Tally
from longthread.features.forgetting.target import Target, Undoing
from longthread.features.forgetting.walk import Position, Stores, Walk
from longthread.features.recall.card import Card
from longthread.providers.models import BadReply
from longthread.runtime import deadline
from longthread.storage.scripts import Named, Script
from longthread.values import jsontext
from longthread.values.address import Place
from longthread.values.errors import Problem

ID_PREFIX = "fgt_"
JUDGING_SECONDS = 10

_PROGRESS = Script(__file__, "progress.lua")
# Only someone who keeps writing the words anew, or a model that keeps failing, could need more.
_MOST_PASSES = 5
_RETRY_MS = 1_000
# A larger target is not kept once it is done, so that a write can read all that are.
_KEPT_BYTES = 40_000

log = logging.getLogger(__name__)


@dataclass
class Progress:
    """A forgetting that is under way."""

    stores: Stores
    echoes: Echoes
    # That of its job, which has the forgetting's id in place of a thread.
    place: Place
    target: Target
    report: Report
    tally: Tally = field(default_factory=Tally)
    # The facts in clear, if the request that named them is at work.
    facts: Sequence[str] = ()
    is_dry: bool = False

    @classmethod
    def load(cls, stores: Stores, echoes: Echoes, place: Place) -> "Progress | None":
        """None, with its job settled, if there is nothing to do."""
        if not (stored := stores.redis.run_at(place, _PROGRESS, {"id": ID_PREFIX + place.thread})):
            return None
        report = Report.model_validate(json.loads(stored["report"]))
        target = Target.model_validate(json.loads(stored["target"]))
        return cls(stores, echoes, place, target, report, Tally(Counter(dict(report.found))))

    def steps(self, after: str = "") -> Iterator[str]:
        """The rest of a pass. Each step yields the position from which to go on."""
        position = Position(**json.loads(after or "{}"))
        place = self.place.whole_resource
        walk = Walk(self.stores, place, self.target, position, self.tally, self.is_dry)
        found = self.tally.counts.total()
        for steps in (self._likeliest(walk) if not after else (), walk.steps()):
            for _ in steps:
                if found < (found := self.tally.counts.total()):
                    self._save()
                yield jsontext.dump(asdict(position))
        report = self.report
        passes = report.passes + (not position.has_skipped)
        is_complete = not (position.has_skipped or self.target.unjudged)
        # Never the first pass alone: it may have run beside a write that was on its way.
        is_clean = is_complete and passes > 1 and not position.has_changed
        done = is_clean or passes >= _MOST_PASSES
        changes = {"passes": passes, "complete": report.complete or is_complete, "done": done}
        self.report = report.model_copy(update=changes)
        is_waiting = position.has_skipped or (passes > 1 and not is_complete)
        self._save(self._kept() if done else None, wait_ms=_RETRY_MS * is_waiting)

    def _likeliest(self, walk: Walk) -> Iterator[None]:
        """The turns that lineage, the index, the embedder and the model point to."""
        if not self.report.passes:
            yield from walk.around(self.target.sources)
        in_clear = self.facts or self.target.unjudged
        if not (in_clear and isinstance(facts := self.target.sought, Facts)):
            return
        try:
            cards = self.echoes.nearest(walk.place, in_clear, self.target.only_thread)
            plain = [card for card in cards if not card.memory and facts.passages(card.text)]
            yield from walk.around([source_of(walk.place, card) for card in plain])
            cards = [card for card in cards if not self.target.spares(card.said_at)]
            with deadline.within(JUDGING_SECONDS):
                facts = self._learn(walk, facts, *self.echoes.alike(facts, in_clear, cards))
                if self.target.unjudged and (self.echoes.judges_in_requests or not self.facts):
                    self._judge(walk, facts, cards)
        except (Problem, BadReply) as trouble:
            log.warning("A forgetting goes on by word rules for now: %s", trouble)

    def _judge(self, walk: Walk, facts: Facts, cards: Sequence[Card]) -> None:
        target, redis, place = self.target, self.stores.redis, walk.place
        told: tuple[list[Clause], list[Card]] = [], []
        if self.echoes.model_work:
            own = [] if target.only_thread else working_memory.of(redis, place)
            stored = working_memory.read(redis, own)
            notes = [(note.agent, note.value) for note in stored if not target.hides(note.agent)]
            told = self.echoes.judged(place, facts, target.unjudged, cards, notes)
        self._learn(walk, facts, *told, unjudged=())

    def _learn(
        self, walk: Walk, facts: Facts, told: list[Clause], cards: list[Card], **changes: object
    ) -> Facts:
        """What has been found becomes part of the target, for the pass to withhold."""
        if told or changes:
            found = (source_of(walk.place, card) for card in cards if not card.memory)
            facts = facts.knowing(told)
            changes |= {"sought": facts, "sources": (*self.target.sources, *found)}
            self.target = walk.target = self.target.model_copy(update=changes)
            self._save(self.target.model_dump_json())
        return facts

    def _kept(self) -> str:
        kept = self.target.model_copy(update={"unjudged": ()}).model_dump_json()
        return "" if isinstance(self.target.sought, Undoing) or len(kept) > _KEPT_BYTES else kept

    def _save(self, target: str | None = None, wait_ms: int = 0) -> None:
        if self.is_dry:
            return
        self.report = self.report.model_copy(update={"found": self.tally.found})
        args: Named = {
            **({} if target is None else {"target": target}),
            "id": self.report.id,
            "report": self.report.model_dump_json(),
            "is_done": self.report.done,
            "wait_ms": wait_ms,
        }
        self.stores.redis.run_at(self.place, _PROGRESS, args)
