"""Function instances that are forked from one loaded process, since the tests start hundreds.

Those under a real `longthread serve` still start as they do for users.
"""

import multiprocessing
import os
import sys
from types import SimpleNamespace

from longthread.local import instances
from tests.rig import calendar

_FORKING = multiprocessing.get_context("forkserver")
_FORKING.set_forkserver_preload(["tests.rig.preloaded"])


class ForkedInstance:
    def __init__(self, environment, log):
        self.connection, theirs = _FORKING.Pipe()
        lifeline, self._lifeline = _FORKING.Pipe(duplex=False)
        with theirs, lifeline:
            args = (environment, log, theirs, lifeline, calendar.SECONDS_AHEAD)
            self._child = _FORKING.Process(target=_run, args=args)
            self._child.daemon = True
            self._child.start()
        self.process = SimpleNamespace(pid=self._child.pid, poll=lambda: self._child.exitcode)

    def stop(self):
        self._child.kill()
        self._child.join()


def install():
    instances._Instance = ForkedInstance


def _run(environment, log, parent, lifeline, seconds_ahead):
    from longthread.local import runtime

    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    if calendar.VARIABLE in environment:
        calendar.follow(seconds_ahead)
    with log.open("ab") as output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
            stream.reconfigure(line_buffering=True)
    sys.stdin = os.fdopen(lifeline.fileno())
    runtime.main(parent.fileno())
