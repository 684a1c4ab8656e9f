"""A visitor signs in: all of one resource moves into another, and nothing of either is lost."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longthread.features.merging import merger
from longthread.features.merging.combining import combine
from longthread.features.schedule.job import Job
from longthread.features.working_memory.store import REVISIONS_KEPT
from longthread.storage import keys
from longthread.values.address import Address, Operation
from longthread.values.errors import Problem
from tests.features.forgetting.test_memory import call, tool
from tests.rig.client import Client
from tests.rig.talk import assistant, refused, result, user, wrapped


class Crash(BaseException):
    pass


def furnish(client, who):
    client.append(wrapped(user(f"I am the {who}"), "m1"), assistant("Hello."))
    client.append(user(f"A chat of the {who}"), thread=who)
    cited = {"id": "role", "text": f"Is the {who}.", "sources": [{"id": "m1"}]}
    client.post("memories", memories=[cited, {"id": "tea", "text": "Likes tea."}])
    client.patch(patch={"name": who, "basket": [who], who: True})
    client.put("working-memory", scope="thread", value=f"Notes of the {who}")
    client.put("store", namespace=["prefs"], key="theme", value={"of": who})


def contents(client):
    """What an export holds, without what differs from run to run."""
    records = [record for page in client.pages("export", limit=1000) for record in page]
    wanted = ("type", "thread", "key", "text", "message", "value")
    shown = (
        {name: record.get(name) for name in wanted}
        | {"id": record["type"] == "thread" and record["id"]}
        for record in records
    )
    return sorted(str(record).replace(client.resource, "") for record in shown)


@pytest.fixture
def visitor(bob):
    furnish(bob, "member")
    furnish(guest := bob.of(f"{bob.resource}-guest"), "visitor")
    return guest


def test_a_merge_keeps_both_sides_and_names_each_conflict(rig, bob, visitor):
    visitor.post("threads", thread="quiet", remember=False)
    visitor.put("checkpoints", entries=[{"kind": "checkpoint", "id": "c", "shape": ""}])
    key = rig.client().post("keys", resource=visitor.resource, access="write")["key"]
    with refused(403):
        Client(bob.url, key, visitor.resource).post("resources/merge", into=bob.resource)

    merged = visitor.post("resources/merge", into=bob.resource, once="sign-in")
    moved, suffix = f"main ({visitor.resource})", f" ({visitor.resource})"
    assert merged["done"]
    assert [
        (one["of"], one["name"], one["moved_to"], one["path"]) for one in merged["conflicts"]
    ] == [
        ("working_memory", "default", "default", "/name"),
        ("document", "theme", "theme" + suffix, None),
        ("memory", "role", "role" + suffix, None),
        ("thread", "main", moved, None),
    ]
    assert [merged["conflicts"][0][side] for side in ("kept", "other")] == ["member", "visitor"]
    again = visitor.post("resources/merge", into=bob.resource, once="sign-in")
    assert again["done"] and len(again["conflicts"]) == 4

    assert [bob.messages(thread=name)[0]["message"]["content"] for name in ("main", moved)] == [
        "I am the member",
        "I am the visitor",
    ]
    both = {"name": "member", "basket": ["member", "visitor"], "member": True, "visitor": True}
    assert bob.get("working-memory")["value"] == both
    kept = bob.get("store", namespace=merged["conflicts"][0]["namespace"], key="default")
    assert kept["value"]["name"] == "visitor"
    assert (
        bob.get("working-memory", scope="thread", thread=moved)["value"] == "Notes of the visitor"
    )
    assert bob.get("checkpoints", thread=moved)["items"]
    assert not bob.get("threads", thread="quiet")["items"][0]["remember"]
    lineage = bob.get("memories/lineage", id="role" + suffix)
    assert [message["thread"] for message in lineage["messages"]] == [moved]
    assert len(bob.memories()) == 3
    rig.drain(bob.resource)
    assert bob.search("a chat of the visitor")["results"][0]["thread"] == "visitor"
    assert visitor.get("status")["resource"] == "new"
    with refused(404):
        visitor.post("resources/merge", into=bob.resource)


@pytest.mark.parametrize("stride", [11, pytest.param(1, marks=pytest.mark.long)])
def test_a_crash_before_any_request_changes_nothing_in_the_result(rig, bob, monkeypatch, stride):
    monkeypatch.setattr(merger, "_RECORDS_AT_ONCE", 4)

    def merge(run, before_request):
        member, guest = (rig.services(), Address.of("default", f"{bob.resource}{run}"))
        target = bob.of(f"{bob.resource}-member{run}")
        for client, records in ((bob.of(guest.resource), visitors), (target, members)):
            member.importer.store(
                Address.of("default", client.resource), records, Operation.unkeyed(), observe=True
            )
        for services in (rig.services(before_request), rig.services()):
            rig.stack.redis.client.delete(keys.lease(Job("merge", guest.place.whole_resource).name))
            with suppress(Crash, Problem):
                services.merger.merge(
                    guest, Address.of("default", target.resource), Operation.unkeyed()
                )
        assert bob.of(guest.resource).get("status")["resource"] == "new"
        return [record.replace(guest.resource, "") for record in contents(target)]

    furnish(bob, "member")
    furnish(other := bob.of(f"{bob.resource}-guest"), "visitor")
    members, visitors = (
        rig.services().exporter.page(Address.of("default", client.resource).place, 1000, None).items
        for client in (bob, other)
    )
    sent = []
    expected = merge("whole", sent.append)
    for fatal in range(0, len(sent), stride):
        left = iter(range(fatal))

        def crash(_, left=left):
            if next(left, None) is None:
                raise Crash

        assert merge(fatal, crash) == expected, fatal


def test_no_write_is_left_behind_while_a_job_finishes_the_merge(rig, bob, visitor, monkeypatch):
    monkeypatch.setattr(merger, "_RECORDS_AT_ONCE", 2)
    monkeypatch.setattr(merger, "_REQUEST_SECONDS", 0)
    source, into = (Address.of("default", client.resource) for client in (visitor, bob))
    assert not rig.services().merger.merge(source, into, Operation.unkeyed()).done
    for write in (
        lambda: visitor.append(user("Too late")),
        lambda: visitor.patch(patch={"late": True}),
        lambda: visitor.delete("memories", id="tea"),
        lambda: visitor.delete("threads", thread="visitor"),
        lambda: visitor.post("resources/merge", into="another"),
        lambda: bob.post("resources/merge", into=visitor.resource),
    ):
        with refused(409, "being_merged"):
            write()
    assert len(visitor.messages()) == 2
    rig.drain(visitor.resource)
    assert visitor.get("status")["resource"] == "new" and len(bob.get("threads")["items"]) == 4


def test_a_merge_into_a_resource_that_is_erased_meanwhile_is_given_up(
    rig, bob, visitor, monkeypatch
):
    monkeypatch.setattr(merger, "_RECORDS_AT_ONCE", 2)
    monkeypatch.setattr(merger, "_REQUEST_SECONDS", 0)
    before = contents(visitor)
    source, into = (Address.of("default", client.resource) for client in (visitor, bob))
    rig.services().merger.merge(source, into, Operation.unkeyed())
    bob.delete("resources", resource=bob.resource)
    rig.drain(visitor.resource)
    assert (contents(visitor), bob.get("status")["resource"]) == (before, "new")
    assert visitor.append(user("Still mine"))["items"]


def test_what_the_visitor_deleted_or_forgot_stays_gone(rig, bob, visitor):
    visitor.append(
        wrapped(user("Deleted alone."), "m9"), user("I am at 12 Elm Street."), thread="t"
    )
    backup = [record for record in visitor.get("export")["items"] if record["type"] != "resource"]
    visitor.delete("messages", thread="t", id="m9")
    visitor.delete("threads", thread="visitor")
    visitor.post("memories", memories=[{"id": "boat", "text": "Owns a ketch."}])
    backup += [record for record in visitor.get("export")["items"] if record.get("id") == "boat"]
    visitor.delete("memories", id="boat")
    visitor.post("forget", text="12 Elm Street")
    rig.drain(visitor.resource, "forget")
    assert visitor.post("resources/merge", into=bob.resource)["done"]

    assert bob.post("import", records=backup)["deleted"] == {"thread": 1, "message": 2, "memory": 1}
    bob.append(user("I am at 12 Elm Street."), assistant("Noted."), user("Next."), thread="resent")
    held = str(contents(bob))
    assert [
        gone for gone in ("Deleted", "chat of the visitor", "ketch", "Elm") if gone in held
    ] == []
    assert len(bob.get("forget")["items"]) == 2


def test_the_visitors_deletions_cost_the_member_nothing(bob, visitor):
    visitor.delete("threads", thread="main")
    backup = bob.get("export")["items"]
    visitor.post("resources/merge", into=bob.resource)
    assert "deleted" not in bob.post("import", records=backup)


def test_a_stored_result_keeps_what_it_quotes_of_a_thread_that_has_moved(bob, visitor):
    asked = {"thread": "main"}
    found = tool(visitor, "read_messages", asked, thread="visitor")
    visitor.append(call("c", "read_messages", asked), result("c", found), thread="visitor")
    visitor.post("resources/merge", into=bob.resource)
    bob.delete("threads", thread="member")
    assert bob.messages(thread="visitor")[-1]["message"]["content"] == found


def test_forms_are_merged_line_by_line():
    kept, other = "# Notes\n- Name: Ann\n- City:\n", "# Notes\n- Name: Guest\n- City: Oslo\nSails."
    assert combine(kept, other) == (
        "# Notes\n- Name: Ann\n- City: Oslo\nSails.",
        [("Name", "Ann", "Guest")],
    )


VALUES = st.recursive(
    st.integers(0, 3) | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)


@given(VALUES, VALUES)
def test_each_value_of_either_document_is_kept_or_named(kept, other):
    combined, differences = combine(kept, other)

    def holds(whole, part, path, excused):
        if isinstance(part, dict) and isinstance(whole, dict):
            return all(holds(whole[name], part[name], f"{path}/{name}", excused) for name in part)
        if isinstance(part, list) and isinstance(whole, list):
            return all(item in whole for item in part)
        return whole == part or excused.get(path) == part

    assert holds(combined, kept, "", {})
    assert holds(combined, other, "", {one.path: one.other for one in differences})
    assert combine(combined, other)[0] == combined


def test_a_working_memory_is_combined_though_the_two_histories_meet(bob):
    visitor = bob.of(f"{bob.resource}-guest")
    for n in range(2):
        visitor.patch(patch={"n": n})
    bob.post("import", records=visitor.get("export")["items"])
    visitor.patch(patch={"basket": ["tea"]})
    # The oldest revision that the member keeps is then the one before the visitor's newest.
    for n in range(REVISIONS_KEPT - 1):
        bob.patch(patch={"visits": n})
    visitor.post("resources/merge", into=bob.resource)
    assert bob.get("working-memory")["value"]["basket"] == ["tea"]


def test_lifetimes_and_fading_go_on_through_a_merge_and_a_clone_has_its_own_life(rig, bob, days):
    visitor, day = bob.of(f"{bob.resource}-guest"), 86_400
    visitor.post("threads", thread="brief", ttl_seconds=2 * day)
    soup = {"type": "memory", "id": "m", "text": "Had soup", "priority": "low", "thread": "brief"}
    visitor.post("import", records=[soup | {"fade_seconds": 2 * day}])
    days.wait(days=1)
    clone = visitor.post("threads/clone", thread="brief")["id"]
    visitor.post("resources/merge", into=bob.resource)

    def left_after(hours):
        days.wait(hours=hours)
        rig.drain(bob.resource)
        return {thread["id"] for thread in bob.get("threads")["items"]}, len(bob.memories())

    assert left_after(23) == ({"brief", clone}, 2)
    assert left_after(2) == ({clone}, 0)
    assert [(one["thread"], one["status"]) for one in bob.memories(status="all")] == [
        (clone, "archived")
    ]
