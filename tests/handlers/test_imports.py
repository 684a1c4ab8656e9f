"""What only the command line needs is loaded by nothing else."""

import subprocess
import sys

import pytest

from longthread.local.runtime import FUNCTIONS
from tests.rig.paths import ROOT

PLUMBING = {"click", "rattler", "rich", "waitress"}


def loaded_by(program):
    printed = subprocess.check_output(
        [sys.executable, "-c", f"{program}; import sys; print(*sys.modules)"], text=True
    )
    return set(printed.split())


def test_the_client_loads_no_library_of_the_command_line():
    assert {*PLUMBING, "dateutil"}.isdisjoint(loaded_by("from longthread import Longthread"))


def test_a_function_loads_no_library_of_the_command_line():
    handlers = ", ".join(f"longthread.handlers.{it}" for it in FUNCTIONS if it != "mcp_server")
    # httpx would load click and rich for its own command. The layer has neither.
    loaded = loaded_by(f"import sys; sys.modules['click'] = None; import {handlers}")
    assert {*PLUMBING, "dateutil"} & loaded == {"click"}


@pytest.mark.parametrize("command", ["threads", "search", "context"])
def test_a_command_loads_only_what_it_uses(command):
    loaded = loaded_by(f"from longthread.cli.main import main; main(['{command}', '--help'])")
    assert {*PLUMBING, "dateutil", "pydantic", "tqdm"} & loaded == {"click"}


def test_the_layer_holds_none_of_them():
    pins = (ROOT / "layers/core/requirements.txt").read_text().splitlines()
    assert PLUMBING.isdisjoint(it.partition("==")[0].removeprefix("py-") for it in pins)
