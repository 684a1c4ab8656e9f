"""A request's fields as a body or as a query string, and what its reply means."""

import base64
import json
from collections.abc import Mapping
from datetime import date
from enum import Enum
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from longthread.client.errors import Unreachable, invalid, refusal

_PROBLEM_FIELDS = ("status", "title", "code", "detail")


def body(fields: Mapping[str, Any]) -> bytes:
    try:
        text = json.dumps(
            fields, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain
        )
    except (TypeError, ValueError, RecursionError) as error:
        raise invalid(f"The request cannot be written as JSON: {error}.") from None
    # Half a surrogate pair, as from a stream cut mid-emoji, has no UTF-8 form but has a JSON one.
    return text.encode(errors="backslashreplace")


def query(fields: Mapping[str, Any]) -> str:
    pairs = [
        (name, str(item).lower() if isinstance(item, bool) else item)
        for name, value in json.loads(body(fields)).items()
        for item in (value if isinstance(value, list) else [value])
    ]
    return urlencode(pairs, errors="surrogatepass")


def reply(url: str, status: int, reason: str, content: bytes) -> dict[str, Any]:
    """The object that the service answered. Anything else is raised as its error."""
    try:
        given = json.loads(content)
    except ValueError:
        given = None
    match given:
        case dict() if status < 300:
            return given
        case {"code": str(code), "detail": str(detail)}:
            facts = {name: given[name] for name in given if name not in _PROBLEM_FIELDS}
            raise refusal(status, code, detail, facts)
    if status in (413, 429) or status >= 500:
        code = "too_large" if status == 413 else "gateway"
        raise refusal(status, code, f"{url} answered {status} {reason}.")
    raise Unreachable(f"What answered {status} at {url} is not Longthread.")


def _plain(value: Any) -> Any:
    # Not at the top: a command sends only plain values, and starts faster without it.
    from pydantic import BaseModel

    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", by_alias=True)
    if isinstance(value, type) and issubclass(value, BaseModel):
        return value.model_json_schema()
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it holds a {type(value).__name__}")
