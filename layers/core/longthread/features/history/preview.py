"""What a thread's tail holds of a message that is too large to stand there whole."""

from collections.abc import Iterator

from longthread.formats import editing
from longthread.formats.message import Message

# What the default budget shows of a message that is larger than it.
PREVIEW_TOKENS = 6_400
_TRIES = 3


def previews(message: Message, message_id: str) -> Iterator[Message]:
    """Ever smaller ones, since the same tokens take more bytes in some texts than in others."""
    yield (preview := editing.without_attachments(message))
    for halvings in range(_TRIES):
        yield (preview := editing.shortened(preview, PREVIEW_TOKENS >> halvings, message_id))
