"""k-fold cross-validation of a model's recipe."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np

from metatd.core.errors import InputError, counted, quieted
from metatd.core.jobs.executor import Executor
from metatd.data.documents import Documents
from metatd.features.copies import near_copies
from metatd.labelling.labeller import Labeller
from metatd.model.answering import Answerer
from metatd.model.evaluating import Extras, measures_of
from metatd.model.marking import Marking
from metatd.model.pipeline import Pipeline
from metatd.model.request import Request
from metatd.model.samples import coded_by_people
from metatd.training.fitting import train_on
from metatd.training.inputs import Inputs
from metatd.training.precedent import Precedent
from metatd.training.splits import deal, group_numbers

log = logging.getLogger(__name__)


def cross_validate(
    pipeline: Pipeline,
    batches: Iterable[Documents],
    folds: int,
    request: Request,
    executor: Executor,
    extras: Extras,
) -> dict[str, Any]:
    """Each fold is answered by a model like `pipeline` that has seen no near copy of its rows."""
    recipe, taxonomy = Precedent.of(pipeline), pipeline.taxonomy
    columns, options = recipe.columns, recipe.options
    policy = "stop" if recipe.unknown_labels == "stop" else "skip"

    def labeller() -> Labeller:
        return Labeller(taxonomy, policy, columns.path_separator, uncodable=pipeline.uncodable_id)

    documents = Documents.join(labeller().resolve(coded_by_people(batches)))
    copies = near_copies(documents)
    places = deal(
        copies if documents.groups is None else group_numbers(documents.groups), options.seed
    )
    if not 2 <= folds <= places.max() + 1:
        units = counted(
            int(places.max()) + 1, "distinct text" if documents.groups is None else "group"
        )
        raise InputError(f"--folds must be 2 or more, and there are only {units} to deal out.")
    marking, each = Marking(pipeline, extras.report is not None), []
    for fold in range(folds):
        log.info(f"Training without fold {fold + 1} of {folds}.")
        tested = places % folds == fold
        training = documents.take(np.flatnonzero(~np.isin(copies, copies[tested])))
        own = Marking(pipeline)
        with quieted(logging.WARNING if fold == 0 else logging.ERROR):
            copy = train_on(
                training.batches(),
                None,
                labeller(),
                columns,
                options,
                executor,
                Inputs(),
                recipe.index,
            )
        with quieted(logging.ERROR):
            answerer = Answerer(copy, request)
            tagged = ((b.content, b) for b in documents.take(np.flatnonzero(tested)).batches())
            for batch, answers in answerer.answer_each(tagged, executor):
                marking.add(batch, answers, answerer)
                own.add(batch, answers, answerer)
            found = measures_of(own, answerer, Extras(quiet=True))
        names = ("documents", "accuracy", "micro_f1", "macro_f1", "auto_share", "auto_precision")
        each.append({name: found[name] for name in names if name in found})
    return measures_of(marking, answerer, extras, folds=each)
