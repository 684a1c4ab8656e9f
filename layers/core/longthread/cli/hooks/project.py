"""Whose memory a folder's chats belong to."""

import getpass
import hashlib
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from longthread.client.discovery import home

IGNORE_FILE = ".longthreadignore"

_GIT_SECONDS = 5
_SETTINGS = r"^(remote\..*\.url|user\.email|longthread\..*)$"
_REMOTE = re.compile(
    r"(?:[a-z+]+://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d*)?|(?:[^/]*@)?(?P<ssh>[^/:]{2,}):(?!//))"
    r"(?P<path>[^?#]*)"
)
# What hosts add to only one of a repository's addresses: GitHub, GitLab, Azure and Bitbucket.
_ONE_SIDED = re.compile(r"^(?:alt)?ssh\.|^www\.|(?<=azure\.com)/v3|/_git(?=/)|(?<=\w)/scm(?=/.+/)")


class Project(NamedTuple):
    resource: str
    # The resource of what holds in all of this person's projects.
    person: str


def is_left_out(folder: Path) -> bool:
    return any((above / IGNORE_FILE).exists() for above in (folder, *folder.parents))


def project_of(folder: Path, remote: str | None = None) -> Project:
    """`remote` is what a log says that it was, for a checkout that may be gone."""
    settings = _settings(folder)
    person = settings.get("user.email", "").lower() or getpass.getuser()
    return Project(
        settings.get("longthread.project") or _name(folder, remote or _remote(settings)),
        settings.get("longthread.person") or f"person:{person}",
    )


def _name(folder: Path, remote: str | None) -> str:
    if remote and not _REMOTE.match(remote):
        # A clone of another folder on this machine is that folder's project.
        folder = folder / remote.removeprefix("file://")
        remote = _remote(_settings(folder))
    if remote and (found := _REMOTE.match(remote)):
        # With no user name, password or port, which differ between clones.
        name = f"{found['host'] or found['ssh']}/{found['path'].strip('/')}".lower()
        return _ONE_SIDED.sub("", name.removesuffix(".git"))
    common = _git(folder, "rev-parse", "--path-format=absolute", "--git-common-dir").strip()
    root = Path(common.removesuffix("/.git") or folder).resolve()
    # Two folders called `app`, here or on two machines, are two projects.
    return f"local/{root.name[:100]}-{hashlib.sha256(_machine() + bytes(root)).hexdigest()[:8]}"


def _remote(settings: dict[str, str]) -> str | None:
    others = sorted(name for name in settings if name.startswith("remote."))
    names = ("remote.origin.url", "remote.upstream.url", *others)
    return next(filter(None, map(settings.get, names)), None)


def _settings(folder: Path) -> dict[str, str]:
    entries = _git(folder, "config", "--null", "--get-regexp", _SETTINGS).split("\0")
    return {name: value for name, _, value in (entry.partition("\n") for entry in entries)}


def _git(folder: Path, *words: str) -> str:
    """Nothing outside a repository, or where git is not installed."""
    # A worktree that was removed often lay inside its repository.
    within = next(filter(Path.is_dir, (folder, *folder.absolute().parents)))
    try:
        ran = subprocess.run(["git", *words], cwd=within, capture_output=True, timeout=_GIT_SECONDS)
    except FileNotFoundError:
        return ""
    return ran.stdout.decode(errors="replace")


def _machine() -> bytes:
    """Not the host's name, which on a laptop can change with the network."""
    path = home() / "machine"
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_text(os.urandom(16).hex())
    return path.read_bytes()
