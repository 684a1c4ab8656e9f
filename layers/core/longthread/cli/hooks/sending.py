"""Which service the hooks reach, and sending it the writes that wait."""

import json
import os
import time
from itertools import groupby
from pathlib import Path

from longthread.cli.hooks.journal import Journal, Write
from longthread.cli.service import Service
from longthread.client import discovery, errors
from longthread.values import limits
from longthread.values.batching import batches

_BATCH_BYTES, _BATCH_WRITES = 500_000, limits.MESSAGES_PER_WRITE // 10


def saved_file() -> Path:
    """For an agent that is started with none of the shell's variables, as from a dock."""
    return discovery.home() / "hooks-service.json"


def configured() -> tuple[str, str]:
    """The URL and the key. Both are empty for the `serve` that runs on this machine."""
    saved = json.loads(saved_file().read_text()) if saved_file().exists() else {}
    url = os.environ.get("LONGTHREAD_URL") or saved.get("url", "")
    # The saved key is only ever sent to the saved URL.
    key = os.environ.get("LONGTHREAD_API_KEY") or (saved["key"] if url == saved.get("url") else "")
    return url, key


def send_waiting(service: Service, journal: Journal, resource: str, until: float) -> list[str]:
    """At least one batch, and more while there is time. Answers why any was given up."""
    given_up = []
    waiting = journal.waiting(configured()[0], resource)
    for _, run in groupby(waiting, key=lambda row: row[1][:3]):
        for batch in batches(run, _BATCH_WRITES, lambda row: len(str(row)), _BATCH_BYTES):
            try:
                given_up += _send_batch(service, journal, batch)
            except errors.Forbidden:
                # Another project's writes may need that project's key.
                if batch[0][1].resource == resource:
                    raise
                break
            if time.monotonic() > until:
                return given_up
    return given_up


def _send_batch(service: Service, journal: Journal, batch: list[tuple[int, Write]]) -> list[str]:
    # Each item has an id, so one that is sent twice is stored once.
    items = {item["id"]: item for _, write in batch for item in write.items}
    (resource, path, fields, _), given_up = batch[0][1], []
    try:
        service.send("POST", path, resource=resource, **fields, **{path: list(items.values())})
    except errors.Refused as refusal:
        # What will never be taken must not hold up what follows it. That includes a person's
        # rule, when the key is fixed to a project.
        is_beyond_the_key = path == "memories" and isinstance(refusal, errors.Forbidden)
        if not (is_beyond_the_key or isinstance(refusal, errors.Invalid | errors.TooLarge)):
            raise
        if len(batch) > 1:
            return [why for row in batch for why in _send_batch(service, journal, [row])]
        given_up = [refusal.detail]
    journal.remove([number for number, _ in batch])
    return given_up
