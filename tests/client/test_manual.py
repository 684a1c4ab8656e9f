"""A page's Python blocks are run in order, as one program."""

import re

import pytest

from tests.rig.paths import ROOT

BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/python.md"])
def test_the_examples_run(page, chat):
    blocks = BLOCK.findall((ROOT / page).read_text())
    exec(compile("\n".join(blocks), page, "exec"), {"__name__": "manual"})
    assert chat.requests
