"""Comparing a new version with the one in use, on rows that neither learnt from.

A version learns from every row. So beside each one, a trial model is trained without some rows, and
answers those in its place. A fifth of the texts are held out, by their hashes, so that every trial
model lacks the same ones. So are the rows that were drawn at random since the version in use was
trained: they stand for the rows that nobody has coded, which would otherwise be missing.

The version in use answers the rows that are new to it by itself, and the others by its trial model.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from metatd.core.ndarrays import Bools, Doubles, Integers
from metatd.data.documents import Documents, excerpt
from metatd.evaluation.paired import PairedDifference, paired_difference
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.predictions import predictions_of
from metatd.model.predictor import Predictor
from metatd.project.coded_rows import CodedRows
from metatd.project.versions import Version
from metatd.project.workspace import Workspace
from metatd.review.queue import Labels

_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT = 2000  # Texts.
_LEAST_ROWS = 20
_LEAST_DRAWS = 10  # Fewer stand only for themselves.
# New rows whose codes a trial model gets right so much less often than the earlier rows' are noise.
# They need not prove their harm, which takes more rows than a small project has.
_LEAST_LEARNT = 0.2
_CHANGES_KEPT = 200


@dataclass(frozen=True)
class Comparison:
    verdict: str
    held_out: dict[str, Labels] = field(default_factory=dict)  # The trial model's, by wording.
    figures: dict[str, Any] | None = None
    changes: list[dict[str, Any]] = field(default_factory=list)


def compare(
    workspace: Workspace,
    rows: CodedRows | None,
    in_use: Version | None,
    fit: Callable[[Documents], Pipeline],
) -> Comparison:
    """`fit` trains a model as the new version is trained."""
    unmeasured = "unmeasured" if in_use else "first"
    if rows is None:
        return Comparison(unmeasured)
    share = min(_HELD_OUT_SHARE, _MOST_HELD_OUT / len(np.unique(rows.wordings)))
    # These bits of the hash have no other use.
    is_sampled = (rows.wordings >> 42) % 2**21 < share * 2**21
    is_new = rows.is_new_to(in_use) if in_use else np.zeros(len(is_sampled), bool)
    if in_use:
        is_new &= ~np.isin(rows.wordings, rows.wordings[~is_new])
        is_new &= ~workspace.load(in_use).has_seen(rows.documents)
    is_draw = is_new & np.array(list(map(bool, rows.draws)))
    is_held_out = is_sampled | np.isin(rows.wordings, rows.wordings[is_draw])
    if not _LEAST_ROWS <= np.count_nonzero(is_held_out) <= len(is_held_out) / 2:
        return Comparison(unmeasured)

    held = np.flatnonzero(is_held_out)
    trial = fit(rows.documents.take(np.flatnonzero(~is_held_out)))
    after = dict(zip(held.tolist(), _answers(trial, rows.documents, held), strict=True))
    held_out = {str(rows.wordings[row]): labels for row, labels in after.items()}
    if in_use is None:
        return Comparison(unmeasured, held_out)

    stored = in_use.stored("held_out")
    old = [row for row in held.tolist() if not is_new[row] and str(rows.wordings[row]) in stored]
    new = held[is_new[held]]
    before = {row: tuple(stored[str(rows.wordings[row])]) for row in old}
    before |= zip(new.tolist(), _answers(workspace.load(in_use), rows.documents, new), strict=True)
    if len(before) < _LEAST_ROWS:
        return Comparison(unmeasured, held_out)

    weights = _weights(workspace, rows, is_sampled & ~is_draw, share, is_draw)

    def difference(among: list[int]) -> PairedDifference:
        return paired_difference(
            true=[rows.documents.labels[row] for row in among],
            before=[before[row] for row in among],
            after=[after[row] for row in among],
            weights=weights[among],
            groups=rows.wordings[among].tolist(),
        )

    figures: dict[str, Any] = asdict(difference(list(before))) | {
        "against": in_use.number,
        "on": "all",
    }
    # New rows with wrong codes would agree with a version that has learnt them.
    if figures["verdict"] != "worse" and weights[old].sum():
        on_old = difference(old)
        # Decided rows are picked for being hard, but rows that came coded are not.
        given = [row for row in new.tolist() if not rows.entries[row] and weights[row]]
        is_unlearnable = (
            len(given) >= _LEAST_ROWS
            and difference(given).after < _LEAST_LEARNT * on_old.before
            and on_old.difference < 0
        )
        if on_old.verdict == "worse" or is_unlearnable:
            figures |= asdict(on_old) | {"on": "earlier", "verdict": "worse"}
            figures["is_unlearnable"] = is_unlearnable
    texts = rows.documents.joined_texts()
    changes = [
        {
            "text": excerpt(texts[row]),
            "true": rows.documents.labels[row],
            "before": labels,
            "after": after[row],
        }
        for row, labels in before.items()
        if set(labels) != set(after[row])
    ]
    return Comparison(figures.pop("verdict"), held_out, figures, changes[-_CHANGES_KEPT:])


def _answers(pipeline: Pipeline, documents: Documents, rows: Integers) -> list[Labels]:
    predictor = Predictor(pipeline, PredictOptions(top=1))
    if not len(rows):
        return []
    return [
        tuple(prediction.labels)
        for part in documents.take(rows).batches()
        for prediction in predictions_of(predictor.answer(part.content), predictor)
    ]


def _weights(
    workspace: Workspace, rows: CodedRows, is_sampled: Bools, share: float, is_draw: Bools
) -> Doubles:
    """By row, how many of the project's rows it stands for."""
    weights = is_sampled / share + is_draw
    draws = {row: (int(rows.queues[row]), rows.draws[row]) for row in np.flatnonzero(is_draw)}
    sizes = Counter(draws.values())
    queues = {queue for queue, _ in sizes}
    counts = {
        x.number: workspace.standing(x).counts() for x in workspace.queues() if x.number in queues
    }
    for row, (queue, draw) in draws.items():
        if sizes[queue, draw] >= _LEAST_DRAWS:
            uncoded = counts[queue]["automatic" if draw == "check" else "open"]
            weights[row] += uncoded / sizes[queue, draw]
    return np.asarray(weights)


def in_words(version: Version) -> str:
    figures = version.facts["comparison"]
    if figures is None:
        if version.verdict == "unmeasured":
            return "It could not be compared with the version before it."
        return "The first version." if version.rows else "It knows only the code list."
    rows = "rows" if figures["on"] == "all" else "of the earlier rows"
    outcome = {"better": "better than", "worse": "worse than", "same": "not clearly different from"}
    words = (
        f"It is {outcome[version.verdict]} version {figures['against']}: "
        f"{100 * figures['difference']:+.1f} points of accuracy ({100 * figures['low']:+.1f} to "
        f"{100 * figures['high']:+.1f}), on {figures['rows']:,} {rows} that neither learnt from. "
        f"{figures['changed']:,} of those change."
    )
    if figures.get("is_unlearnable"):
        words += " The new rows' codes hardly follow from their texts. Was one column sorted alone?"
    return words
