"""What a reflection does to the memories that it was shown."""

from collections.abc import Sequence

from longthread.features.memories import authority
from longthread.features.memories.dependents import instruction_terms, telling_terms
from longthread.features.memories.record import LAPSED, PRIORITIES, Anchor, Record
from longthread.features.memories.transaction import NewMemory, Transaction
from longthread.features.observation.replies import Answer, Draft, Skill
from longthread.values import clock, jsontext, limits
from longthread.values.jsontext import JsonObject

# Lineage leads to the rest. Carrying all would make each generation's record larger.
_SOURCES_KEPT = 20
_STANDS_IN_MOST = 20


def in_order_said(records: Sequence[Record]) -> list[Record]:
    return sorted(records, key=lambda record: (record.said_at, record.number))


def apply(
    transaction: Transaction, shown: Sequence[Record], answer: Answer, fade_ms: int, *, across: bool
) -> list[Record]:
    """Write the new, and retire what they replace and what has lapsed. Answers the new."""
    made = [
        merge(transaction, draft, shown, fade_ms, across=across)
        for draft in answer.memories
        if [shown[at].text for at in draft.sources] != [draft.text]
    ]
    for at, reason in answer.lapsed.items():
        [record] = transaction.load([shown[at].item])
        if record.status == "active" and _may_lapse(record, shown):
            transaction.set_status(record.item, "archived", LAPSED + reason)
    return [record for record in made if record]


def archive_passed_over(transaction: Transaction, shown: Sequence[Record], answer: Answer) -> None:
    named = answer.keep.union(answer.lapsed, *(draft.sources for draft in answer.memories))
    for at, record in enumerate(shown):
        if at not in named and not _is_protected(record):
            transaction.set_status(record.item, "archived", "left out of a reflection")


def merge(
    transaction: Transaction, draft: Draft, shown: Sequence[Record], fade_ms: int, *, across: bool
) -> Record | None:
    """Write one reflection in place of the memories that the draft cites."""
    text, parents = draft.text, in_order_said([shown[at] for at in draft.sources])
    named = [shown[at] for at in draft.outdated or ()]
    # Where the model does not say which still hold, only the last word is sure to.
    outdated = (parents[:-1] or parents) if draft.outdated is None else named
    withdrawn = [old for old in named if any(_overrules(news, old) for news in parents)]
    if rules := [parent for parent in parents if parent.standing and parent not in withdrawn]:
        # An instruction stays in its own words. It can only take the place of what it overrules.
        if not (outdated := [old for old in named if _overrules(rules[-1], old)]):
            return None
        text, parents = rules[-1].text, in_order_said([*outdated, rules[-1]])
    holding = [parent for parent in parents if parent not in outdated] or parents
    # A merge is no better than the weakest word in it, and an outsider's may be anywhere in it.
    doubtful = [parent for parent in parents if parent.is_outsiders and text != holding[-1].text]
    word = authority.weakest((*doubtful, *holding, *lenders(text, parents, shown)))
    # It expires with the first of its parents, so those that last longer stay beside it.
    expires_at = min((parent.expires_at for parent in holding if parent.expires_at), default=None)
    ending = (parent for parent in parents if parent in outdated or parent.expires_at == expires_at)
    if not (replaced := [parent for parent in ending if authority.may_retire(word, parent)]):
        return None
    entities = {name.casefold(): name for parent in parents for name in parent.entities}
    threads = [name for parent in parents for name in (parent.thread, *parent.stands_in) if name]
    priority = draft.priority or max((parent.priority for parent in replaced), key=PRIORITIES.index)
    supersedes = [parent.id for parent in outdated if parent in replaced]
    own: JsonObject = {"conflict": True} if draft.conflict else {}
    memory = NewMemory(
        kind="reflection",
        text=text,
        priority=authority.priority_for(word.vouched_by, priority),
        standing=bool(rules),
        vouched_by=word.vouched_by,
        speaker=word.speaker,
        in_company=word.in_company,
        occurred_at=draft.date or holding[-1].occurred_at,
        said_at=parents[-1].said_at,
        expires_at=expires_at,
        thread=None if across else parents[0].thread,
        thread_generation=None if across else parents[0].thread_generation,
        stands_in=list(dict.fromkeys(threads))[-_STANDS_IN_MOST:] if across else (),
        entities=draft.entities or list(entities.values())[:16],
        sources=sources_of(parents),
        supersedes=supersedes,
        metadata=shared_metadata([parent.metadata for parent in parents], own),
        profiled=not (supersedes or own) and all(parent.profiled for parent in parents),
        fade_ms=fade_ms,
    )
    record = transaction.correct(memory, parents)
    for parent in replaced:
        reason = f"replaced by {record.id}"
        transaction.set_status(parent.item, "superseded", reason, serves_own_thread=across)
    return record


def add_skill(
    transaction: Transaction, skill: Skill, shown: Sequence[Record], known: Sequence[Record]
) -> None:
    """A skill needs two successes. It replaces an earlier one of its name, which counts as one."""
    parents = [shown[at] for at in skill.sources]
    steps = (f"{number}. {step}" for number, step in enumerate(skill.steps, start=1))
    text = "\n".join((f"{skill.name}:", skill.when, *steps))
    earlier = [record for record in known if record.metadata.get("name") == skill.name]
    # A page that describes a procedure is no success, however often it is fetched.
    occasions = {parent.sources or parent.id for parent in parents if not parent.is_outsiders}
    if len(occasions) < (1 if earlier else 2) or any(record.text == text for record in earlier):
        return
    own: JsonObject = {"name": skill.name, "when": skill.when}
    memory = NewMemory(
        kind="skill",
        text=text,
        priority="high",
        occurred_at=max(parent.said_at for parent in parents),
        sources=sources_of(parents),
        metadata=shared_metadata([parent.metadata for parent in parents], own),
    )
    record = transaction.add(memory, [*parents, *earlier])
    for old in earlier:
        transaction.set_status(old.item, "superseded", f"replaced by {record.id}")


def lenders(text: str, cited: Sequence[Record], shown: Sequence[Record]) -> list[Record]:
    """The memories that gave the text most of its other words, though the model cites none."""
    unexplained = telling_terms(text).difference(*(telling_terms(source.text) for source in cited))
    least = max(len(unexplained) // 2 + 1, 2)
    others = (record for record in shown if record not in cited and len(unexplained) >= least)
    return [record for record in others if len(unexplained & telling_terms(record.text)) >= least]


def sources_of(parents: Sequence[Record]) -> list[Anchor]:
    sources = dict.fromkeys(source for parent in parents for source in parent.sources)
    return list(sources)[-_SOURCES_KEPT:]


def shared_metadata(sources: Sequence[JsonObject], own: JsonObject | None = None) -> JsonObject:
    """A memory inherits the fields that all its sources have, with the same value."""
    shared = {
        name: value
        for name, value in sources[0].items()
        if name != "conflict" and all(name in other for other in sources)
        if len({jsontext.canonical(other[name]) for other in sources}) == 1
    } | (own or {})
    size = jsontext.wire_size(jsontext.dump(shared))
    fits = len(shared) <= limits.METADATA_FIELDS and size <= limits.METADATA_BYTES
    return shared if fits or not own else own


def _overrules(news: Record, old: Record) -> bool:
    is_later = (news.said_at, news.number) > (old.said_at, old.number)
    return is_later and authority.may_retire(news, old)


def _may_lapse(record: Record, shown: Sequence[Record]) -> bool:
    """A plan whose day has come may, and whatever an equal word has since spoken of."""
    if record.said_at < record.occurred_at <= clock.now() and not record.standing:
        return True
    terms = instruction_terms(record.text)
    bearing = [other for other in shown if not terms.isdisjoint(telling_terms(other.text))]
    if any(_overrules(other, record) and not other.standing for other in bearing):
        return True
    # Otherwise only time can have ended it, and no weaker word may be what prompted the model.
    outsiders = (other for other in shown if other.is_outsiders and _is_protected(record))
    doubtful = (not authority.may_retire(other, record) for other in (*bearing, *outsiders))
    return not record.standing and not any(doubtful)


def _is_protected(record: Record) -> bool:
    return record.standing or record.priority == "high" or record.kind == "fact"
