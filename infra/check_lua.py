"""Check the Lua: its includes, the stored fields that it names, its portability, and luacheck."""

import re
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory

from infra.lua_differences import differences

PACKAGE = Path(__file__).parents[1] / "layers/core/longthread"

_INCLUDE = re.compile(r"^--include (\S+)$", re.MULTILINE)
_DEFINITION = re.compile(r"^local (?:function (\w+)|(\w+(?:, \w+)*))", re.MULTILINE)
_COMMENT = re.compile(r"--.*")
# A command on the hash of a resource or a thread, in Lua or planned in Python, and its operands.
_COMMAND = re.compile(
    r"""(?:fields\(|['"](H[A-Z]+)['"], )"""
    r"""(?:key\.|named\[")(resource|thread)(?:"\])?,((?:[^()]|\([^()]*\))*)\)"""
)
_LITERAL = re.compile(r"""(?:^|,)\s*['"]([a-z_:]+)['"]""")
# A script changes the table that it read, and stores that whole.
_ASSIGNMENT = re.compile(r"(?:^|then|else) *((?:[\w.]+, )*[\w.]+) = ", re.MULTILINE)
_WRITING = ("HSET", "HSETNX", "HINCRBY", "HDEL")


def problems(package: Path = PACKAGE) -> list[str]:
    files = sorted(package.rglob("*.lua"))
    found = [*_include_problems(package, files), *_field_problems(package)]
    found += (difference for file in files for difference in differences(file))
    return found + _luacheck(package, files)


def _includes(package: Path, file: Path) -> list[Path]:
    return [package / "storage/lua" / name for name in _INCLUDE.findall(file.read_text())]


def _defined(fragment: Path) -> set[str]:
    found = _DEFINITION.findall(fragment.read_text())
    return {name for function, names in found for name in (function or names).split(", ")}


def _include_problems(package: Path, files: list[Path]) -> Iterator[str]:
    """Scripts include fragments and fragments include each other, in no circle and with a use."""
    home = package / "storage/lua"
    graph = {file: _includes(package, file) for file in files}
    for file, included in graph.items():
        words = set(re.findall(r"\w+", _COMMENT.sub("", file.read_text())))
        for fragment in included:
            if fragment.parent != home or fragment not in graph:
                yield f"{file}: includes {fragment.name}, which is not a fragment in {home}"
            elif not words & _defined(fragment):
                yield f"{file}: uses nothing of {fragment.name}"
    used = {home / "prelude.lua"}.union(*graph.values())
    yield from (
        f"{it}: nothing includes it" for it in files if it.parent == home and it not in used
    )
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        yield "Includes form a circle: " + " > ".join(it.name for it in error.args[1])


def _field_problems(package: Path) -> Iterator[str]:
    declared = tomllib.loads((package / "storage/fields.toml").read_text())
    for file in sorted([*package.rglob("*.lua"), *package.glob("features/**/*.py")]):
        writer = file.name if file.parent.name == "lua" else file.parent.name
        for owner, name, is_written in _fields_in(file):
            if name not in declared[owner]:
                yield f"{file}: storage/fields.toml has no field `{name}` of a {owner}"
            elif is_written and writer not in declared[owner][name]["by"]:
                yield f"{file}: in fields.toml, {writer} does not write a {owner}'s `{name}`"


def _fields_in(file: Path) -> Iterator[tuple[str, str, bool]]:
    text = file.read_text()
    for command, owner, operands in _COMMAND.findall(text):
        yield from ((owner, name, command in _WRITING) for name in _LITERAL.findall(operands))
    if file.suffix == ".lua":
        for targets in _ASSIGNMENT.findall(text):
            yield from (("thread", name, True) for name in re.findall(r"\bthread\.(\w+)", targets))


def _luacheck(package: Path, files: list[Path]) -> list[str]:
    """Each file by itself, knowing only the names that the prelude and its own includes define."""
    prelude = package / "storage/lua/prelude.lua"
    with TemporaryDirectory() as scratch:
        for file in files:
            given = [] if file == prelude else [prelude, *_includes(package, file)]
            known = {"redis", "KEYS", "ARGV"}.union(*(_defined(it) for it in given if it in files))
            # What a fragment defines is used by those that include it.
            offered = _defined(file) if file.parent == prelude.parent else set()
            copy = Path(scratch, file.relative_to(package))
            copy.parent.mkdir(parents=True, exist_ok=True)
            ending = "return " + ",\n".join(offered) if offered else ""
            copy.write_text(file.read_text() + ending)
            with Path(scratch, ".luacheckrc").open("a") as config:
                names = ", ".join(map(repr, known))
                config.write(f"files[{str(file.relative_to(package))!r}].globals = {{ {names} }}\n")
        options = ["--std", "lua51", "--formatter", "plain", "--max-line-length", "120"]
        run = subprocess.run(
            ["luacheck", ".", *options], cwd=scratch, capture_output=True, text=True
        )
    found = [f"{package}/{line}" for line in run.stdout.splitlines()]
    return found or ([run.stderr] if run.returncode else [])


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or None)
