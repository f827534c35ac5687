"""Training meta-plus's candidate generator, the tree and the evidence, on any of the documents."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from metatd.core.ndarrays import Indices
from metatd.evidence.candidate_featurizer import CandidateFeaturizer
from metatd.evidence.interface import Evidence, TrainingData
from metatd.evidence.kinds import EVIDENCE
from metatd.training.beam import beam_search, flattened_taxonomy, reshaped_trainer
from metatd.training.run import TrainingRun

_BEAM_CANDIDATES = 20
_FEW_ROWS = 2000  # Fewer need every candidate, so their search is not pruned.
_PRUNED_MARGIN = 2.0

Work = Callable[[], Any]


def searches_in_full(run: TrainingRun) -> bool:
    """Beside an encoder, the time that a pruned search saves would not show."""
    return bool(run.options.is_thorough or run.corpus.encoded or run.corpus.tuner)


class EvidenceTrainer:
    def __init__(self, run: TrainingRun) -> None:
        self.run = run
        corpus = run.corpus
        options = dict(vars(run.options))
        if run.options.min_rows > 1:
            options["neighbours"] = False  # The index of neighbours would give each row away.
        self._is_pruned = not searches_in_full(run) and corpus.documents >= _FEW_ROWS
        self._data = TrainingData(
            taxonomy=corpus.taxonomy,
            known=np.isin(np.arange(len(corpus.taxonomy)), run.classes),
            featurizer=corpus.featurizer,
            sqrt_tf=corpus.featurizer.sqrt_tf(corpus.matrix),
            labels=corpus.labels,
            documents=run.splits.final_rows,
            names=corpus.names_for(run.splits.final_rows),
            sample=corpus.sample.texts,
            encoded=corpus.encoded,
            options=options,
            weights=corpus.row_weights,
            fields=corpus.fields,
            phrases=corpus.phrases,
            is_pruned=self._is_pruned,
            executor=run.executor,
        )
        self._kinds: list[type[Evidence]] = [EVIDENCE.load(name) for name in EVIDENCE]
        # Evidence that owes nothing to the labels is learnt once, for all the folds.
        self._learn_once = {
            kind: cache(partial(kind.learn, self._data))
            for kind in self._kinds
            if not kind.uses_labels
        }

    def shared_work(self) -> list[Work]:
        """What every fold needs, and is cached once it is done."""
        corpus = self.run.corpus
        work: list[Work] = [corpus.phrases.prepare] if corpus.phrases else []
        work += self._learn_once.values()
        work.append(lambda: flattened_taxonomy(self.run))
        work.append(lambda: corpus.document_frequencies)
        return work

    def train(
        self, rows: Indices, meanwhile: Work | None = None, final: bool = False
    ) -> CandidateFeaturizer:
        """`meanwhile` is serial work, for a thread that the evidence would leave idle.

        A `final` fit comes after all the folds, and may start from what the last one learnt.
        """
        run = self.run
        evidence = self._learn_evidence(rows, meanwhile, final)
        tree_trainer = reshaped_trainer(run, rows)
        classifiers = tree_trainer.train(rows, tree_trainer.final_costs())
        search = beam_search(run, classifiers, _BEAM_CANDIDATES)
        if not self._is_pruned:
            return CandidateFeaturizer(search.replace(margin=None), evidence)
        # A pruned search grows with the number of labels that a text tends to have.
        labels = math.ceil(float(run.corpus.labels.sizes[: run.corpus.documents].mean()) - 0.2)
        search = search.replace(
            width=run.options.beam_width or 3 * labels, keep=8 + 2 * labels, margin=_PRUNED_MARGIN
        )
        return CandidateFeaturizer(search, evidence, most_proposed=8 + 24 * labels)

    def _learn_evidence(
        self, rows: Indices, meanwhile: Work | None, final: bool
    ) -> tuple[Evidence, ...]:
        corpus = self.run.corpus
        executor = self.run.executor
        data = replace(self._data, documents=rows, names=corpus.names_for(rows), is_final=final)
        if corpus.tuner:
            tuned = corpus.tuner.learn(
                corpus.tuner_texts, corpus.labels, rows, data.names, executor
            )
            data = replace(data, tuned=tuned)
        # The kinds that use all the threads go in turn. The others then take a thread each.
        learnt = [kind.learn(data) for kind in self._kinds if kind.uses_threads]
        jobs = [
            self._learn_once.get(kind) or partial(kind.learn, data)
            for kind in self._kinds
            if not kind.uses_threads
        ]
        if meanwhile is None:
            learnt += executor.call(*jobs)
        else:
            learnt += executor.call(meanwhile, *jobs)[1:]
        return tuple(evidence for evidence in learnt if evidence is not None)
