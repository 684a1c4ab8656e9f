"""Where a LangGraph config points."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from langchain_core.runnables import RunnableConfig

from longthread.adapters._checkpoints.thread import StoredThread
from longthread.client.errors import invalid
from longthread.client.resource import AsyncResourceClient

_LANGGRAPHS_OWN = ("thread_id", "checkpoint_", "__")


class _ThreadId(str):
    """Carries what finds the resource, since LangGraph builds some configs from this id alone."""

    configurable: dict[str, Any]


@dataclass(frozen=True)
class Run:
    """A resource, with the thread, namespace and checkpoint that a config names in it."""

    memory: AsyncResourceClient
    configurable: dict[str, Any]
    carries_settings: bool

    @property
    def thread_id(self) -> str:
        if (thread_id := self.configurable.get("thread_id")) is None:
            raise invalid("The config needs configurable.thread_id, to name the thread.")
        return str(thread_id)

    @property
    def namespace(self) -> str | None:
        return self.configurable.get("checkpoint_ns")

    @property
    def checkpoint_id(self) -> str | None:
        return self.configurable.get("checkpoint_id") or None

    @property
    def identity(self) -> object:
        return self.memory.resource, self.thread_id, self.namespace or ""

    @cached_property
    def thread(self) -> StoredThread:
        return StoredThread(self.memory.at(thread=self.thread_id).checkpoints)

    def config(self, namespace: str | None, checkpoint_id: str | None) -> RunnableConfig:
        thread_id = self.configurable["thread_id"]
        if self.carries_settings:
            thread_id = _ThreadId(thread_id)
            thread_id.configurable = {
                name: value
                for name, value in self.configurable.items()
                if isinstance(value, str | int | UUID) and not name.startswith(_LANGGRAPHS_OWN)
            }
        named = {"checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}
        return {"configurable": {"thread_id": thread_id, **named}}
