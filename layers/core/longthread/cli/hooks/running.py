"""`longthread hook run`: one event of a chat, from standard input."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

from longthread.cli import hints
from longthread.cli.hooks import briefing, person
from longthread.cli.hooks.agents import AGENTS
from longthread.cli.hooks.chat import Chat
from longthread.cli.hooks.event import Event
from longthread.cli.hooks.journal import Journal, Write
from longthread.cli.hooks.project import is_left_out, project_of
from longthread.cli.hooks.sending import configured, send_waiting
from longthread.cli.service import Service
from longthread.client import errors
from longthread.values.jsontext import JsonObject

_SECONDS = 1.8
_Result = TypeVar("_Result")


def run(name: str) -> int:
    """Always 0: an agent takes another exit code as an error, and 2 as an order to block."""
    try:
        deadline = time.monotonic() + float(os.environ.get("LONGTHREAD_HOOK_SECONDS") or _SECONDS)
        if name not in AGENTS:
            raise ValueError(f"name one of {', '.join(AGENTS)}")
        # Unbuffered, since Python cannot exit while a thread holds the buffer's lock.
        stdin = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
        event = Event(name, json.loads(_by(deadline, stdin.read)))
        told = _Hook(event).run(deadline) if event.is_of_a_chat else ("", "")
        if answer := event.answer(*told):
            print(json.dumps(answer), flush=True)
    except Exception as error:  # noqa: BLE001
        print(f"longthread: The hook did nothing: {type(error).__name__}: {error}", file=sys.stderr)
    return 0


class _Hook:
    """Writes an event into the journal, sends that on, and gathers what the agent is told."""

    def __init__(self, event: Event) -> None:
        self._event, self._journal = event, Journal()
        self._context: list[str] = []
        self._notices: list[str] = []

    def run(self, deadline: float) -> tuple[str, str]:
        """Answers the context for the model, and the notice for the user."""
        with Chat.changing(self._journal, self._event.thread) as chat:
            is_out = is_left_out(self._event.folder.resolve())
            if not chat.resource:
                chat.resource, chat.person = project_of(self._event.folder)
                chat.is_left_out = is_out
            if is_out or chat.is_left_out:
                return "", ""
            envelopes = self._follow(chat)
        self._keep(chat, envelopes)
        with self._journal.state("health") as health:
            health[self._event.agent] = datetime.now(UTC).isoformat()
        # A service that is down would cost each of a turn's many steps the whole wait.
        if self._event.moment != "step" or not health.get("trouble"):
            self._reach_service(chat, deadline)
        return "\n".join(filter(None, self._context)), " ".join(self._notices)

    def _follow(self, chat: Chat) -> list[JsonObject]:
        if is_emptied := self._event.empties_the_context(chat):
            chat.given, chat.compacted_at = [], time.time() if chat.seen else 0
        chat.needs_briefing |= is_emptied or self._event.moment == "start"
        now = datetime.now(UTC).astimezone().isoformat()
        return [envelope | {"created_at": now} for envelope in self._event.envelopes(chat)]

    def _keep(self, chat: Chat, envelopes: list[JsonObject]) -> None:
        address = {"thread": chat.thread, "surface": self._event.agent}
        writes = [Write(chat.resource, "messages", address, envelopes)] if envelopes else []
        for memory in person.memories_in(self._event.prompt):
            writes.append(Write(chat.person, "memories", {}, [memory]))
            undo = hints.command("memories", "forget", memory["id"], resource=chat.person)
            self._notices.append(f"Longthread keeps this for all your projects. Undo: {undo}")
        for write in writes:
            self._journal.add(configured()[0], write)

    def _reach_service(self, chat: Chat, deadline: float) -> None:
        trouble = None
        try:
            _by(deadline, lambda: self._exchange(Service(*configured(), deadline), chat))
        except (errors.LongthreadError, TimeoutError) as error:
            trouble = hints.runnable(str(error))
        with self._journal.state("health") as health:
            if trouble and not health.get("trouble"):
                status = hints.command("hook", "status", self._event.agent)
                waits = f"Turns wait on this machine, and are sent later. See `{status}`."
                self._notices.append(f"Longthread is not remembering. {trouble} {waits}")
            health["trouble"] = trouble

    def _exchange(self, service: Service, chat: Chat) -> None:
        # Up to a third of the time, so that a long backlog leaves the rest to the agent's needs.
        until = time.monotonic() + (service.deadline - time.monotonic()) / 3
        for cause in send_waiting(service, self._journal, chat.resource, until):
            self._notices.append(f"Longthread refused a write, which is not kept: {cause}")
        if self._event.moment in ("start", "prompt") and chat.needs_briefing:
            self._give(chat, briefing.brief(service, chat))
        if self._event.prompt:
            # A briefing that came late leaves no room for it.
            if not any(self._context):
                self._give(chat, briefing.handover(service, chat, self._event.prompt))
            beside = "".join(self._context)
            self._give(chat, briefing.recall(service, chat, self._event.prompt, beside))

    def _give(self, chat: Chat, told: briefing.Told) -> None:
        self._context.append(told.text)
        chat.given = list({*chat.given, *told.marks})
        with Chat.changing(self._journal, chat.thread) as stored:
            stored.given, stored.needs_briefing = chat.given, False


def _by(deadline: float, work: Callable[[], _Result]) -> _Result:
    """On a thread that is left behind if it is late: no timeout covers a look-up of a name."""
    outcome: list[_Result | Exception] = []

    def attempt() -> None:
        try:
            outcome.append(work())
        except Exception as error:  # noqa: BLE001
            outcome.append(error)

    worker = threading.Thread(target=attempt, daemon=True)
    worker.start()
    worker.join(max(deadline - time.monotonic(), 0) + 0.1)
    if not outcome:
        raise TimeoutError("No answer came in time.")
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]
