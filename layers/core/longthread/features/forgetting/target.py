"""What is to be forgotten, and how far that reaches."""

import json
import secrets
from datetime import datetime

from pydantic import AliasChoices, Field

from longthread.features.forgetting.clauses import clauses, spelling
from longthread.features.forgetting.facts import Facts
from longthread.features.forgetting.phrase import Phrase
from longthread.language.splitting import Span
from longthread.values import clock
from longthread.values.address import Place, agent_digest, digest
from longthread.values.wire import Model, Time

ID_PREFIX = "fgt_"


def start_of_id(at_ms: int) -> str:
    """Ids sort by time."""
    return f"{ID_PREFIX}{at_ms:012x}"


class Source(Model):
    """A message that is known to tell a fact."""

    # Its thread's digest.
    thread: str
    seq: int
    identity: str
    # Whether a forgotten memory cites it. Words are erased from no other.
    is_cited: bool = False


class Undoing(Model):
    """Show again what another forgetting withheld: everywhere, or in one message."""

    forgetting: str
    message: str | None = None


class Target(Model):
    """One forgetting. It holds digests, and outlives its job, so that late copies are caught."""

    id: str = Field(default_factory=lambda: start_of_id(clock.now_ms()) + secrets.token_hex(4))
    sought: Phrase | Facts | Undoing = Field(
        validation_alias=AliasChoices("sought", "words"), serialization_alias="words"
    )
    asked_at: Time = Field(default_factory=lambda: clock.now())
    sources: tuple[Source, ...] = ()
    # For each clause of a cited message that loses words, the spellings of those. All are digests.
    erasable: dict[str, frozenset[str]] = Field(default={})
    # The facts in clear, until the embedder and any model have judged what may tell them.
    unjudged: tuple[str, ...] = ()
    # The digest of the one thread that may be changed.
    only_thread: str | None = None
    # Whether a model asked. No tool reaches what another agent keeps private.
    by_model: bool = False
    # Set for a deletion: it leaves the application's other memories, and asks no model.
    spares_given: bool = False
    # The digests of the private agents whom the asker may not see. Theirs is never counted.
    hidden: frozenset[str] = frozenset()

    @classmethod
    def load(cls, stored: str) -> "Target":
        return cls.model_validate(json.loads(stored))

    @property
    def is_phrase(self) -> bool:
        return isinstance(self.sought, Phrase)

    def erased(self, text: str, *, is_cited: bool) -> list[Span]:
        """Where the words stand that the caller named."""
        if isinstance(self.sought, Phrase):
            return self.sought.spans(text)
        if not (is_cited and self.erasable and isinstance(facts := self.sought, Facts)):
            return []
        spans: list[Span] = []
        for clause in clauses(text):
            spellings, is_in_a_run = self.erasable.get(facts.digest(clause.wording), ()), False
            for word in clause.words() if spellings else ():
                if is_named := facts.digest(spelling(word.text)) in spellings:
                    # The small words between two go with them: "live at 12 Elm Street".
                    is_joined = is_in_a_run or (spans and word.start < spans[-1][1])
                    spans.append((spans.pop()[0] if is_joined else word.start, word.end))
                is_in_a_run = is_named
        return spans

    def reaches(self, place: Place, thread: str | None) -> bool:
        """`thread` is a name, or None for what belongs to no thread."""
        return not self.only_thread or self.only_thread == place.in_thread(thread or "").thread

    def hides(self, *agents: str) -> bool:
        return not self.hidden.isdisjoint(map(agent_digest, agents))

    def may_change(self, *agents: str) -> bool:
        return not (self.stays_in_sight and self.hides(*agents))

    @property
    def stays_in_sight(self) -> bool:
        return self.by_model or isinstance(self.sought, Undoing)

    def spares(self, said_at: datetime) -> bool:
        """A user may tell a fact again. A phrase goes from all that is written before the end."""
        return isinstance(self.sought, Facts) and self.asked_at < said_at <= clock.now()


def identity_of(message_id: str, created_at: datetime) -> str:
    """The same for a message and for its copy in a clone."""
    return digest(message_id, clock.rfc3339(created_at), length=16)
