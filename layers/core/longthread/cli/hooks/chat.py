"""What the hooks know of one chat from one run to the next. It holds no words."""

from collections.abc import Iterator
from contextlib import contextmanager

from longthread.cli.hooks.journal import Journal


class Chat:
    """One chat's project, and the digests of what was said in it and given to it."""

    def __init__(self, thread: str) -> None:
        self.thread = thread
        # Those of the folder in which it opened, wherever the agent goes from there.
        self.resource = self.person = ""
        self.is_left_out = False
        # For `capture.said`. Where the agent names no turn, `last` and `turns` tell them apart.
        self.seen: dict[str, list[str]] = {}
        self.last, self.turns = "", 0
        # The digests of what the agent was told, and has not lost to a compaction.
        self.given: list[str] = []
        self.compacted_at, self.compactions = 0.0, 0
        self.needs_briefing = False

    @classmethod
    @contextmanager
    def changing(cls, journal: Journal, thread: str) -> Iterator["Chat"]:
        with journal.state(f"chat {thread}") as stored:
            chat = cls(thread)
            vars(chat).update(stored)
            yield chat
            stored |= vars(chat)
