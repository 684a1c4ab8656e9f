"""Every feature, as routes, tools and jobs are handed them.

Each is built when first asked for, and kept while the process is warm. What generate-context
never uses is also imported only then, to keep it out of its cold start.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from longthread.features.access.keyring import Keyring
from longthread.features.agents.store import Agents
from longthread.features.context.builder import ContextBuilder
from longthread.features.history.reader import HistoryReader
from longthread.features.recall.catching_up import CatchUp
from longthread.features.recall.index import SearchIndex
from longthread.features.recall.searcher import Searcher
from longthread.features.redaction.redactors import Redactors
from longthread.providers.embedders import Embedder, embedder_for
from longthread.providers.local_embedder import LOCAL_MODELS
from longthread.providers.rerankers import reranker_for
from longthread.runtime.environment import Environment
from longthread.storage.queues import Queues, SqsQueues
from longthread.storage.redis import Redis
from longthread.storage.vector import Vectors

if TYPE_CHECKING:
    from longthread.features.checkpoints.store import Checkpoints
    from longthread.features.documents.reader import DocumentReader
    from longthread.features.documents.writer import DocumentWriter
    from longthread.features.erasure.eraser import Eraser
    from longthread.features.erasure.purger import Purger
    from longthread.features.erasure.retention import Retention
    from longthread.features.forgetting.forgetter import Forgetter
    from longthread.features.forgetting.quotations import Quotations
    from longthread.features.forgetting.sifter import Sifter
    from longthread.features.history.lineage import LineageReader
    from longthread.features.history.writer import HistoryWriter
    from longthread.features.memories.reader import MemoryReader
    from longthread.features.memories.writer import MemoryWriter
    from longthread.features.merging.merger import Merger
    from longthread.features.migrations.migrator import Migrator
    from longthread.features.recall.indexer import Indexer
    from longthread.features.recall.reindex import Reindexer
    from longthread.features.schedule.schedule import Schedule
    from longthread.features.threads.branches import Branches
    from longthread.features.threads.listing import ThreadList
    from longthread.features.threads.store import Threads
    from longthread.features.transfer.cloner import Cloner
    from longthread.features.transfer.exporter import Exporter
    from longthread.features.transfer.importer import Importer
    from longthread.features.working_memory.store import WorkingMemory
    from longthread.providers.models import LanguageModel
    from longthread.values.address import Place


class Services:
    def __init__(self, environment: Environment, redis: Redis | None = None) -> None:
        self.environment = env = environment
        self.redis = redis or Redis(
            env.upstash_redis_rest_url,
            env.upstash_redis_rest_token.get_secret_value(),
            lambda outdated: self.migrator.bring_forward(outdated),
            self._clear_up,
        )
        self.queues: Queues = SqsQueues(
            {"index": env.longthread_index_queue_url, "model": env.longthread_model_queue_url}
        )
        self.keyring = Keyring(self.redis, env)
        self.agents = Agents(self.redis)
        self.redactors = Redactors(
            self.agents, embeds_locally=env.longthread_embedder in LOCAL_MODELS
        )
        self.history_reader = HistoryReader(self.redis)
        self.context = ContextBuilder(self.redis, lambda: self.searcher, self.redactors)

    def _clear_up(self, what: str, place: Place) -> None:
        from longthread.features.history import unfinished as messages
        from longthread.features.memories import unfinished as memories

        (messages if what == "messages" else memories).clear_up(self.redis, place)

    @cached_property
    def read_only(self) -> Services:
        """For reading a shared resource, whose members should not wait for each other."""
        return Services(self.environment, self.redis.read_only)

    @cached_property
    def working_memory(self) -> WorkingMemory:
        from longthread.features.working_memory.store import WorkingMemory

        return WorkingMemory(self.redis)

    @cached_property
    def checkpoints(self) -> Checkpoints:
        from longthread.features.checkpoints.store import Checkpoints

        return Checkpoints(self.redis)

    @cached_property
    def memory_reader(self) -> MemoryReader:
        from longthread.features.memories.reader import MemoryReader

        return MemoryReader(self.redis)

    @cached_property
    def lineage(self) -> LineageReader:
        from longthread.features.history.lineage import LineageReader

        return LineageReader(self.history_reader, self.memory_reader)

    @cached_property
    def document_reader(self) -> DocumentReader:
        from longthread.features.documents.reader import DocumentReader

        return DocumentReader(self.redis)

    @cached_property
    def threads(self) -> Threads:
        from longthread.features.threads.store import Threads
        from longthread.features.working_memory.hiding import Hider

        hider = Hider(self.redis, lambda place: self.branches.others(place))
        return Threads(self.redis, self.schedule, hider.follow)

    @cached_property
    def thread_list(self) -> ThreadList:
        from longthread.features.recall.mentions import find_mentions
        from longthread.features.threads.listing import ThreadList

        return ThreadList(
            self.redis, lambda *asked: find_mentions(self.catch_up, self.index, *asked)
        )

    @cached_property
    def branches(self) -> Branches:
        from longthread.features.threads.branches import Branches

        return Branches(self.threads, self.thread_list)

    @cached_property
    def schedule(self) -> Schedule:
        from longthread.features.schedule.schedule import Schedule

        return Schedule(self.redis, self.queues, has_model=bool(self.environment.longthread_model))

    @cached_property
    def history_writer(self) -> HistoryWriter:
        from longthread.features.history.writer import HistoryWriter

        return HistoryWriter(
            self.redis,
            self.schedule,
            self.redactors,
            lambda *asked: self.sifter.sift(*asked),
            lambda place: self.quotations.withdraw_now(place),
        )

    @cached_property
    def document_writer(self) -> DocumentWriter:
        from longthread.features.documents.writer import DocumentWriter

        return DocumentWriter(self.redis, self.document_reader, self.schedule)

    @cached_property
    def memory_writer(self) -> MemoryWriter:
        from longthread.features.memories.writer import MemoryWriter

        return MemoryWriter(self.redis, self.schedule, self.agents, self.lineage.find_cited)

    @cached_property
    def merger(self) -> Merger:
        from longthread.features.merging.merger import Merger

        return Merger(
            self.redis,
            self.schedule,
            self.exporter,
            self.importer,
            self.working_memory,
            self.document_reader,
            self.eraser,
        )

    @cached_property
    def migrator(self) -> Migrator:
        from longthread.features.migrations.migrator import Migrator

        return Migrator(self.redis, self.schedule)

    @cached_property
    def purger(self) -> Purger:
        from longthread.features.erasure.purger import Purger

        return Purger(self.redis, lambda: self.index)

    @cached_property
    def eraser(self) -> Eraser:
        from longthread.features.erasure.eraser import Eraser

        return Eraser(self.redis, self.purger, self.schedule)

    @cached_property
    def forgetter(self) -> Forgetter:
        from longthread.features.forgetting.echoes import Echoes
        from longthread.features.forgetting.forgetter import Forgetter
        from longthread.features.forgetting.walk import Stores

        model = self.environment.longthread_model or ""
        echoes = Echoes(
            self.redis,
            lambda: self.searcher,
            lambda: self.embedder,
            (lambda: self.model) if model else None,
            not model.startswith("bedrock:"),
        )
        stores = Stores(self.redis, self.history_reader, self.document_reader, self.document_writer)
        return Forgetter(stores, self.schedule, self.lineage, echoes)

    @cached_property
    def quotations(self) -> Quotations:
        from longthread.features.forgetting.quotations import Quotations

        return Quotations(self.redis, self.history_reader, self.schedule)

    @cached_property
    def sifter(self) -> Sifter:
        from longthread.features.forgetting.sifter import Sifter

        return Sifter(self.redis, self.history_reader, self.quotations)

    @cached_property
    def retention(self) -> Retention:
        from longthread.features.erasure.retention import Retention

        return Retention(self.redis, self.history_writer, self.schedule)

    @cached_property
    def exporter(self) -> Exporter:
        from longthread.features.transfer.exporter import Exporter

        return Exporter(self.redis, self.history_reader, self.document_reader)

    @cached_property
    def importer(self) -> Importer:
        from longthread.features.transfer.importer import Importer

        return Importer(
            self.redis,
            self.history_writer,
            self.document_writer,
            self.schedule,
            self.agents,
            self.redactors,
        )

    @cached_property
    def cloner(self) -> Cloner:
        from longthread.features.transfer.cloner import Cloner

        return Cloner(
            self.redis,
            self.history_reader,
            self.history_writer,
            self.threads,
            self.schedule,
            self.redactors,
        )

    @cached_property
    def embedder(self) -> Embedder:
        return embedder_for(self.environment)

    @cached_property
    def vectors(self) -> Vectors:
        token = self.environment.upstash_vector_rest_token.get_secret_value()
        return Vectors(self.environment.upstash_vector_rest_url, token)

    @cached_property
    def index(self) -> SearchIndex:
        return SearchIndex(self.redis, self.vectors, self.embedder)

    @cached_property
    def reindexer(self) -> Reindexer:
        from longthread.features.recall.reindex import Reindexer

        return Reindexer(self.redis, self.index, self.schedule)

    @cached_property
    def indexer(self) -> Indexer:
        from longthread.features.recall.indexer import Indexer

        return Indexer(self.redis, self.index, self.schedule)

    @cached_property
    def catch_up(self) -> CatchUp:
        return CatchUp(self.redis, self.schedule, lambda: self.indexer)

    @cached_property
    def searcher(self) -> Searcher:
        return Searcher(self.redis, self.index, reranker_for(self.environment), self.catch_up)

    @cached_property
    def model(self) -> LanguageModel:
        from longthread.providers.models import LanguageModel

        return LanguageModel(self.environment)
