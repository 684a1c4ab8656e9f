"""Each check, on the smallest history that breaks its promise."""

import pytest

from tests.faults import checks
from tests.faults.history import Call, Outcome, Resource
from tests.faults.log import faults_in
from tests.rig.talk import user

ANN = Resource(1, "north", "ann", "key")
A, B, FOREIGN = "z1x0x1", "z1x0x2", "z2x0x1"


def call(kind, at, reply, outcome=Outcome.DONE, lasts=1, removes=(), **fields):
    fields = {"thread": "main", **fields}
    return Call(kind, ANN, fields, at, at + lasts, outcome, reply, 1, removes=removes)


def append(at, mark, seq, **how):
    return call("append", at, {"items": [{"id": mark, "seq": seq}]}, messages=[user(mark)], **how)


def listing(at, *seen, kind="list_messages", **how):
    items = [{"id": mark, "seq": seq, "message": user(mark)} for mark, seq in seen]
    return call(kind, at, {"items": items, "next_cursor": None}, **how)


def facts(at, *marks, kind="list_memories", **how):
    items = [{"kind": "fact", "text": mark} for mark in marks]
    return call(kind, at, {"items": items, "next_cursor": None}, **how)


def delete(at, mark, **how):
    return call("delete_message", at, {}, removes=(mark,), **how)


def search(at, mark):
    return call("tool_search", at, {"items": [{"text": mark}]})


def clone(at, ready=True, **how):
    return call("clone", at, {"ready": ready}, new_thread="copy", **how)


def cloned(at, *seen):
    return listing(at, *seen, kind="clone_messages", thread="copy")


def cloned_memories(at, *marks):
    return facts(at, *marks, kind="clone_memories", thread="copy")


def delete_clone(at, **how):
    return call("delete_clone", at, {}, thread="copy", **how)


def imported(at, mark, added=1, kind="import_messages", **how):
    records = [{"type": "message", "thread": "main", "message": user(mark)}]
    return call(kind, at, {"added": {"message": added}}, records=records, **how)


def imported_document(at, mark, added):
    return call("import_document", at, {"added": added}, records=[{"value": {"last": mark}}])


def tool_patch(at, mark, revision):
    return call("tool_patch", at, {"revision": revision}, arguments={"patch": {"last": mark}})


def tool_fact(at, mark):
    return call("tool_store_fact", at, {"stored": "m"}, arguments={"text": mark})


def patch(at, mark, revision, **how):
    reply = {"revision": revision, "value": {"last": mark, "count": revision}}
    return call("patch", at, reply, patch={"last": mark}, **how)


def read(at, mark, revision):
    reply = {"revision": revision, "value": {"last": mark, "count": revision}}
    return call("read_document", at, reply)


@pytest.mark.parametrize(
    ("promise", "history"),
    [
        ("no lost write", [append(0, A, 1), listing(2)]),
        ("once", [append(0, A, 1), listing(2, (A, 1), (A, 2))]),
        ("order", [append(0, A, 2), append(2, B, 1), listing(4, (B, 1), (A, 2))]),
        ("no phantom", [append(0, A, 1, outcome=Outcome.REFUSED), listing(2, (A, 1))]),
        ("isolation", [listing(0, (FOREIGN, 1))]),
        ("isolation", [call("append_private", 0, {}, messages=[user(A)]), search(2, A)]),
        ("isolation", [append(0, A, 1), call("hide", 2, {}), search(4, A)]),
        ("no lost write", [call("merge", 0, {}, messages=[user(A)]), listing(2)]),
        ("isolation", [patch(0, A, 1), call("shared_read", 2, {"items": [A]})]),
        ("deletion", [append(0, A, 1), delete(2, A), call("shared_read", 4, {"items": [A]})]),
        ("deletion", [append(0, A, 1), call("erase", 2, {}), listing(4, (A, 1))]),
        ("deletion", [append(0, A, 1), call("pop", 2, {}, removes=(A,)), listing(4, (A, 1))]),
        ("linearizable", [patch(0, A, 1), patch(0, B, 1)]),
        ("linearizable", [patch(0, A, 1), patch(2, B, 2), read(4, A, 1)]),
    ],
)
def test_a_broken_promise_is_named(promise, history):
    assert promise in {violation.promise for violation in checks.check(history)}


@pytest.mark.parametrize(
    "history",
    [
        [append(0, A, 2, lasts=3), append(1, B, 1), listing(4, (B, 1), (A, 2))],
        [append(0, A, 1, outcome=Outcome.UNKNOWN), listing(2)],
        [append(0, A, 1), call("hide", 2, {}), search(4, A), call("show", 4.5, {})],
        [append(0, A, 1), call("erase", 2, {}, lasts=5), listing(3, (A, 1)), listing(5)],
        [patch(0, A, 2, lasts=5), patch(1, B, 1), read(3, B, 1), read(6, A, 2)],
    ],
)
def test_what_overlaps_or_was_never_answered_may_go_either_way(history):
    assert list(checks.check(history)) == []


@pytest.mark.parametrize(
    ("promise", "history"),
    [
        ("no lost write", [clone(2), cloned(4)]),
        ("no lost write", [clone(2), delete(4, A), cloned(6)]),
        ("no lost write", [clone(2, new_resource="annex"), call("erase", 4, {}), cloned(6)]),
        ("no lost write", [append(2, B, 2), clone(4, ready=False), cloned(6, (A, 1))]),
        ("no phantom", [clone(2), append(4, B, 2), cloned(6, (A, 1), (B, 2))]),
        ("no phantom", [clone(2, outcome=Outcome.TURNED_AWAY), cloned(4, (A, 1))]),
        ("once", [clone(2), cloned(4, (A, 1), (A, 2))]),
        ("once", [clone(2), cloned_memories(4, A, A)]),
        ("order", [clone(2), cloned(4, (A, 2))]),
        ("isolation", [clone(2), cloned_memories(4, FOREIGN)]),
        ("deletion", [delete(2, A), clone(4), cloned(6, (A, 1))]),
        ("deletion", [delete(2, A), clone(4), search(6, A)]),
        ("deletion", [clone(2), delete_clone(4), cloned_memories(6, A)]),
        ("deletion", [clone(2), call("erase", 4, {}), cloned(6, (A, 1))]),
        ("deletion", [clone(2, ready=False), call("erase", 4, {}), search(6, A)]),
        ("deletion", [clone(2), delete(4, A), listing(6, (A, 1))]),
        ("deletion", [clone(2), delete(4, A), delete_clone(6), search(8, A)]),
        ("deletion", [clone(2, new_resource="annex"), delete(4, A), search(6, A)]),
    ],
)
def test_a_clone_is_held_to_its_source_as_that_stood(promise, history):
    assert promise in {violation.promise for violation in checks.check([append(0, A, 1), *history])}


@pytest.mark.parametrize(
    ("promise", "history"),
    [
        ("no lost write", [imported(0, A), listing(2)]),
        ("no lost write", [imported(0, A), facts(2)]),
        ("once", [imported(0, A, added=0)]),
        ("order", [imported(0, A), imported(2, B), listing(4, (B, 1), (A, 2))]),
        ("deletion", [imported(0, A), delete(2, A), facts(4, A)]),
        ("no phantom", [imported(0, A, 0, "import_again", outcome=Outcome.REFUSED), search(2, A)]),
        ("linearizable", [patch(0, A, 1), imported_document(2, B, {"working_memory": 1})]),
        ("linearizable", [imported_document(0, A, {})]),
        ("linearizable", [tool_patch(0, A, 1), tool_patch(0, B, 1)]),
        ("linearizable", [tool_patch(0, A, 1), call("tool_read_document", 2, {})]),
        ("no lost write", [tool_fact(0, A), facts(2)]),
        ("once", [tool_fact(0, A), facts(2, A, A)]),
        ("no lost write", [append(0, A, 1), listing(2, kind="tool_list_messages")]),
        (
            "deletion",
            [tool_fact(0, A), call("tool_forget_fact", 2, {}, removes=(A,)), search(4, A)],
        ),
        ("isolation", [search(0, FOREIGN)]),
    ],
)
def test_imports_and_tools_are_held_to_the_same_promises(promise, history):
    assert promise in {violation.promise for violation in checks.check(history)}


@pytest.mark.parametrize(
    "history",
    [
        [append(0, A, 1), clone(2), delete(4, A), search(6, A), cloned(6, (A, 1))],
        [append(0, A, 1), clone(2, ready=False), cloned(4), cloned(6, (A, 1))],
        [append(0, A, 1), clone(2), delete_clone(4, lasts=5), cloned(5, (A, 1)), cloned(7)],
        [imported(0, A, lasts=5), delete(1, A), facts(6, A)],
        [
            imported(0, A, lasts=5),
            call("pop", 1, {"repeated": True}),
            call("delete_thread", 6, {}),
            facts(8, A),
        ],
    ],
)
def test_a_copy_may_outlast_its_original_and_an_unfinished_clone_is_empty(history):
    assert list(checks.check(history)) == []


@pytest.mark.parametrize(("deleting_for", "read_at", "found"), [(0, 5, 1), (9, 5, 0), (9, 12, 1)])
def test_an_edit_removes_nothing_from_a_thread_that_is_being_deleted(deleting_for, read_at, found):
    history = [
        append(0, A, 1),
        *([call("delete_thread", 2, {}, lasts=deleting_for)] if deleting_for else []),
        call("edit", 3, {}, removes=(A,), messages=[user(B)]),
        call("context", read_at, {"system": A}),
    ]
    assert [violation.promise for violation in checks.check(history)] == ["deletion"] * found


def test_a_fault_is_read_though_it_was_logged_in_the_middle_of_another_line():
    entry = '{"level":"ERROR","message":"KeyError","frames":[]}'
    log = f'Traceback\n     ^^{entry}\n^^^\n{{"_aws":{{}}}}{entry}\n\n{entry}\n'
    assert [fault["message"] for fault in faults_in(log)] == ["KeyError"] * 3


@pytest.mark.parametrize(
    ("removed_at", "warnings", "broken"),
    [(1, ["memory_expired"], []), (1, [], ["once"]), (4, ["memory_expired"], ["once"])],
)
def test_an_import_may_leave_out_only_a_fact_whose_message_went_meanwhile(
    removed_at, warnings, broken
):
    records = [{"type": "message", "thread": "main", "message": user(A)}, {"type": "memory"}]
    reply = {"added": {"message": 1}, "warnings": [{"code": code} for code in warnings]}
    history = [call("import_messages", 0, reply, lasts=3, records=records), delete(removed_at, A)]
    assert [violation.promise for violation in checks.check(history)] == broken
