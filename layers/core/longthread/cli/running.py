"""Finding the command that was asked for, and how it ends."""

import os
import sys
from importlib import import_module

import click

from longthread.cli import hints
from longthread.cli.failure import CommandError, Exit, exit_for, line_for
from longthread.cli.output import tell
from longthread.client import LongthreadError
from longthread.values.errors import Problem

_EPILOG = (
    "Commands reach the service at LONGTHREAD_URL with LONGTHREAD_API_KEY, or else the one that "
    "`serve` is running. New here? Try:\n\n\b\n{}"
)
# A command is in the module of `commands` that has its name, unless it is listed here.
_MODULES = {
    **dict.fromkeys(("status", "observe", "reflect"), "work"),
    **dict.fromkeys(("doctor", "migrate", "reindex"), "upkeep"),
    **dict.fromkeys(("profile", "skill"), "learnt"),
    "ui": "serve",
}
# Python has other uses for these names.
_SPELT = {"eval": "evaluate", "import": "import_", "working-memory": "working_memory"}
_OTHERS = (
    *("agents", "chat", "context", "demo", "export", "forget", "hook", "keys", "mcp", "memories"),
    *("messages", "resources", "search", "serve", "store", "threads"),
)


class _Commands(click.Group):
    """Loads only the module of the command that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*_MODULES, *_SPELT, *_OTHERS])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (names := self.list_commands(ctx)):
            raise click.NoSuchCommand(cmd_name, possibilities=names, ctx=ctx)
        name = _SPELT.get(cmd_name, cmd_name)
        module = import_module(f"longthread.cli.commands.{_MODULES.get(name, name)}")
        command: click.Command = getattr(module, name)
        return command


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
        cause, command = mistake.format_message(), mistake.ctx and mistake.ctx.command_path
        cause += "" if cause.endswith((".", "?", ")")) else "."
        tell(line_for(CommandError(f"{cause} See `{command or 'longthread'} --help`.")))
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
