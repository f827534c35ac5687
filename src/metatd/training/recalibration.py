"""The `calibrate` command: new probabilities and thresholds, from a few hundred real answers."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from metatd.confidence.curve import CalibrationCurve
from metatd.confidence.held_out import LEAST_INDEPENDENT, HeldOutResults
from metatd.confidence.profiles import profiles_of
from metatd.confidence.summary import HeldOutPredictions, summarise_held_out
from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.messages import get_logger, plural
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.evaluation.samples import coded_by_people, refuse_own_answers
from metatd.features.copies import near_copies
from metatd.labels.depth import matcher_for
from metatd.labels.filters import labelled_only
from metatd.labels.matcher import LabelMatcher
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor, even_batches
from metatd.model.recipe import Input
from metatd.training.alterations import altered_count, altered_texts
from metatd.training.cross_fitting import rank_all
from metatd.training.held_out_results import with_calibration
from metatd.training.provenance import Provenance
from metatd.training.splits import HELD_OUT, group_numbers

log = get_logger(__name__)

_CANDIDATES = 64
_MOST_ROWS = 5 * HELD_OUT
_ADVICE = "Calibrate it on rows that it has not seen."


def calibrate(
    pipeline: Pipeline,
    batches: Iterable[Documents],
    options: PredictOptions,
    inputs: Provenance,
    executor: Executor,
) -> Pipeline:
    """`options` are those that `predict` will have. `inputs` fills up as the batches are read."""
    matcher = matcher_for(pipeline.taxonomy, pipeline.training.columns.path_separator)
    documents = Documents.join(matcher.resolve_test_labels(labelled_only(coded_by_people(batches))))
    training_inputs = _training_inputs(pipeline)
    training_hashes = {source.hash for source in training_inputs}
    for source in inputs:
        if source.hash in training_hashes:
            raise InputError(f"The model was trained on {source.name}. {_ADVICE}")
    documents = _unseen(pipeline, documents)
    if pipeline.first_stage:  # What it is sure of was measured on the earlier kind of text.
        log.info("The calibrated model runs its encoder on every text, and so is slower.")
        pipeline = pipeline.replace(first_stage=None)

    rows, scored = _scored_by_model(pipeline, _one_of_each_cluster(documents), options, executor)
    log.info(
        f"Calibrating on {plural(len(rows), 'row')} of {len(documents):,}: near copies count "
        "once, and what a rule or the index settles does not count."
    )
    if len(rows) < LEAST_INDEPENDENT:
        raise InputError(
            f"No promise can be made from {plural(len(rows), 'independent row')}. It takes "
            f"{LEAST_INDEPENDENT} at the least, and a few hundred to be of use."
        )
    truth = _true_classes(rows, pipeline.taxonomy, matcher)
    if pipeline.held_out:
        refuse_own_answers(documents.origin, scored, truth)

    pipeline, as_probabilities = with_calibration(pipeline, scored, scored.within(truth))
    recipe = pipeline.recipe
    if recipe:  # This calibration replaces any earlier one.
        recipe = recipe.replace(inputs=(*training_inputs, *inputs))
    held_out = _held_out_results(pipeline, rows, as_probabilities(scored), truth)
    return pipeline.replace(held_out=held_out, recipe=recipe)


def _training_inputs(pipeline: Pipeline) -> list[Input]:
    inputs = pipeline.recipe.inputs if pipeline.recipe else ()
    return [source for source in inputs if not source.role.startswith("calibration")]


def _unseen(pipeline: Pipeline, documents: Documents) -> Documents:
    """Precision is promised for new texts. A model is nearly always right about the others."""
    unseen = np.flatnonzero(~pipeline.has_seen(documents))
    if len(unseen) == len(documents):
        return documents
    seen = f"{len(documents) - len(unseen):,} of the {len(documents):,} rows of {documents.origin}"
    if len(unseen) < LEAST_INDEPENDENT:
        raise InputError(f"The model was trained on {seen}. {_ADVICE}")
    log.info(f"Left out {seen}, since the model was trained on their texts.")
    return documents.take(unseen)


def _one_of_each_cluster(documents: Documents) -> Documents:
    """Of each text with its near copies, one row at random."""
    shuffled = np.random.default_rng(0).permutation(len(documents))
    _, firsts = np.unique(near_copies(documents)[shuffled], return_index=True)
    chosen = shuffled[np.sort(firsts)][:_MOST_ROWS]
    return documents.take(np.sort(chosen))


def _scored_by_model(
    pipeline: Pipeline, documents: Documents, options: PredictOptions, executor: Executor
) -> tuple[Documents, CsrMatrix]:
    """The rows that no rule or index entry settles, and their candidates' scores."""
    options = replace(options, top=_CANDIDATES, precision=None, back_off=False, pads_ranking=False)
    predictor = Predictor(pipeline, options)
    shares = ((share, None) for share in even_batches(documents.content, executor))
    batches = [batch for _, batch in predictor.answer_each(shares, executor)]
    rows = np.flatnonzero(np.concatenate([batch.by_model() for batch in batches]))
    scored = CsrMatrix.stack(batch.ranked for batch in batches)
    return documents.take(rows), scored.take(rows)


def _true_classes(rows: Documents, taxonomy: Taxonomy, matcher: LabelMatcher) -> CsrPattern:
    """Labels that the taxonomy lacks are left out. It is an error if most rows have no other."""
    classes = [[taxonomy.numbers[id] for id in ids if id in taxonomy] for ids in rows.labels]
    truth = CsrPattern.of(classes, len(taxonomy))
    unknown = np.flatnonzero(truth.sizes == 0).tolist()
    if unknown:
        example = rows.labels[unknown[0]][0]
        problem = (
            f"The taxonomy lacks the labels of {plural(len(unknown), 'row')}, "
            f"such as {matcher.advice(example)}"
        )
        if 2 * len(unknown) > len(rows):
            raise InputError(f"{problem}.")
        log.warning(f"{problem}. They count as misses.")
    return truth


def _held_out_results(
    pipeline: Pipeline, rows: Documents, probabilities: CsrMatrix, truth: CsrPattern
) -> HeldOutResults:
    new = HeldOutPredictions(
        ranked=probabilities,
        truth=truth,
        profiles=profiles_of(pipeline.featurizer.transform(rows.content)),
        weights=None if rows.weights is None else np.array(rows.weights),
        groups=None if rows.groups is None else group_numbers(rows.groups),
    )
    results = summarise_held_out(
        new=new,
        altered=_altered(pipeline, rows, new),
        repeats=None,
        selector=pipeline.label_selector,
        taxonomy=pipeline.taxonomy,
        pooling="independent" if pipeline.training.multi_label else "exclusive",
    )
    labels = results.labels
    curve = CalibrationCurve.fit(labels.scores, labels.hits.astype(float), labels.weights_or_ones)
    results = results.replace(curve=curve)
    texts = rows.texts
    if texts is None:
        return results
    fields = pipeline.training.columns.field
    present = tuple(name for name in fields if not texts.came_without([name]).all())
    return results.replace(field_columns=present)


def _altered(pipeline: Pipeline, rows: Documents, new: HeldOutPredictions) -> HeldOutPredictions:
    if rows.texts is None:  # Numbered features have no words to change.
        none = np.zeros(0, np.int32)
        return HeldOutPredictions(new.ranked.take(none), new.truth.take(none), new.profiles[none])
    sources, texts = altered_texts(rows.texts, altered_count(len(rows)), seed=0)
    query = pipeline.query(texts)
    return HeldOutPredictions(
        rank_all(pipeline, query), new.truth.take(sources), profiles_of(query.matrix)
    )
