"""Coding the rows of a new edition whose old code was split, or has no known successor.

No row that carried over teaches the model such a code's successors. So it can be sure of another
class, and its promise does not allow for that.
"""

import numpy as np

from metatd.analysis.split_codes import choose_successors
from metatd.core.ndarrays import Bools, Indices
from metatd.model.pipeline import Pipeline
from metatd.project.standing import Standing
from metatd.review.queue import LabelSets
from metatd.storage.project_schema import NO_LABELS


def must_be_reviewed(standing: Standing, labels: Indices, label_sets: LabelSets) -> Bools:
    """By place, given the machine's `labels`. Identical rows go together."""
    rows = standing.rows
    is_held = rows.needs_person.copy()
    for place in np.flatnonzero((rows.choices != NO_LABELS) & ~is_held).tolist():
        answer = label_sets.sets[labels[place]]
        is_held[place] = not set(answer) <= set(rows.label_sets[rows.choices[place]])
    return np.isin(rows.wordings, rows.wordings[is_held])


def suggest_successors(
    standing: Standing, pipeline: Pipeline, labels: Indices, label_sets: LabelSets
) -> Bools:
    """Changes `labels` to the best successor of a person's code. Returns which it changed."""
    facts = standing.facts
    rows = standing.rows
    is_changed = np.zeros(len(rows), bool)
    if pipeline.training.multi_label:  # The choices are those of all its labels together.
        return is_changed
    for number in np.unique(rows.choices[rows.needs_person]).tolist():
        choices = list(rows.label_sets[number])
        is_astray = ~label_sets.with_any(choices)[labels]
        places = np.flatnonzero(rows.needs_person & (rows.choices == number) & is_astray)
        if not (choices and len(places)):
            continue
        best = [
            label_sets.number((chosen.label or choices[0],))
            for batch in facts.batch.documents(facts.columns, places)
            for chosen in choose_successors(pipeline, facts.texts_of(batch), choices, sure_from=1)
        ]
        labels[places] = best
        is_changed[places] = True
    return is_changed
