"""What the service answers. docs/openapi.json describes each field.

A later release may add fields and kinds, so unknown fields are kept and names are plain text.
"""

# ruff: noqa: F403
from longthread.client.replies.base import *
from longthread.client.replies.documents import *
from longthread.client.replies.forgetting import *
from longthread.client.replies.history import *
from longthread.client.replies.memories import *
from longthread.client.replies.recall import *
from longthread.client.replies.vault import *
from longthread.values.jsontext import JsonObject as JsonObject
