"""Putting our hooks into an agent's settings, and taking them out. The rest stays as it is."""

import difflib
import json
import re
import shlex
from pathlib import Path

from longthread.cli import hints
from longthread.cli.failure import CommandError
from longthread.cli.files import replacing
from longthread.cli.hooks.agents import AGENTS, MATCHERS
from longthread.cli.shapes import loaded
from longthread.values.jsontext import Json, JsonObject

_OURS = re.compile(r"longthread\S* hook run \w+$")


class Settings:
    """One agent's file of settings."""

    def __init__(self, name: str) -> None:
        self._name, self._agent = name, AGENTS[name]
        self.path = self._agent.settings_file
        self._text = self.path.read_text("utf-8-sig") if self.path.exists() else ""
        try:
            self._value = loaded(self._text.strip() or "{}")
            events = self._value.get("hooks", {}).values()
            if not all(isinstance(entries, list) for entries in events):
                raise ValueError("an event under `hooks` is not a list")
        except (ValueError, AttributeError) as error:
            cause = f"{self.path} is not plain JSON of the usual form ({error})"
            raise CommandError(f"{cause}. Nothing was changed.") from None

    @property
    def commands(self) -> dict[str, str]:
        """Ours, by event."""
        return {
            event: hook["command"]
            for event, entries in self._value.get("hooks", {}).items()
            for entry in entries
            for hook in _hooks_in(entry)
            if _is_ours(hook)
        }

    def install(self) -> str:
        """Answers the difference. What is right already keeps its place, and so Codex's trust."""
        hooks = dict(self._value.get("hooks", {}))
        for event in self._agent.events:
            if (entry := self._entry(event)) not in hooks.get(event, ()):
                hooks[event] = [*_without_ours(hooks.get(event, [])), entry]
        version = {"version": 1} if self._agent.is_flat and "version" not in self._value else {}
        return self._write(version | self._value | {"hooks": hooks})

    def uninstall(self) -> str:
        if not (ours := self.commands):
            return ""
        kept = {event: _without_ours(entries) for event, entries in self._value["hooks"].items()}
        hooks = {event: entries for event, entries in kept.items() if entries or event not in ours}
        value = self._value | {"hooks": hooks}
        if not hooks and not self._agent.is_flat:
            del value["hooks"]
        return self._write(value)

    def _entry(self, event: str) -> JsonObject:
        # The whole path, since an agent's PATH need not be the shell's.
        command = shlex.join([str(hints.executable()), "hook", "run", self._name])
        hook = {"command": command, "timeout": self._agent.timeout}
        matcher = {"matcher": MATCHERS[event]} if event in MATCHERS else {}
        return hook if self._agent.is_flat else {**matcher, "hooks": [{"type": "command"} | hook]}

    def _write(self, value: JsonObject) -> str:
        if value == self._value:
            return ""
        indent = found[1] if (found := re.search(r'\n([ \t]+)"', self._text)) else "  "
        replace_file(self.path, json.dumps(value, indent=indent, ensure_ascii=False) + "\n")
        # Only the hooks are shown, since the lines around them may hold the user's keys.
        before, after = (
            json.dumps(each.get("hooks", {}), indent=2) for each in (self._value, value)
        )
        lines = difflib.unified_diff(before.splitlines(), after.splitlines(), n=0, lineterm="")
        return "\n".join(line for line in list(lines)[2:] if not line.startswith("@@"))


def replace_file(path: Path, text: str) -> None:
    path.resolve().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path, keeps_mode=True) as file:
        file.write(text.encode())


def _hooks_in(entry: Json) -> list[Json]:
    inner = entry.get("hooks") if isinstance(entry, dict) else None
    return inner if isinstance(inner, list) else [entry]


def _is_ours(hook: Json) -> bool:
    return isinstance(hook, dict) and bool(_OURS.search(str(hook.get("command"))))


def _without_ours(entries: list[Json]) -> list[Json]:
    kept = []
    for entry in entries:
        others = [hook for hook in _hooks_in(entry) if not _is_ours(hook)]
        if others == _hooks_in(entry):
            kept.append(entry)
        elif others:
            kept.append(entry | {"hooks": others})
    return kept
