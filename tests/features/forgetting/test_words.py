"""Which words a phrase or a fact takes with it."""

from functools import partial
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longthread.features.forgetting.cut import Cut
from longthread.features.forgetting.facts import Facts
from longthread.features.forgetting.phrase import Phrase
from longthread.features.forgetting.target import Target
from longthread.values import clock


def assert_takes(find, case):
    """What goes stands between bars."""
    text = case.replace("|", "")
    cuts = [0, *(at for span in find(text) for at in span), len(text)]
    assert "|".join(text[start:end] for start, end in pairwise(cuts)) == case


def near(fact):
    return partial(Facts.of("salt", [fact]).passages, is_near=True)


@pytest.mark.parametrize(
    ("phrase", "case"),
    [
        ("12 Elm Street", "At |12 ELM\n  street|, or /?q=|12%20Elm%20Street|."),
        ("Hauptstraße", "|HAUPTSTRASSE| 5"),
        ("José Núñez", "|Jose\u0301 Nu\u0301n\u0303ez| said"),
        ("istanbul", "é |İSTANBUL|"),
        ("O'Brien", "Mr |O’Brien|."),
        ("Anna", "|Anna|'s Savannah, user_|anna|, |anna|Smith, Annabel"),
        ("田中", "私は|田中|です"),
        ("a.b*c (d)", "axbbc d, |a.b*c (d)|"),
        ("Zoë Quist", r'Result: "|Zo\u00eb Quist|" from /?q=|Zo%C3%AB%20Quist|&n=1'),
        ("𠮷田太郎", r'Name: "|\ud842\udfb7\u7530\u592a\u90ce|"'),
        ("ann@x.test", "/?to=bob%2C|ann%40x.test|"),
        ("Rene", "|Rene|, |Rene\u0301|, Rene\u0301e and Ren\u00e9e"),
        ("राहुल", "मेरा नाम |राहुल| है"),
        ("12 Elm Street", "|12 Elm Street|, not 112 Elm Street or 12 Elm Streetcar Lane"),
        ("Alexander", "|Alexander| is at Alexanderplatz"),
        ("forgotten", "[forgotten] and |forgotten|"),
    ],
)
def test_a_phrase_goes_however_it_is_spelt(phrase, case):
    assert_takes(Phrase.of(phrase).spans, case)


@given(st.lists(st.sampled_from(["Elm Street", "ELM\tstreet", "elm ", "ß", " "]) | st.text()))
def test_no_phrase_is_left_and_a_second_pass_changes_nothing(pieces):
    target = Target(id="f", sought=Phrase.of("Elm Street"), asked_at=clock.now())
    once = Cut(target).erase(" ".join(pieces))
    assert " elm street " not in f" {' '.join(once.lower().split())} "
    assert Cut(target).erase(once) == once


@pytest.mark.parametrize(
    ("fact", "case"),
    [
        ("User lives in Oslo.", "As I said, |I live in Oslo|. I love jazz."),
        ("User lives in Oslo.", "My sister lives in Oslo. Bob lives in Oslo. Fly me to Oslo."),
        ("User lives in Oslo.", "My landlord lives in Oslo."),
        ("User lives in Oslo.", "|Actually still lives in Oslo|."),
        ("Vive en Sevilla.", "Mi hermana vive en Sevilla."),
        ("Vive en Sevilla.", "|El usuario vive en Sevilla|."),
        ("Wohnt in Oslo.", "Die Schwester wohnt in Oslo."),
        ("Wohnt in Oslo.", "|Wohnt seit Mai in Oslo|."),
        ("Alice likes green tea.", "Alice likes green apples."),
        ("Lives at 12 Elm Street.", "|Ship to 12 Elm Street| but not 14 Oak Road."),
        ("Lives at 12 Elm Street.", "The office is at 14 Elm Street."),
        ("Phone number is 555-0132.", '{"a":1}\n{"text":"|Ring 555-0132|","b":2}'),
        ("Has a dentist appointment on 3 March 2026.", "The rent is due on 3 March 2026."),
        ("User is vegetarian.", "|I am vegetarian|."),
        ("User is vegetarian.", "Find vegetarian restaurants."),
        ("Uses Python 3.", "Python 3 came out long ago."),
        ("User has cancer.", "Please cancel. My aunt has cancer. Cancer research needs money."),
        ("User has cancer.", "|My cancer| treatment starts on Monday morning."),
        ("User is transgender.", "I transferred."),
        ("Has been diagnosed with HIV.", "|Since you are HIV positive|, see a doctor."),
        ("Was diagnosed with diabetes.", "|Given your diabetes|, skip the cake."),
        ("Was diagnosed with diabetes.", "I was diagnosed with asthma. What causes diabetes?"),
        ("Has a severe peanut allergy.", "|I am allergic to peanuts|."),
        ("Has a severe shellfish allergy.", "I am allergic to peanuts. I have a latex allergy."),
        ("Earns 87,000 euros a year.", "My rent is 14,000 euros a year."),
        ("Has Crohn's disease.", "|With your Crohn's|, avoid raw onions."),
        ("Alice has been diagnosed with HIV.", "|Alice is HIV positive|."),
        ("Alice has been diagnosed with HIV.", "Bob is HIV positive."),
        ("Bob fears geese.", "Bob once fed geese."),
        ("Is pregnant.", "|During your pregnancy|, avoid wine."),
        ("住在北京", "|我住在北京|，我不能吃花生。"),
    ],
)
def test_away_from_its_sources_a_fact_goes_only_where_it_is_stated(fact, case):
    assert_takes(Facts.of("salt", [fact]).passages, case)


def test_close_to_its_sources_a_mention_is_enough():
    find = near("Alice lives in Oslo with two cats.")
    assert_takes(find, "Thanks, Alice! |Oslo is lovely|, but bring a coat.")
    assert_takes(find, '|I read of Oslo| "|Oslo by night|" and slept.')


@pytest.mark.parametrize(
    ("fact", "case"),
    [
        (
            "Wohnt in der Lindenallee 9.",
            "|Ich wohne in der Lindenallee 9| und vertrage keine Nüsse.",
        ),
        ("Vive en Sevilla.", "|Vivo en Sevilla| y soy alérgico al marisco."),
        ("Habite à Lyon.", "|J'habite à Lyon| et je suis végane."),
        ("Живёт в Казани.", "|Я живу в Казани| и не ем мясо."),
        ("用户住在北京市朝阳区。", "|我住在北京市朝阳区|,我对花生过敏。"),
        ("Lives at 12 Elm Street.", "|I live at 12 Elm Street| with a severe peanut allergy."),
        ("Works at Acme.", "|I work at Acme|. My wife's flight to Acme's Denver office is UA 482."),
        (
            "Works at Acme.",
            "|I work at Acme|. I work out on Mondays. My flight to |Acme| is UA 482.",
        ),
        ("Lives at 9 Larch Close.", "|I live at 9 Larch Close| with my son who cannot eat nuts."),
    ],
)
def test_the_rest_of_a_sentence_stays(fact, case):
    assert_takes(near(fact), case)
