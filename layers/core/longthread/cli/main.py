"""The command's entry point."""

import sys
from collections.abc import Sequence


def main(words: Sequence[str] | None = None) -> int:
    from longthread.cli.running import run

    return run(list(sys.argv[1:] if words is None else words))
