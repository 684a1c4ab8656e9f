"""Regular expressions on RE2, which never backtracks. It is loaded only when one is used."""

from collections.abc import Sequence
from typing import Any

from longthread.values import limits
from longthread.values.errors import Fault, Problem


def compiled(pattern: str, *, captures: bool = True) -> Any:
    """It searches UTF-8 bytes."""
    import re2

    options = re2.Options()
    options.log_errors, options.never_capture = False, not captures
    return re2.compile(pattern.encode(errors="replace"), options)


def any_of(patterns: Sequence[str]) -> Any:
    return compiled("|".join(f"(?:{pattern})" for pattern in patterns), captures=False)


def require_usable(field: str, pattern: str) -> None:
    import re2

    try:
        program = compiled(pattern)
        any_of([pattern])
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        detail = f"{field}: RE2, which has no lookaround or backreferences, refuses it: {reason}."
        raise Problem(Fault.INVALID, detail) from None
    if program.programsize > limits.PATTERN_INSTRUCTIONS:
        raise Problem(Fault.INVALID, f"{field}: it is too complex. Use smaller repeat counts.")
    if program.fullmatch(b""):
        raise Problem(Fault.INVALID, f"{field}: it matches empty text.")
