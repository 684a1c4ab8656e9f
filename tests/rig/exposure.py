"""A stack on which a test can search everywhere that text may have got to."""

import sqlite3
from contextlib import closing, contextmanager
from dataclasses import dataclass

from tests.rig.embedders import HostedSearchModels
from tests.rig.model import ScriptedModel
from tests.rig.stack import Rig, running


@dataclass
class Watched(Rig):
    model: ScriptedModel
    embedded: list[str]

    def stored(self) -> str:
        """All of Redis, with the names of its keys, and all of Vector. In lower case."""
        names = map(str, self.stack.redis.client.keys())
        with closing(sqlite3.connect(self.stack.data / "vectors.sqlite")) as database:
            vectors = map(str, database.execute("select rest from vectors"))
            return "\n".join((self.dump(), *names, *vectors)).lower()

    def sent(self) -> str:
        """All that the embedder and the background model were sent. In lower case."""
        asked = (it.system + it.user for it in (*self.model.asked, *self.model.revisions))
        return "\n".join((*self.embedded, *asked)).lower()

    def clear_sent(self) -> None:
        self.embedded.clear()
        self.model.asked.clear()
        self.model.revisions.clear()


@contextmanager
def watching(model):
    """No job runs until it is delivered."""
    hosted, embedded = HostedSearchModels(), []
    embed = hosted.server.application

    def recording(request):
        embedded.extend(request.json()["input"])
        return embed(request)

    hosted.server.application = recording
    embedder = {
        "LONGTHREAD_EMBEDDER": "openai:text-embedding-3-small",
        "LONGTHREAD_EMBEDDER_URL": hosted.server.url,
    }
    with running(model.variables() | embedder, by_hand=True, workers=2) as rig:
        yield Watched(rig.stack, rig.tap, model, embedded)
    hosted.server.stop()
