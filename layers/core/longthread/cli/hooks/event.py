"""One event of a chat as an agent reports it, and our answer as that agent reads it."""

import sys
from pathlib import Path

from longthread.cli.hooks import capture
from longthread.cli.hooks.agents import AGENTS
from longthread.cli.hooks.chat import Chat
from longthread.values.jsontext import Json, JsonObject


class Event:
    """Finds each field under any agent's name for it."""

    def __init__(self, agent: str, payload: JsonObject) -> None:
        self.agent, self._traits, self._payload = agent, AGENTS[agent], payload
        self.moment = self._traits.events.get(payload["hook_event_name"])
        self.thread = str(self._first("conversation_id", "session_id") or "")
        self.folder = Path((self._first("workspace_roots") or [self._first("cwd") or "."])[0])
        self.prompt = capture.typed(self._first("prompt") or "") if self.moment == "prompt" else ""

    @property
    def is_of_a_chat(self) -> bool:
        """Only a subagent's events have an `agent_id`, and its prompts are not the user's."""
        return bool(self.moment and self.thread) and not self._first("agent_id")

    def empties_the_context(self, chat: Chat) -> bool:
        if self.moment == "prompt" and (mark := self._traits.compaction_mark):
            log, known = Path(self._first("transcript_path") or ""), chat.compactions
            chat.compactions = log.read_bytes().count(mark) if log.is_file() else 0
            return chat.compactions > known
        is_anew = self.moment == "start" and self._first("source") != "resume"
        return is_anew or self.moment == "compaction"

    def envelopes(self, chat: Chat) -> list[JsonObject]:
        if self.moment == "prompt":
            return self._said("user", self.prompt, chat)
        if self.moment == "reply":
            reply = self._first("last_assistant_message", "prompt_response", "text")
            return self._said("assistant", reply or "", chat)
        if self.moment != "step":
            return []
        tool, given = str(self._payload["tool_name"]), self._first("tool_input")
        when = self._first("timestamp") or chat.turns
        call_id = self._first("tool_use_id") or "call_" + capture.digest(f"{tool}{given}{when}")
        failure = {"error": self._first("error", "error_message")}
        return capture.step(
            call_id, tool, given, self._first("tool_response", "tool_output") or failure
        )

    def answer(self, context: str, notice: str) -> JsonObject:
        """`context` is for the model, and `notice` for the user."""
        if self._traits.is_flat:
            if notice:
                print(notice, file=sys.stderr)
            answer: JsonObject = {
                "continue": self.moment == "prompt",
                "additional_context": context,
            }
        else:
            added = {
                "hookEventName": self._payload["hook_event_name"],
                "additionalContext": context,
            }
            answer = {"hookSpecificOutput": context and added, "systemMessage": notice}
        return {name: value for name, value in answer.items() if value}

    def _said(self, role: str, text: str, chat: Chat) -> list[JsonObject]:
        # With no id for the turn, only the same words twice in a row are one event sent twice.
        if (words := capture.digest(role + text)) != chat.last:
            chat.last, chat.turns = words, chat.turns + 1
        turn = self._first("prompt_id", "turn_id", "generation_id", "timestamp") or chat.turns
        return capture.said(role, text, str(turn), chat.seen)

    def _first(self, *names: str) -> Json:
        return next(filter(None, map(self._payload.get, names)), None)
