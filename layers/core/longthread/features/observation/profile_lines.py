"""What the model's revision does to the lines of the profile.

A line's parents are the memories that it was drawn from, and never an earlier line. So deleting or
correcting one of them finds the line in one step, however often it has been revised.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import MAXYEAR, datetime, timedelta

from longthread.features.agents.settings import ProfileSettings
from longthread.features.memories import authority, dependents, profile
from longthread.features.memories.dependents import telling_terms
from longthread.features.memories.line import Line
from longthread.features.memories.record import LAPSED, PRIORITIES, Record
from longthread.features.memories.transaction import NewMemory, Transaction
from longthread.features.observation import reflection
from longthread.features.observation.model_work import ModelWork
from longthread.features.observation.queued import Queued
from longthread.features.observation.replies import Answer, Draft
from longthread.runtime import tokens
from longthread.values import clock, markup

# A line in this section lapses when nobody has spoken of its matter for so long.
_OPEN, _OPEN_LASTS = "open", timedelta(days=30)
# A plan's last day is over by then in every time zone.
_LAST_DAY_LASTS = timedelta(days=2)
_LAST_TO_GO = ("identity", "constraints")
_MANY_PARENTS = 20


def of_audience(transaction: Transaction, queued: Queued) -> list[Record]:
    return queued.audience.admit(_all(transaction, queued.work), with_views=True)


def revise(
    transaction: Transaction, queued: Queued, shown: Sequence[Record], answer: Answer
) -> None:
    settings = queued.work.settings.profile
    dependents.withdraw_lines(transaction, _strays(transaction, queued))
    old = [record for record in shown if record.is_view]
    news = [record for record in shown if not record.is_view]
    transaction.load_ids(id for line in old for id in line.parents)
    repeated = {draft.text for draft in answer.memories} & {line.text for line in old}
    made = [
        line
        for draft in answer.memories
        if draft.text not in repeated
        if (line := _write(transaction, draft, shown, settings, repeated))
    ]
    for at, reason in answer.lapsed.items():
        if (line := shown[at]).is_view and any(_gives_way(line, record) for record in news):
            transaction.set_status(line.item, "archived", LAPSED + reason)

    lines = [*of_audience(transaction, queued), *made]
    crowded_out = _beyond_room(transaction, lines, settings)
    for line in crowded_out:
        transaction.set_status(line.item, "archived", "the profile had no room for it")
    # What deserved a line and got none goes on following the profile, unless it would never lapse.
    left_out = {id for line in crowded_out if line.section != _OPEN for id in line.parents}
    for record in transaction.load(record.item for record in queued.new):
        if profile.may_draw_on(record) and record.id not in left_out and settings.sections:
            transaction.amend(record, profiled=True)


def _all(transaction: Transaction, work: ModelWork) -> list[Record]:
    lines = profile.in_order(work.resource_lines, work.settings.profile.names)
    return transaction.load(line.item for line in lines)


def _strays(transaction: Transaction, queued: Queued) -> list[Record]:
    """Lines that this audience no longer sees, since one of their sources has become private."""
    own, every = of_audience(transaction, queued), _all(transaction, queued.work)
    views = (line for line in every if line.is_view and line.current.status == "active")
    others = [line for line in views if line not in own]
    transaction.load_ids(id for line in others for id in line.parents)
    return [line for line in others if queued.audience.admit(transaction.load_ids(line.parents))]


def _write(
    transaction: Transaction,
    draft: Draft,
    shown: Sequence[Record],
    settings: ProfileSettings,
    repeated: set[str],
) -> Record | None:
    """Put a line in the place of those that the draft cites. None if it has passed already."""
    cited = [shown[at] for at in draft.sources]
    old = [record for record in cited if record.is_view]
    parents = reflection.in_order_said(_parents(transaction, draft.text, cited))
    word = authority.weakest((*cited, *reflection.lenders(draft.text, cited, shown)))
    section = _section(draft, old, settings)
    expires_at = _expiry(draft, section, parents)
    has_passed = bool(expires_at and expires_at <= clock.now())
    for line in old:
        if line.text not in repeated and _gives_way(line, word):
            if not has_passed:
                transaction.set_status(line.item, "superseded", "the profile was revised")
            elif line.expires_at:
                transaction.set_status(line.item, "archived", LAPSED + "it has passed")
    if has_passed:
        return None
    memory = NewMemory(
        kind="profile",
        section=section,
        text=markup.one_line(draft.text),
        priority=max((parent.priority for parent in parents), key=PRIORITIES.index),
        vouched_by=word.vouched_by or "user",
        speaker=word.speaker,
        in_company=word.in_company,
        occurred_at=parents[-1].said_at,
        said_at=parents[-1].said_at,
        expires_at=expires_at,
        sources=reflection.sources_of(parents),
        metadata=reflection.shared_metadata([parent.metadata for parent in parents]),
    )
    return transaction.add(memory, parents)


def _gives_way(line: Record, news: authority.Vouched) -> bool:
    # How a matter stands is often the assistant's to say. The memories behind the line stay.
    return authority.may_retire(news, line) or (line.section == _OPEN and not news.in_company)


def _parents(transaction: Transaction, text: str, cited: Sequence[Record]) -> list[Record]:
    ids = (id for record in cited for id in (record.parents if record.is_view else [record.id]))
    parents, terms = transaction.load_ids(ids), telling_terms(text)
    if len(parents) <= _MANY_PARENTS:
        return parents
    # Details leave a line over the years, and their sources may go with them.
    return [
        parent for parent in parents if parent in cited or terms & telling_terms(parent.text)
    ] or parents


def _section(draft: Draft, old: Sequence[Record], settings: ProfileSettings) -> str:
    names = {name.casefold(): name for name in settings.names}
    wanted = (name.casefold() for name in (draft.section, *(line.section for line in old)) if name)
    return next((names[name] for name in wanted if name in names), settings.names[0])


def _expiry(draft: Draft, section: str, parents: Sequence[Record]) -> datetime | None:
    """`parents` are in the order in which they were said."""
    ends = [parent.expires_at for parent in parents if parent.expires_at]
    now = clock.now()
    if draft.date and draft.date.year < MAXYEAR:
        last = draft.date + _LAST_DAY_LASTS
        # Elsewhere, a day in the past is more likely when a lasting fact began.
        ends += [last] if section == _OPEN or last > now else []
    elif section == _OPEN:
        planned = max(max(parent.said_at, parent.occurred_at) for parent in parents)
        ends.append(min(planned, now + 365 * _OPEN_LASTS) + _OPEN_LASTS)
    return min(ends, default=None)


def _beyond_room(
    transaction: Transaction, lines: Sequence[Record], settings: ProfileSettings
) -> list[Record]:
    """The lines that must go for the rest to fit, where the model has written too much."""
    shown, dropped = {line.item: line.line for line in lines}, list[Record]()
    room = settings.max_tokens if settings.sections else 0
    candidates = [line for line in lines if line.is_view]

    def age(line: Record) -> int:
        # What is known longest goes last. Of open matters, the latest does.
        numbers = [parent.number for parent in transaction.load_ids(line.parents)]
        return max(numbers) if line.section == _OPEN else -min(numbers)

    candidates.sort(
        key=lambda line: (line.vouched_by == "user", PRIORITIES.index(line.priority), age(line))
    )
    while candidates and _size(shown.values(), settings) > room:
        sizes = Counter[str | None]()
        for line in candidates:
            sizes[line.section] += shown[line.item].tokens * (
                1 if line.section in _LAST_TO_GO else 3
            )
        [(largest, _)] = sizes.most_common(1)
        dropped.append(next(line for line in candidates if line.section == largest))
        candidates.remove(dropped[-1])
        del shown[dropped[-1].item]
    return dropped


def _size(lines: Iterable[Line], settings: ProfileSettings) -> int:
    return tokens.count(profile.render(profile.in_order(lines, settings.names)))
