"""How a prompt or a search names a shared resource."""

from collections.abc import Iterable

from longthread.values import markup
from longthread.values.errors import Caveat
from longthread.values.wire import Notice


def section(resource: str, rendered: str) -> str:
    """All that is quoted from a shared resource stands in one. The user's own has no name."""
    if not resource:
        return rendered
    return markup.frame("from_shared", rendered, f"resource={markup.json_line(resource)}")


def unknown(names: Iterable[str]) -> list[Notice]:
    detail = "Nothing is stored for the shared resource {}."
    return [
        Notice.of(Caveat.SHARED_UNKNOWN, detail.format(markup.json_line(name))) for name in names
    ]
