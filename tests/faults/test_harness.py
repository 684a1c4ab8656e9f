import pytest

from tests.faults.harness import harness
from tests.faults.safeguards import SAFEGUARDS

QUICK = {"compare-and-set"}


@pytest.fixture(scope="module")
def running():
    with harness(seed=1) as started:
        yield started


def test_every_promise_holds_under_every_blow(running):
    result = running.round(300)
    assert [str(violation) for violation in result.violations] == []
    assert all(result.faults[blow] for blow in running.trouble.blows)
    assert sum(call.is_done for call in result.history) > 200


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name in QUICK else pytest.mark.long) for name in SAFEGUARDS],
)
def test_the_absence_of_a_safeguard_is_caught(running, name):
    safeguard = SAFEGUARDS[name]
    with running.trouble.without(name):
        result = running.round(48, safeguard.mix, blows=False)
    assert safeguard.promise in {violation.promise for violation in result.violations}
