"""How often each local embedder ranks the right remark first, in five languages.

The remarks and questions are model-written, and a question avoids its remark's words.
"""

import json
from pathlib import Path

from benchmarks import recall_sets
from benchmarks.candidates import Resource
from benchmarks.locomo import Conversation, Question
from longthread.features.recall.candidates import Candidates
from longthread.features.recall.ranking import Ranking
from longthread.providers.by_language import ByLanguage
from longthread.providers.embedders import Embedder
from longthread.providers.local_embedder import MULTILINGUAL, LocalEmbedder


def right_first(embedder: Embedder, said: list[list[str]], asked: list[list[str]]) -> int:
    pairs = zip(said, asked, strict=True)
    questions = [Question(question, "", (remark,)) for (remark, _), (_, question) in pairs]
    conversation = recall_sets.with_remarks(Conversation("", {}, []), questions)
    cases = map(Resource(conversation, embedder, observed=False).case, questions)
    right = 0
    for case in cases:
        among = Candidates(case.query, case.proposals)
        best = Ranking(case.query, case.read(among.traits), among).hits[0]
        right += best.card.text in case.question.evidence
    return right


def main() -> None:
    languages = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    embedders: list[Embedder] = [ByLanguage(None), LocalEmbedder(None, MULTILINGUAL)]
    for embedder in embedders:
        name = embedder.name
        for language, pairs in languages.items():
            same, across = (
                right_first(embedder, pairs, asked) for asked in (pairs, languages["English"])
            )
            print(f"{name:19} {language:8} {same:2} of {len(pairs)}; asked in English {across:2}")


if __name__ == "__main__":
    main()
