"""`metatd compare`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from metatd.cli.console import say, say_json, say_table
from metatd.cli.flags import (
    DataArguments,
    Json,
    Threads,
    TrainingRowFlags,
    flag,
    numbers,
)
from metatd.cli.training_flags import Development, SharedOptionFlags, TaxonomyFlags, given_options
from metatd.core.errors import InputError, check_choice
from metatd.core.files import check_output, replacing
from metatd.core.jobs.executor import Executor
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.io.documents.reading import Reading
from metatd.io.writers import csv_line, json_line, write_lines
from metatd.labelling.matcher import LabelMatcher
from metatd.labelling.rows import against, documents_in, labelled_only
from metatd.papers.studies import growing_splits, main_measure, random_split, summarise
from metatd.papers.trials import Split, parse_variant, run_trials
from metatd.report.plots import PLOT_FORMATS, new_figure, plot_comparison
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
    ] = "rcut,metatd,beam,meta-plus",
    test: Annotated[str | None, flag(metavar="FILE", help="Default: a third of DATA.")] = None,
    output: Annotated[
        str | None, flag("--output", "-o", metavar="FILE", help="Also write a .csv or .json file.")
    ] = None,
    json: Json = False,
    plot: Annotated[
        str | None, flag(metavar="FILE", help="Draw a .png, .svg or .pdf plot.")
    ] = None,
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
    names = _variant_names(methods, sweep_r, meta_classifiers)
    common = Options(**given_options(settings))
    variants = {name: parse_variant(name, common) for name in names}
    common.warn_of_idle(dict.fromkeys(variant.method for variant in variants.values()))
    if repeats < 1 or ((test or dev) and classes) or (test and repeats > 1):
        raise InputError(
            "--repeats (1 or more) and --classes make their own splits, without --test or --dev."
        )
    for path, formats in ((output, ("csv", "json")), (plot, PLOT_FORMATS)):
        if path:
            check_choice(f"The type of {path}", _suffix(path), formats)
            check_output(path, [*data, test, dev, *taxonomy_flags.files])
    if plot:
        new_figure(1, 1)  # A missing extra should not show only after hours of training.

    reading = documents.reading(Columns())
    labeller = taxonomy_flags.labeller(reading.columns).with_uncodable(common.uncodable)
    reading = against(reading, labeller.given)
    everything = Documents.join(labeller.resolve(documents_in(data, reading)))
    tuning = Documents.join(labeller.resolve(documents_in([dev], reading))) if dev else None
    taxonomy, executor = labeller.taxonomy(), Executor(threads)

    def splits(seed: int) -> Iterator[Split]:
        if classes:
            yield from growing_splits(everything, numbers(classes, "--classes", int), seed)
        elif test:
            yield Split(everything, _test_set(test, reading, taxonomy), tuning)
        else:
            split = random_split(everything, seed)
            yield Split(split.training, split.test, tuning)

    results = [
        [
            list(run_trials(split, taxonomy, variants, reading.columns, executor))
            for split in splits(seed)
        ]
        for seed in range(common.seed, common.seed + repeats)
    ]
    rows = [row for runs in zip(*results, strict=True) for row in summarise(runs)]
    say_json(rows) if json else _say_rows(rows)
    _write(rows, output, plot)


def _test_set(path: str, reading: Reading, taxonomy: Taxonomy) -> Documents:
    matcher = LabelMatcher(taxonomy, reading.columns.path_separator)
    return Documents.join(matcher.test_labels(labelled_only(documents_in([path], reading))))


def _variant_names(methods: str, sweep_r: str | None, meta_classifiers: str | None) -> list[str]:
    names = [name.strip() for name in methods.split(",")]
    swept = [f"metatd:r={r}" for r in numbers(sweep_r, "--sweep-r", int)]
    swept += [
        f"metatd:meta-classifier={n.strip()}" for n in (meta_classifiers or "").split(",") if n
    ]
    return [name for name in names if name != "metatd" or not swept] + swept


def _suffix(path: str) -> str:
    return Path(path).suffix[1:].lower()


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


def _write(rows: list[dict[str, Any]], output: str | None, plot: str | None) -> None:
    if output:
        table = map(csv_line, [list(rows[0]), *(list(row.values()) for row in rows)])
        with replacing(output) as file:
            write_lines(file, table if _suffix(output) == "csv" else [json_line(rows)])
    if plot:
        with replacing(plot) as file:
            plot_comparison(rows, main_measure(rows), file, _suffix(plot))
