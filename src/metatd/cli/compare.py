"""`metatd compare`."""

from typing import Annotated, Any

from metatd.cli.console import say, say_json, say_table
from metatd.cli.flags import (
    DataArguments,
    Json,
    Overwrite,
    Threads,
    TrainingRowFlags,
    flag,
    numbers,
)
from metatd.cli.training_flags import Development, SharedOptionFlags, TaxonomyFlags, given_options
from metatd.core.files import replacing
from metatd.core.jobs.executor import Executor
from metatd.data.columns import Columns
from metatd.io.cells import as_labels
from metatd.io.outputs import Output, check_output
from metatd.io.writers import (
    TABLE_WRITERS,
    OutputTable,
    json_line,
    table_format,
    write_lines,
    write_table,
)
from metatd.labels.filters import against, documents_in
from metatd.papers.comparison import METHODS, Comparison
from metatd.papers.studies import main_measure
from metatd.report.plots import check_plot, plot_comparison
from metatd.training.options import Options

_STUDIES = "Studies"
_HEADINGS = {
    "micro_f1": "micro-F1",
    "macro_f1": "macro-F1",
    "ndcg_at_5": "nDCG@5",
    "candidate_recall": "cand. recall",
    "train_seconds": "train s",
    "predict_microseconds": "predict µs",
    "model_megabytes": "MB",
}
_DIGITS = {
    "train_seconds": ".2f",
    "predict_microseconds": ".0f",
    "model_megabytes": ".1f",
    "t": ".1f",
    "p": ".2g",
}


def _study(metavar: str, help: str) -> Any:
    return flag(metavar=metavar, help=help, panel=_STUDIES)


def compare(
    *,
    data: DataArguments,
    methods: Annotated[
        str, flag(metavar="A,B,...", help="Methods, each with any settings: rcut,metatd:r=3")
    ] = METHODS,
    test: Annotated[str | None, flag(metavar="FILE", help="Default: a third of DATA.")] = None,
    output: Annotated[
        str | None,
        flag(
            "--output",
            "-o",
            metavar="FILE",
            help="Also write a .csv, .json, .jsonl, .parquet or .xlsx file.",
        ),
    ] = None,
    json: Json = False,
    plot: Annotated[
        str | None, flag(metavar="FILE", help="Draw a .png, .svg or .pdf plot.")
    ] = None,
    overwrite: Overwrite = False,
    repeats: Annotated[int, _study("N", "Split N times, and t-test each against the first.")] = 1,
    classes: Annotated[str | None, _study("N,N,...", "Use only so many classes in turn.")] = None,
    sweep_r: Annotated[str | None, _study("R,R,...", "Run metatd with each r.")] = None,
    meta_classifiers: Annotated[str | None, _study("A,B,...", "Run metatd with each.")] = None,
    documents: TrainingRowFlags,
    taxonomy_flags: TaxonomyFlags,
    settings: SharedOptionFlags,
    dev: Development = None,
    threads: Threads = None,
) -> None:
    """Compare methods by quality, time and size, and run the papers' studies."""
    comparison = Comparison(
        as_labels(methods, ","),
        numbers(sweep_r, "--sweep-r", int),
        as_labels(meta_classifiers, ","),
        numbers(classes, "--classes", int),
        repeats,
        Options(**given_options(settings)),
    )
    inputs = [*data, test, dev, *taxonomy_flags.files]
    if output:
        format = table_format(output, None, [*TABLE_WRITERS, "json"])
        check_output(output, Output.COMPARISON, inputs, overwrite)
    if plot:
        check_plot(plot, [*inputs, output], overwrite)
    reading = documents.reading(Columns())
    resolver = taxonomy_flags.resolver(reading.columns)
    reading = against(reading, resolver.given)
    tested, tuning = (documents_in([path], reading) if path else None for path in (test, dev))
    rows = comparison.run(
        documents_in(data, reading), tested, tuning, resolver, reading.columns, Executor(threads)
    )
    say_json(rows) if json else _say_rows(rows)
    if output and format == "json":
        with replacing(output) as file:
            write_lines(file, [json_line(rows)])
    elif output:
        write_table(output, OutputTable.of_records(rows))
    if plot:
        plot_comparison(rows, main_measure(rows), plot)


def _say_rows(rows: list[dict[str, Any]]) -> None:
    names = [name for name in rows[0] if name != "multi_label"]
    cells = [
        [
            format(row[n], _DIGITS[n]) if n in _DIGITS and row[n] is not None else row[n]
            for n in names
        ]
        for row in rows
    ]
    say_table([[_HEADINGS.get(name, name) for name in names], *cells])
    if "t" in names:
        say(f"\nt and p: paired t-test of {main_measure(rows)} against {rows[0]['method']}.")
