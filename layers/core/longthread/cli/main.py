"""The command's entry point."""

import sys
from collections.abc import Sequence


def main(words: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if words is None else words)
    # A hook runs on every turn and must never fail, so it does without the parser.
    if words[:2] == ["hook", "run"] and {"-h", "--help"}.isdisjoint(words):
        from longthread.cli.hooks import running as hook

        return hook.run(" ".join(words[2:]))

    from longthread.cli import running

    return running.run(words)
