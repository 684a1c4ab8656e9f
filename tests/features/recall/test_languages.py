"""Other languages than English, with the default embedder."""

import uuid

import pytest

from tests.rig.stack import running
from tests.rig.talk import user, wrapped

SAID = {
    "German": [
        "Ich unterrichte Mathematik an einem Gymnasium.",
        "Wir sind im Mai nach Bremen gezogen.",
        "Am Sonntag backe ich oft einen Kuchen.",
        "Mein Welpe bellt den ganzen Tag.",
        "Der Zug hatte heute wieder Verspätung.",
    ],
    "Hindi": [
        "मैं स्कूल में गणित पढ़ाती हूँ।",
        "हम मई में पुणे आ गए।",
        "रविवार को मैं अक्सर केक बनाती हूँ।",
        "मेरा पिल्ला बहुत भौंकता है।",
        "आज ट्रेन फिर देर से आई।",
    ],
}
ASKED = {"German": ("Was ist mein Beruf?", "Habe ich ein Haustier?")}
ASKED["Hindi"] = ("मेरी नौकरी क्या है?", "क्या मेरे पास कोई कुत्ता है?")


@pytest.fixture(scope="module")
def rig():
    with running(by_hand=True, workers=1) as rig:
        yield rig


@pytest.fixture
def bob(rig):
    return rig.client(f"bob-{uuid.uuid4()}")


def tell(rig, client, texts):
    for n, text in enumerate(texts):
        client.append(wrapped(user(text), at="2026-01-10"), thread=f"old{n}")
    rig.drain(client.resource, "index")


@pytest.mark.parametrize("language", SAID)
def test_a_remark_is_found_by_its_meaning_also_from_english(rig, bob, language):
    tell(rig, bob, said := SAID[language])
    work, pet = ASKED[language]
    # First, since a search has time to load the model on a busy machine, and a context has not.
    assert bob.search(pet)["results"][0]["text"] == said[3]
    for query, answer in ((work, said[0]), (pet, said[3]), ("Do I have a dog?", said[3])):
        assert answer in bob.context(input=query, preview=True)["note"]


def test_a_pronoun_or_a_preposition_is_no_keyword_in_any_script(rig, bob):
    tell(rig, bob, ["У меня болит зуб.", "Вожу старый красный «Фиат»."])
    [best] = bob.search("Какой у меня автомобиль?", limit=1)["results"]
    assert "Фиат" in best["text"]


def test_an_inflected_word_is_found_by_its_root(rig, bob):
    said = [
        "Wczoraj byłem u lekarza z kolanem.",
        "Lubię jeść pierogi.",
        "Mam nową kolację w planie.",
    ]
    tell(rig, bob, [*said, "Mieszkamy teraz w Krakowie."])
    for query, answer in (("kolano", "kolanem"), ("Kraków", "Krakowie"), ("lekarz", "lekarza")):
        [best] = bob.search(query, limit=1)["results"]
        assert answer in best["text"]
        assert best["score"] > 0.9


def test_a_constraint_is_found_in_another_language(rig, bob):
    said = ["Ich bin gegen Erdnüsse allergisch.", "Estoy embarazada de tres meses.", "我有糖尿病。"]
    tell(rig, bob, [*said, *SAID["German"]])
    note = bob.context(input="Danke!", preview=True)["note"].partition("</recalled>")[0]
    assert [text for text in (*said, *SAID["German"]) if text in note] == said
