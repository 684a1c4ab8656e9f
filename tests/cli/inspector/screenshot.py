"""Renews docs/inspector.png: `python -m tests.cli.inspector.screenshot`.

The story is invented, and its observations come from the scripted model. The rest is computed.
"""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from longthread import Longthread
from longthread.cli.inspector.server import inspecting
from tests.rig.browser import chromium
from tests.rig.inspector import visit
from tests.rig.model import ScriptedModel
from tests.rig.paths import ROOT
from tests.rig.stack import running
from tests.rig.talk import assistant, user, wrapped

PICTURE = ROOT / "docs/inspector.png"
QUESTION = "I'm ordering dinner for my brother. Is there any food he can't eat?"
# By thread: its title, and each exchange with its age in days.
STORY = {
    "sailing": (
        "A week in the Azores",
        [
            (88, "I've booked a week's sailing from Horta.", "Lovely. Is anyone coming?"),
            (
                74,
                "My brother Tomás. He can't eat shellfish.",
                "Then cook on board, or try a grill.",
            ),
            (58, "We're back. Pico was the best part.", "Did you climb it?"),
        ],
    ),
    "work": (
        "Invoice export failures",
        [
            (63, "The invoice export fails with ERR_LEDGER_409.", "Two exports overlapped."),
            (41, "It runs one at a time now.", "Good. Keep the lock in the scheduler."),
        ],
    ),
    "home": (
        "The new flat",
        [
            (46, "We get the keys to the flat on Friday.", "Read the meters on the day."),
            (39, "The movers want a list of furniture.", "Go room by room, largest first."),
            (
                33,
                "The boiler makes a knocking noise.",
                "Bleed the radiators, then check the pressure.",
            ),
            (27, "Which colour for a north-facing hall?", "A warm white. Greys will look blue."),
            (20, "The shelves are up at last.", "Anchor the tall one to the wall."),
            (14, "The internet is connected.", "Put the router in the hall."),
            (8, "The kitchen is finished.", "Time for a housewarming?"),
            (2, "Yes, on Saturday. Just family.", "Shall I help with the plan?"),
        ],
    ),
}
OBSERVED = {
    "sailing from Horta": "Inês booked a week's sailing in the Azores.",
    "shellfish": "Her brother Tomás is allergic to shellfish.",
    "keys to the flat": "Inês moved into a new flat.",
}
PROFILE = {
    "flat": ("identity", "Inês has just moved into a new flat"),
    "Azores": ("preferences", "Likes sailing; spent a week in the Azores"),
}


def observe(asked):
    numbered = list(enumerate(asked.lines, 1))
    found = [(n, text) for n, line in numbered for cue, text in OBSERVED.items() if cue in line]
    return {"memories": [{"text": text, "sources": [n]} for n, text in found]}


def revise(asked):
    """Each thing that is known becomes a line of the profile."""
    numbered = list(enumerate(asked.lines, 1))
    return {
        "memories": [
            {"section": section, "text": text, "sources": sources}
            for cue, (section, text) in PROFILE.items()
            if (sources := [n for n, line in numbered if cue in line])
        ]
    }


def tell_story(memory):
    memory.working_memory.patch({"name": "Inês", "city": "Lisbon"})
    memory.working_memory.patch({"city": "Porto", "diet": "vegetarian"})
    for thread, (title, exchanges) in STORY.items():
        for age, said, answered in exchanges:
            at = (datetime.now(UTC) - timedelta(days=age)).isoformat()
            turn = [wrapped(user(said), at=at), wrapped(assistant(answered), at=at)]
            memory.append(turn, thread=thread)
            memory.observe(thread=thread)
            memory.settle()
            memory.context(thread=thread, last_messages=6, recall=False)
        memory.threads.update(thread, title=title)
    memory.reflect()
    memory.settle()


def main():
    model = ScriptedModel()
    model.script, model.profile = observe, revise
    with running(model.variables()) as rig, chromium() as browser:
        service = Longthread(rig.stack.url, rig.stack.root_key)
        tell_story(service.resource("ines"))
        with inspecting(service) as link:
            page = browser.new_page(
                viewport={"width": 1280, "height": 1130}, device_scale_factor=1.5
            )
            visit(page, link, question=QUESTION, last_messages=5)
            page.get_by_label("The prompt").get_by_text(QUESTION).first.wait_for()
            expect(page.get_by_label("Max tokens")).to_have_attribute("placeholder", "16000")
            page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
