"""The function that records: messages, working memory, threads, memories, agents and keys."""

from longthread.api import (
    administration,
    checkpoints,
    forget,
    memories,
    messages,
    migration,
    resources,
    store,
    threads,
    timeline,
    transfer,
    working_memory,
)
from longthread.api.resolver import Resolver
from longthread.api.tools import routes as tools
from longthread.handlers.invocation import instrumented
from longthread.handlers.wiring import services

_MODULES = (
    messages,
    migration,
    working_memory,
    threads,
    timeline,
    resources,
    memories,
    administration,
    tools,
    store,
    checkpoints,
    transfer,
    forget,
)
ROUTES = [route for module in _MODULES for route in module.route.table]
handler = instrumented(Resolver(ROUTES, services))
