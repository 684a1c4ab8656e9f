"""Written by `make fit-recall`. List a new signal here, and then run that."""

RANKING: dict[str, float] = {
    "answer": 0.3,
    "neighbours": 0.18,
    "nearby_words": 0.81,
    "thread": 0.85,
    "sources": 0.84,
    "rank": 1.51,
    "meaning": 1.03,
    "keywords": 0.49,
    "coverage": 0.65,
    "exact": 2.7,
    "first_mention": 0.72,
    "speaker": 2.56,
    "dates": 3.98,
    "reply": -0.62,
    "reply_wanted": 1.55,
    "memory": 0.24,
    "long": -0.56,
    "asking": -0.81,
    "first_person": 0.64,
    "telling": 0.46,
    "instruction": 1.5,
    "time": 0.68,
    "number": 0.64,
}

NEED: dict[str, float] = {
    "base": -4.47,
    "match": 9.65,
    "echo": -2.12,
    "brief_echo": -7.4,
    "personal": 4.09,
    "speaker": 6.65,
    "advice": 2.91,
    "says_i": 2.19,
}
