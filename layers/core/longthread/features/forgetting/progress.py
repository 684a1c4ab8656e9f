"""Seeing a forgetting through, as a walk on the one runner.

Passes are repeated until one finds nothing, since other writers may copy words to where a pass has
been. The request makes as much of the first as it has time for.
"""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain

from longthread.features.forgetting import kept
from longthread.features.forgetting.echoes import Echo, Echoes, source_of
from longthread.features.forgetting.facts import Facts
from longthread.features.forgetting.report import Report
from longthread.features.forgetting.target import ID_PREFIX, Target, Undoing
from longthread.features.forgetting.walk import Position, Stores, Walk
from longthread.features.schedule.job import Job
from longthread.providers.models import BadReply
from longthread.runtime import deadline
from longthread.storage.scripts import Named, Script
from longthread.values import jsontext
from longthread.values.address import Place
from longthread.values.errors import Problem

JUDGING_SECONDS = 10

_PROGRESS = Script(__file__, "progress.lua")
# Only someone who keeps writing the words anew, or a model that keeps failing, could need more.
_MOST_PASSES = 5
_RETRY_MS = 1_000

log = logging.getLogger(__name__)


@dataclass
class Progress:
    """A forgetting that is under way."""

    walk: Walk
    echoes: Echoes
    report: Report
    # The facts in clear, if the request that named them is at work.
    facts: Sequence[str] = ()

    @classmethod
    def load(cls, stores: Stores, echoes: Echoes, place: Place) -> "Progress | None":
        """`place` is its job's. None, with the job settled, if there is nothing to do."""
        if not (stored := stores.redis.run_at(place, _PROGRESS, {"id": ID_PREFIX + place.thread})):
            return None
        report, target = Report.load(stored["report"]), Target.load(stored["target"])
        return cls(Walk(stores, place.whole_resource, target, report.tally), echoes, report)

    @property
    def job(self) -> Job:
        """It has the forgetting's id in place of a thread."""
        name = self.report.id.removeprefix(ID_PREFIX)
        return Job("forget", replace(self.walk.place, thread=name))

    def steps(self, after: str = "") -> Iterator[str]:
        """The rest of a pass. Each step yields the position from which to go on."""
        walk = self.walk
        walk.position = position = Position(**json.loads(after or "{}"))
        found = walk.tally.counts.total()
        for _ in chain(() if after else self._likeliest(), walk.steps()):
            if found < (found := walk.tally.counts.total()):
                self._save()
            yield jsontext.dump(asdict(position))
        report = self.report
        passes = report.passes + (not position.has_skipped)
        is_complete = not (position.has_skipped or walk.target.unjudged)
        # Never the first pass alone: it may have run beside a write that was on its way.
        is_clean = is_complete and passes > 1 and not position.has_changed
        done = is_clean or passes >= _MOST_PASSES
        changes = {"passes": passes, "complete": report.complete or is_complete, "done": done}
        self.report = report.model_copy(update=changes)
        is_waiting = position.has_skipped or (passes > 1 and not is_complete)
        self._save(wait_ms=_RETRY_MS * is_waiting)

    def _likeliest(self) -> Iterator[None]:
        """The turns that lineage, the index, the embedder and the model point to."""
        walk, target = self.walk, self.walk.target
        if not self.report.passes:
            yield from walk.around(target.sources)
        in_clear = self.facts or target.unjudged
        if not (in_clear and isinstance(facts := target.sought, Facts)):
            return
        try:
            nearest = self.echoes.nearest(walk.place, in_clear)
            cards = [card for card in nearest if target.reaches(walk.place, card.thread)]
            plain = [card for card in cards if not card.memory and facts.passages(card.text)]
            yield from walk.around([source_of(walk.place, card) for card in plain])
            cards = [card for card in cards if not target.spares(card.said_at)]
            with deadline.within(JUDGING_SECONDS):
                if alike := self.echoes.alike(facts, in_clear, cards):
                    facts = self._learn(facts, alike, target.unjudged)
                if target.unjudged and (self.echoes.judges_in_requests or not self.facts):
                    self._learn(facts, self.echoes.judged(walk.place, target, facts, cards), ())
        except (Problem, BadReply) as trouble:
            log.warning("A forgetting goes on by word rules for now: %s", trouble)

    def _learn(self, facts: Facts, echoes: Sequence[Echo], unjudged: Sequence[str]) -> Facts:
        """What has been found becomes part of the target, for the pass to withhold."""
        walk, cards = self.walk, (echo.card for echo in echoes)
        found = (source_of(walk.place, card) for card in cards if card and not card.memory)
        facts = facts.knowing([clause for echo in echoes for clause in echo.clauses])
        changes = {"sought": facts, "sources": (*walk.target.sources, *found), "unjudged": unjudged}
        walk.target = walk.target.model_copy(update=changes)
        self._save(walk.target.model_dump_json())
        return facts

    def _save(self, target: str | None = None, wait_ms: int = 0) -> None:
        if self.walk.is_dry:
            return
        self.report = self.report.model_copy(update={"found": self.walk.tally.found})
        args: Named = {
            **({} if target is None else {"target": target}),
            "id": self.report.id,
            "report": self.report.model_dump_json(),
            "is_done": self.report.done,
            "is_undoing": isinstance(self.walk.target.sought, Undoing),
            "wait_ms": wait_ms,
        }
        redis, own = self.walk.stores.redis, self.walk.target
        # What stays of the target sifts history that is sent again.
        if self.report.done and not isinstance(own.sought, Undoing):
            finished = own.model_copy(update={"unjudged": ()})
            kept.keep(redis, self.walk.place, [finished], ("forgetting", own.id))
        redis.run_at(self.job.place, _PROGRESS, args)
