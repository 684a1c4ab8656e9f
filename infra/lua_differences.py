"""Find Lua that gopher-lua, which Upstash very probably runs, gets wrong or refuses."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import tree_sitter_lua
from tree_sitter import Language, Node, Parser

_PARSER = Parser(Language(tree_sitter_lua.language()))
_CONVERSION = re.compile(r"%[-\d.]*([a-z])")
# These take no string for a number, from the operand at this position on.
_NUMBERS_FROM = {"string.sub": 1, "string.byte": 1, "string.rep": 1, "unpack": 1, "select": 0}


def differences(file: Path) -> Iterator[str]:
    for node in _within(_PARSER.parse(file.read_bytes()).root_node):
        for advice in _RULES.get(node.type, lambda _: ())(node):
            yield f"{file}:{node.start_point.row + 1}: gopher-lua {advice}"


def _assignment(node: Node) -> Iterator[str]:
    """It computes a value in the very register of the local that is to get it."""
    if node.parent and node.parent.type == "variable_declaration":
        return
    targets, values = (_parts(part) for part in _parts(node))
    for at, (target, value) in enumerate(zip(targets, values, strict=False)):
        if target.type != "identifier":
            continue
        name = _text(target)
        if not _is_safe_choice(value, name):
            yield f"may give `{name}` a wrong value from this `and`: use an `if`, or a new local"
        later = (_text(part) for other in values[at + 1 :] for part in _within(other, _is_variable))
        if name in later or name in map(_text, values[:at]):
            yield f"changes `{name}` before the other values read it: assign one at a time"


def _is_safe_choice(value: Node, target: str) -> bool:
    """Safe are `a or b` and `a and b or c`: no `and` comes last, and none follows an `or`."""
    first, *rest = _operands(value, "and")
    if len(rest) == 1 and _text(first) == target:
        return _is_safe_choice(rest[0], "")
    *earlier, last = _operands(value, "or")
    conditions = [condition for choice in earlier for condition in _operands(choice, "and")[:-1]]
    return len(_operands(last, "and")) == 1 and all(
        len(_operands(condition, "or")) == 1 for condition in conditions
    )


def _call(node: Node) -> Iterator[str]:
    name, operands = _text(node.children[0]), _parts(node.children[-1])
    texts = [_text(operand) for operand in operands]
    if name in ("tonumber", "tostring", "type") and texts[-1].startswith("string.match("):
        yield f"gives `{name}` no operand if nothing matches: put the match in parentheses"
    if re.search(r"\bbyte$", name) and len(operands) < (1 if ":" in name else 2):
        yield "answers every byte of the string if given no position, which overflows its stack"
    if name == "string.format":
        formatted = zip(_CONVERSION.findall(texts[0]), operands[1:], strict=False)
        if any(letter != "s" and _is_argument(operand) for letter, operand in formatted):
            yield "formats no string as a number: use `whole` or `tonumber`"
    if any(map(_is_argument, operands[_NUMBERS_FROM.get(name, len(operands)) :][:2])):
        yield f"takes no string for a number in `{name}`: use `tonumber`"
    if name.startswith("string.") and any("%f[" in text for text in texts):
        yield "has no frontier pattern"
    if name in ("call", "whole") and any(text.endswith("math.huge") for text in texts):
        yield "has a finite `math.huge`: send Redis '+inf'"


def _counting(node: Node) -> Iterator[str]:
    if any(map(_is_argument, _parts(node))):
        yield "counts from or to no string: use `tonumber`"


_RULES: dict[str, Callable[[Node], Iterator[str]]] = {
    "assignment_statement": _assignment,
    "function_call": _call,
    "for_numeric_clause": _counting,
}


def _operands(node: Node, operator: str) -> list[Node]:
    """What a chain of this operator joins; the node itself, if it is no such chain."""
    if node.type == "parenthesized_expression":
        return _operands(_parts(node)[0], operator)
    if node.type == "binary_expression" and any(part.type == operator for part in node.children):
        return [operand for side in _parts(node) for operand in _operands(side, operator)]
    return [node]


def _is_argument(node: Node) -> bool:
    """A script's arguments are always strings."""
    return node.type == "dot_index_expression" and _text(node.children[0]) == "arg"


def _is_variable(node: Node) -> bool:
    is_field = node.prev_sibling is not None and node.prev_sibling.type == "."
    return node.type == "identifier" and not is_field


def _within(node: Node, wanted: Callable[[Node], bool] = bool) -> Iterator[Node]:
    if wanted(node):
        yield node
    for child in node.named_children:
        yield from _within(child, wanted)


def _parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _text(node: Node) -> str:
    return (node.text or b"").decode()
