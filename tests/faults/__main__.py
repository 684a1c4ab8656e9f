"""A long run: `python -m tests.faults --operations 100000 --seed 1`."""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from contextlib import nullcontext

from tests.faults.clients import MIX
from tests.faults.harness import Round, harness
from tests.faults.history import Outcome
from tests.faults.safeguards import SAFEGUARDS

_ROUND_OPERATIONS = 2_000


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--operations", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--without", choices=SAFEGUARDS, help="break this, to see it caught")
    parser.add_argument("--stopped", type=float, default=0, help="stop this share of scripts")
    options = parser.parse_args()
    started, violations = time.monotonic(), 0
    kinds, outcomes, faults = Counter(), Counter(), Counter()
    with (
        harness(options.seed) as running,
        running.trouble.without(options.without) if options.without else nullcontext(),
    ):
        running.trouble.share_stopped = options.stopped
        for done in range(0, options.operations, _ROUND_OPERATIONS):
            count = min(_ROUND_OPERATIONS, options.operations - done)
            result = running.round(
                count, SAFEGUARDS[options.without].mix if options.without else MIX
            )
            kinds.update(call.kind for call in result.history)
            outcomes.update(call.outcome for call in result.history)
            faults += result.faults
            violations += len(result.violations)
            seconds = time.monotonic() - started
            print(
                f"{done + count:,} operations, {seconds:.0f} s, {violations} violations", flush=True
            )
            if result.violations:
                _report(result)
    for title, tally in (("Calls, with those at rest", kinds), ("Faults", faults)):
        print(f"\n{title}: {tally.total():,}")
        print(*(f"{count:>9,}  {name}" for name, count in sorted(tally.items())), sep="\n")
    told = ", ".join(f"{outcomes[outcome]:,} {outcome.value}" for outcome in Outcome)
    print(f"\nSeed {options.seed}: {told}; {violations} violations")
    return 1 if violations else 0


def _report(result: Round) -> None:
    with tempfile.NamedTemporaryFile("w", prefix="history-", suffix=".txt", delete=False) as file:
        for call in sorted(result.history, key=lambda call: call.started):
            print(call.resource.number, call, call.requests, json.dumps(call.reply), file=file)
    for promise, count in Counter(violation.promise for violation in result.violations).items():
        first = next(violation for violation in result.violations if violation.promise == promise)
        print(f"  {count} of {str(first)[:1500]}")
    print(f"  The round's history is in {file.name}", flush=True)


if __name__ == "__main__":
    sys.exit(main())
