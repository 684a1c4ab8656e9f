"""`memory.tools`: what a model may do with its own memory."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

from longthread.client.encoding import listed
from longthread.client.prompt import Format, Scope
from longthread.client.replies import Page, ToolResult
from longthread.client.routes import Routes
from longthread.client.sync_async import Mode, call

# Not dicts, so that a type checker lets them into each provider's SDK.
_Definitions: TypeAlias = list[Any]


class Tools(Routes[Mode]):
    """`memory.tools`: the definitions to give a model, and the running of its calls."""

    @call
    async def definitions(
        self,
        format: Literal[Format, "mcp"],
        *,
        names: str | Iterable[str] | None = None,
        strict: bool | None = None,
        scope: Scope | None = None,
        shared: str | Iterable[str] | None = None,
    ) -> _Definitions:
        """The tools that the key may use, or those named, as that provider's SDK takes them."""
        # A query cannot hold an empty list, and with no names the service answers every tool.
        if (names := listed(names)) == []:
            return []
        which = {"format": format, "name": names, "strict": strict, "scope": scope}
        which |= self._shared(shared)
        return (await self._send(Page[Any], "GET", "tools", **self._here() | which)).items

    @call
    async def run(
        self,
        name: str,
        arguments: Mapping[str, Any] | str,
        *,
        thread: str | None = None,
        scope: Scope | None = None,
        shared: str | Iterable[str] | None = None,
        max_tokens: int | None = None,
        idempotency_key: str | None = None,
    ) -> ToolResult:
        """Carry out a model's call. A mistake of the model's is a result with `is_error`."""
        how = {"scope": scope, "max_tokens": max_tokens, "idempotency_key": idempotency_key}
        fields = (
            self._here(thread) | self._shared(shared) | how | {"name": name, "arguments": arguments}
        )
        return await self._send(ToolResult, "POST", "tools/call", **fields)
