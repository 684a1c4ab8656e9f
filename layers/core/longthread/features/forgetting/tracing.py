"""From memories to the facts that they tell, and to the words in the messages behind them."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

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
from longthread.features.forgetting.target import Source, Target, identity_of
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


class Trace:
    """Finds which words of their sources some named memories were drawn from."""

    def __init__(
        self,
        lineage: LineageReader,
        likeness: Likeness,
        place: Place,
        transaction: Transaction,
        asked: Target,
        named: Sequence[Record],
    ) -> None:
        self._likeness, self._place, self._transaction = likeness, place, transaction
        self._asked, self._named = asked, named
        # One for all of a resource's, so that a write need digest its own words only once.
        self._salt = transaction.generation
        self.ancestry = Ancestry.of(transaction, named, self._salt)
        self._cited = self._read_cited(lineage)
        # A memory names who told it, as does many a greeting.
        said_by = (entry.message for own in self._cited.values() for _, entry in own)
        speakers = {message.speaker for message in said_by if message.speaker != message.role}
        self._speakers = terms_of(" ".join(speakers))
        # Of the words of the memories that were named. No other word is erased.
        own_words = (word for record in named for c in clauses(record.text) for word in c.words())
        self._spellings = {spelling(word.text) for word in own_words}
        # See `Target.erasable`.
        self._erasable: dict[str, frozenset[str]] = defaultdict(frozenset)

    def completed_target(self) -> Target:
        """With all that is known of the facts before the resource is searched for them."""
        asked, tellings = self._asked, self.ancestry.tellings.values()
        said = [clause for telling in tellings for clause in self._words_behind(telling)]
        for telling in tellings:
            if telling.is_certain and telling.record not in self._named:
                self._note_erasable(telling, clauses(telling.record.text), self._speakers)
        told = (telling.text for telling in tellings if telling.record.kind != "skill")
        facts = Facts.of(self._salt, told, speakers=self._speakers)
        own = [clause for telling in tellings for clause in clauses(telling.text)]
        # A hidden thread's memories have marks, and never reach the model.
        judged = (one.text for one in self._named if one.kind != "skill" and not one.marks)
        changes = {
            "sought": facts.knowing(list(filter(_is_distinctive, said)), own + said),
            "sources": self._sources(),
            "erasable": {} if asked.by_model or asked.spares_given else dict(self._erasable),
            "unjudged": () if asked.spares_given else tuple(judged),
        }
        return asked.model_copy(update=changes)

    def _read_cited(self, lineage: LineageReader) -> dict[str, list[tuple[str, Entry]]]:
        """By memory, each of its messages with its thread."""
        records = (telling.record for telling in self.ancestry.tellings.values())
        anchors = {
            record.id: [a for a in record.sources if self._asked.reaches(self._place, a.thread)]
            for record in records
            if record.has_own_sources
        }
        wanted = list(dict.fromkeys(anchor for own in anchors.values() for anchor in own))
        require_few("messages", len(wanted))
        found = {pair[1].header.item: pair for pair in lineage.cited(self._place, wanted)}
        return {id: [found[a.item] for a in own if a.item in found] for id, own in anchors.items()}

    def _sources(self) -> tuple[Source, ...]:
        sources: dict[str, Source] = {}
        for id, cited in self._cited.items():
            is_cited = self.ancestry.tellings[id].is_certain
            for thread, entry in cited:
                if is_cited or entry.header.item not in sources:
                    sources[entry.header.item] = Source(
                        thread=self._place.in_thread(thread).thread,
                        seq=entry.seq,
                        identity=identity_of(entry.id, entry.header.created_at),
                        is_cited=is_cited,
                    )
        return tuple(sources.values())

    def _words_behind(self, telling: Telling) -> list[Clause]:
        if not (cited := self._cited.get(telling.record.id)):
            return []
        beside = self._transaction.citing_the_same(telling.record)
        others = [record.text for record in beside if record.id not in self.ancestry.tellings]
        spared = terms_of(" ".join(others)) | self._speakers
        rest = terms_of(telling.record.text) - terms_of(telling.text)
        facts = Facts.of(self._salt, [telling.text], spared | rest)
        texts = [entry.text_with_secrets for _, entry in cited]
        told = [[c for c in clauses(text) if _tells(facts, telling, c)] for text in texts]
        found = facts.cues_in(frozenset().union(*(c.terms for own in told for c in own)))
        wanted = facts.cues_in(terms_of(undated(telling.text)))
        is_in_its_words = 2 * len(found) >= len(wanted) or len(found) >= _ENOUGH_CUES
        said: list[Clause] = []
        for text, own in zip(texts, told, strict=True):
            if not (own and is_in_its_words):
                own += self._by_meaning(telling.text, text, Facts.of(self._salt, others))
            if telling.is_certain:
                self._note_erasable(telling, own, spared)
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
                scores = self._likeness([telling_words], [text_of(one, text) for one in left])
                left = [
                    one for one, s in zip(left, scores, strict=True) if s > max(scores) - _MARGIN
                ]
            except Problem as problem:
                log.warning("More is withheld, for want of the embedder: %s", problem.detail)
        return [clause for sentence in left for clause in sentence]

    def _note_erasable(self, telling: Telling, told: Iterable[Clause], spared: Terms) -> None:
        """Each of the memory's own words goes from the clause that tells most of the fact.

        The same word may mean something else in the next: "I work at Acme. Acme's stock fell."
        """
        own = (word for clause in clauses(telling.text) for word in clause.words())
        named = {spelling(word.text) for word in own if not word.terms <= spared} & self._spellings
        held = {c: named.intersection(spelling(word.text) for word in c.words()) for c in told}
        left, digest = set(named), Facts(salt=self._salt).digest
        for clause in sorted(held, key=lambda clause: -len(held[clause])):
            if held[clause] & left or len(held[clause]) >= max(min(len(named), 3), 2):
                left -= held[clause]
                self._erasable[digest(clause.wording)] |= frozenset(map(digest, held[clause]))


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
