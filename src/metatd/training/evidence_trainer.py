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
from metatd.training.remote_evidence import RemoteEvidence
from metatd.training.run import TrainingRun

_BEAM_CANDIDATES = 20
_PRUNED_MARGIN = 2.0
_LEAST_PRUNED_WEIGHT = 0.05

Work = Callable[[], Any]


class EvidenceTrainer:
    def __init__(self, run: TrainingRun) -> None:
        self.run = run
        corpus = run.corpus
        options = dict(vars(run.options))
        if run.options.min_rows > 1:
            options["neighbours"] = False  # The index of neighbours would give each row away.
        # An encoder and its vectors stay on this machine.
        is_remote = not (run.executor.is_local or corpus.encoded or corpus.tuner)
        local_rows = corpus.matrix.slice_rows(0, 0) if is_remote else corpus.matrix
        self._data = TrainingData(
            taxonomy=corpus.taxonomy,
            known=np.isin(np.arange(len(corpus.taxonomy)), run.classes),
            featurizer=corpus.featurizer,
            sqrt_tf=corpus.featurizer.sqrt_tf(local_rows),
            labels=corpus.labels,
            documents=run.splits.final_rows,
            names=corpus.names_for(run.splits.final_rows),
            sample=corpus.sample.texts,
            encoded=corpus.encoded,
            options=options,
            weights=corpus.row_weights,
            fields=corpus.fields,
            phrases=corpus.phrases,
            pruning=run.pruning,
            executor=run.executor,
        )
        self._kinds: list[type[Evidence]] = [EVIDENCE.load(name) for name in EVIDENCE]
        if run.is_quick:
            self._kinds = [kind for kind in self._kinds if kind.used_if_quick]
        self._remote = RemoteEvidence(self._data, corpus.matrix) if is_remote else None
        # Evidence that owes nothing to the labels is learnt once, for all the folds.
        self._learn_once = {
            kind: cache(partial(kind.learn, self._data))
            for kind in self._kinds
            if not kind.uses_labels
        }

    def shared_work(self) -> list[Work]:
        """What every fold needs, and is cached once it is done."""
        corpus = self.run.corpus
        work: list[Work] = []
        if not self._remote:
            work += [corpus.phrases.prepare] if corpus.phrases else []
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
        if run.pruning.is_pruned:
            svm = replace(tree_trainer.svm, prune=max(tree_trainer.svm.prune, _LEAST_PRUNED_WEIGHT))
            tree_trainer = replace(
                tree_trainer, svm=svm, rare_term_pruning=run.pruning.rare_term_pruning
            )
        classifiers = tree_trainer.train(rows, tree_trainer.final_costs())
        search = beam_search(run, classifiers, _BEAM_CANDIDATES)
        if not run.pruning.is_pruned:
            return CandidateFeaturizer(search.replace(margin=None), evidence)
        # A pruned search grows with the number of labels that a text tends to have.
        labels = math.ceil(float(run.labels_per_text.mean()) - 0.2)
        search = search.replace(
            width=run.options.beam_width or 2 + labels,
            keep=5 + 2 * labels,
            margin=_PRUNED_MARGIN,
        )
        most_proposed = min(run.pruning.proposals - 1 + labels**3, 24 * labels)
        return CandidateFeaturizer(search, evidence, most_proposed=most_proposed)

    def _learn_evidence(
        self, rows: Indices, meanwhile: Work | None, final: bool
    ) -> tuple[Evidence, ...]:
        corpus = self.run.corpus
        executor = self.run.executor
        data = replace(self._data, documents=rows, names=corpus.names_for(rows), is_final=final)
        if self._remote:
            in_order = sorted(self._kinds, key=lambda kind: not kind.uses_threads)  # As below.
            return tuple(x for x in self._remote.learn(in_order, data) if x is not None)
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
