"""`predict` with MARC as its output: which labels go into the records."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from metatd.core.errors import InputError
from metatd.io.documents.formats import format_name_of
from metatd.io.documents.reading import DocumentSource, ReadOptions
from metatd.io.marc_output.indexing import MarcFile, ScoredLabel, TargetField, write_indexed
from metatd.io.tables.whole import is_path
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.predictions import Prediction
from metatd.model.results import MARC_FORMATS, Results


def with_every_score(options: PredictOptions, pipeline: Pipeline) -> PredictOptions:
    """Only suggestions have scores, so each label must be one."""
    return replace(options, top=max(options.top, pipeline.label_selector.most))


def marc_writer(
    data: Any, reading: ReadOptions, field: str | None, pipeline: Pipeline, format: str
) -> Callable[[IO[bytes], Results], None]:
    """It checks the input and the field now, before any work is done."""
    if not (is_path(data) and Path(data).is_file()):
        raise InputError("MARC output needs a file of MARC records, which is read twice.")
    input_format = reading.format or format_name_of(DocumentSource(data, reading))
    if input_format not in MARC_FORMATS:
        raise InputError(f"MARC output adds to MARC records, and {data} holds none.")
    source = MarcFile(data, is_xml=input_format == "marcxml", encoding=reading.encoding)
    target = TargetField.choose(field, pipeline.training.columns.label)
    is_multi_label = pipeline.training.multi_label

    def labels_to_add(prediction: Prediction) -> list[ScoredLabel]:
        # With several labels, those for review have been set apart already.
        if prediction.status == "review" and not (is_multi_label and prediction.review):
            return []
        scores = {suggestion.id: suggestion.score for suggestion in prediction.suggestions}
        # Only a rule or the index can give more labels than there are suggestions.
        return [ScoredLabel(id, scores.get(id, 1.0)) for id in prediction.labels]

    def write(file: IO[bytes], results: Results) -> None:
        answers = (labels_to_add(prediction) for _, prediction in results.with_ids())
        write_indexed(file, format == "marcxml", source, answers, target, results.added.taxonomy)

    return write
