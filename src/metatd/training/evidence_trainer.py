"""Training the tree and the evidence of meta-plus, on one share of the documents after another."""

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
from metatd.training.beam import beam_search, given_outline, reshaped_trainer
from metatd.training.run import TrainingRun

_BEAM_CANDIDATES = 20
_FEW_ROWS = 2000
_MARGIN = 2.0
# Of a sparing search: a number for any text, and one more for each label that a text tends to have.
_WIDTH, _KEEP, _PROPOSED = (0, 3), (8, 2), (8, 24)

Work = Callable[[], Any]


class EvidenceTrainer:
    def __init__(self, run: TrainingRun) -> None:
        self.run, corpus = run, run.corpus
        # Few rows need every candidate, and beside an encoder the time saved would not show.
        self.wants_all = bool(run.options.effort == "thorough" or corpus.encoded or corpus.tuner)
        self._data = TrainingData(
            corpus.taxonomy,
            np.isin(np.arange(len(corpus.taxonomy)), run.classes),
            corpus.featurizer,
            corpus.featurizer.sqrt_tf(corpus.matrix),
            corpus.labels,
            run.splits.final_rows,
            corpus.names_for(run.splits.final_rows),
            corpus.sample,
            corpus.encoded,
            # The index of neighbours holds each row by itself.
            vars(run.options) | ({"neighbours": False} if run.options.min_rows > 1 else {}),
            corpus.row_weights,
            corpus.fields,
            corpus.phrases,
            is_sparing=not self.wants_all and corpus.documents >= _FEW_ROWS,
            executor=run.executor,
        )
        self._kinds: list[type[Evidence]] = [EVIDENCE.load(name) for name in EVIDENCE]
        self._once = {
            kind: cache(partial(kind.learn, self._data))
            for kind in self._kinds
            if not kind.uses_labels
        }

    def shared_work(self) -> list[Work]:
        """What every share needs. Done first, it is not done twice by shares side by side."""
        corpus = self.run.corpus
        surveyed = [corpus.phrases.prepare] if corpus.phrases else []
        return [
            *surveyed,
            *self._once.values(),
            lambda: given_outline(self.run),
            lambda: corpus.term_documents,
        ]

    def train(self, rows: Indices, *meanwhile: Work, final: bool = False) -> CandidateFeaturizer:
        """`meanwhile` is serial work, for a thread that the evidence would leave idle."""
        run, corpus = self.run, self.run.corpus
        own = replace(self._data, documents=rows, names=corpus.names_for(rows), is_final=final)
        if corpus.tuner:
            tuned = corpus.tuner.learn(corpus.texts, corpus.labels, rows, own.names, run.executor)
            own = replace(own, tuned=tuned)
        learnt = [kind.learn(own) for kind in self._kinds if kind.uses_threads]
        others = [kind for kind in self._kinds if not kind.uses_threads]
        works = [*meanwhile, *(self._once.get(kind) or partial(kind.learn, own) for kind in others)]
        learnt += run.executor.call(*works)[len(meanwhile) :]
        evidence = tuple(each for each in learnt if each is not None)
        trainer = reshaped_trainer(run, rows)
        search = beam_search(run, trainer.train(rows, trainer.final_costs()), _BEAM_CANDIDATES)
        if not own.is_sparing:
            return CandidateFeaturizer(search.replace(margin=None), evidence)
        labels = math.ceil(float(corpus.labels.sizes[: corpus.documents].mean()) - 0.2)
        width, keep, most = (base + more * labels for base, more in (_WIDTH, _KEEP, _PROPOSED))
        search = search.replace(width=run.options.beam_width or width, keep=keep, margin=_MARGIN)
        return CandidateFeaturizer(search, evidence, most_proposed=most)
