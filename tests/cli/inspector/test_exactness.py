"""What the page shows is what the service holds, also in the awkward cases."""

import shlex
import subprocess
import threading

import pytest
from playwright.sync_api import expect

from longthread import Longthread
from longthread.cli.inspector.server import inspecting
from longthread.local.web import Response, Server
from tests.rig.inspector import open_view, search, visit, wait_a_moment
from tests.rig.stack import sealed_environment
from tests.rig.talk import user, wrapped


def test_a_replaced_standing_instruction_is_not_said_to_hold(bob, page, link):
    bob.post("memories", memories=[{"id": "old", "text": "Be brief.", "standing": True}])
    new = {"text": "Be thorough.", "standing": True, "supersedes": ["old"]}
    bob.post("memories", memories=[new])
    visit(page, link, view="memories", status="all")
    expect(page.locator(".memory", has_text="Be brief.")).to_contain_text("replaced")
    expect(page.locator(".memory", has_text="holds on every turn").locator(".text")).to_have_text(
        ["Be thorough."]
    )


def test_when_the_prompt_fails_the_messages_say_so(bob, page, link):
    bob.append(user("Hello"))
    visit(page, link, view="messages", max_tokens=10**9)
    expect(page.get_by_role("alert")).to_contain_text("max_tokens")
    expect(page.locator(".said.faded")).to_have_count(1)


def test_a_service_that_is_suspended_is_said_not_to_answer(bob, page):
    bob.append(user("Hello"))
    awake, asked = threading.Event(), threading.Event()
    awake.set()

    def forward(request):
        if not awake.is_set() and "status" in request.target:
            asked.set()
        awake.wait()
        reply = bob.http.request(
            request.method, request.target.removeprefix("/v1/"), content=request.body
        )
        return Response(reply.status_code, reply.content)

    door = Server(forward)
    with inspecting(Longthread(door.url, bob.key, retries=0)) as link:
        visit(page, link, resource=bob.resource, view="messages")
        expect(page.locator(".said")).to_have_count(1)
        awake.clear()
        try:
            wait_a_moment(page)
            assert asked.wait(60)
            page.clock.fast_forward(10_000)
            expect(page.get_by_role("alert")).to_contain_text("The service does not answer")
            expect(page.locator("#status")).to_be_empty()
        finally:
            awake.set()
        expect(page.get_by_role("alert")).to_have_count(0)
    door.stop()


def test_searching_again_gives_fresh_results(rig, bob, page, link):
    bob.append(user("The safe's code is Zanzibar."))
    rig.drain(bob.resource, "index")
    page.goto(link)
    search(page, "safe's code")
    found = page.get_by_label("Found messages and memories")
    expect(found).to_contain_text("Zanzibar")
    bob.post("forget", text="Zanzibar")
    rig.drain(bob.resource, "index")
    search(page, "safe's code")
    expect(found).to_contain_text("[forgotten]")


def test_the_empty_pages_command_runs_with_nothing_on_the_path(page, vault, monkeypatch):
    ana, _ = vault
    monkeypatch.setenv("PATH", "/nowhere")
    with inspecting(Longthread(ana.url, ana.key)) as link:
        page.goto(link)
        command = shlex.split(page.get_by_label("First steps").locator("pre").text_content())
        service = {"LONGTHREAD_URL": ana.url, "LONGTHREAD_API_KEY": ana.key, "PATH": "/nowhere"}
        subprocess.run(command, env=sealed_environment() | service, check=True)
        wait_a_moment(page)
        expect(page.locator(".block").last).to_contain_text("My bicycle is green.")


def test_typing_in_the_shared_chooser_adds_only_what_was_chosen(page, vault):
    ana, link = vault
    for resource in ("bea", "Abe", "acme"):
        ana.of(resource).append(user("Hello"))
    visit(page, link, resource="bea")
    page.get_by_label("Shared").focus()
    page.keyboard.type("acme")
    page.keyboard.press("Enter")
    expect(page.locator("button.shared")).to_have_text(["acme ×"])


def test_an_agent_that_wrote_working_memory_in_anothers_thread_can_be_chosen(bob, page, link):
    bob.append(user("Hello"))
    bob.patch(agent="scribe", patch={"topic": "tea"})
    bob.patch(agent="clerk", scope="thread", patch={"page": 2})
    visit(page, link, view="working-memory")
    for agent, written in (("scribe", '"topic": "tea"'), ("clerk", '"page": 2')):
        page.get_by_label("Agent").select_option(agent)
        expect(page.locator("pre.card")).to_contain_text(written)


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        ({"a/b": 1}, {"a": {"b": 1}}, ['- /"a/b": 1', "+ /a/b: 1"]),
        ({}, {"n": 12345678901234567891}, ["+ /n: 12345678901234567891"]),
        ("1\n2\n3\n4\n5", "1\n2\n3\nfour\n5", ["  2", "  3", "- 4", "+ four", "  5"]),
    ],
)
def test_a_revision_is_shown_exactly(bob, page, link, before, after, lines):
    bob.append(user("Hello"))
    for value in (before, after):
        bob.put("working-memory", value=value)
    visit(page, link, view="working-memory")
    expect(page.locator("article").first.locator("ins, del, .around")).to_have_text(lines)
    expect(page.locator("pre.card")).to_contain_text(lines[-1].split()[-1])
    bob.delete("working-memory")
    wait_a_moment(page)
    expect(page.get_by_label("Shared by all threads")).to_contain_text("cleared in revision 3")


def test_any_message_of_a_long_thread_is_one_step_away(bob, page, link):
    days = (f"2026-03-{1 + n // 10:02}" for n in range(200))
    bob.append(*(wrapped(user(f"Line {n}."), at=day) for n, day in enumerate(days, start=1)))
    page.goto(link)
    open_view(page, "Messages")
    marked = page.locator(".said[aria-current]")
    for wanted, line in (
        ("77", "Line 77."),
        ("2026-03-05", "Line 41."),
        ("2030-01-01", "Line 200."),
    ):
        page.get_by_label("Go to").fill(wanted)
        page.keyboard.press("Enter")
        expect(marked).to_contain_text(line)
    page.get_by_role("link", name="Go to the oldest").click()
    expect(marked).to_contain_text("Line 1.")
