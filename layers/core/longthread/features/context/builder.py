"""Building a context: read, plan, recall, render, pin. Each step takes what the last one made."""

from collections.abc import Callable

from longthread.features.context import pinning, prompt
from longthread.features.context.contract import Context, ContextOptions
from longthread.features.context.explaining import explain
from longthread.features.context.guesses import Guesses, HeadStart
from longthread.features.context.layout import Planner
from longthread.features.context.noting import add_note
from longthread.features.context.reading import read
from longthread.features.recall.searcher import Searcher
from longthread.features.redaction.redactors import Redactors
from longthread.runtime import telemetry
from longthread.storage.redis import Redis
from longthread.values.address import Address


class ContextBuilder:
    """Makes the prompt for a thread's next model call."""

    def __init__(
        self, redis: Redis, searcher: Callable[[], Searcher], redactors: Redactors
    ) -> None:
        self._redis = redis
        self._searcher = searcher
        self._redactors = redactors
        self.guesses = Guesses(searcher, redactors)

    def build(
        self, address: Address, options: ContextOptions, start: HeadStart | None = None
    ) -> Context:
        """A caller with other work to do first can take the head start before that."""
        start = start or self.guesses.head_start(address, options)
        reading = read(self._redis, self._redactors, address, options, start)
        layout = Planner(reading).plan()
        noted = add_note(self._redis, self._searcher, reading, layout, start)
        explanation = explain(self._redis, reading, noted) if options.explain else None
        context = prompt.render(reading, noted, explanation)
        if not options.preview:
            pin = pinning.pin_of(reading, noted.layout)
            pinning.store(self._redis, reading, pin)
            self.guesses.learn(reading.snapshot, reading.conversation, pin)
            telemetry.count("Cuts", context.cut)
        return context
