"""Schemathesis on the OpenAPI document: `python -m tests.faults.fuzzing --examples 200`."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import schemathesis

from longthread.handlers.openapi import ROUTES
from tests.faults.log import faults_in
from tests.rig.client import Client
from tests.rig.model import ScriptedModel
from tests.rig.stack import running, sealed_environment
from tests.rig.talk import calls, result, user, wrapped

_RESOURCE = "fuzzed"
_CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance"
_ADDRESSED = {
    (route.method, route.path) for route in ROUTES if "resource" in route.models[0].model_fields
}
_ROOT = Path(__file__).parents[2]


def aim(_, case, kwargs) -> None:
    """Random ids would only ever meet an empty resource, so most are replaced by real ones."""
    fields = case.query if case.method in ("GET", "DELETE") else case.body
    if not isinstance(fields, dict) or case.path == "/v1/resources":
        return
    if (case.method, case.path) in _ADDRESSED and _is_tame(fields.get("resource") or ""):
        fields["resource"] = _RESOURCE
    for name, real in {"thread": "main", "id": "m", "key": "k", "after": "m"}.items():
        if case.method != "DELETE" and _is_tame(fields.get(name)):
            fields[name] = real


def _is_tame(value: object) -> bool:
    """One in four ids is left as it is, by a rule that gives the same on a replay."""
    return isinstance(value, str) and len(value) % 4 != 3


def fuzz(client: Client, *options: str) -> subprocess.CompletedProcess[str]:
    client = client.of(_RESOURCE)
    client.append(wrapped(user("remember the tea"), "m"), *calls("c"), result("c"))
    client.patch(patch={"tea": ["green"]})
    client.post("memories", memories=[{"id": "m", "text": "Likes tea."}])
    client.put("store", namespace=["0"], key="k", value={"tea": 1})
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", str(_ROOT / "docs/openapi.json")),
        *("--url", client.url, "--header", f"Authorization: Bearer {client.key}"),
        *("--checks", _CHECKS, "--suppress-health-check", "all", "--warnings", "off"),
        *("--request-timeout", "60", "--max-redirects", "0", "--no-color", *options),
    ]
    environment = sealed_environment() | {"SCHEMATHESIS_HOOKS": __file__}
    environment["PYTHONPATH"] = os.pathsep.join([str(_ROOT), *sys.path])
    with tempfile.TemporaryDirectory() as scratch:
        return subprocess.run(command, cwd=scratch, env=environment, capture_output=True, text=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.faults.fuzzing", description=__doc__)
    parser.add_argument("--examples", default="200", help="for each route")
    parser.add_argument("--seed", default="1")
    options, for_schemathesis = parser.parse_known_args()
    with running(ScriptedModel().variables(), workers=1) as rig:
        run = fuzz(
            rig.client(),
            *("--phases", "coverage,fuzzing", "--continue-on-failure", "--seed", options.seed),
            *("--max-examples", options.examples, *for_schemathesis),
        )
        print(run.stdout, run.stderr)
        rig.client(_RESOURCE).settle(600)
        faults = faults_in((rig.stack.data / "functions.log").read_text())
    for place in sorted({f"{fault['message']} at {fault['frames'][-3:]}" for fault in faults}):
        print(place)
    print(f"{len(faults)} faults in the functions' log, background work included")
    return run.returncode or bool(faults)


if __name__ == "__main__":
    sys.exit(main())
elif os.environ.get("SCHEMATHESIS_HOOKS"):
    schemathesis.hook("before_call")(aim)
