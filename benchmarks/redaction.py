"""What the rules for secrets miss, what redaction masks wrongly, and what it costs.

python -m benchmarks.redaction [FILE.jsonl.gz ...]

It first scores the labelled cases in secret_cases.toml. In a file, a line has a provider's
`messages`, or `threads` whose messages have `role` and `text`. Every mask is printed with what it
took, so that a reader can judge it.
"""

import gzip
import json
import random
import re
import string
import sys
import time
import tomllib
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from longthread.features.agents.settings import Redact
from longthread.features.redaction.redactor import Redactor
from longthread.values.jsontext import JsonObject

KINDS: tuple[Redact, ...] = ("secrets", "cards", "emails", "phones")

_ALPHABETS = {"": string.ascii_letters + string.digits, "x": "0123456789abcdef"}


def labelled_cases(group: str) -> dict[str, list[str]]:
    """By what they hold: `secret`, `card` or `harmless`."""
    cases = tomllib.loads(Path(__file__).with_name("secret_cases.toml").read_text())[group]
    chance = random.Random(1)

    def filling(gap: re.Match[str]) -> str:
        return "".join(chance.choices(_ALPHABETS[gap[1]], k=int(gap[2])))

    return {
        kind: [re.sub(r"<(x?)(\d+)>", filling, text) for text in texts]
        for kind, texts in cases.items()
    }


def is_judged_rightly(case: str) -> bool:
    """A secret must be masked whole, and a harmless text not at all."""
    before, _, after = re.split("[«»]", case) if "«" in case else (case, "", "")
    masked = Redactor(("secrets", "cards")).data(re.sub("[«»]", "", case))
    if "«" not in case:
        return masked == case
    return masked in (f"{before}[redacted {kind}]{after}" for kind in ("secret", "card"))


def score(group: str) -> None:
    for kind, cases in labelled_cases(group).items():
        wrong = [case for case in cases if not is_judged_rightly(case)]
        print(f"{group}, {kind}: {len(wrong)} of {len(cases)} wrong", *wrong, sep="\n  ")


def messages_in(path: Path) -> Iterator[JsonObject]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for line in map(json.loads, lines):
            yield from line.get("messages", [])
            for thread in line.get("threads", []):
                yield from (
                    {"role": message["role"], "content": message["text"]}
                    for message in thread["messages"]
                )


def masked_words(old: JsonObject, new: JsonObject) -> Iterator[str]:
    before, after = (json.dumps(message).replace("\\n", " ").split() for message in (old, new))
    for change, low, high, first, last in SequenceMatcher(None, before, after).get_opcodes():
        if change != "equal":
            taken = " ".join(before[max(low - 2, 0) : high])[-120:]
            yield f"{taken}  ->  {' '.join(after[first:last])[-60:]}"


def measure(path: Path) -> None:
    messages, counts, changed = list(messages_in(path)), Counter[str](), []
    Redactor(KINDS).data("Compiles the patterns.")
    started = time.process_time()
    for message in messages:
        redactor = Redactor(KINDS)
        if (masked := redactor.message(message)) is not message:
            changed.append((message, masked))
            counts += redactor.counts
    each_ms = (time.process_time() - started) * 1000 / len(messages)
    size = sum(len(json.dumps(message)) for message in messages) // len(messages)
    print(f"{path.name}: {len(messages):,} messages of {size:,} bytes, {each_ms:.3f} ms each")
    print(f"  masks: {dict(counts)}")
    for line, count in Counter(words for pair in changed for words in masked_words(*pair)).items():
        print(f"  {count} x {line}")


if __name__ == "__main__":
    score("studied")
    score("kept_apart")
    for name in sys.argv[1:]:
        measure(Path(name))
