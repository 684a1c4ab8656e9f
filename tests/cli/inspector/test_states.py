"""The page shows each message, memory and thread in the state that the service gives it."""

from playwright.sync_api import expect

from tests.rig.inspector import open_view, search, send, visit, wait_a_moment
from tests.rig.observing import observe, revise
from tests.rig.talk import calls, result, user, words, wrapped


def test_a_replaced_fact_is_shown_with_what_replaced_it(rig, bob, page, link):
    bob.append(user("Hello"))
    bob.post("memories", memories=[{"id": "old", "text": "Bob's dentist is Dr Holm in Oslo."}])
    bob.post("memories", memories=[{"text": "Bob sees Dr Reis now.", "supersedes": ["old"]}])
    rig.drain(bob.resource, "index")
    page.goto(link)
    send(page, "Who was my dentist in Oslo?")
    old = page.locator(".card", has=page.locator(".text", has_text="Dr Holm"))
    expect(old.locator(".replaced")).to_contain_text("Dr Reis")
    expect(old).not_to_contain_text("in the prompt already")
    search(page, "dentist Holm")
    expect(page.get_by_label("Found messages and memories")).to_be_visible()
    expect(old.locator(".replaced")).to_contain_text("Dr Reis")


def test_the_dropped_steps_of_a_long_turn_are_faded_below_their_cut(bob, page, link):
    steps = [step for n in range(20) for step in (*calls(f"c{n}"), result(f"c{n}", words(900)))]
    bob.append(user("Check every log."), *steps)
    held = [id for id in bob.context(max_tokens=6_000, preview=True)["message_ids"] if id]
    assert 1 < len(held) < 41
    visit(page, link, view="messages", max_tokens=6_000)
    expect(page.locator(".said.faded")).to_have_count(41 - len(held))
    expect(page.locator(".said:not(.faded)").last).to_contain_text("Check every log.")
    expect(page.locator(".divider.severed")).to_contain_text("only the turn's request")


def test_it_says_that_older_cuts_are_not_kept_and_that_a_message_is_gone(bob, page, link):
    for n in range(75):
        context = {"last_messages": 1, "recall": False}
        bob.append(wrapped(user(f"Line {n}."), f"m{n}"), context=context)
    visit(page, link, view="messages")
    expect(page.locator(".cuts summary")).to_contain_text("Older ones are not kept")
    bob.append(after="m1")
    page.get_by_role("button", name="Refresh").click()
    expect(page.locator(".said")).to_have_count(2)
    page.locator(".cuts summary").click()
    expect(page.locator(".cuts li").first).to_contain_text("is gone")
    expect(page.get_by_role("link", name="Go to message")).to_have_count(0)
    expect(page.locator(".divider.earlier")).to_have_count(0)


def test_a_line_of_the_profile_leads_to_its_sources(rig, bob, model, page, link):
    observe(rig, bob, model, [user("I am a vet.")], {"text": "Works as a vet"})
    revise(rig, bob, model, ("identity", "A vet", "vet"))
    visit(page, link, view="profile")
    page.get_by_label("identity").locator(".memory", has_text="rests on 1 source").click()
    traced = page.get_by_label("Lineage").locator(".text")
    expect(traced).to_have_text(["A vet", "Works as a vet", "I am a vet."])
    today = bob.get("status")["daily_tokens"]
    spent = f"{today['used']:,} of {today['limit']:,} background tokens today"
    expect(page.locator("#status")).to_contain_text(spent)


def test_what_models_and_other_threads_are_not_shown_is_marked(rig, bob, sh, page, link):
    bob.post("threads", thread="incognito", remember=False)
    bob.append(wrapped(user("I play the bassoon. My password: Tide4pool9"), "m"))
    fact = {"id": "f", "text": "Plays the bassoon.", "sources": [{"thread": "main", "id": "m"}]}
    bob.post("memories", memories=[fact])
    bob.delete("memories", id="f")
    rig.drain(bob.resource, "forget")
    page.goto(link)
    open_view(page, "Messages")
    expect(page.locator(".said .text").first).to_contain_text("I play the bassoon.")
    expect(page.locator(".withheld")).to_contain_text("bassoon")
    expect(page.locator(".withheld")).to_contain_text("withheld from every model")
    page.get_by_text("It holds a secret").click()
    expect(page.locator(".secret .text")).to_contain_text("password: [redacted secret]")
    expect(page.locator("a.row", has_text="incognito")).to_contain_text("not remembered")
    sh(page.locator(".withheld code").text_content().removeprefix("longthread "))
    rig.drain(bob.resource, "forget")
    wait_a_moment(page)
    expect(page.locator(".withheld")).to_have_count(0)


def test_a_search_sets_apart_what_only_fills_its_page(rig, bob, page, link):
    bob.append(user("My dentist is Dr Holm."), user("The shelves are up at last."))
    rig.drain(bob.resource, "index")
    visit(page, link, view="search", find="dentist")
    expect(page.locator(".names .text:visible")).to_have_text(["My dentist is Dr Holm."])
    page.get_by_text("1 weak result").click()
    expect(page.get_by_text("The shelves are up at last.")).to_be_visible()
