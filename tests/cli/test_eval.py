"""`longthread eval`."""

import json
import re

import pytest

from tests.rig.paths import ROOT
from tests.rig.talk import user, wrapped

LOCKER = {"text": "Which locker is mine?", "evidence": ["locker  is number 417"], "kind": "fact"}
SUM = {"text": "What is 17 times 3?", "evidence": []}


@pytest.fixture
def questions(rig, bob, tmp_path):
    said = ["My locker is number 417.", "The ferry leaves at noon.", "My sister plays the cello."]
    said += [f"I planted {n} tulips in bed {n} of my garden." for n in range(6)]
    for thread, text in enumerate(said):
        bob.append(wrapped(user(text), at="2026-01-10"), thread=str(thread))
    rig.drain(bob.resource, "index")

    def write(*lines, encoding="utf-8"):
        path = tmp_path / "questions.jsonl"
        text = "\r\n".join(it if isinstance(it, str) else json.dumps(it) for it in lines)
        path.write_bytes(text.encode(encoding))
        return path

    return write


def test_it_scores_each_kind_and_says_why_evidence_was_missed(sh, bob, questions):
    file = questions(
        LOCKER,
        SUM,
        {"text": "Which locker is mine?", "evidence": ["number 417", "number 9"]},
        {"text": "Who wrote Hamlet?", "evidence": "The ferry leaves at noon."},
        {"text": "How many tulips did I plant?", "evidence": [f"in bed {n}" for n in range(6)]},
    )
    report = sh(f"eval @ {file} --max-tokens 110 --json").json
    reasons = [{miss["reason"] for miss in it["misses"]} for it in report["questions"]]
    assert reasons == [set(), set(), {"not_found"}, {"not_needed"}, {"no_room"}]
    assert [it["found"] for it in report["questions"][:4]] == [1, None, 0.5, 0]
    rows = sh(f"eval @ {file}").rows
    assert [row[:3] for row in rows[-3:]] == [
        ["all", "4", "0.625"],
        ["fact", "1", "1.000"],
        ["needs no memory", "1", ""],
    ]
    assert rows[-1][3] == "0"
    assert len(bob.get("threads")["items"]) == 9


def test_a_list_and_questions_grouped_by_resource_read_the_same(sh, bob, questions):
    plain = sh(f"eval @ {questions(LOCKER, SUM)}").out
    assert sh(f"eval @ {questions([LOCKER, SUM], encoding='utf-16')}").out == plain
    assert sh(f"eval {questions({'name': bob.resource, 'questions': [LOCKER, SUM]})}").out == plain
    assert "no resource" in sh(f"eval -r nobody {questions(SUM)}", code=3).err


def test_the_manuals_example_runs(sh, questions):
    [example] = re.findall(r"(?s)```jsonl\n(.*?)```", (ROOT / "docs/recall.md").read_text())
    assert sh(f"eval @ {questions(example)}").rows[0][:3] == ["all", "1", "1.000"]


def test_a_bad_file_is_refused_with_its_cause(sh, questions):
    for lines, cause in (
        ([], "no questions"),
        ([SUM, "{text: 1}"], "line 2: not valid JSON"),
        ([SUM, {"text": "Why?"}], "question 2: evidence: Field required"),
        ([{**SUM, "asked_at": "Monday"}], "ISO 8601"),
        ([{**SUM, "evidence": [" "]}], "evidence.0"),
    ):
        assert cause in sh(f"eval @ {questions(*lines)}", code=2).err
