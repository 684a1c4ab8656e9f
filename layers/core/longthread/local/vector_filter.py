"""The part of Upstash Vector's filter language that Longthread uses. The rest is refused."""

import operator
import re
from collections.abc import Callable
from itertools import accumulate

from longthread.values.jsontext import Json, JsonObject

Test = Callable[[JsonObject], bool]

# The fields of metadata that say whose a vector is. Each of the service's filters opens with one.
OWNER_FIELDS = ("resource", "store")
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|-?\d+(?:\.\d+)?|[<>!]=|\w+|\S""")
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def parse_filter(text: str) -> Test:
    tokens = _TOKEN.findall(text)[::-1]
    try:
        test = _either(tokens) if tokens else lambda _: True
    except IndexError:
        raise ValueError("the filter ends too soon") from None
    if tokens:
        raise ValueError(f"unexpected {tokens[-1]} in the filter")
    return test


def owner_in(text: str) -> str | None:
    """Whose vectors alone can pass this filter, if it says."""
    tokens = _TOKEN.findall(text)
    depths = accumulate((token == "(") - (token == ")") for token in tokens)
    if any(
        token.upper() == "OR" and not depth for token, depth in zip(tokens, depths, strict=True)
    ):
        return None
    match tokens:
        case [field, "=", str(literal), *_] if field in OWNER_FIELDS:
            return literal[1:-1]
    return None


def _either(tokens: list[str]) -> Test:
    tests = _joined_by("OR", _both, tokens)
    return tests[0] if len(tests) == 1 else lambda metadata: any(test(metadata) for test in tests)


def _both(tokens: list[str]) -> Test:
    tests = _joined_by("AND", _comparison, tokens)
    return tests[0] if len(tests) == 1 else lambda metadata: all(test(metadata) for test in tests)


def _joined_by(word: str, parse: Callable[[list[str]], Test], tokens: list[str]) -> list[Test]:
    tests = [parse(tokens)]
    while tokens and tokens[-1].upper() == word:
        tokens.pop()
        tests.append(parse(tokens))
    return tests


def _comparison(tokens: list[str]) -> Test:
    if (field := tokens.pop()) == "(":
        inner = _either(tokens)
        if tokens.pop() != ")":
            raise ValueError("a parenthesis in the filter is not closed")
        return inner
    if field.upper() == "HAS":
        return _presence(tokens)
    relation = tokens.pop().upper()
    if relation == "NOT":
        relation += f" {tokens.pop().upper()}"
    literal = tokens.pop()
    value: Json = literal[1:-1] if literal[0] in "'\"" else float(literal)
    if relation in ("=", "!="):
        return lambda metadata: (
            field in metadata and (metadata[field] == value) == (relation == "=")
        )
    if relation in ("CONTAINS", "NOT CONTAINS"):
        wanted = relation == "CONTAINS"
        return lambda metadata: (
            isinstance(metadata.get(field), list) and (value in metadata[field]) == wanted
        )
    if relation in _ORDERINGS and isinstance(value, float):
        return lambda metadata: (
            isinstance(metadata.get(field), int | float)
            and _ORDERINGS[relation](metadata[field], value)
        )
    raise ValueError(f"{relation} {literal} is not supported in a filter here")


def _presence(tokens: list[str]) -> Test:
    wanted = tokens.pop().upper() != "NOT"
    if not wanted:
        tokens.pop()
    field = tokens.pop()
    return lambda metadata: (field in metadata) == wanted
