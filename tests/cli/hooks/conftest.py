"""A scratch home, a vault of its own, and chats that send events as each agent does."""

import json
import subprocess
from uuid import uuid4

import pytest

from tests.rig.client import Client

LEDGER = "git.example/acme/ledger"
# The events of a start, a prompt, a tool's result and a reply; then the fields of the chat's id,
# the turn's id, the result and the reply. Cursor's are from its docs, and the others as recorded.
DIALECTS = {
    "claude": "SessionStart UserPromptSubmit PostToolUse Stop "
    "session_id prompt_id tool_response last_assistant_message",
    "codex": "SessionStart UserPromptSubmit PostToolUse Stop "
    "session_id turn_id tool_response last_assistant_message",
    "gemini": "SessionStart BeforeAgent AfterTool AfterAgent "
    "session_id timestamp tool_response prompt_response",
    "cursor": "sessionStart beforeSubmitPrompt postToolUse afterAgentResponse "
    "conversation_id generation_id tool_output text",
}


class Chat:
    def __init__(self, sh, agent, folder):
        self._sh, self.agent, self.folder, self.id = sh, agent, folder, str(uuid4())
        *self._events, self._chat, self._turn, self._output, self._reply = DIALECTS[agent].split()
        self.turn, self.notices = None, []

    def send(self, event, **fields):
        """Answers the context that the hook adds."""
        is_cursor = self.agent == "cursor"
        place = {"workspace_roots": [str(self.folder)]} if is_cursor else {"cwd": str(self.folder)}
        payload = {"hook_event_name": event, self._chat: self.id, self._turn: self.turn, **place}
        ran = self._sh(f"hook run {self.agent}", piped=json.dumps(payload | fields).encode())
        answer = json.loads(ran.out or "{}")
        self.notices += filter(None, (answer.get("systemMessage"), ran.err))
        added = answer.get("hookSpecificOutput", {})
        return added.get("additionalContext") or answer.get("additional_context", "")

    def start(self, source="startup"):
        return self.send(self._events[0], source=source)

    def prompt(self, text, *, again=False, **fields):
        self.turn = self.turn if again else str(uuid4())
        return self.send(self._events[1], prompt=text, **fields)

    def step(self, tool, given, output, **fields):
        return self.send(
            self._events[2], tool_name=tool, tool_input=given, **{self._output: output}, **fields
        )

    def reply(self, text):
        return self.send(self._events[3], **{self._reply: text})


def git(folder, *words):
    subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)


def stored(client, chat):
    messages = [each["message"] for each in client.messages(thread=chat.id)]
    return [(message["role"], message["content"]) for message in messages]


@pytest.fixture(autouse=True)
def home(sh, tmp_path, monkeypatch):
    """No test may come near the settings of an agent that is installed on this machine."""
    path = tmp_path / "home"
    path.mkdir()
    monkeypatch.setenv("HOME", str(path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(path / ".config"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(path / ".claude"))
    monkeypatch.setenv("CODEX_HOME", str(path / ".codex"))
    monkeypatch.setenv("GEMINI_CLI_HOME", str(path))
    # The tests share a busy machine.
    monkeypatch.setenv("LONGTHREAD_HOOK_SECONDS", "60")
    monkeypatch.chdir(path)
    git(path, "config", "--global", "user.email", "Ines@acme.example")
    git(path, "config", "--global", "user.name", "Inês")
    return path


@pytest.fixture
def ledger(sh, served, monkeypatch):
    """The project's resource, in a vault that the command line's key belongs to."""
    key = served.client().post("keys", vault=f"vault-{uuid4()}", access="admin")["key"]
    monkeypatch.setenv("LONGTHREAD_URL", served.stack.url)
    monkeypatch.setenv("LONGTHREAD_API_KEY", key)
    return Client(served.stack.url, key, LEDGER)


@pytest.fixture
def checkout(home):
    def make(remote="git@git.example:acme/ledger.git", name=None):
        folder = home / (name or str(uuid4()))
        git(home, "init", str(folder))
        if remote:
            git(folder, "remote", "add", "origin", remote)
        return folder

    return make


@pytest.fixture
def new_chat(sh, ledger, checkout):
    return lambda agent="claude", folder=None: Chat(sh, agent, folder or checkout())
