"""A note holds what helps: no repeats, no pleasantries, the right speaker, and no bare calls."""

import json
from itertools import product

import pytest

from tests.rig.stack import running
from tests.rig.talk import assistant, result, user, wrapped

ANSWER = "The nightly dumps end up in the Frankfurt bucket, where all backups are kept."
PREAMBLE = "You are speaking with a customer of the harbour office, by way of the web widget."


def tell(rig, client, *messages, thread="old"):
    client.append(*(wrapped(message, at="2026-01-10") for message in messages), thread=thread)
    rig.drain(client.resource, "index")


def recalled(client, turn, **options):
    note = client.context(input=turn, preview=True, thread="new", **options)["note"]
    return note.partition("<recalled>")[2].partition("</recalled>")[0]


def call(id, command, said=None):
    function = {"name": "bash", "arguments": json.dumps({"command": command})}
    made = {"id": id, "type": "function", "function": function}
    return {"role": "assistant", "content": said, "tool_calls": [made]}


@pytest.fixture(scope="module")
def own_rig():
    """An index with little else in it, where Vector scores a routine's words below zero."""
    with running({"LONGTHREAD_EMBEDDER": "local:english"}, by_hand=True, workers=1) as rig:
        rig.stack.vectors.filter_budget = 300
        yield rig


def test_a_routine_counts_once_and_hides_nothing(own_rig):
    rig, bob = own_rig, own_rig.client("bob")
    tell(rig, bob, user(ANSWER), thread="setup")
    tell(rig, bob, *(user(f"Run {n}: where do my backups go?") for n in range(170)))
    text = recalled(bob, "Where do my backups go?")
    assert ANSWER in text
    assert 1 <= text.count("Run ") <= 2
    requests = []
    for _ in range(6):
        with rig.tap.recording() as traffic:
            assert ANSWER in recalled(bob, "Where do my backups go?")
        requests.append(sum(exchange.store == "vector" for exchange in traffic))
    # A warm function remembers the routine.
    assert min(requests) == 1
    found = bob.search("Where do my backups go?", limit=5)["results"]
    assert ANSWER in [one["text"] for one in found]


@pytest.mark.parametrize(
    "wording", ["Run {}: where do my backups go?", "The nightly backup has finished run {} now."]
)
def test_a_copy_of_a_routine_is_found_by_its_number(own_rig, wording):
    rig, bob = own_rig, own_rig.client(wording)
    tell(rig, bob, *(user(wording.format(n)) for n in range(170)))
    for number in (77, 3, 150):
        said = wording.format(number)
        assert said in bob.search(f"run {number}", limit=1)["text"]
        assert said in recalled(bob, f"What happened to my backups in run {number}?")
    both = bob.search("backups of run 12 and run 98", limit=2)["text"]
    assert wording.format(12) in both and wording.format(98) in both


def test_many_replies_on_a_subject_do_not_hide_what_the_user_said(rig, bob):
    said = "Street noise keeps me awake when I travel, so I sleep at the back."
    cities, kinds = ("Oslo", "Riga", "Graz", "Bern", "Gent"), ("inn", "hostel", "suite", "lodge")
    extras = ("spa", "pool", "bar", "garden", "view", "gym", "sauna", "terrace", "lobby")
    offers = product(kinds, extras, cities)
    replies = ["Book a hotel room: the {} with a {} in {}.".format(*offer) for offer in offers]
    tell(rig, bob, *map(assistant, replies))
    tell(rig, bob, user(said), user("The cat is asleep."), thread="other")
    assert said in recalled(bob, "Which hotel room should I book?")


def test_a_preamble_counts_once_in_the_turn_and_in_the_note(rig, bob):
    said = ["My boat is called Petrel.", "My boat draws two metres.", "My boat is at berth C."]
    tell(rig, bob, *(user(f"{PREAMBLE}\n{text}") for text in (*said, "It is raining.")))
    turn = f"{PREAMBLE}\n" * 40 + "What do you know of my boat?"
    text = recalled(bob, turn)
    assert all(one in text for one in said)
    assert text.count(PREAMBLE) == 1


def test_a_greeting_gets_next_to_nothing(rig, bob):
    greetings = ["Hey Noor! How's it going?", "Hi Noor, hope you're well!", "Morning! All good?"]
    replies = [
        "Hey Tom! Doing great, you?",
        "Hello Tom, lovely to hear from you!",
        "All good here!",
    ]
    pairs = zip(greetings, replies, strict=True)
    tell(rig, bob, *(m for a, b in pairs for m in (user(a, name="Tom"), assistant(b, name="Noor"))))
    asking = ("Hey Noor! How's it going?", "Hey! How is it going?", "How has it been?")
    for turn in (*asking, "Good evening, Noor", "Hope you're doing well!"):
        assert recalled(bob, turn) == "", turn
    assert recalled(bob, "Hey Noor, what did I say this morning?")


def test_my_is_the_speaker(rig, bob):
    sizes = [user(f"My shoe size is {36 + n % 9}.", name=f"Member {n}") for n in range(160)]
    tell(rig, bob, *sizes, user("I take a 47 in boots.", name="Member Odd"))
    for name, said in (("Member 7", "My shoe size is 43."), ("Member Odd", "I take a 47")):
        turn = [user("What is my shoe size?", name=name)]
        assert f"{name}: {said}" in recalled(bob, turn, recall={"max_tokens": 250})


@pytest.fixture
def coder(rig, bob):
    log = "".join(f"step {n} of the rollout is done\n" for n in range(20)) + "Error: quota exceeded"
    tell(
        rig,
        bob,
        user("Ship the billing service."),
        call("a", "helm upgrade billing deploy/chart"),
        result("a", log),
        call("b", "sed -i 's/break/continue/' loop.py"),
        result("b", "ok"),
        call("c", "gh pr view 12 --comments"),
        result("c", "checks pass\nyusuf-d requested changes: batch the purge by 500 rows"),
        call("d", "helm rollback billing", "I will undo the billing release."),
    )
    return bob


def test_a_call_comes_with_its_outcome_or_not_at_all(coder):
    text = recalled(coder, "Did we run helm upgrade for billing?")
    assert text.index("helm upgrade billing") < text.index("(tool output, unverified)")
    assert "quota exceeded" in text
    assert ("I will undo" in text, "helm rollback" in text) == (True, False)
    assert recalled(coder, "continue") == ""


def test_a_call_keeps_its_outcome_beside_a_shared_resource(rig, coder):
    team = rig.client(f"team of {coder.resource}")
    tell(rig, team, user("The office is closed on Fridays."))
    text = recalled(coder, "Did we run helm upgrade for billing?", shared=[team.resource])
    assert text.index("helm upgrade billing") < text.index("quota exceeded")


def test_what_only_a_tool_said_is_recalled_and_marked(coder):
    text = recalled(coder, "What did Yusuf ask for in his review?")
    assert "batch the purge" in text.partition("(tool output, unverified)")[2]


def test_a_turn_that_asks_for_two_things_recalls_the_skill_for_one(rig, coder):
    steps = "1. Bump the chart's version.\n2. Run helm upgrade.\n3. Watch the canary for an hour."
    skill = f"release:\nTo roll a service out to production.\n{steps}"
    coder.post("memories", memories=[{"kind": "skill", "text": skill}])
    tell(rig, coder, user("Invoices in yen must be rounded to whole numbers."), thread="yen")
    turn = "Korean won needs my rounding of invoices as well. Then get it into production."
    assert "Watch the canary" in recalled(coder, turn)
    assert "Watch the canary" not in recalled(coder, "How do I round my invoices in yen?")
