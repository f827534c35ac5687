"""Training again on nearly the same rows, without the folds.

The folds serve only to train the meta-classifier and to measure the promise. A few more rows hardly
move either, so a new model may keep both. All that knows a term or a class is learnt again.

The rows are compared with those that the promise was measured on, and not with the last model's, so
that small changes cannot add up unseen.
"""

from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np
import xxhash

from metatd.confidence.held_out import HeldOutResults, MeasuredOn
from metatd.core.kernels import native
from metatd.core.ndarrays import Hashes
from metatd.model.pipeline import Pipeline
from metatd.ranking.label_selection import LabelSelector
from metatd.ranking.scorers import Scorer
from metatd.training.beam import svm_settings
from metatd.training.corpus import Corpus
from metatd.training.run import TrainingRun

MOST_CHANGED = 0.05
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Reusable:
    """What an earlier model got from its folds."""

    scorer: Scorer
    label_selector: LabelSelector
    held_out: HeldOutResults
    most_changed: float  # The share of the rows that may be new, gone or different.

    @classmethod
    def of(cls, pipeline: Pipeline, most_changed: float = MOST_CHANGED) -> "Reusable | None":
        if pipeline.held_out is None or pipeline.held_out.measured_on is None:
            return None
        return cls(pipeline.scorer, pipeline.label_selector, pipeline.held_out, most_changed)

    def suits(self, now: MeasuredOn | None) -> bool:
        then = self.held_out.measured_on
        if now is None or then is None or now.setup != then.setup:
            return False
        _, numbers = np.unique(np.concatenate([now.rows, then.rows]), return_inverse=True)
        signs = np.repeat([1, -1], [len(now.rows), len(then.rows)])
        surplus = np.bincount(numbers, signs)  # By distinct row: how many more there are now.
        changed = max(surplus.clip(0).sum(), (-surplus).clip(0).sum())
        return bool(changed <= self.most_changed * len(then.rows))


def measured_on(run: TrainingRun) -> MeasuredOn | None:
    """None if the run's results are not to be kept by another.

    Few rows are quick to measure again. An encoder may be chosen or tuned anew, a development set
    is there to be measured on, and a model for publishing must recognise no row.
    """
    corpus = run.corpus
    has_encoder = corpus.encoded or corpus.tuner
    if run.has_few_rows or has_encoder or corpus.roles.development or corpus.text_hashes is None:
        return None
    taxonomy = corpus.taxonomy
    settings = (
        version("metatd"),
        sorted(vars(run.options).items()),
        corpus.featurizer.config.description,
        sorted(corpus.fields),
        svm_settings(corpus),
        replace(run.pruning, neighbour_postings=0),  # That grows a little with each row.
        run.multi_label,
        "\0".join(taxonomy.ids + taxonomy.names + taxonomy.synonyms + taxonomy.notes),
    )
    setup = xxhash.xxh3_64(repr(settings).encode())
    setup.update(taxonomy.links.keys().tobytes())
    rows = _row_hashes(corpus, corpus.text_hashes) >> np.uint64(32)
    return MeasuredOn(setup.hexdigest(), np.sort(rows.astype(np.uint32)))


def _row_hashes(corpus: Corpus, text_hashes: Hashes) -> Hashes:
    """By document, of all that training reads from it."""
    parts = [native.fingerprints(corpus.labels.slice_rows(0, corpus.documents).pattern)]
    parts.append(np.isin(np.arange(corpus.documents), corpus.machine_rows).astype(np.uint64))
    parts += [corpus.fields[name].categories for name in sorted(corpus.fields)]
    if corpus.weights is not None:  # Roughly, since their scale depends on the other rows.
        parts.append(np.log2(corpus.weights).round().astype(np.int64).view(np.uint64))
    if corpus.groups is not None:  # A group's number does too, so one of its texts stands for it.
        _, groups = np.unique(corpus.groups, return_inverse=True)
        lowest = np.full(groups.max() + 1, np.iinfo(np.uint64).max, np.uint64)
        np.minimum.at(lowest, groups, text_hashes)
        parts.append(lowest[groups])
    hashes = text_hashes
    for part in parts:
        hashes = (hashes * _MIXER + part) * _MIXER
    return hashes
