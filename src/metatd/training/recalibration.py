"""New probabilities and a new promise, from a few hundred real answers."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from metatd.confidence.calibration import fit_calibration
from metatd.confidence.held_out import LEAST_INDEPENDENT, HeldOutPredictions, track_record
from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.messages import get_logger, plural
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.documents import Documents, Texts
from metatd.evaluation.samples import coded_by_people, refuse_own_answers
from metatd.features.copies import near_copies
from metatd.labels.filters import labelled_only
from metatd.labels.matcher import LabelMatcher
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.prediction_batch import PredictionBatch
from metatd.model.predictor import Predictor, shares_of
from metatd.training.provenance import Provenance
from metatd.training.splits import HELD_OUT, group_numbers

log = get_logger(__name__)

_CANDIDATES = 64


def _unseen(pipeline: Pipeline, documents: Documents) -> Documents:
    """The promise is about new texts, and a model is nearly always right about the others."""
    unseen = np.flatnonzero(~pipeline.has_seen(documents))
    if len(unseen) == len(documents):
        return documents
    seen = f"{len(documents) - len(unseen):,} of the {len(documents):,} rows of {documents.origin}"
    if len(unseen) < LEAST_INDEPENDENT:
        raise InputError(
            f"The model was trained on {seen}. Calibrate it on rows that it has not seen."
        )
    log.info(f"Left out {seen}, since the model was trained on their texts.")
    return documents.take(unseen)


def calibrate(
    pipeline: Pipeline,
    batches: Iterable[Documents],
    asked: PredictOptions,
    inputs: Provenance,
    executor: Executor,
) -> Pipeline:
    """`asked` is as `predict` will be. `inputs` fills up as the batches are read."""
    taxonomy, recipe = pipeline.taxonomy, pipeline.recipe
    matcher = LabelMatcher(taxonomy, pipeline.training.columns.path_separator)
    documents = Documents.join(matcher.test_labels(labelled_only(coded_by_people(batches))))
    seen = {
        given.hash
        for given in (recipe.inputs if recipe else ())
        if not given.role.startswith("calibration")
    }
    if trained := [given.name for given in inputs if given.hash in seen]:
        raise InputError(
            f"The model was trained on {trained[0]}. Calibrate it on rows that it has not seen."
        )
    documents = _unseen(pipeline, documents)
    shuffled = np.random.default_rng(0).permutation(len(documents))
    firsts = shuffled[np.unique(near_copies(documents)[shuffled], return_index=True)[1]]
    distinct = documents.take(np.sort(shuffled[np.isin(shuffled, firsts)][: 5 * HELD_OUT]))

    plain = replace(asked, top=_CANDIDATES, precision=None, back_off=False, lengthens=False)
    predictor = Predictor(pipeline, plain)
    shares = ((share, None) for share in shares_of(distinct.content, executor))
    parts: list[PredictionBatch] = [
        answers for _, answers in predictor.answer_each(shares, executor)
    ]
    own = np.flatnonzero(np.concatenate([answers.unruled() for answers in parts]))
    rows, scored = (
        distinct.take(own),
        CsrMatrix.stack(answers.ranked for answers in parts).take(own),
    )
    log.info(
        f"Calibrating on {plural(len(rows), 'row')} of {len(documents):,}: near copies count "
        "once, and what a rule or the index settles does not count."
    )
    if len(rows) < LEAST_INDEPENDENT:
        raise InputError(
            f"No promise can be made from {plural(len(rows), 'independent row')}. It takes "
            f"{LEAST_INDEPENDENT} at the least, and a few hundred to be of use."
        )
    known = [[taxonomy.numbers[id] for id in ids if id in taxonomy] for ids in rows.labels]
    truth = CsrPattern.of(known, len(taxonomy))
    if unknown := int(np.count_nonzero(truth.sizes == 0)):
        example = next(ids[0] for ids, own in zip(rows.labels, known, strict=True) if not own)
        problem = f"The taxonomy lacks the labels of {plural(unknown, 'row')}"
        problem += f", such as {matcher.advice(example)}"
        if 2 * unknown > len(rows):
            raise InputError(f"{problem}.")
        log.warning(f"{problem}. They count as misses.")

    if pipeline.held_out:
        refuse_own_answers(documents.origin, scored, truth)

    several = pipeline.training.multi_label
    scorer = fit_calibration(pipeline.scorer, scored, scored.within(truth), not several)
    cut = pipeline.label_selector.replace(
        threshold=scorer.threshold_for(pipeline.label_selector.threshold)
    )
    weights = None if rows.weights is None else np.array(rows.weights)
    groups = None if rows.groups is None else group_numbers(rows.groups)
    held_out = HeldOutPredictions(
        scored.with_values(scorer.calibrated(scored)), truth, weights, groups
    )
    vectors, terms = pipeline.featurizer.read(rows.content)
    record = track_record(
        *(held_out, None, cut, taxonomy, "independent" if several else "exclusive"),
        *(vectors, len(vectors.indices) / max(terms, 1)),
    )
    fields = pipeline.training.columns.field
    if isinstance(texts := rows.content, Texts):
        present = tuple(name for name in fields if not texts.came_without([name]).all())
        record = record.replace(field_columns=present)
    if recipe:  # This calibration takes the place of any earlier one.
        kept = (given for given in recipe.inputs if not given.role.startswith("calibration"))
        recipe = recipe.replace(inputs=(*kept, *inputs))
    return pipeline.replace(scorer=scorer, label_selector=cut, held_out=record, recipe=recipe)
