"""From memories to the facts that they tell, and to the words in the messages behind them."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from longthread.features.forgetting import subjects
from longthread.features.forgetting.ancestry import Ancestry, Telling, require_few
from longthread.features.forgetting.clauses import (
    Clause,
    Terms,
    clauses,
    sentences,
    spelling,
    terms_of,
    text_of,
)
from longthread.features.forgetting.facts import Facts
from longthread.features.forgetting.statement import undated
from longthread.features.forgetting.target import Source, identity_of
from longthread.features.history.entry import Entry
from longthread.features.history.lineage import LineageReader
from longthread.features.memories.record import Record
from longthread.features.memories.transaction import Transaction
from longthread.values.address import Place
from longthread.values.errors import Problem

# So many shared terms are no chance, however long the memory.
_ENOUGH_CUES = 5
# A sentence this much further from a memory's meaning than the closest is about something else.
_MARGIN = 0.1
_MOST_COMPARED = 50
_NEW_SUBJECT = re.compile(r"(?i)also\b|by the way|btw\b|anyway|unrelated|separately|p\.?s\b")

log = logging.getLogger(__name__)

# How close in meaning each of the second texts is to the first.
Likeness = Callable[[Sequence[str], Sequence[str]], list[float]]


@dataclass
class Trace:
    """What is known of some facts before a resource is searched for them."""

    facts: Facts
    # Of the words of the memories that were named. No other word is erased.
    spellings: set[str]
    sources: dict[str, Source] = field(default_factory=dict)
    # See `Target.erasable`.
    erasable: dict[str, frozenset[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Tracer:
    """Finds which words of its sources a memory was drawn from."""

    lineage: LineageReader
    likeness: Likeness
    place: Place
    transaction: Transaction
    salt: str

    def trace(self, ancestry: Ancestry, named: Sequence[Record], only_thread: str | None) -> Trace:
        tellings = list(ancestry.tellings.values())
        cited = self._cited(tellings, only_thread)
        # A memory names who told it, as does many a greeting.
        said_by = (entry.message for own in cited.values() for _, entry in own)
        speakers = {message.speaker for message in said_by if message.speaker != message.role}
        names = terms_of(" ".join(speakers))
        told = (one.text for one in tellings if one.record.kind != "skill")
        own_words = (word for record in named for c in clauses(record.text) for word in c.words())
        trace = Trace(
            Facts.of(self.salt, told, speakers=names), {spelling(word.text) for word in own_words}
        )
        anywhere: list[Clause] = []
        nearby = [clause for one in tellings for clause in clauses(one.text)]
        for telling in tellings:
            own = cited[telling.record.id]
            said = self._words_behind(trace, telling, own, ancestry, names)
            anywhere += filter(_is_distinctive, said)
            nearby += said
            if telling.is_certain and telling.record not in named:
                self._note_erasable(trace, telling, clauses(telling.record.text), names)
            for thread, entry in own:
                self._note_source(trace, thread, entry, is_cited=telling.is_certain)
        trace.facts = trace.facts.knowing(anywhere, nearby)
        return trace

    def _cited(
        self, tellings: Sequence[Telling], only_thread: str | None
    ) -> dict[str, list[tuple[str, Entry]]]:
        """By memory, each of its messages with its thread."""
        anchors = {
            one.record.id: [a for a in one.record.sources if only_thread in (None, a.thread)]
            for one in tellings
            if one.record.has_own_sources
        }
        wanted = list(dict.fromkeys(anchor for own in anchors.values() for anchor in own))
        require_few("messages", len(wanted))
        found = {pair[1].header.item: pair for pair in self.lineage.cited(self.place, wanted)}
        cited = {id: [found[a.item] for a in own if a.item in found] for id, own in anchors.items()}
        return defaultdict(list, cited)

    def _words_behind(
        self,
        trace: Trace,
        telling: Telling,
        cited: Sequence[tuple[str, Entry]],
        ancestry: Ancestry,
        speakers: Terms,
    ) -> list[Clause]:
        if not cited:
            return []
        beside = self.transaction.citing_the_same(telling.record)
        others = [record.text for record in beside if record.id not in ancestry.tellings]
        rest = terms_of(telling.record.text) - terms_of(telling.text)
        facts = Facts.of(self.salt, [telling.text], terms_of(" ".join(others)) | rest | speakers)
        texts = [entry.text_with_secrets for _, entry in cited]
        told = [[c for c in clauses(text) if _tells(facts, telling, c)] for text in texts]
        found = facts.cues_in(frozenset().union(*(c.terms for own in told for c in own)))
        wanted = facts.cues_in(terms_of(undated(telling.text)))
        is_in_its_words = 2 * len(found) >= len(wanted) or len(found) >= _ENOUGH_CUES
        said: list[Clause] = []
        for text, own in zip(texts, told, strict=True):
            if not (own and is_in_its_words):
                own += self._by_meaning(telling.text, text, Facts.of(self.salt, others))
            if telling.is_certain:
                self._note_erasable(trace, telling, own, terms_of(" ".join(others)) | speakers)
            said += own
        return said

    def _by_meaning(self, fact: str, text: str, others: Facts) -> list[Clause]:
        """Where a memory is in other words, all that is not plainly about something else."""
        left = sentences(text)
        unexplained = [[c for c in sentence if not others.touches(c)] for sentence in left]
        left = list(filter(None, unexplained)) or left
        numbers = set(re.findall(r"\d+", fact))

        def is_apart(sentence: list[Clause]) -> bool:
            opening = text[max(sentence[0].start - 12, 0) : sentence[0].start + 12]
            said = set(re.findall(r"\d{3,}", undated(text_of(sentence, text))))
            return bool(said - numbers or _NEW_SUBJECT.search(opening))

        left = [sentence for sentence in left if not is_apart(sentence)] or left
        if 1 < len(left) <= _MOST_COMPARED:
            telling_words = " ".join(word.text for c in clauses(fact) for word in c.words())
            try:
                scores = self.likeness([telling_words], [text_of(one, text) for one in left])
                left = [
                    one for one, s in zip(left, scores, strict=True) if s > max(scores) - _MARGIN
                ]
            except Problem as problem:
                log.warning("More is withheld, for want of the embedder: %s", problem.detail)
        return [clause for sentence in left for clause in sentence]

    def _note_erasable(
        self, trace: Trace, telling: Telling, told: Iterable[Clause], spared: Terms
    ) -> None:
        """Each of the memory's own words goes from the clause that tells most of the fact.

        The same word may mean something else in the next: "I work at Acme. Acme's stock fell."
        """
        own = (word for clause in clauses(telling.text) for word in clause.words())
        named = {spelling(word.text) for word in own if not word.terms <= spared} & trace.spellings
        held = {c: named.intersection(spelling(word.text) for word in c.words()) for c in told}
        left = set(named)
        for clause in sorted(held, key=lambda clause: -len(held[clause])):
            if held[clause] & left or len(held[clause]) >= max(min(len(named), 3), 2):
                left -= held[clause]
                wording, words = trace.facts.digest(clause.wording), held[clause]
                spellings = frozenset(map(trace.facts.digest, words))
                trace.erasable[wording] = trace.erasable.get(wording, frozenset()) | spellings

    def _note_source(self, trace: Trace, thread: str, entry: Entry, *, is_cited: bool) -> None:
        if is_cited or entry.header.item not in trace.sources:
            trace.sources[entry.header.item] = Source(
                thread=self.place.in_thread(thread).thread,
                seq=entry.seq,
                identity=identity_of(entry.id, entry.header.created_at),
                is_cited=is_cited,
            )


def _tells(facts: Facts, telling: Telling, clause: Clause) -> bool:
    """In a message that a memory cites, two of its terms are enough."""
    cues = len(facts.cues_in(clause.terms))
    is_anothers = subjects.mentions_another(clause.text) and not subjects.is_about_another(
        telling.text
    )
    return facts.touches(clause) or (
        not is_anothers and (cues >= 2 or 2 * cues > len(clause.terms))
    )


def _is_distinctive(clause: Clause) -> bool:
    """A shorter clause, such as "love dancing", is said of too many things."""
    return len(clause.terms) >= 3 or (len(clause.terms) == 2 and clause.wording.count(" ") >= 4)
