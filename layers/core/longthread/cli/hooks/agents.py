"""All that differs between the coding agents."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

Moment = Literal["start", "prompt", "step", "reply", "compaction"]


class CodingAgent(NamedTuple):
    """Where an agent keeps its hooks, and what it calls each moment of a chat."""

    title: str
    # In the home folder. The variable moves its first `moves` parts elsewhere.
    settings: str
    variable: str
    moves: int
    events: Mapping[str, Moment]
    # Of each hook, in the agent's own unit. The hook gives up long before that.
    timeout: int = 10
    # Cursor's settings and answers have fewer levels than the others'.
    is_flat: bool = False
    # What its log gains at each compaction, if no event tells of one.
    compaction_mark: bytes = b""
    after_installing: str = "It applies to the next chat."

    @property
    def settings_file(self) -> Path:
        if moved := os.environ.get(self.variable):
            return Path(moved, *Path(self.settings).parts[self.moves :])
        return Path.home() / self.settings


_USUAL: dict[str, Moment] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PostToolUse": "step",
    "Stop": "reply",
}
AGENTS = {
    "claude": CodingAgent(
        "Claude Code",
        ".claude/settings.json",
        "CLAUDE_CONFIG_DIR",
        moves=1,
        events=_USUAL | {"PostToolUseFailure": "step"},
    ),
    "codex": CodingAgent(
        "Codex",
        ".codex/hooks.json",
        "CODEX_HOME",
        moves=1,
        events=_USUAL,
        after_installing="Codex skips a new hook until you trust it: start Codex and type /hooks.",
    ),
    "cursor": CodingAgent(
        "Cursor",
        ".cursor/hooks.json",
        "",
        moves=0,
        events={
            "sessionStart": "start",
            "beforeSubmitPrompt": "prompt",
            "postToolUse": "step",
            "postToolUseFailure": "step",
            "afterAgentResponse": "reply",
            "preCompact": "compaction",
        },
        is_flat=True,
    ),
    "gemini": CodingAgent(
        "Gemini CLI",
        ".gemini/settings.json",
        "GEMINI_CLI_HOME",
        moves=0,
        events={
            "SessionStart": "start",
            "BeforeAgent": "prompt",
            "AfterTool": "step",
            "AfterAgent": "reply",
            "PreCompress": "compaction",
        },
        timeout=10_000,
        compaction_mark=b"<state_snapshot>",
    ),
}
# Gemini CLI announces an automatic compaction before every model call, and mostly makes none.
MATCHERS = {"PreCompress": "manual"}
