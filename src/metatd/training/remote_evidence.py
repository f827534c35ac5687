"""Learning the kinds of evidence on a cluster's workers, each kind as one job."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from metatd.core.jobs.executor import Executor
from metatd.core.ndarrays import Indices
from metatd.core.sparse import CsrMatrix
from metatd.evidence.interface import Evidence, TrainingData


class _Job(NamedTuple):
    kind: type[Evidence]
    documents: Indices
    names: Indices
    is_final: bool
    warm_start: dict[str, Any]


@dataclass
class _OnWorker:
    data: TrainingData  # It travels without its `sqrt_tf`, which a worker makes from the matrix.
    sqrt_tf: CsrMatrix | None = None


class RemoteEvidence:
    def __init__(self, data: TrainingData, matrix: CsrMatrix) -> None:
        """The workers get these once. The SVMs share `matrix`."""
        phrases = data.phrases and replace(data.phrases)  # A copy, with nothing cached.
        self._shared = (_OnWorker(replace(data, phrases=phrases, executor=Executor(1))), matrix)
        self._warm_starts: dict[type[Evidence], dict[str, Any]] = {}

    def learn(self, kinds: Sequence[type[Evidence]], data: TrainingData) -> list[Evidence | None]:
        """From the rows that `data` names, on its executor."""
        jobs = []
        for kind in kinds:
            warm_start = self._warm_starts.pop(kind, {}) if data.is_final else {}
            jobs.append(_Job(kind, data.documents, data.names, data.is_final, warm_start))
        learnt = []
        results = data.executor.map_with(_learn, self._shared, jobs)
        for kind, (evidence, warm_start) in zip(kinds, results, strict=True):
            self._warm_starts[kind] = warm_start
            learnt.append(evidence)
        return learnt


def _learn(
    shared: tuple[_OnWorker, CsrMatrix], job: _Job
) -> tuple[Evidence | None, dict[str, Any]]:
    on_worker, matrix = shared
    if on_worker.sqrt_tf is None:
        on_worker.sqrt_tf = on_worker.data.featurizer.sqrt_tf(matrix)
    data = replace(
        on_worker.data,
        sqrt_tf=on_worker.sqrt_tf,
        documents=job.documents,
        names=job.names,
        is_final=job.is_final,
        warm_start=dict(job.warm_start),
    )
    return job.kind.learn(data), data.warm_start
