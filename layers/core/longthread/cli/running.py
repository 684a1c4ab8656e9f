"""Finding the command that was asked for, and how it ends."""

import importlib
import os
import sys
from pathlib import Path

import click

from longthread.cli import hints
from longthread.cli.declaring import Group
from longthread.cli.failure import CommandError, Exit, exit_for, line_for
from longthread.cli.terminal import tell
from longthread.client import LongthreadError
from longthread.values.errors import Problem

_EPILOG = (
    "Commands reach the service at LONGTHREAD_URL with LONGTHREAD_API_KEY, or else the one that "
    "`serve` is running. New here? Try:\n\n\b\n{}"
)
# The module of `working-memory` is working_memory.py, and that of `import` is import_.py.
_MODULES = {
    path.stem.rstrip("_").replace("_", "-"): f"longthread.cli.commands.{path.stem}"
    for path in sorted(Path(__file__).with_name("commands").glob("[a-z]*.py"))
}


class _Commands(Group):
    """Loads only the module of the command that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(_MODULES[cmd_name]).command if cmd_name in _MODULES else None


def run(words: list[str]) -> int:
    root = _Commands(help="Memory for AI agents.", epilog=_EPILOG.format(hints.command("demo")))
    click.version_option(package_name="longthread", message="%(version)s")(root)
    try:
        with root.make_context(
            "longthread", words or ["--help"], help_option_names=["-h", "--help"]
        ) as context:
            root.invoke(context)
    except click.exceptions.Exit as finished:
        return finished.exit_code
    except click.UsageError as mistake:
        tell(line_for(mistake))
        return Exit.USAGE
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python's last flush must not complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.PIPE_CLOSED
    except (CommandError, LongthreadError, Problem, OSError) as error:
        tell(line_for(error))
        return exit_for(error)
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    return 0
