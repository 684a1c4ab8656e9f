"""The inspector keeps its place, finds things, and works for everyone."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.rig.inspector import NARROW, WIDE, open_view, search, send, visit, wait_a_moment
from tests.rig.talk import assistant, user, words, wrapped

QUESTION = "What colour is my bicycle? 100% & #1"
HEBREW = "שלום, יש לי אופניים!"


@pytest.fixture
def story(vault):
    ana, link = vault
    lines = [user(f"line {n}") for n in range(80)]
    lines[20] = wrapped(user("My bicycle is green"), "bicycle")
    ana.append(*lines, thread="x" * 200)
    ana.send("PATCH", "threads", thread="x" * 200, title="Cycling notes")
    source = {"thread": "x" * 200, "id": "bicycle"}
    facts = [{"text": f"Fact {n}"} for n in range(8)]
    ana.post("memories", memories=[{"text": "Ana rides a bicycle.", "sources": [source]}, *facts])
    ana.patch(patch={"city": "Oslo"})
    ana.patch(patch={"city": "Porto"})
    ana.of("cycling club").append(user("Welcome"))
    ana.append(user(words(300)), assistant("Hi"), user(HEBREW), thread="today")
    ana.context(thread="today", last_messages=1, recall=False)
    return ana, link


@pytest.fixture
def indexed(rig, bob, story):
    rig.drain("ana", "index", vault=bob.resource)


def test_the_address_holds_the_place_for_reload_back_and_a_colleague(browser, page, story):
    ana, link = story
    ana.put("agents", agent="guide")
    visit(page, link, resource="ana")
    page.get_by_role("link", name="Cycling notes").click()
    page.get_by_label("Agent").select_option("guide")
    page.get_by_label("Max tokens").fill("900")
    page.get_by_label("Format").select_option("Anthropic")
    send(page, QUESTION)

    def is_at_the_prompt(page):
        expect(page.locator("a.row[aria-current]")).to_contain_text("Cycling notes")
        expect(page.locator("option:checked")).to_have_text(
            ["ana", "guide", "Resource", "Anthropic", "Add…"]
        )
        expect(page.get_by_label("Max tokens")).to_have_value("900")
        expect(page.get_by_label("The user's next message")).to_have_value(QUESTION)
        expect(page.locator(".block").last).to_contain_text(QUESTION)

    send(page, "Something else")
    open_view(page, "Memories")
    page.reload()
    expect(page.get_by_role("link", name="Memories")).to_have_attribute("aria-current", "page")
    page.go_back()
    page.go_back()
    is_at_the_prompt(page)

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy link").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    with browser.new_page() as colleague:
        # The address bar has no token, so the page asks for one.
        colleague.goto(page.url)
        expect(colleague.get_by_role("alert")).to_contain_text("Open the link")
        colleague.get_by_label("paste it here").fill(link)
        is_at_the_prompt(colleague)
        colleague.evaluate("localStorage.clear()")
        colleague.goto("about:blank")
        colleague.goto(copied)
        is_at_the_prompt(colleague)


def test_search_finds_each_kind_and_a_message_opens_among_its_neighbours(page, story, indexed):
    visit(page, story[1], resource="ana", view="search", find="CYCLING")
    expect(page.get_by_label("Found resources").get_by_role("link")).to_have_text(["cycling club"])
    expect(page.get_by_label("Found threads").get_by_role("link")).to_contain_text("Cycling notes")
    search(page, "bicycle")
    found = page.get_by_label("Found messages and memories").locator("article")
    found.filter(has_text="Ana rides").get_by_role("link").click()
    expect(page.get_by_label("Lineage")).to_contain_text("My bicycle is green")
    page.go_back()
    found.filter(has_text="is green").get_by_role("link").click()
    marked = page.locator(".said[aria-current]")
    expect(marked).to_contain_text("My bicycle is green")
    expect(marked).to_be_focused()
    expect(marked).to_be_in_viewport()
    texts = page.locator(".said .text").all_text_contents()
    assert texts[9:12] == ["line 21", "My bicycle is green", "line 19"]


def test_a_narrow_window_shows_titles_and_brings_results_into_view(page, story):
    page.set_viewport_size(NARROW | {"height": 480})
    visit(page, story[1], resource="ana")
    title = page.locator("a.row b", has_text="Cycling notes")
    assert title.evaluate("it => it.scrollWidth <= it.clientWidth")
    title.click()
    expect(page.get_by_role("button", name="Show the prompt")).to_be_in_viewport()
    send(page, QUESTION)
    expect(page.locator(".meter")).to_be_in_viewport()
    open_view(page, "Memories")
    page.locator(".memory").first.click()
    expect(page.get_by_label("Lineage").locator(".memory")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_keyboard_reaches_everything_and_keeps_its_focus(page, story):
    ana, link = story
    visit(page, link, resource="ana")
    expect(page.locator(".meter")).to_be_visible()

    def press(control):
        for _ in range(40):
            if control.evaluate("it => it === document.activeElement"):
                break
            page.keyboard.press("Tab")
        page.keyboard.press("Enter")

    row = page.get_by_role("link", name="Cycling notes")
    press(row)
    expect(row).to_have_attribute("aria-current", "true")
    ana.append(user("Now the newest"), thread="x" * 200)
    wait_a_moment(page)
    expect(page.locator("a.row").first).to_contain_text("81 messages")
    expect(row).to_be_focused()

    field = page.get_by_label("The user's next message")
    press(field)
    page.keyboard.type("Half a ques")
    ana.append(user("And another"), thread="x" * 200)
    wait_a_moment(page)
    expect(page.locator(".block").last).to_contain_text("And another")
    expect(field).to_be_focused()
    expect(field).to_have_value("Half a ques")

    page.keyboard.press("Shift+Tab")
    press(page.get_by_role("link", name="Messages", exact=True))
    press(page.locator("button.more"))
    expect(page.locator(".said")).to_have_count(82)
    expect(page.get_by_role("button", name="No older messages")).to_be_focused()
    ana.delete("threads", thread="x" * 200)
    wait_a_moment(page)
    expect(page.get_by_text("There is no thread")).to_be_visible()
    assert page.evaluate("document.activeElement.closest('main') !== null")


def test_right_to_left_text_starts_at_the_right(page, story):
    starts_at_right = """(it) => {
      const range = new Range();
      range.setStart(it.firstChild, it.textContent.indexOf("ש"));
      range.setEnd(it.firstChild, range.startOffset + 1);
      return it.getBoundingClientRect().right - range.getBoundingClientRect().right < 2;
    }"""
    visit(page, story[1], resource="ana", thread="today", scope="thread")
    assert page.locator(".block.history pre", has_text=HEBREW).evaluate(starts_at_right)
    open_view(page, "Messages")
    assert page.locator(".text", has_text=HEBREW).evaluate(starts_at_right)


def test_axe_finds_no_fault_in_light_and_wide_or_dark_and_narrow(page, story, indexed):
    ana, link = story
    [memory] = [it for it in ana.memories() if it["sources"]]
    views = {
        "prompt": ".reasons .card",
        "messages": ".divider.severed",
        "working-memory": "del",
        "memories": ".source",
        "search": ".names .text",
    }
    place = {"resource": "ana", "thread": "today", "last_messages": 1, "memory": memory["id"]}
    for view, loaded in views.items():
        visit(page, link, **place, view=view, question=QUESTION, find="bicycle")
        page.locator(loaded).first.wait_for()
        page.locator(".cuts").evaluate("it => it.open = true")
        for scheme, size in (("light", WIDE), ("dark", NARROW)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(size)
            found = Axe().run(page)
            assert found.violations_count == 0, found.generate_report()
