"""Where a provider's prompt cache should be written and read.

Providers write their cache at a breakpoint, and look for earlier writes only a short way back from
each one: Anthropic 20 blocks, and OpenAI 20 user messages or groups of results.
"""

from collections.abc import Sequence

from longthread.formats.message import Message

# Under 20, since a breakpoint moves back to the nearest block that can take one.
_LOOK_BACK_BLOCKS = 16


def of(messages: Sequence[Message], stable: int, is_in_tool_loop: bool) -> list[int]:
    """The positions of the messages, three at most, that a breakpoint should follow."""
    last = len(messages) - 1
    # The next turn will repeat the stable messages, and a tool loop's next step will repeat all.
    newest = last if is_in_tool_loop else stable - 1
    written = _previous_step(messages) if is_in_tool_loop else _previous_turn(messages[:stable])
    blocks_since = sum(len(message.parts) for message in messages[written + 1 : newest + 1])
    earlier = written if blocks_since > _LOOK_BACK_BLOCKS else -1
    return sorted({earlier, stable - 1, newest} - {-1})


def _previous_turn(messages: Sequence[Message]) -> int:
    """The message before the last turn. That turn has since lost its note, and so differs."""
    starts = (at for at in reversed(range(len(messages))) if messages[at].opens_turn)
    return next(starts, 0) - 1


def _previous_step(messages: Sequence[Message]) -> int:
    """The newest breakpoint of the request before this one, in a tool loop."""
    for at in reversed(range(len(messages) - 1)):
        if messages[at].opens_turn:
            return at - 1
        if messages[at].role == "tool" and messages[at + 1].role != "tool":
            return at
    return -1
