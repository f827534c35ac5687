"""The splits of the meta-top-down paper's studies, and the summary of their results."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from metatd.core.errors import InputError
from metatd.core.sparse import CsrPattern
from metatd.data.documents import Documents
from metatd.features.copies import near_copies
from metatd.papers.trials import Split
from metatd.training.splits import shuffle_groups, shuffle_within_classes

_LEAST_CLASS_SIZE = 3


def random_split(documents: Documents, seed: int) -> Split:
    """Two thirds to train on and one to test on (section 3.8)."""
    tested = shuffle_groups(near_copies(documents), seed) % 3 == 2
    if not tested.any():
        raise InputError("There are too few documents to split. Name a test file with --test.")
    return Split(documents.take(np.flatnonzero(~tested)), documents.take(np.flatnonzero(tested)))


def growing_splits(documents: Documents, counts: Sequence[int], seed: int) -> Iterator[Split]:
    """Ever more of the classes, each split 3:1:1 into training, development and test (3.4)."""
    sizes = Counter(chain.from_iterable(map(set, documents.labels)))
    usable = sorted(label for label, size in sizes.items() if size >= _LEAST_CLASS_SIZE)
    if not 2 <= min(counts) <= max(counts) <= len(usable):
        raise InputError(
            f"--classes must lie between 2 and {len(usable):,}, "
            f"the number of classes with {_LEAST_CLASS_SIZE} documents or more."
        )
    order = np.random.default_rng(seed).permutation(len(usable)).tolist()
    for count in counts:
        numbers = {usable[index]: number for number, index in enumerate(order[:count])}
        subset = documents.relabelled(
            [tuple(id for id in ids if id in numbers) for ids in documents.labels]
        )
        labels = CsrPattern.of([[numbers[id] for id in ids] for ids in subset.labels], count)
        fifths = shuffle_within_classes(near_copies(subset), labels, seed) % 5
        is_development = fifths == 1
        is_test = fifths == 2
        if not is_test.any():
            raise InputError(f"The first {count} classes have too few distinct texts to split.")
        yield Split(
            training=subset.take(np.flatnonzero(~is_development & ~is_test)),
            test=subset.take(np.flatnonzero(is_test)),
            development=subset.take(np.flatnonzero(is_development)),
        )


def main_measure(rows: Sequence[dict[str, Any]]) -> str:
    return "micro_f1" if any(row["multi_label"] for row in rows) else "accuracy"


def summarise(repeats: Sequence[Sequence[dict[str, Any]]]) -> list[dict[str, Any]]:
    """Means over repeated splits, with each method's paired t-test against the first."""
    if len(repeats) == 1:
        return list(repeats[0])
    from scipy.stats import ttest_rel

    measure = main_measure(repeats[0])
    baseline = np.array([rows[0][measure] for rows in repeats])
    summary = []
    for trials in zip(*repeats, strict=True):  # One method's.
        row = dict(trials[0])
        for name, value in trials[0].items():
            if type(value) is float:
                row[name] = float(np.mean([trial[name] for trial in trials]))
        scores = np.array([trial[measure] for trial in trials])
        row |= {"deviation": float(scores.std(ddof=1)), "t": None, "p": None}
        if np.ptp(scores - baseline) > 1e-12:  # The test is undefined where the gap never varies.
            t, p = ttest_rel(scores, baseline)
            row |= {"t": float(t), "p": float(p)}
        summary.append(row)
    return summary
