"""The promises, checked against one resource's history.

Calls overlap, so each rule speaks only of what is certain: A is before B if A ended before B began.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from tests.faults import linearizability
from tests.faults.history import TOKEN, Call, Outcome, Violation, marks_in, owner_of
from tests.faults.lives import Clone, Life, clones_in, lives_in

_APPENDS = ("append", "import_messages", "import_again", "merge")
_MESSAGE_LISTS = ("list_messages", "tool_list_messages")
_CLONE_READS = ("clone_messages", "clone_memories")
# These show one thread, so no copy elsewhere excuses a deleted word in them.
_THREAD_READS = (*_MESSAGE_LISTS, *_CLONE_READS, "pop")
_MODELS_READS = ("context", "search", "shared_read", "tool_")
_DOCUMENT_WRITES = ("patch", "swap", "tool_patch", "import_document", "patch_store", "swap_store")


def check(history: Sequence[Call]) -> Iterator[Violation]:
    clones = clones_in(history)
    lives = lives_in(history, list(clones.values()))
    pops = [call for call in history if call.kind == "pop"]
    blind = [pop for pop in pops if pop.is_blind_pop]
    for call in history:
        if call.kind in _CLONE_READS:
            if call.is_done:
                yield from _clone_read(call, clones[call.thread], lives, blind)
            continue
        yield from _only_what_may_be_seen(call, lives)
        if call.kind.startswith((*_MODELS_READS, "list_memories")) and TOKEN in str(call.reply):
            yield Violation("secrets", f"{call} saw a token that was given in another thread")
        if call.kind == "resend" and call.is_done:
            yield from _stays_deleted(call, history)
        if call.kind in _MESSAGE_LISTS and call.is_done:
            yield from _message_list(call, lives, blind)
        elif call.kind == "list_memories" and call.is_done:
            yield from _memory_list(call, lives, blind)
        elif call.kind == "import_messages" and call.is_done:
            yield from _all_counted(call, lives, blind)
    yield from _once("the pops", [mark for pop in pops for mark in pop.removes])
    yield from linearizability.check(history)


def _stays_deleted(resend: Call, history: Sequence[Call]) -> Iterator[Violation]:
    """It counts as having started when its message was first sent. An erasure forgets all."""
    erasures = (call for call in history if call.kind == "erase" and call.may_have_happened)
    is_erased = any(resend.started < one.ended and one.started < resend.ended for one in erasures)
    if not (is_erased or resend.reply["items"][0].get("deleted")):
        yield Violation("deletion", f"{resend} brought a deleted message back")


def _message_list(read: Call, lives: dict[str, Life], blind: Sequence[Call]) -> Iterator[Violation]:
    listed = [marks_in(item["message"]["content"])[0] for item in read.reply["items"]]
    owed = {
        mark: life
        for mark, life in lives.items()
        if life.write.kind in (*_APPENDS, "edit") and life.write.thread == read.thread
    }
    yield from _once(read, listed)
    if last := read.fields.get("last"):
        if len(listed) > last:
            yield Violation("no phantom", f"{read} has more than the clone asked for")
        owed = _from_seq(owed, min((item["seq"] for item in read.reply["items"]), default=math.inf))
    yield from _none_lost(read, listed, owed, [pop for pop in blind if pop.thread == read.thread])
    yield from _in_order(read, listed, lives)


def _from_seq(lives: dict[str, Life], first: float) -> dict[str, Life]:
    """A clone of a thread's last messages has no gap, from the first that it took."""
    return {
        mark: life
        for mark, life in lives.items()
        if life.write.kind == "append" and life.write.is_done
        if life.write.reply["items"][life.write.wrote.index(mark)]["seq"] >= first
    }


def _memory_list(read: Call, lives: dict[str, Life], blind: Sequence[Call]) -> Iterator[Violation]:
    facts, observed = [], defaultdict(list)
    for item in read.reply["items"]:
        if item["kind"] == "fact":
            facts += marks_in(item["text"])
        elif item["kind"] == "observation":
            observed[item["thread"]] += marks_in(item["text"])
    for marks in (facts, *observed.values()):
        yield from _once(read, marks)
    stored = {mark: life for mark, life in lives.items() if life.write.kind.endswith("store_fact")}
    imported = {
        mark: life
        for mark, life in lives.items()
        if life.write.kind == "import_messages" and mark == life.write.wrote[0]
    }
    yield from _none_lost(read, facts, stored, [])
    yield from _none_lost(read, facts, imported, blind)


def _clone_read(
    read: Call, clone: Clone, lives: dict[str, Life], blind: Sequence[Call]
) -> Iterator[Violation]:
    """A clone shows nothing, or for good what a list of its source could have as it was made."""
    if read.saw and clone.call.outcome is Outcome.TURNED_AWAY:
        yield Violation("no phantom", f"{read} saw a clone that was turned away")
    if read.saw and clone.gone_by < read.started:
        yield Violation("deletion", f"{read} saw a clone deleted by {clone.gone_by:.3f}")
    of_source = replace(
        read,
        fields={**read.fields, **clone.call.fields},
        started=clone.call.started,
        ended=min(clone.made_by, read.ended),
    )
    yield from _only_what_may_be_seen(of_source, lives)
    if read.kind == "clone_memories":
        yield from _once(read, marks_in(" ".join(item["text"] for item in read.reply["items"])))
    elif read.saw or (clone.made_by < read.started and read.ended < clone.safe_until):
        yield from _message_list(of_source, lives, blind)


def _all_counted(call: Call, lives: dict[str, Life], blind: Sequence[Call]) -> Iterator[Violation]:
    """Its ids are new, so a record that it reports as existing was counted by a repeat.

    Under retention, a fact whose message is removed before the fact arrives is left out.
    """
    owed = Counter(record["type"] for record in call.fields["records"])
    is_source_gone = lives[call.wrote[0]].safe_until < call.ended or any(
        pop.thread == call.thread and pop.started < call.ended and call.started < pop.ended
        for pop in blind
    )
    if is_source_gone and "memory_expired" in [
        warning["code"] for warning in call.reply.get("warnings", [])
    ]:
        owed -= Counter(memory=1)
    if call.reply["added"] != owed:
        yield Violation("once", f"{call} was told {call.reply}")


def _only_what_may_be_seen(call: Call, lives: dict[str, Life]) -> Iterator[Violation]:
    for mark in sorted(call.saw):
        life = lives.get(mark)
        if owner_of(mark) != call.resource.number:
            yield Violation("isolation", f"{call} saw {mark}, which is another resource's")
        elif not life or not life.write.may_have_happened or call.ended < life.write.started:
            yield Violation("no phantom", f"{call} saw {mark}, which had not been written")
        elif life.write.kind == "append_private" and call.kind.startswith(_MODELS_READS):
            yield Violation("isolation", f"{call} saw {mark}, which is a private agent's")
        elif _is_hidden_from(call, life):
            yield Violation("isolation", f"{call} saw {mark}, which is a hidden thread's")
        elif life.write.kind in _DOCUMENT_WRITES and call.kind == "shared_read":
            yield Violation("isolation", f"{call} saw {mark}, which the team does not share")
        elif (
            at := life.gone_by if call.kind in _THREAD_READS else life.all_gone_by
        ) < call.started:
            yield Violation("deletion", f"{call} saw {mark}, deleted by {at:.3f}")


def _is_hidden_from(read: Call, life: Life) -> bool:
    since, until = life.hidden
    is_elsewhere = read.kind.startswith((*_MODELS_READS, "list_memories"))
    return is_elsewhere and since < read.started and read.ended < until


def _once(where: object, marks: list[str]) -> Iterator[Violation]:
    if doubled := [mark for mark, times in Counter(marks).items() if times > 1]:
        yield Violation("once", f"{where} had {doubled} more than once")


def _none_lost(
    read: Call, listed: list[str], owed: dict[str, Life], blind: Sequence[Call]
) -> Iterator[Violation]:
    assert read.reply["next_cursor"] is None, "a round outgrew one page"
    missing = [mark for mark, life in owed.items() if mark not in listed and life.spans(read)]
    if len(missing) > sum(pop.started < read.ended for pop in blind):
        yield Violation("no lost write", f"{read} lacks {missing}")


def _in_order(read: Call, listed: list[str], lives: dict[str, Life]) -> Iterator[Violation]:
    seqs = [item["seq"] for item in read.reply["items"]]
    if any(earlier >= later for earlier, later in pairwise(seqs)):
        yield Violation("order", f"{read} has seqs that do not rise: {seqs}")
    latest_start, first_seqs = 0.0, {}
    for mark, item in zip(listed, read.reply["items"], strict=True):
        if mark not in lives:
            continue
        write = lives[mark].write
        at = write.wrote.index(mark)
        if write.thread != read.thread:
            yield Violation("isolation", f"{read} has {mark}, which is another thread's")
        receipts = write.reply.get("items") if write.is_done else None
        if receipts and receipts[at] != {"id": item["id"], "seq": item["seq"]}:
            yield Violation("order", f"{read} has {mark} at {item['seq']}, against its receipt")
        if first_seqs.setdefault(id(write), item["seq"] - at) != item["seq"] - at:
            yield Violation("order", f"{read} has the messages of {write} apart")
        # An edit takes the place of the message that it replaces.
        if write.kind in _APPENDS:
            if write.ended < latest_start:
                yield Violation("order", f"{read} has {mark} behind a later append")
            latest_start = max(latest_start, write.started)
