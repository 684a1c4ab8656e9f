"""Written by `make fit-recall`. List a new signal here, and then run that."""

RANKING: dict[str, float] = {
    "answer": 0.29,
    "neighbours": 0.18,
    "nearby_words": 0.81,
    "thread": 0.86,
    "sources": 0.84,
    "rank": 1.54,
    "meaning": 1.04,
    "keywords": 0.46,
    "coverage": 0.65,
    "exact": 2.7,
    "first_mention": 0.72,
    "speaker": 2.56,
    "dates": 3.99,
    "reply": -0.62,
    "reply_wanted": 1.55,
    "memory": 0.24,
    "long": -0.56,
    "asking": -0.81,
    "first_person": 0.64,
    "telling": 0.45,
    "instruction": 1.51,
    "time": 0.68,
    "number": 0.64,
}

NEED: dict[str, float] = {
    "base": -4.27,
    "match": 8.68,
    "echo": -1.72,
    "brief_echo": -5.41,
    "personal": 3.41,
    "speaker": 6.42,
    "advice": 2.59,
    "says_i": 2.23,
}
