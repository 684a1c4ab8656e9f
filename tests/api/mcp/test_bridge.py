import asyncio
import sys

import pytest
from mcp import Client, StdioServerParameters

from longthread.cli.main import main
from tests.rig.mcp_sdk import remember_and_read
from tests.rig.stack import sealed_environment

COMMAND = "import sys; from longthread.cli.main import main; sys.exit(main())"


@pytest.fixture
def variables(bob, tmp_path):
    return {
        "LONGTHREAD_URL": bob.url,
        "LONGTHREAD_API_KEY": bob.key,
        "XDG_DATA_HOME": str(tmp_path),
    }


def test_an_editor_reaches_the_tools_through_the_command(bob, agent, variables):
    command = StdioServerParameters(
        command=sys.executable,
        args=["-c", COMMAND, "mcp", "--resource", bob.resource, "--agent", agent],
        env={**sealed_environment(), **variables},
    )

    async def talk():
        async with Client(command, mode="legacy") as client:
            return await remember_and_read(client)

    agreed, tools = asyncio.run(talk())
    assert (agreed, len(tools)) == ("2025-11-25", 11)
    assert bob.get("working-memory", agent=agent)["value"] == {"city": "Oslo"}


@pytest.mark.parametrize(
    ("key", "words", "saying"),
    [("lt_wrong", ["-r", "x"], "LONGTHREAD_API_KEY"), (None, [], "--resource")],
)
def test_a_mistake_is_one_line_at_the_start(variables, monkeypatch, capsys, key, words, saying):
    for name, value in (variables | ({"LONGTHREAD_API_KEY": key} if key else {})).items():
        monkeypatch.setenv(name, value)
    assert main(["mcp", *words]) != 0
    output = capsys.readouterr()
    [line] = output.err.splitlines()
    assert (output.out, saying in line) == ("", True)
