"""What `--report` writes: one HTML page that needs nothing else."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np

from metatd.analysis.auditing import Audit
from metatd.analysis.editions import Migration
from metatd.analysis.totals import LEFT_OUT, Totals
from metatd.core.errors import import_extra
from metatd.core.files import FilePath, replacing
from metatd.core.ndarrays import sigmoid
from metatd.data.documents import Texts, excerpt
from metatd.evaluation.evaluator import Evaluator
from metatd.evaluation.measures import Measures, ratio
from metatd.evaluation.mistakes import SHOWN, Mistakes
from metatd.io.outputs import Output, check_output
from metatd.model.info import describe
from metatd.model.pipeline import Pipeline
from metatd.model.predictor import Predictor

_CLASSES = 50
_SIZES = {"none": 0, "1 or 2": 1, "3 to 9": 3, "10 to 99": 10, "100 or more": 100}


def _by_class_size(evaluation: Measures, pipeline: Pipeline) -> Iterator[dict[str, Any]]:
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
    def __init__(self, path: FilePath, inputs: Iterable[object], overwrite: bool) -> None:
        check_output(path, Output.REPORT, inputs, overwrite)
        jinja = import_extra("jinja2", "report")
        self._templates = jinja.Environment(
            loader=jinja.PackageLoader(__package__, "."),
            autoescape=True,
            undefined=jinja.StrictUndefined,
        )
        self._path = path

    def _render(self, title: str, **values: Any) -> None:
        date = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
        page = self._templates.get_template(f"{title}.html").render(
            title=title, date=date, **values
        )
        with replacing(self._path) as file:
            file.write(page.encode(errors="replace"))

    def write_audit(self, audit: Audit) -> None:
        documents = audit.rows.documents
        texts = (
            documents.content.joined()
            if isinstance(documents.content, Texts)
            else [""] * len(documents)
        )
        suspicions = np.array(
            [one.suspicion if one.suspicion is not None else -np.inf for one in audit.findings]
        )
        unsuspected, *counts = np.histogram(sigmoid(suspicions), 10, (0, 1))[0].tolist()

        def named(ids: tuple[str, ...]) -> list[str]:
            return [f"{id} {audit.taxonomy.name(id)}" for id in ids]

        worst = [
            {
                "row": documents.rows[n],
                "text": excerpt(texts[n]),
                "coded_as": named(one.given) or documents.labels[n],
                "suggested": named(one.suggested),
            }
            for n in np.argsort(-suspicions)[:SHOWN].tolist()
            if (one := audit.findings[n]).what
        ]
        spread = [(f"{10 * n}% to {10 * n + 10}%", count) for n, count in enumerate(counts, 1)]
        self._render(
            "audit",
            summary=audit.summary(),
            worst=worst,
            spread=spread[::-1],
            unsuspected=unsuspected,
            shown=_CLASSES,
        )

    def write_totals(self, totals: Totals) -> None:
        pairs = zip(totals.classes, totals.by_model, strict=True)
        largest = sorted(pairs, key=lambda pair: -pair[0]["estimate"])[:SHOWN]
        widest = max(max(row["high"] or 0, by_model, 1e-9) for row, by_model in largest)
        self._render("totals", totals=totals, largest=largest, widest=widest, left_out=LEFT_OUT)

    def write_migration(self, migration: Migration) -> None:
        self._render("migration", summary=migration.summary())

    def write(self, predictor: Predictor, marking: Evaluator, measures: dict[str, Any]) -> None:
        pipeline = predictor.pipeline
        mistakes, reliability = marking.mistakes, marking.reliability
        assert mistakes is not None
        ids = list(
            marking.numbers
        )  # They go on past the taxonomy's, with the labels that it lacks.
        names, coverage = pipeline.taxonomy.names, np.linspace(0.02, 1, 50)
        self._render(
            "evaluation",
            training=pipeline.training,
            calibrated=pipeline.held_out is not None,
            measures=measures,
            recipe=describe(pipeline, 0)["recipe"],
            asked=predictor.request.precision,
            held_out=pipeline.held_out,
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
