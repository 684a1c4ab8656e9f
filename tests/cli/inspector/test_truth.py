"""The inspector never shows what is not so."""

import re
import socket
import subprocess
from contextlib import contextmanager, nullcontext, suppress

from playwright.sync_api import expect

from longthread import Longthread
from longthread.cli import hints
from longthread.cli.inspector.server import inspecting
from longthread.local.web import Response, Server
from tests.rig.inspector import open_view, visit, wait_a_moment
from tests.rig.model import faithful
from tests.rig.paths import COMMAND
from tests.rig.stack import sealed_environment
from tests.rig.talk import user, words, wrapped


def test_only_the_cut_of_this_prompt_is_current_and_earlier_ones_name_their_agent(page, vault):
    ana, link = vault
    ana.put("agents", agent="brief", context={"max_tokens": 600})
    ana.append(*(wrapped(user(words(60)), f"m{n}") for n in range(12)), agent="brief")
    left_out = int(ana.context(agent="brief", recall=False)["message_ids"][0][1:])

    def shows(faded, cuts=("agent brief, to fit 600 tokens",)):
        expect(page.locator(".lane .kept")).to_have_count(1)
        expect(page.locator(".said")).not_to_have_count(0)
        expect(page.locator(".said.faded")).to_have_count(faded)
        for current in (".divider.severed", ".lane .gone"):
            expect(page.locator(current)).to_have_count(bool(faded) * 1)
        expect(page.locator(".divider.earlier")).to_have_count(len(cuts))
        for cut in cuts:
            expect(page.locator(".divider.earlier")).to_contain_text(cut)

    visit(page, link, view="messages")
    shows(faded=left_out)
    page.get_by_label("Agent").select_option("default")
    shows(faded=0)
    open_view(page, "Prompt")
    expect(page.get_by_label("Max tokens")).to_have_attribute("placeholder", "16000")
    expect(page.get_by_label("Max tokens")).to_be_empty()
    visit(page, link, view="messages", max_tokens=9000)
    shows(faded=0)
    visit(page, link, view="messages")
    shows(faded=left_out)
    ana.append(after="m1", agent="brief")
    wait_a_moment(page)
    expect(page.locator(".said")).to_have_count(2)
    # The message at which the cut fell is gone, and its divider with it.
    shows(faded=0, cuts=())


def test_what_the_observer_set_aside_is_marked_with_the_reason(rig, bob, model, page, link):
    model.script = lambda asked: "no" if "POISON" in asked.user else faithful(asked)
    bob.append(user("remember tea"), user("POISON"), user("remember jam"))
    bob.post("observe")
    rig.drain(bob.resource)
    visit(page, link, view="messages")
    aside = page.locator(".said", has_text="the model's replies could not be used")
    expect(aside.locator(".text")).to_have_text(["POISON"])
    expect(page.locator(".divider.observed")).to_contain_text("did not read")


def test_the_page_follows_the_thread_and_says_so_when_it_has_stopped(bob, page, link):
    bob.append(user("First"))
    page.goto(link)
    expect(page.locator(".block").last).to_contain_text("First")
    bob.append(user("Second"))
    bob.append(user("Newer"), thread="elsewhere")
    wait_a_moment(page)
    expect(page.locator("a.row[aria-current]")).to_contain_text("2 messages")
    expect(page.locator(".block").last).to_contain_text("Second")
    open_view(page, "Messages")
    expect(page.locator(".said")).to_have_count(2)
    bob.append(user("Third"))
    wait_a_moment(page)
    expect(page.locator(".said").first).to_contain_text("Third")

    page.clock.fast_forward("06:00")
    expect(page.locator("#status")).to_contain_text("Paused: this is how it was at")
    bob.append(user("Fourth"))
    page.keyboard.press("Shift")
    expect(page.locator(".said").first).to_contain_text("Fourth")


def test_ids_are_exact(page, vault):
    ana, link = vault
    shown = {"a b": "a b", "a  b": '"a␣␣b"', "a b ": '"a␣b␣"', "a\nb": '"a\\nb"'}
    for n, id in enumerate(shown):
        ana.of(id).append(user(f"Number {n}"), thread=id, agent=id)
    page.goto(link)
    for n, label in enumerate(shown.values()):
        page.get_by_label("Resource", exact=True).select_option(label=label)
        expect(page.locator(".block").last).to_contain_text(f"Number {n}")
        expect(page.locator("a.row .id")).to_have_text(label)
        expect(page.get_by_label("Agent").locator("option:checked")).to_have_text(label)


def test_an_outage_is_named_with_its_remedy_and_passes_by_itself(rig, bob, page):
    bob.append(user("Hello"))

    def forward(request):
        headers = {"Content-Type": "application/json"}
        path = request.target.removeprefix("/v1/")
        reply = bob.http.request(request.method, path, content=request.body, headers=headers)
        return Response(reply.status_code, reply.content)

    door = Server(forward)
    alert = page.get_by_role("alert")
    with inspecting(Longthread(door.url, bob.key, retries=0)) as link:
        visit(page, link, resource=bob.resource, view="messages")
        expect(page.locator(".said")).to_have_count(1)
        door.application = lambda _: None
        wait_a_moment(page)
        expect(alert).to_contain_text(f"The service at {door.url} is down")
        expect(alert.locator("code")).to_contain_text("longthread serve --port")
        expect(alert).to_contain_text("What you see is how it was at")

        door.application = forward
        rig.tap.refusals["redis"] = Response.of(401, {"error": "WRONGPASS"})
        wait_a_moment(page)
        expect(alert.locator("code")).to_have_text(hints.command("doctor"))
        rig.tap.reset()
        bob.append(user("Again"))
        wait_a_moment(page)
        expect(page.locator(".said")).to_have_count(2)
        expect(alert).to_have_count(0)
    door.stop()
    wait_a_moment(page)
    expect(alert.locator("code")).to_have_text(f"{hints.program()} ui '{page.url}'")


@contextmanager
def serving(arguments, environment):
    command = [*COMMAND, *arguments, "--workers", "1"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", [server.stdout.readline() for _ in "12"][-1])[0]
        finally:
            server.terminate()


def _usual_port_taken():
    """Or another test's `serve` could take it during the restart."""
    with suppress(OSError):
        return socket.create_server(("127.0.0.1", 8786))
    return nullcontext()


def test_under_serve_the_page_and_its_link_outlast_a_restart(page, tmp_path):
    environment = sealed_environment() | {"XDG_DATA_HOME": str(tmp_path)}

    def say(text):
        add = [*COMMAND, "messages", "add", "-r", "ana", text]
        subprocess.run(add, env=environment, check=True)

    with _usual_port_taken(), serving(["serve", "--port", "0"], environment) as link:
        say("Hello")
        visit(page, link, view="messages")
        expect(page.locator(".said")).to_have_count(1)
    wait_a_moment(page)
    advice = page.get_by_role("alert").locator("code")
    expect(advice).to_have_text(f"{hints.program()} serve --port 0")
    with serving(advice.text_content().split()[1:], environment) as again:
        assert again == link
        say("Again")
        wait_a_moment(page)
        expect(page.locator(".said")).to_have_count(2)
        expect(page.get_by_role("alert")).to_have_count(0)
