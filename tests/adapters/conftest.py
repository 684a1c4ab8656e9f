"""These tests run on the stack that is driven by hand, so nothing is indexed unless they ask."""

import uuid
from pathlib import Path

import certifi
import pytest

from longthread import Longthread


@pytest.fixture
def vault():
    return f"vault-{uuid.uuid4()}"


@pytest.fixture
def client(rig, vault):
    key = rig.client().post("keys", vault=vault, access="admin")["key"]
    with Longthread(rig.stack.url, key) as client:
        yield client


@pytest.fixture
def work(rig, vault):
    """Does a resource's background jobs of one kind."""
    return lambda kind="index", resource="alice": rig.drain(resource, kind, vault)


@pytest.fixture(scope="session")
def _one_certificate(tmp_path_factory):
    end = "-----END CERTIFICATE-----\n"
    path = tmp_path_factory.mktemp("trust") / "one.pem"
    path.write_text(Path(certifi.where()).read_text().partition(end)[0] + end)
    return path


@pytest.fixture(autouse=True)
def _quick_sdk_clients(_one_certificate, monkeypatch):
    # Each SDK client loads all certificates, which takes longer than a turn. None is used here.
    monkeypatch.setenv("SSL_CERT_FILE", str(_one_certificate))
