"""Forgetting in memories. One that was not named keeps its id and its other facts."""

from collections.abc import Sequence
from dataclasses import replace

from longthread.features.agents import privacy
from longthread.features.forgetting.ancestry import Ancestry
from longthread.features.forgetting.clauses import terms_of
from longthread.features.forgetting.cut import Cut, edited_text, within
from longthread.features.forgetting.report import Change, Holder
from longthread.features.forgetting.target import Target
from longthread.features.memories.record import Record, wording
from longthread.features.memories.transaction import Transaction
from longthread.values import limits
from longthread.values.address import Hidden, Place

_WITHHELD = "withheld: it tells a forgotten fact"


def is_spared(target: Target, record: Record) -> bool:
    return record.is_applications and (target.spares_given or (target.by_model and record.standing))


def forget_named(
    transaction: Transaction, target: Target, named: Sequence[Record], ancestry: Ancestry
) -> None:
    """Delete them with all that was drawn from them, and see that no ancestor stands in."""
    transaction.delete(record.item for record in named)
    transaction.keep_forgotten(named)
    for record in ancestry.retired:
        _keep_retired(transaction, record)
    for telling in ancestry.tellings.values():
        if not (target.by_model and is_spared(target, telling.record)):
            forget_in(transaction, target, telling.record.item, is_near=True)


def forget_in(
    transaction: Transaction, target: Target, item: str, *, is_near: bool = False
) -> None:
    """`is_near` is for one that a forgotten memory was drawn from."""
    for record in transaction.load([item]):
        cut = Cut(target, record.withheld, is_near=is_near, is_cited=is_near)
        given = within(2 * limits.MEMORY_CHARACTERS, edited_text, record.given_text, cut.erase)
        if given != record.given_text and not terms_of(given):
            _delete_alone(transaction, record)
            continue
        is_changed = (given, cut.passages) != (record.given_text, record.withheld)
        if not (is_changed or target.is_phrase):
            continue
        labels = Cut(target, is_near=True)
        changes = {
            **(wording(given, cut.passages) if is_changed else {}),
            "entities": tuple(name for name in record.entities if labels.remove(name) == name),
            "changes": tuple(
                change.model_copy(update={"reason": labels.remove(change.reason)})
                for change in record.changes
            ),
        }
        # Only a skill's metadata is shown to models.
        if target.is_phrase or record.kind == "skill":
            changes["metadata"] = labels.data(record.metadata, limits.METADATA_BYTES)
        transaction.amend(record, **changes)
        _follow_status(transaction, item)


def _keep_retired(transaction: Transaction, before: Record) -> None:
    """What a forgotten memory replaced is no truer for that, so it does not become active again."""
    for record in transaction.load([before.item]):
        if (before.status, record.status) == ("superseded", "active"):
            transaction.amend(record, changes=before.changes)


def seen(place: Place, target: Target, records: list[Record]) -> list[Record]:
    """Those that the asker may see."""
    hidden = Hidden(target.hidden, have_written=True)
    return privacy.visible(replace(place, hidden=hidden), records)


def holders(place: Place, target: Target, transaction: Transaction) -> dict[str, Holder]:
    """The memories whose words the plan changes, and that the asker may see, by item."""
    changed = {
        old.item: (old, new)
        for old, new in transaction.changes
        if old and not (new and new.words == old.words)
    }
    visible = seen(place, target, [old for old, _ in changed.values()])
    return {record.item: _holder(*changed[record.item]) for record in visible}


def _holder(old: Record, new: Record | None) -> Holder:
    added = [passage for passage in (new.withheld if new else ()) if passage not in old.withheld]
    change: Change = "edited" if new else "deleted"
    if new and new.given_text == old.given_text and new.withheld != old.withheld:
        change = "withheld" if added else "released"
    return Holder(kind="memory", thread=old.thread, id=old.id, change=change, passages=added)


def _delete_alone(transaction: Transaction, record: Record) -> None:
    """Its children lose only the words that they hold themselves."""
    for child in transaction.load_ids(record.children):
        transaction.amend(child, parents=tuple(id for id in child.parents if id != record.id))
    outdated = transaction.load_ids(record.supersedes)
    transaction.delete([record.item])
    for old in outdated:
        _keep_retired(transaction, old)


def _follow_status(transaction: Transaction, item: str) -> None:
    """One that is withheld whole has nothing to add to a prompt."""
    for record in transaction.load([item]):
        is_blank = bool(record.withheld) and not terms_of(record.text)
        if is_blank and record.status == "active":
            transaction.set_status(item, "archived", _WITHHELD)
        elif not is_blank and record.changes and record.changes[-1].reason == _WITHHELD:
            transaction.set_status(item, "active", "it is no longer withheld")
