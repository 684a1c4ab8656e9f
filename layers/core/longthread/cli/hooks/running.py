"""`longthread hook run`: one event of a chat, from standard input."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from longthread.cli import hints
from longthread.cli.hooks import briefing, capture, person
from longthread.cli.hooks.agents import AGENTS, Moment
from longthread.cli.hooks.journal import Journal, Write
from longthread.cli.hooks.project import Project, is_left_out, project_of
from longthread.cli.hooks.service import Service, configured
from longthread.client import errors
from longthread.values.jsontext import Json, JsonObject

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
        event = _Event(name, json.loads(_by(deadline, stdin.read)))
        if answer := event.answer(deadline):
            print(json.dumps(answer), flush=True)
    except Exception as error:  # noqa: BLE001
        print(f"longthread: The hook did nothing: {type(error).__name__}: {error}", file=sys.stderr)
    return 0


class _Event:
    """Writes what happened into the journal, sends that on, and gathers what the agent is told."""

    def __init__(self, name: str, payload: JsonObject) -> None:
        self._name, self._agent, self._payload = name, AGENTS[name], payload
        self._moment: Moment | None = self._agent.events.get(payload["hook_event_name"])
        self._thread = str(self._first("conversation_id", "session_id") or "")
        self._folder = Path(*(payload.get("workspace_roots") or [payload.get("cwd") or "."])[:1])
        self._context: list[str] = []
        self._notices: list[str] = []

    def answer(self, deadline: float) -> JsonObject:
        # Only a subagent's events have an `agent_id`. Its prompts are not the user's.
        is_of_the_user = self._moment and self._thread and not self._payload.get("agent_id")
        if is_of_the_user and not is_left_out(self._folder.resolve()):
            self._journal = Journal()
            self._exchange(self._record(), deadline)
        context, notice = "\n".join(filter(None, self._context)), " ".join(self._notices)
        if self._agent.is_flat:
            if notice:
                print(notice, file=sys.stderr)
            goes_on = {"continue": True} if self._moment == "prompt" else {}
            return goes_on | ({"additional_context": context} if context else {})
        added = {"hookEventName": self._payload["hook_event_name"], "additionalContext": context}
        answer: JsonObject = {"hookSpecificOutput": added} if context else {}
        return answer | ({"systemMessage": notice} if notice else {})

    def _record(self) -> JsonObject:
        """Answers what is known of the chat."""
        now = datetime.now(UTC)
        with self._journal.state(self._thread) as chat:
            if not chat:
                # The project stays the chat's, wherever the agent goes from here.
                chat |= {"project": project_of(self._folder), "thread": self._thread}
                chat |= {"seen": {}, "given": [], "since": 0, "last": "", "turns": 0}
            if self._has_lost_its_context(chat):
                chat |= {"given": [], "is_owed": True}
                chat["since"] = now.timestamp() if chat["seen"] else 0
            chat["is_owed"] = chat.get("is_owed") or self._moment == "start"
            envelopes = self._envelopes(chat)
        project, url = Project(*chat["project"]), configured()[0]
        details = {"created_at": now.astimezone().isoformat()}
        if envelopes:
            address = {"thread": self._thread, "surface": self._name}
            write = Write(
                project.resource, "messages", address, [each | details for each in envelopes]
            )
            dropped = self._journal.add(url, write, is_step=self._moment == "step")
            with self._journal.state("health") as health:
                health["dropped"] = health.get("dropped", 0) + dropped
        if self._moment == "prompt" and envelopes:
            for memory in person.memories_in(envelopes[0]["message"]["content"]):
                self._journal.add(url, Write(project.person, "memories", {}, [memory]))
                undo = hints.command("memories", "forget", memory["id"], resource=project.person)
                self._notices.append(f"Longthread keeps this for all your projects. Undo: {undo}")
        return chat

    def _has_lost_its_context(self, chat: JsonObject) -> bool:
        if self._moment == "prompt" and (mark := self._agent.compaction_mark):
            log = Path(self._payload.get("transcript_path") or "")
            before, chat["marks"] = (
                chat.get("marks", 0),
                log.is_file() and log.read_bytes().count(mark),
            )
            return bool(chat["marks"] > before)
        is_anew = self._moment == "start" and self._payload.get("source") != "resume"
        return is_anew or self._moment == "compaction"

    def _envelopes(self, chat: JsonObject) -> list[JsonObject]:
        if self._moment == "step":
            tool, given = str(self._payload["tool_name"]), self._payload.get("tool_input")
            failure = {"error": self._first("error", "error_message")}
            output = self._first("tool_response", "tool_output") or failure
            made_up = capture.digest(
                f"{tool}{given}{self._payload.get('timestamp', chat['turns'])}"
            )
            return capture.step(
                self._first("tool_use_id") or f"call_{made_up}", tool, given, output
            )
        if self._moment == "prompt":
            role, text = "user", capture.typed(self._first("prompt") or "")
        elif self._moment == "reply":
            role = "assistant"
            text = self._first("last_assistant_message", "prompt_response", "text") or ""
        else:
            return []
        # With no id for the turn, only the same words twice in a row are one event sent twice.
        words = capture.digest(role + text)
        chat["turns"], chat["last"] = chat["turns"] + (words != chat["last"]), words
        turn = self._first("prompt_id", "turn_id", "generation_id", "timestamp") or chat["turns"]
        return capture.said(role, text, str(turn), chat["seen"])

    def _exchange(self, chat: JsonObject, deadline: float) -> None:
        with self._journal.state("health") as health:
            health[self._name] = datetime.now(UTC).isoformat()
        # A service that is down would cost each of a turn's many steps the whole wait.
        if self._moment == "compaction" or (self._moment == "step" and health.get("trouble")):
            return
        trouble = None
        try:
            _by(deadline, lambda: self._call(Service(deadline), chat))
        except (errors.LongthreadError, TimeoutError) as error:
            trouble = hints.runnable(str(error))
        with self._journal.state("health") as health:
            if trouble and not health.get("trouble"):
                status = hints.command("hook", "status", self._name)
                waits = f"Turns wait on this machine, and are sent later. See `{status}`."
                self._notices.append(f"Longthread is not remembering. {trouble} {waits}")
            health["trouble"] = trouble

    def _call(self, service: Service, chat: JsonObject) -> None:
        project = Project(*chat["project"])
        # Up to a third of the time, so that a long backlog leaves the rest to the agent's needs.
        until = time.monotonic() + (service.deadline - time.monotonic()) / 3
        for cause in service.send_waiting(self._journal, project.resource, until):
            self._notices.append(f"Longthread refused a message, which is not kept: {cause}")
        if self._moment in ("start", "prompt") and chat["is_owed"]:
            self._give(chat, briefing.brief(service, project, chat))
        if self._moment == "prompt" and (prompt := capture.typed(self._first("prompt") or "")):
            room = briefing.CHARACTERS - sum(map(len, self._context))
            self._give(chat, briefing.recall(service, project, prompt, chat, room))

    def _give(self, chat: JsonObject, told: briefing.Told) -> None:
        self._context.append(told.text)
        chat["given"] = list({*chat["given"], *told.marks})
        with self._journal.state(self._thread) as stored:
            stored |= {"given": chat["given"], "is_owed": False}

    def _first(self, *names: str) -> Json:
        return next(filter(None, map(self._payload.get, names)), None)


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
