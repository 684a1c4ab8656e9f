"""Under SnapStart, what a first request would load is loaded before the snapshot instead."""

import importlib
import os
import random

from longthread.runtime import tokens

# No client is made, so the snapshot holds no connection, credential or secret. A restored function
# has no credentials in its variables, so botocore fetches them.
_LOADED_LATE = ("botocore.session", "httpcore")


def prepare() -> None:
    if os.environ.get("AWS_LAMBDA_INITIALIZATION_TYPE") != "snap-start":
        return
    for module in _LOADED_LATE:
        importlib.import_module(module)
    tokens.load()
    # Instances that shared a seed would draw the same pauses, and collide again after each.
    importlib.import_module("snapshot_restore_py").register_after_restore(random.seed)
