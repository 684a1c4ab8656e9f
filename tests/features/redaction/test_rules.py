"""What each kind masks, and what only looks secret."""

import base64
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.redaction import is_judged_rightly, labelled_cases
from longthread.features.agents.settings import OwnPattern
from longthread.features.redaction.redactor import Redactor
from longthread.values import limits
from longthread.values.errors import Problem

KINDS = ["secrets", "cards", "emails", "phones"]
RANDOM = "Zx81mQv7Lp0aT4nRw9Yc2KdEh5Gu3Bs6Vj0NfXq8"
KEY = "ghp_" + RANDOM
PEM = "-----BEGIN RSA PRIVATE" + f" KEY-----\n{RANDOM}\n{RANDOM}=="

# What is masked stands between the bars.
MASKED = {
    "secret": [
        f"use |{KEY}|.",
        f"キーは|sk-ant-api03-{RANDOM}|です",
        "|AKIA" + "IOSFODNN7EXAMPLE|,",
        f"|xoxb-1234567890-{RANDOM}|",
        f"https://maps.test/?key=|AIza{RANDOM[:35]}|&q=1",
        f"|eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}|",
        f"|{PEM}\n-----END RSA PRIVATE KEY-----| is mine",
        f"|{PEM}|\n\nWhy does it fail?",
        "postgres://app:|hunter2|@db.test:5432/x",
        "redis://:|p@ss!word|@10.0.0.1",
        f"Authorization: Bearer |{RANDOM}|",
        f"aws_secret_access_key = |{RANDOM[:20]}/{RANDOM[20:]}|",
        f'{{"apiKey": "|{RANDOM}|" ...',
        "My password is |Tr0ub4dor!x|.",
        'password: "|Tr0ub4dor&3xyz|"',
        "My password is |ab;Summer,2024|, I think",
        "Server=db;Password=|Summer2024|;User=sa",
        f"{{'stdout': 'keys:\\n|{KEY}|'}}",
        f"/?next=%2Flogin%3Fkey%3D|{KEY}|",
        f"_|{KEY}|_",
    ],
    "card": [
        "|4111111111111111|",
        "pay with |5555-5555-5555-4444| 12/28 123",
        r'Out: "card\n|4012888888881881|"',
        "Amex |3782 822463 10005|.",
        "since 2024 |4111 1111 1111 1111|",
        "for the order, card number |4242424242424242|",
    ],
    "email": ["write to |ana.b+x@mail.example.co.uk|.", "<|josé@example.com|>"],
    "phone": [
        "|+44 7700 900123|",
        "call |(415) 555-0132|.",
        "on |415.555.0132| 9 to 5",
        r"'Ann\t|+44 7700 900123|'",
        "|020 7946 0958|",
        "my phone number is |4155550132|",
    ],
}
LEFT = [
    "order 4111111111111111, and order #4242424242424242",
    "4111 1111 1111 1112 fails the check",
    "IBAN DE89 4111 1111 1111 1111 00",
    "0.4111111111111111 and 1735689600000 and 112-4111111111111111",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, sha256 " + "ab12" * 16,
    "550e8400-e29b-41d4-a716-446655440000 call_" + RANDOM,
    "pip install sk-learn-compatible-estimators",
    "password = os.environ['DB_PASSWORD2']; token = get_token_from_v2_store()",
    "api_key: YOUR_API_KEY_HERE_123 or postgres://user:${PASSWORD}@host",
    f"next_page_token: {RANDOM}",
    "The password is incorrect. The secret is consistency.",
    "git@github.com:a/b.git logo@2x.png react@18.2.0",
    "2026-03-01 10:30, 192.168.100.1000, +1.5 degrees, 100 200 300 4000 500",
]


@pytest.mark.parametrize(
    ("label", "case"), [(k, case) for k, cases in MASKED.items() for case in cases]
)
def test_it_is_masked_and_no_more(label, case):
    before, _, after = case.split("|")
    assert Redactor(KINDS).data(case.replace("|", "")) == f"{before}[redacted {label}]{after}"


@pytest.mark.parametrize("text", LEFT)
def test_what_only_looks_secret_is_left(text):
    assert Redactor(KINDS).data(text) == text


def test_passwords_are_found_by_any_label_in_any_script():
    cases = [case for cases in labelled_cases("studied").values() for case in cases]
    assert [case for case in cases if not is_judged_rightly(case)] == []


def test_a_fields_name_labels_its_value():
    value = {"password": "ab&hunter2", "order_id": 4111111111111111, "note": 4111111111111111}
    masks = {"password": "[redacted secret]", "note": "[redacted card]"}
    assert Redactor(KINDS).data(value) == value | masks


def test_media_signatures_and_ids_are_left():
    media = base64.b64encode(random.Random(1).randbytes(90)).decode() + "/4111111111111111/"
    blocks = [
        {"type": "thinking", "thinking": "Hm.", "signature": KEY},
        {"type": "redacted_thinking", "data": KEY},
        {"type": "image", "source": {"type": "base64", "data": media}},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{media}"}},
        {"type": "tool_use", "id": KEY, "name": "look", "input": {}},
    ]
    reasoning = {"type": "reasoning", "summary": [], "encrypted_content": KEY}
    for message in ({"role": "assistant", "content": blocks}, reasoning):
        assert Redactor(KINDS).message(message) is message


def test_free_text_is_masked_under_a_name_that_providers_use_too():
    failed = {"type": "mcp_call", "status": "failed", "error": {"detail": f"Bad key {KEY}"}}
    masked = failed | {"error": {"detail": "Bad key [redacted secret]"}}
    assert Redactor([*KINDS, OwnPattern(name="word", pattern="fail")]).message(failed) == masked


def test_what_an_edit_would_make_invalid_is_left_out():
    text = {"type": "text", "text": "Done."}
    blocks = [
        {"type": "thinking", "thinking": KEY, "signature": "abc"},
        {"type": "image_url", "image_url": {"url": f"https://a.test/?k={KEY}"}},
        text,
    ]
    link = {"type": "text", "text": "[attachment left out: https://a.test/?k=[redacted secret]]"}
    masked = Redactor(KINDS).message({"role": "assistant", "content": blocks})
    assert masked["content"] == [link, text]


def test_a_secret_is_found_wherever_it_lies_in_a_long_text():
    for at in (99_990, 119_990, 250_000):
        assert Redactor(KINDS).data(f"{'.' * at}{KEY} é") == f"{'.' * at}[redacted secret] é"


def test_a_pattern_that_takes_too_long_stores_nothing(monkeypatch):
    monkeypatch.setattr(limits, "REDACTION_SECONDS", 0.01)
    with pytest.raises(Problem, match="nothing was stored"):
        Redactor([OwnPattern(name="slow", pattern="a.*z|a")]).data("a" * 1_000_000)


@given(st.lists(st.sampled_from([KEY, "4111111111111111", "a@b.co", "secret"]) | st.text()))
def test_masking_twice_is_masking_once(pieces):
    kinds = [*KINDS, OwnPattern(name="word", pattern="secret")]
    once = Redactor(kinds).data(" ".join(pieces))
    assert KEY not in once and Redactor(kinds).data(once) == once
