"""Each page's examples are run in order. A `json` block is part of the reply before it."""

import json
import re
import subprocess
import time

import pytest

from longthread.runtime.environment import Environment
from tests.rig.client import Client
from tests.rig.paths import ROOT
from tests.rig.talk import part_of

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(
        r"^```(http|json|bash)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL
    )


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda it: it.name)
def test_the_examples_run(served, page):
    root = served.client()
    client = Client(root.url, root.post("keys", vault=page.name, access="admin")["key"], "alice")
    reply = None
    for kind, text in blocks(page):
        if kind == "json":
            assert part_of(reply, json.loads(text)) == json.loads(text)
        elif kind == "http":
            line, _, body = text.partition("\n")
            method, path = line.split()
            response = client.http.request(method, path.removeprefix("/v1/"), content=body or None)
            assert response.is_success, response.text
            reply = response.json()
        else:
            script = re.sub(r"(?m)^KEY=.*", f"KEY={client.key}", text)
            script = script.replace("http://127.0.0.1:8787", client.url)
            output = subprocess.check_output(["bash", "-ec", script], text=True)
            assert "Taberna Azul" in output
        client.settle()
        time.sleep(served.stack.vectors.delay_seconds)


@pytest.mark.parametrize("page", PAGES, ids=lambda it: it.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_every_setting_is_documented():
    documented = "".join(page.read_text() for page in PAGES)
    assert [it for it in Environment.model_fields if f"`{it.upper()}`" not in documented] == []
