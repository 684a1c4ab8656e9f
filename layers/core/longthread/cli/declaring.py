"""Declaring a command with click."""

import re
from collections.abc import Callable
from itertools import islice
from typing import Any

import click

from longthread.cli.call import Call
from longthread.cli.options import JSON, Option, together

_SWITCHES = {"--json", "--yes", "-y", "--all", "-h", "--help"}
# No option looks like "- buy milk" or "-5".
_OPTION = re.compile(r"-(?![\d.]+$)[^\s=]+(=.*)?", re.DOTALL)


Run = Callable[[Call], None]


class Command(click.Command):
    """Hands its function one `Call`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, self._options_first(ctx, args))

    def invoke(self, ctx: click.Context) -> None:
        assert self.callback
        given = ctx.params.items()
        values = {name: (list(v) or None) if isinstance(v, tuple) else v for name, v in given}
        self.callback(Call(**values))

    def _options_first(self, ctx: click.Context, words: list[str]) -> list[str]:
        """click would take any text that opens with a dash for an option."""
        valued = (p for p in self.params if isinstance(p, click.Option) and not p.is_flag)
        counts = {flag: option.nargs for option in valued for flag in option.opts}
        options, others, rest = list[str](), list[str](), iter(words)
        for word in rest:
            if word == "--":
                others += rest
            elif not _OPTION.fullmatch(word):
                others.append(word)
            elif len(values := list(islice(rest, counts.get(word, 0)))) < counts.get(word, 0):
                raise click.UsageError(f"{word}: expected one argument more", ctx)
            else:
                options += [word, *values]
        return [*options, "--", *others]


class Actions(click.Group):
    """A command with actions, such as `threads clone`. Given none, it takes its first."""

    def __init__(self, summary: str) -> None:
        super().__init__(help=summary, short_help=summary, subcommand_metavar="[ACTION] [ARGS]...")

    def action(self, name: str, *shared: Option) -> Callable[[Run], Command]:
        """Every action also takes --json."""

        def add(run: Run) -> Command:
            self.epilog = self.epilog or f"With no action: {name}."
            self.add_command(declared := declare(*shared, JSON)(run), name)
            return declared

        return add

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        action = (words := self._action_first(args))[0]
        if not action.startswith("-") and action not in self.commands:
            ctx.fail(f"There is no {action!r}; choose from {', '.join(self.commands)}")
        return super().parse_args(ctx, words)

    def _action_first(self, words: list[str]) -> list[str]:
        for at, word in enumerate(words):
            before = words[at - 1] if at else ""
            is_value = before.startswith("-") and before not in _SWITCHES and "=" not in before
            if not word.startswith("-") and not is_value:
                return [word, *words[:at], *words[at + 1 :]]
        return words if {"-h", "--help"} & set(words) else [next(iter(self.commands)), *words]


def declare(*shared: Option) -> Callable[[Run], Command]:
    """Make a command of a function. Its docstring is the summary that --help shows."""

    def declared(run: Any) -> Command:
        return click.command(cls=Command, short_help=run.__doc__)(together(*shared)(run))

    return declared
