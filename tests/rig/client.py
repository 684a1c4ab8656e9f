"""A thin HTTP client, bound to one resource."""

import json
import time
from typing import Any

import httpx

_OF_NO_RESOURCE = ("agents", "keys", "migrate", "reindex", "resources")


class Refused(Exception):
    def __init__(self, response: httpx.Response) -> None:
        super().__init__(f"{response.status_code} {response.text[:500]}")
        self.status = response.status_code
        self.problem = response.json()


class Client:
    def __init__(self, url: str, key: str, resource: str | None = None) -> None:
        self.url, self.key, self.resource = url, key, resource
        headers = {"Authorization": f"Bearer {key}"}
        # Loading the certificates is slow, and plain HTTP has no use for them.
        verify = url.startswith("https")
        self.http = httpx.Client(base_url=url + "/v1", headers=headers, timeout=60, verify=verify)

    def of(self, resource: str | None) -> "Client":
        return Client(self.url, self.key, resource)

    def send(self, method: str, path: str, once: str | None = None, **fields: Any) -> Any:
        """`once` is the Idempotency-Key."""
        if self.resource is not None and path not in _OF_NO_RESOURCE:
            fields = {"resource": self.resource, **fields}
        headers = {"Idempotency-Key": once} if once else {}
        if method in ("GET", "DELETE"):
            response = self.http.request(method, path, params=fields, headers=headers)
        else:
            response = self.http.request(method, path, content=json.dumps(fields), headers=headers)
        if response.is_error:
            raise Refused(response)
        return response.json()

    def get(self, path: str, **fields: Any) -> Any:
        return self.send("GET", path, **fields)

    def post(self, path: str, **fields: Any) -> Any:
        return self.send("POST", path, **fields)

    def put(self, path: str, **fields: Any) -> Any:
        return self.send("PUT", path, **fields)

    def delete(self, path: str, **fields: Any) -> Any:
        return self.send("DELETE", path, **fields)

    def patch(self, **fields: Any) -> Any:
        return self.send("PATCH", "working-memory", **fields)

    def append(self, *messages: Any, **fields: Any) -> Any:
        return self.post("messages", messages=messages, **fields)

    def context(self, **fields: Any) -> Any:
        return self.post("context", **fields)

    def search(self, query: str | None = None, **fields: Any) -> Any:
        return self.post("search", query=query, **fields)

    def pages(self, path: str, **fields: Any) -> list[list[Any]]:
        pages = [page := self.get(path, **fields)]
        while page["next_cursor"]:
            pages.append(page := self.get(path, **fields, cursor=page["next_cursor"]))
        return [page["items"] for page in pages]

    def messages(self, **fields: Any) -> list[Any]:
        return [it for page in self.pages("messages", limit=1000, **fields)[::-1] for it in page]

    def memories(self, **fields: Any) -> list[Any]:
        return [it for page in self.pages("memories", limit=1000, **fields) for it in page]

    def settle(self, seconds: float = 60) -> Any:
        """Wait for background work to be done, and answer the status."""
        give_up_at = time.monotonic() + seconds
        pause = 0.01
        while any((status := self.get("status"))["pending"].values()):
            if time.monotonic() > give_up_at:
                raise TimeoutError(status)
            time.sleep(pause := min(pause * 1.3, 0.2))
        return status
