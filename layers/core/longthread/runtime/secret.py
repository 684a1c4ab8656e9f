"""The secret in Secrets Manager, read again now and then so that a new key needs no deployment."""

import logging
import time
from dataclasses import dataclass

from longthread.runtime import signed
from longthread.values.errors import Fault, Problem

_TRUSTED_SECONDS = 300
_DOUBTED_SECONDS = 2
_SECRETS_MANAGER = signed.Service(
    title="Secrets Manager",
    fault=Fault.MISCONFIGURED,
    host="secretsmanager",
    signed_as="secretsmanager",
    setting="SECRETS_MANAGER",
    content_type="application/x-amz-json-1.1",
    seconds=4,
)

log = logging.getLogger(__name__)


@dataclass
class _Copy:
    text: str
    read_at: float
    lasts: float = _TRUSTED_SECONDS


_copies: dict[str, _Copy] = {}


def read(secret_id: str) -> str:
    copy = _copies.get(secret_id)
    if copy is None or time.monotonic() > copy.read_at + copy.lasts:
        try:
            text = _fetch(secret_id)
        except Problem as problem:
            if copy is None:
                raise
            log.warning("Going on with the secret as last read: %s", problem.detail)
            text = copy.text
        copy = _copies[secret_id] = _Copy(text, time.monotonic())
    return copy.text


def doubt() -> None:
    """Read it again soon: a store or a provider has failed, perhaps over a replaced token."""
    for copy in _copies.values():
        copy.lasts = _DOUBTED_SECONDS


def _fetch(secret_id: str) -> str:
    reply = _SECRETS_MANAGER.post("/", {"SecretId": secret_id}, "secretsmanager.GetSecretValue")
    return str(reply.get("SecretString", ""))
