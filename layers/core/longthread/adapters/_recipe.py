"""What an adapter is given: a memory, the options of its prompts, and the tools to lend."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from longthread.client import AsyncResourceClient, ContextOptions, ResourceClient
from longthread.client.errors import invalid
from longthread.client.prompt import Format
from longthread.client.replies import JsonObject, ToolResult
from longthread.client.resource import ResourceRoutes, awaited

Memory: TypeAlias = ResourceClient | AsyncResourceClient
# All of them, none, or those named.
ToolChoice: TypeAlias = bool | Sequence[str]

_NOT_FOR_ADAPTERS = {"format", "expect", "explain", "resent", "adapter_files"}


class Recipe:
    """An adapter's settings. It holds nothing of any one user."""

    def __init__(self, format: Format, tools: ToolChoice, options: ContextOptions) -> None:
        if unknown := options.keys() - (ContextOptions.__optional_keys__ - _NOT_FOR_ADAPTERS):
            raise invalid(f"An adapter has no option {', '.join(sorted(unknown))}.")
        self.options: ContextOptions = {**options, "format": format}
        if format == "chat":
            self.options["adapter_files"] = True
        self.has_history = options.get("history") is not False
        self._tools = tools
        self._definitions: dict[tuple[str | None, bool], list[JsonObject]] = {}

    async def tools(self, memory: AsyncResourceClient) -> list[JsonObject]:
        """Each has a `name`, a `description` and an `inputSchema`."""
        alike = memory.agent, bool(memory.shared)
        if self._tools and alike not in self._definitions:
            self._definitions[alike] = await memory.tools.definitions(
                "mcp",
                names=None if self._tools is True else self._tools,
                scope=self.options.get("scope"),
                shared=self.options.get("shared"),
            )
        return self._definitions.get(alike, [])

    async def run_tool(
        self, memory: AsyncResourceClient, name: str, arguments: Mapping[str, Any] | str
    ) -> ToolResult:
        # What the prompt may not show, a tool may not fetch.
        scope, shared = self.options.get("scope"), self.options.get("shared")
        return await memory.tools.run(name, arguments, scope=scope, shared=shared)


def bound(memory: Memory) -> AsyncResourceClient:
    if not isinstance(memory, ResourceRoutes):
        given = type(memory).__name__
        raise invalid(f'Give the adapter a memory, as from client.resource("alice"), not {given}.')
    return awaited(memory)
