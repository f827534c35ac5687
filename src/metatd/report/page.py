"""The report of `evaluate --report`: one HTML page that needs nothing else."""

from collections.abc import Iterator
from importlib.resources import files
from typing import Any

import numpy as np

from metatd.core.errors import import_extra
from metatd.core.files import FilePath, check_output, replacing
from metatd.metrics.evaluation import Evaluation, ratio
from metatd.metrics.mistakes import SHOWN, Mistakes
from metatd.model.marking import Marking
from metatd.model.answering import Answerer
from metatd.model.describing import describe
from datetime import UTC, datetime
from metatd.model.pipeline import Pipeline

_CLASSES = 50
_SIZES = {"none": 0, "1 or 2": 1, "3 to 9": 3, "10 to 99": 10, "100 or more": 100}


def _by_class_size(evaluation: Evaluation, pipeline: Pipeline) -> Iterator[dict[str, Any]]:
    sizes, totals = pipeline.training.class_sizes, np.zeros((len(_SIZES), 3))
    starts = list(_SIZES.values())
    for column, counts in enumerate((evaluation.true, evaluation.predicted, evaluation.hits)):
        for number, count in counts.items():
            size = sizes[number] if number < len(sizes) else 0
            totals[np.searchsorted(starts, size, "right") - 1, column] += count
    for name, (true, given, hits) in zip(_SIZES, totals.tolist(), strict=True):
        if true or given:
            shares = {"precision": ratio(hits, given), "recall": ratio(hits, true)}
            yield {"size": name, "true": round(true), "f1": 2 * hits / (true + given), **shares}


def _wrong_turns(mistakes: Mistakes) -> list[tuple[str, int]]:
    turns = [(f"Level {level}", count) for level, count in sorted(mistakes.by_level.items())]
    turns += [("Stopped too high", mistakes.too_general), ("Went too deep", mistakes.too_specific)]
    return [turn for turn in [*turns, ("No answer", mistakes.unanswered)] if turn[1]]


class Report:
    def __init__(self, path: FilePath) -> None:
        check_output(path)
        jinja = import_extra("jinja2", "report")
        source = files(__package__).joinpath("page.html").read_text("utf-8")
        self._template = jinja.Template(source, autoescape=True, undefined=jinja.StrictUndefined)
        self._path = path

    def write(self, answerer: Answerer, marking: Marking, measures: dict[str, Any]) -> None:
        pipeline = answerer.pipeline
        mistakes, reliability = marking.mistakes, marking.reliability
        assert mistakes is not None
        ids = list(
            marking.numbers
        )  # They go on past the taxonomy's, with the labels that it lacks.
        names, coverage = pipeline.taxonomy.names, np.linspace(0.02, 1, 50)
        page = self._template.render(
            training=pipeline.training,
            calibrated=pipeline.record is not None,
            measures=measures,
            date=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
            recipe=describe(pipeline, 0)["recipe"],
            asked=answerer.request.precision,
            record=pipeline.record,
            by_precision=marking.by_precision(),
            by_class=marking.by_class()[:_CLASSES],
            sizes=list(_by_class_size(mistakes.evaluation, pipeline)),
            turns=_wrong_turns(mistakes),
            confusions=mistakes.confusions.most_common(SHOWN),
            surest=sorted(mistakes.surest, reverse=True),
            coverage=np.array([coverage, reliability.surest(coverage)[1] / coverage]).T.tolist(),
            bins=reliability.bins().T.tolist(),
            ids=ids,
            names=[*names, *[""] * (len(ids) - len(names))],
        )
        with replacing(self._path) as file:
            file.write(page.encode(errors="replace"))
