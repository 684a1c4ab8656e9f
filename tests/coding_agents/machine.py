"""A scratch home in which the real agents run, with nothing of this machine's settings."""

import json
import os
import shutil
import subprocess
from pathlib import Path

_CODEX_SETTINGS = """
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
"""
_GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
    "model": {"name": "gemini-2.5-flash"},
    "tools": {"allowed": ["run_shell_command"]},
}
# One prompt, with no terminal. Codex's flag is how its docs have a script run hooks of its own.
_ASKING = {
    "claude": ["--allowedTools", "Bash", "--print"],
    "codex": ["exec", "--dangerously-bypass-hook-trust"],
    "gemini": ["--prompt"],
}


class Machine:
    def __init__(self, home, programs, model_url):
        self.home, self._programs = Path(home), Path(programs)
        for folder in (".claude", ".codex", ".gemini"):
            (self.home / folder).mkdir(parents=True)
        (self.home / ".codex/config.toml").write_text(_CODEX_SETTINGS.format(url=model_url))
        (self.home / ".gemini/settings.json").write_text(json.dumps(_GEMINI_SETTINGS))
        self.variables = {
            "PATH": os.pathsep.join([str(Path(shutil.which("node")).parent), "/usr/bin", "/bin"]),
            "HOME": str(self.home),
            "CLAUDE_CONFIG_DIR": str(self.home / ".claude"),
            "CODEX_HOME": str(self.home / ".codex"),
            "GEMINI_CLI_HOME": str(self.home),
            **dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), model_url),
            **dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), "dummy"),
            **dict.fromkeys(("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DO_NOT_TRACK"), "1"),
            **dict.fromkeys(("DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"), "1"),
            # A busy machine must not look like a service that is down.
            "LONGTHREAD_HOOK_SECONDS": "8",
            "AWS_EC2_METADATA_DISABLED": "true",
            # Whatever else an agent tries to reach ends at the scripted model, which refuses it.
            **dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), model_url),
            "NO_PROXY": "127.0.0.1",
        }

    def run(self, words, folder, variables=None):
        settings = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        variables = self.variables | (variables or {})
        ran = subprocess.run(words, cwd=folder, env=variables, timeout=300, **settings)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    def checkout(self, name, remote):
        self.run(["git", "init", "--quiet", name], self.home)
        self.run(["git", "remote", "add", "origin", remote], self.home / name)
        return self.home / name

    def ask(self, agent, folder, prompt, *options):
        return self.run([self._programs / agent, *_ASKING[agent], *options, prompt], folder)
