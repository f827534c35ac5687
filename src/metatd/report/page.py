"""What `--report` writes: one HTML page that needs nothing else.

Each command has a template. They extend frame.html, and share the macros of parts.html.
"""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import numpy as np

from metatd.analysis.auditing import Audit
from metatd.analysis.migration import Migration
from metatd.analysis.totals import NO_INTERVALS, Totals
from metatd.core.errors import import_extra
from metatd.core.files import FilePath, replacing
from metatd.core.ndarrays import Doubles, Indices, sigmoid
from metatd.data.documents import excerpt
from metatd.evaluation.evaluator import Evaluator
from metatd.evaluation.measures import Measures, ratio
from metatd.evaluation.mistakes import SHOWN, Mistakes
from metatd.io.outputs import Output, check_output
from metatd.model.predictor import Predictor

_LONGEST_TABLE = 50
# Groups of classes, each with the fewest training documents that puts a class in it.
_CLASS_SIZES = {"none": 0, "1 or 2": 1, "3 to 9": 3, "10 to 99": 10, "100 or more": 100}


class Report:
    """Make it before the work starts, so that a bad path or a missing extra shows at once."""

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
        template = self._templates.get_template(f"{title}.html")
        date = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
        page = template.render(title=title, date=date, **values)
        with replacing(self._path) as file:
            file.write(page.encode(errors="replace"))

    def write_evaluation(
        self, predictor: Predictor, evaluator: Evaluator, measures: dict[str, Any]
    ) -> None:
        """The report of an evaluation."""
        pipeline = predictor.pipeline
        mistakes = evaluator.mistakes
        assert mistakes is not None
        # The ids go on past the taxonomy's, with the true labels that it lacks.
        ids = list(evaluator.numbers)
        names = [*pipeline.taxonomy.names, *[""] * (len(ids) - len(pipeline.taxonomy))]
        shares = np.linspace(0.02, 1, 50)
        self._render(
            "evaluation",
            training=pipeline.training,
            recipe=pipeline.recipe,
            held_out=pipeline.held_out,
            precision=predictor.options.precision,
            measures=measures,
            by_precision=evaluator.by_precision(),
            by_class=evaluator.by_class()[:_LONGEST_TABLE],
            by_class_size=_by_class_size(evaluator.quality, pipeline.training.class_sizes),
            mistake_kinds=_mistake_kinds(mistakes),
            confusions=mistakes.confusions.most_common(SHOWN),
            surest_mistakes=sorted(mistakes.surest, reverse=True),
            coverage_curve=_points(shares, evaluator.reliability.precision_at(shares)),
            calibration_curve=_points(*evaluator.reliability.bins()),
            ids=ids,
            names=names,
        )

    def write_audit(self, audit: Audit) -> None:
        suspicions = np.array(
            [
                -np.inf if finding.suspicion is None else finding.suspicion
                for finding in audit.findings
            ]
        )
        counts, _ = np.histogram(sigmoid(suspicions), bins=10, range=(0, 1))
        # The lowest tenth would dwarf the other bars, so it is given as a number.
        histogram = [
            (f"{10 * tenth}% to {10 * tenth + 10}%", int(counts[tenth]))
            for tenth in reversed(range(1, 10))
        ]
        self._render(
            "audit",
            summary=audit.summary(),
            most_suspicious=_most_suspicious(audit, suspicions),
            histogram=histogram,
            unsuspected=int(counts[0]),
            longest_table=_LONGEST_TABLE,
        )

    def write_totals(self, totals: Totals) -> None:
        pairs = zip(totals.classes, totals.by_model, strict=True)
        largest = sorted(pairs, key=lambda pair: -pair[0]["estimate"])[:SHOWN]
        axis_end = max(max(row["high"] or 0, by_model, 1e-9) for row, by_model in largest)
        self._render(
            "totals", totals=totals, largest=largest, axis_end=axis_end, no_intervals=NO_INTERVALS
        )

    def write_migration(self, migration: Migration) -> None:
        self._render("migration", summary=migration.summary())


def _points(xs: Doubles, ys: Doubles) -> list[tuple[float, float]]:
    return list(zip(xs.tolist(), ys.tolist(), strict=True))


def _by_class_size(quality: Measures, class_sizes: Indices) -> list[dict[str, Any]]:
    least_sizes = list(_CLASS_SIZES.values())
    totals = np.zeros((len(_CLASS_SIZES), 3))
    for number, counts in quality.by_class().items():
        size = class_sizes[number] if number < len(class_sizes) else 0
        totals[np.searchsorted(least_sizes, size, "right") - 1] += counts
    return [
        {
            "size": name,
            "true": round(true),
            "precision": ratio(hits, predicted),
            "recall": ratio(hits, true),
            "f1": 2 * hits / (true + predicted),
        }
        for name, (true, predicted, hits) in zip(_CLASS_SIZES, totals.tolist(), strict=True)
        if true or predicted
    ]


def _mistake_kinds(mistakes: Mistakes) -> list[tuple[str, int]]:
    counts = {f"Level {level}": count for level, count in sorted(mistakes.by_level.items())}
    counts["Stopped too high"] = mistakes.too_general
    counts["Went too deep"] = mistakes.too_specific
    counts["No answer"] = mistakes.unanswered
    return [(kind, count) for kind, count in counts.items() if count]


def _most_suspicious(audit: Audit, suspicions: Doubles) -> list[dict[str, Any]]:
    documents = audit.rows.documents
    texts = documents.joined_texts()

    def named(ids: tuple[str, ...]) -> list[str]:
        return [f"{id} {audit.taxonomy.name(id)}" for id in ids]

    records = []
    for row in np.argsort(-suspicions)[:SHOWN].tolist():
        finding = audit.findings[row]
        if finding.problem:
            records.append(
                {
                    "row": documents.rows[row],
                    "text": excerpt(texts[row]),
                    "coded_as": named(finding.given) or documents.labels[row],
                    "suggested": named(finding.suggested),
                }
            )
    return records
