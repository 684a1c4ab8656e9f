"""Declaring a command with click."""

import difflib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import click

from longthread.cli.call import Call
from longthread.cli.failure import CommandError, Exit
from longthread.cli.options import JSON, Option, together

_SWITCHES = {"--json", "--yes", "-y", "--all", "-h", "--help"}
# No option looks like "- buy milk" or "-5".
_OPTION = re.compile(r"-(?![\d.]+$)[^\s=]+(=.*)?", re.DOTALL)


Run = Callable[[Call], None]


class Command(click.Command):
    """Hands its function one `Call`, and reports a mistake in one line."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _in_one_line(ctx):
            return super().parse_args(ctx, self._options_first(args))

    def invoke(self, ctx: click.Context) -> None:
        assert self.callback
        given = ctx.params.items()
        values = {name: (list(v) or None) if isinstance(v, tuple) else v for name, v in given}
        self.callback(Call(**values))

    def _options_first(self, words: list[str]) -> list[str]:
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
                raise click.UsageError(f"{word}: expected one argument more")
            else:
                options += [word, *values]
        return [*options, "--", *others]


class Group(click.Group):
    """A choice of commands, which names the nearest when one is mistyped."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _in_one_line(ctx):
            if not args[0].startswith("-") and args[0] not in (names := self.list_commands(ctx)):
                near = difflib.get_close_matches(args[0], names, n=1, cutoff=0.7)
                advice = f"try {near[0]}" if near else f"choose from {', '.join(names)}"
                raise click.UsageError(f"There is no {args[0]!r}; {advice}")
            return super().parse_args(ctx, args)


class Actions(Group):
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
        return super().parse_args(ctx, self._action_first(args))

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


@contextmanager
def _in_one_line(ctx: click.Context) -> Iterator[None]:
    try:
        yield
    except click.UsageError as mistake:
        cause = mistake.format_message()
        cause += "" if cause.endswith((".", "?", ")")) else "."
        raise CommandError(f"{cause} See `{ctx.command_path} --help`.", Exit.USAGE) from None
