"""The tables of limits and of keys are those of the code, and leave nothing out."""

import re

import pytest

from infra import reference
from longthread.storage import keys
from longthread.storage.format_check import FORMAT_VERSION
from longthread.values import limits
from longthread.values.address import Address
from tests.storage.formats import record

TYPES = {key: type for group in reference.KEYS.values() for key, (type, _) in group.items()}
WRITTEN_BY = {write: type for type, (_, write) in record.COMMANDS.items()}


def row_of(key):
    short = re.sub(r"^lt:([rt]):[0-9a-f]+", lambda owner: owner[1].upper(), key)
    patterns = {row: re.sub(r"\{\w+\}", "[^:]*", row.replace("{item}", "{a}:{b}")) for row in TYPES}
    return next((row for row, pattern in patterns.items() if re.fullmatch(pattern, short)), None)


@pytest.mark.parametrize("page", reference.PAGES)
def test_the_tables_are_current(page):
    is_current = (reference.DOCS / page).read_text() == reference.renewed(page)
    assert is_current, "Run `python -m infra.reference`."


def test_every_limit_has_a_row():
    named = {name for name in vars(limits) if name.isupper()} - reference.INTERNAL_LIMITS
    assert {name for name in named if f"{{{name}}}" not in str(reference.LIMITS)} == set()


def test_every_key_has_a_row_and_every_row_a_key():
    built = keys.of(Address.of("default", "alice").place).values()
    assert [key for key in built if not row_of(key)] == []
    fixed = {row for row in TYPES if row[0] in "RT" and "{" not in row}
    assert fixed - set(map(row_of, built)) == set()


def test_every_key_of_the_sample_database_is_as_its_row_says():
    for write, key, *_ in record.load(FORMAT_VERSION)["commands"]:
        assert TYPES.get(row_of(key)) in (WRITTEN_BY[write], "any"), key
