"""The example chat product, used in a browser."""

import runpy
import threading

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from tests.rig.browser import chromium
from tests.rig.paths import ROOT

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser, chat):
    app = runpy.run_path(str(ROOT / "examples/chat_app/app.py"), run_name="chat_app")["app"]
    app.root_path = str(ROOT / "examples/chat_app")
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with browser.new_page(base_url=f"http://127.0.0.1:{server.port}") as page:
        page.set_default_timeout(60_000)
        yield page
    server.shutdown()


def start(page, memory, text, *, temporary=False):
    """Answers the model's reply, once all that was said can be recalled."""
    page.goto("/")
    page.get_by_label("Temporary").set_checked(temporary)
    page.get_by_label("Message").fill(text)
    page.get_by_role("button", name="Send").click()
    reply = page.locator("article.assistant p").text_content()
    memory.settle()
    return reply


def edit(page, text):
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("Edited message").fill(text)
    page.get_by_role("button", name="Save").click()
    expect(page.locator("article.user p")).to_have_text(text)


def test_the_sidebar_lists_and_finds_chats_that_remember_each_other(page, memory):
    start(page, memory, "I want to eat at Taberna Azul.")
    assert start(page, memory, "Where did I want to eat? <b>") == "Taberna Azul it is."
    start(page, memory, "Plan a walk in Sintra.")
    expect(page.locator("a.chat")).to_have_count(3)
    page.get_by_label("Search").fill("sintra")
    page.keyboard.press("Enter")
    expect(page.locator("a.chat")).to_contain_text(["Plan a walk in Sintra"])
    expect(page.locator("a.chat")).to_have_count(1)
    page.get_by_role("button", name="Delete chat").click()
    expect(page.locator("a.chat")).to_have_count(2)


def test_only_the_version_in_view_is_remembered(page, memory, chat):
    start(page, memory, "My budget for the trip is 5000 euros.")
    edit(page, "My budget for the trip is 700 euros.")
    chat.replies = ["A second try."]
    page.get_by_role("button", name="Regenerate").click()
    expect(page.locator("article.assistant p")).to_have_text("A second try.")
    expect(page.locator("a.chat")).to_have_count(1)
    memory.settle()

    def remembered():
        return memory.context("What is my budget for the trip?", thread="new", preview=True).note

    assert "700" in remembered() and "5000" not in remembered()
    page.get_by_role("button", name="Version 1").click()
    expect(page.locator("article.user p")).to_contain_text("5000")
    memory.settle()
    assert "5000" in remembered() and "700" not in remembered()
    page.get_by_role("button", name="Delete chat").click()
    expect(page.get_by_role("heading")).to_have_text("New chat")
    assert list(memory.threads.list()) == []


def test_a_temporary_chat_leaves_no_trace_in_others_even_when_edited(page, memory):
    start(page, memory, "I want to eat at Taberna Azul.", temporary=True)
    edit(page, "I really want to eat at Taberna Azul.")
    expect(page.get_by_text("This chat is temporary")).to_be_visible()
    expect(page.locator("a.chat")).to_have_count(0)
    memory.settle()
    assert start(page, memory, "Where did I want to eat?") == "I do not know."


def test_the_memory_page_adds_corrects_and_forgets(page, memory, chat):
    page.goto("/memory")
    page.get_by_label("Something to remember").fill("Alice lives in Oslo.")
    page.get_by_role("button", name="Remember").click()
    page.get_by_label("Memory", exact=True).fill("Alice lives in Porto.")
    with page.expect_navigation():
        page.get_by_role("button", name="Correct").click()
    start(page, memory, "Hello.")
    assert "Porto" in chat.prompt and "Oslo" not in chat.prompt
    page.goto("/memory")
    page.get_by_role("button", name="Forget").click()
    expect(page.locator(".memory")).to_have_count(0)
    start(page, memory, "Where do I live?")
    assert "Porto" not in chat.prompt
