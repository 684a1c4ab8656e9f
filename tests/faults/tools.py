"""A tool's result in the shape of its route's reply, so that the same checks read both."""

import json
from typing import Any

import httpx

from tests.rig.talk import user


def as_route_reply(name: str, result: dict[str, Any]) -> httpx.Response:
    text = result["text"]
    if result["is_error"]:
        return httpx.Response(400, json={"code": result["code"], "detail": text})
    records = [json.loads(line) for line in text.splitlines() if line.startswith("{")]
    match name:
        case "read_messages":
            items = [{**record, "message": user(record["text"])} for record in records]
            body = {"items": items, "next_cursor": "more" if "call again" in text else None}
        case "read_working_memory" | "update_working_memory" | "store_fact":
            body = records[0] if records else {}
        case _:
            body = {"items": records}
    return httpx.Response(200, json=body)
