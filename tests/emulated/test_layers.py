import json
import subprocess

import numpy as np
import pytest

from infra import embedder_layer
from infra.emulator import LAYER, PYTHON
from infra.templates import BUILD
from longthread.providers.local_embedder import LocalEmbedder

# The bytes of an ELF header that name the machine.
MACHINES = {"x86_64": b"\x3e\x00", "aarch64": b"\xb7\x00"}
UNCHECKED_HASH = b"\x01\x00\x00\x00"


def run(program, **variables):
    paths = {"PYTHONPATH": f"{LAYER}:{embedder_layer.LAYER / 'python'}"}
    command = [PYTHON, "-B", "-c", program]
    return json.loads(subprocess.check_output(command, env=paths | variables))


@pytest.mark.parametrize("layer", [LAYER, embedder_layer.LAYER], ids=["core", "embedder"])
def test_every_module_has_bytecode_that_needs_no_checking(layer):
    sources = list(layer.rglob("*.py"))
    assert len(sources) > 100
    for source in sources:
        compiled = source.parent / "__pycache__" / f"{source.stem}.cpython-313.pyc"
        assert compiled.read_bytes()[4:8] == UNCHECKED_HASH


def test_every_extension_is_there_for_both_architectures():
    found = {machine: set() for machine in MACHINES}
    for path in LAYER.rglob("*.so*"):
        [machine] = [name for name, code in MACHINES.items() if path.read_bytes()[18:20] == code]
        assert path.name.endswith(f".cpython-313-{machine}-linux-gnu.so")
        found[machine].add(str(path).replace(machine, ""))
    assert found["x86_64"] == found["aarch64"] != set()


def test_both_layers_fit_one_function():
    assert embedder_layer.size_of(BUILD, embedder_layer.LAYER) < embedder_layer.LAMBDA_BYTES


def test_the_embedders_layer_agrees_with_the_full_model():
    texts = ["Where did I want to eat?", "Alice moved to Porto in June."]
    folder = str(embedder_layer.LAYER / "embedder")
    small = run(
        "from longthread.providers.local_embedder import LocalEmbedder\n"
        f"print(LocalEmbedder({folder!r}).embed({texts!r}))"
    )
    assert min((np.array(small) * LocalEmbedder(None).embed(texts)).sum(axis=1)) > 0.98


def test_a_snapshot_holds_the_slow_parts_and_its_copies_draw_different_numbers():
    program = """
import json, random, sys, snapshot_restore_py
import longthread.handlers.generate_context
state, draws = random.getstate(), set()
for _ in range(2):
    random.setstate(state)
    for hook, args, kwargs in snapshot_restore_py.get_after_restore():
        hook(*args, **kwargs)
    draws.add(random.random())
print(json.dumps([sorted({"botocore", "tiktoken"} & sys.modules.keys()), len(draws)]))
"""
    assert run(program, AWS_LAMBDA_INITIALIZATION_TYPE="snap-start") == [
        ["botocore", "tiktoken"],
        2,
    ]
