"""The check that `make lint` runs on the Lua finds each kind of fault."""

import shutil

import pytest

from infra import check_lua

pytestmark = pytest.mark.skipif(not shutil.which("luacheck"), reason="needs luacheck")


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("--include ../../features/x/other.lua\n", "which is not a fragment"),
        ("--include dirty.lua\nreturn reply {}\n", "uses nothing of dirty.lua"),
        ("mark_dirty {}\n", "undefined variable 'mark_dirty'"),
        ("return fields(key.thread, 'head', 'haed')\n", "no field `haed` of a thread"),
        ("call('HSET', key.resource, 'nudges', 1)\n", "x does not write a resource's `nudges`"),
        ("local thread = {}\nthread.head = 1\n", "x does not write a thread's `head`"),
        ("local x = 1\nx = key.a and x\nreturn x\n", "may give `x` a wrong value"),
        ("local x = 1\nx = (key.a or key.b) and x or 2\nreturn x\n", "may give `x` a wrong value"),
        ("local x, y = 1, 2\nx, y = y, x\nreturn x + y\n", "changes `x` before"),
        ("return tonumber(string.match(arg.a, '%d'))\n", "no operand if nothing matches"),
        ("return string.format('%.0f', arg.a)\n", "formats no string as a number"),
        ("return string.sub(arg.a, 1, arg.b)\n", "takes no string for a number"),
        ("return string.byte(arg.a)\n", "answers every byte"),
        ("for n = 1, arg.a do call('GET', n) end\n", "counts from or to no string"),
    ],
)
def test_a_fault_is_named(tmp_path, script, complaint):
    for name in ("storage/fields.toml", "storage/lua/prelude.lua", "storage/lua/dirty.lua"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(check_lua.PACKAGE / name, tmp_path / name)
    (tmp_path / "features/x").mkdir(parents=True)
    (tmp_path / "features/x/other.lua").write_text("--include dirty.lua\nmark_dirty {}\n")
    assert check_lua.problems(tmp_path) == []
    (tmp_path / "features/x/script.lua").write_text(script)
    assert complaint in "\n".join(check_lua.problems(tmp_path))
