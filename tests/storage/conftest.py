from contextlib import contextmanager

import pytest

from tests.rig.stack import running
from tests.storage.formats import record


@pytest.fixture
def opened(model, tmp_path):
    """Opens a sample database by name. Gives a rig that runs no job unasked, and the sample."""

    @contextmanager
    def open_sample(name, workers=1):
        sample = record.load(name)
        record.restore_vectors(sample, tmp_path)
        with running(model.variables(), by_hand=True, workers=workers, data=tmp_path) as rig:
            record.restore_redis(sample, rig)
            yield rig, sample

    return open_sample
