"""An open project: its database, with the queues and models that have been loaded from it."""

import threading
from functools import partial
from types import TracebackType
from typing import Self

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import quote
from metatd.model.pipeline import Pipeline
from metatd.project.database import NotFoundError, open_database
from metatd.project.outcomes import Outcomes
from metatd.project.queue import ProjectQueue
from metatd.project.standing import QueueFacts, Standing
from metatd.project.stored_batch import batch_named, stored_batches
from metatd.project.taxonomies import columns_from_json, taxonomies, taxonomy_named
from metatd.project.versions import Version, version_in_use
from metatd.review.session import ReviewSession


class Workspace:
    """Threads may share it while they hold `lock`. Other processes may have the project open."""

    def __init__(self, folder: FilePath, create: bool = False) -> None:
        self.database = open_database(folder, create)
        self.folder = self.database.folder
        self.lock = threading.RLock()
        self._removed_batches = 0
        self._outcomes: dict[int, Outcomes] = {}  # By taxonomy.
        self._pipelines: dict[int, tuple[str, Pipeline]] = {}  # By taxonomy, with its file's hash.
        self._standings: dict[int, Standing] = {}  # By queue, as are the sessions.
        self._sessions: dict[int, ReviewSession] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: object, trace: TracebackType | None) -> None:
        with self.lock:
            self.database.close()

    def queues(self, batch: int | None = None, taxonomy: int | None = None) -> list[QueueFacts]:
        """The oldest first: all, or those of a batch or a taxonomy, by its number."""
        removed = self.database.value("SELECT count(removed_at) FROM files")
        if removed != self._removed_batches:  # Their decisions no longer answer identical rows.
            self._removed_batches = removed
            for loaded in (self._outcomes, self._standings, self._sessions):
                loaded.clear()

        batches = {x.number: x for x in stored_batches(self.database) if batch in (None, x.number)}
        lists = {x.number: x for x in taxonomies(self.database) if taxonomy in (None, x.number)}
        query = (
            "SELECT batch, file, taxonomy, columns, at, author, entries_before, given_source, "
            "given_rows FROM queues ORDER BY batch"
        )
        return [
            QueueFacts(number, batches[file], lists[of_list], columns_from_json(columns), *rest)
            for number, file, of_list, columns, *rest in self.database.rows(query)
            if file in batches and of_list in lists
        ]

    def queue_named(self, batch: str, name: str) -> QueueFacts:
        file = batch_named(self.database, batch)
        taxonomy = taxonomy_named(self.database, name)
        for facts in self.queues(file.number, taxonomy.number):
            return facts
        raise NotFoundError(f"The batch {quote(batch)} is not coded by {quote(name)}.")

    def outcomes(self, taxonomy: int) -> Outcomes:
        if taxonomy not in self._outcomes:
            self._outcomes[taxonomy] = Outcomes(self.database, taxonomy)
        self._outcomes[taxonomy].catch_up()
        return self._outcomes[taxonomy]

    def standing(self, facts: QueueFacts) -> Standing:
        """With all that has happened so far."""
        if facts.number not in self._standings:
            self._standings[facts.number] = Standing(facts, self.outcomes(facts.taxonomy.number))
        self._standings[facts.number].catch_up()
        return self._standings[facts.number]

    def in_use(self, taxonomy: int) -> tuple[Version, Pipeline]:
        version = version_in_use(self.database, taxonomy)
        if version is None:
            raise InputError("No model has been trained for this code yet.")
        return version, self.load(version)

    def load(self, version: Version) -> Pipeline:
        """It keeps each taxonomy's latest. It reads no table, so it needs no lock."""
        hash, pipeline = self._pipelines.get(version.taxonomy, ("", None))
        if pipeline is None or hash != version.hash:
            pipeline = version.load()
            self._pipelines[version.taxonomy] = version.hash, pipeline
        return pipeline

    def session(self, batch: str, name: str) -> ReviewSession:
        with self.lock:
            facts = self.queue_named(batch, name)
            if facts.number not in self._sessions:
                in_use = partial(self.in_use, facts.taxonomy.number)
                queue = ProjectQueue(self.standing(facts), in_use)
                self._sessions[facts.number] = ReviewSession(queue, self.lock)
            return self._sessions[facts.number]
