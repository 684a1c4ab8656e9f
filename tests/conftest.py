import gc
import os
import uuid

import pytest
from hypothesis import settings

from longthread import Longthread
from tests.rig import forking
from tests.rig.calendar import calendar
from tests.rig.chat import Chat
from tests.rig.model import ScriptedModel
from tests.rig.stack import DUMMY_AWS, running

# Nothing may leave this machine, whatever the developer's shell has set.
os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false")
os.environ.update(LANGSMITH_TRACING_V2="false", LANGCHAIN_TRACING_V2="false")
os.environ.update(DUMMY_AWS)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
forking.install()


def pytest_collection_finish():
    # The frameworks' modules are millions of objects, which every collection would look over.
    gc.freeze()


# Or every worker that met a foreign word would load the large multilingual model.
_ONE_MODEL = {"LONGTHREAD_EMBEDDER": "local:english"}


@pytest.fixture(scope="session")
def _model():
    scripted = ScriptedModel()
    yield scripted
    scripted.server.stop()


@pytest.fixture
def model(_model):
    _model.reset()
    return _model


@pytest.fixture(scope="session")
def _served():
    with running(_ONE_MODEL) as rig:
        # As on Upstash, a vector is not searchable the moment it is written.
        rig.stack.vectors.delay_seconds = 0.005
        yield rig


@pytest.fixture(scope="session")
def _by_hand(_model):
    with running(_model.variables() | _ONE_MODEL, by_hand=True) as rig:
        # As on Upstash, a filter sees only the nearest of a whole namespace.
        rig.stack.vectors.filter_budget = 300
        yield rig


@pytest.fixture
def served(_served):
    """The stack as `longthread serve` runs it, with no model."""
    yield _served
    _served.tap.reset()


@pytest.fixture
def rig(_by_hand, model):
    """A stack with the scripted model, on which no job runs until the test delivers it."""
    yield _by_hand
    _by_hand.tap.reset()


@pytest.fixture
def alice(served):
    """A fresh resource on the served stack."""
    return served.client(f"alice-{uuid.uuid4()}")


@pytest.fixture
def bob(rig):
    """A fresh resource on the stack that is driven by hand."""
    return rig.client(f"bob-{uuid.uuid4()}")


@pytest.fixture
def days():
    """Moves the clock of the stack that is driven by hand."""
    with calendar() as moved:
        yield moved


@pytest.fixture
def agent():
    """A fresh name, since agents' settings are shared by the vault."""
    return f"agent-{uuid.uuid4()}"


@pytest.fixture
def stores(rig):
    """The variables that name the stores. tests/smoke gives those of Upstash itself."""
    return rig.stack.variables


@pytest.fixture
def client(served):
    """The client of a fresh vault on the served stack."""
    key = served.client().post("keys", vault=f"vault-{uuid.uuid4()}", access="admin")["key"]
    with Longthread(served.stack.url, key) as client:
        yield client


@pytest.fixture
def memory(client):
    return client.resource("alice")


@pytest.fixture(scope="session")
def _chat():
    # One for all tests, since frameworks keep their SDK clients.
    scripted = Chat()
    yield scripted
    scripted.server.stop()


@pytest.fixture
def chat(_chat, client, monkeypatch):
    """The scripted chat model, with the environment pointing at it and at the fresh vault."""
    _chat.replies, _chat.requests = [], []
    service = {"LONGTHREAD_URL": client.url, "LONGTHREAD_API_KEY": client.api_key}
    for name, value in (_chat.variables | service).items():
        monkeypatch.setenv(name, value)
    return _chat


@pytest.fixture
def moto(monkeypatch):
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = "http://{}:{}".format(*server.get_host_and_port())
    monkeypatch.setenv("AWS_ENDPOINT_URL", url)
    yield url
    server.stop()
