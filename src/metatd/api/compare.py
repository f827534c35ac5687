"""`compare`: several methods on the same rows. It alone imports the papers' code."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, ClassVar

from metatd.api.command import Spec, command, print_json
from metatd.api.specs import (
    DATA,
    FieldSettings,
    Json,
    Names,
    Overwrite,
    Threads,
    documents_in,
    extra_source,
)
from metatd.api.training_specs import (
    DevelopmentRows,
    TaxonomySettings,
    TaxonomySource,
    given_options,
)
from metatd.core.files import FilePath, replacing
from metatd.core.jobs.executor import Executor
from metatd.core.settings import Setting
from metatd.data.columns import Columns
from metatd.io.cells import as_labels
from metatd.io.frames import as_frame
from metatd.io.outputs import Output, check_output
from metatd.io.sources import files_among
from metatd.io.writers import (
    TABLE_WRITERS,
    OutputTable,
    json_line,
    table_format,
    write_lines,
    write_table,
)
from metatd.labels.filters import with_taxonomy
from metatd.papers.baselines import named_baselines
from metatd.papers.comparison import DEFAULT_METHODS, Comparison
from metatd.papers.studies import main_measure
from metatd.report.plots import check_plot, plot_comparison
from metatd.training.options import DepthOption, ModelOptions, Options, SolverOptions


@dataclass(frozen=True, kw_only=True)
class StudySettings(Spec):
    PANEL: ClassVar = "Studies"

    repeats: Annotated[
        int, Setting("Split N times, and t-test each method against the first.", "N")
    ] = 1
    classes: Annotated[Sequence[int], Setting("Use only so many classes in turn.", "N,N,...")] = ()
    sweep_r: Annotated[Sequence[int], Setting("Run the method metatd with each r.", "R,R,...")] = ()
    meta_classifiers: Annotated[Names, Setting("Run the method metatd with each.", "A,B,...")] = ()


@dataclass(frozen=True)
class CompareSpec(
    SolverOptions, ModelOptions, DepthOption, TaxonomySettings, FieldSettings, StudySettings
):
    """Compare methods by quality, time and size, and run the papers' studies.

    Returns a data frame with a row for each method. `test` and `dev` can be pairs of texts and
    labels. `baseline` can be an estimator, a list of them, or a dict of them by name.
    """

    MAIN_FLAGS: ClassVar = (
        "methods",
        "baseline",
        "taxonomy",
        "text",
        "label",
        "test",
        "output",
        "plot",
    )

    data: Annotated[Any, DATA]
    labels: Any = None
    taxonomy: TaxonomySource = None
    _: KW_ONLY
    methods: Annotated[
        Names, Setting("Methods, each with any settings, as in rcut,metatd:r=3.", "A,B,...")
    ] = DEFAULT_METHODS
    baseline: Annotated[
        Any,
        Setting(
            "A scikit-learn classifier to run too, as in sklearn.svm:LinearSVC:C=0.5.",
            "MODULE:NAME",
            repeatable=True,
        ),
    ] = None
    test: Annotated[Any, Setting("Default: a third of the data.", "FILE")] = None
    dev: DevelopmentRows = None
    output: Annotated[
        FilePath | None,
        Setting("A .csv, .json, .jsonl, .parquet or .xlsx file.", "FILE", flags=("--output", "-o")),
    ] = None
    json: Json = False
    plot: Annotated[FilePath | None, Setting("Draw a .png, .svg or .pdf plot.", "FILE")] = None
    overwrite: Overwrite = False
    threads: Threads = None


@command(CompareSpec)
def compare(spec: CompareSpec) -> Any:
    return as_frame(OutputTable.of_records(run_compare(spec)), spec.data, extends=False)


def run_compare(spec: CompareSpec) -> list[dict[str, Any]]:
    comparison = Comparison(
        methods=as_labels(spec.methods, ","),
        baselines=named_baselines(spec.baseline),
        sweep_r=spec.sweep_r or (),
        meta_classifiers=as_labels(spec.meta_classifiers, ","),
        classes=spec.classes or (),
        repeats=spec.repeats,
        common=Options(**given_options(spec)),
    )
    sources = spec.sources(spec.data, spec.labels)
    inputs = [*sources, spec.test, spec.dev, *files_among(spec.taxonomy)]
    format = None
    if spec.output:
        format = table_format(spec.output, None, [*TABLE_WRITERS, "json"])
        check_output(spec.output, Output.COMPARISON, inputs, spec.overwrite)
    if spec.plot:
        check_plot(spec.plot, [*inputs, spec.output], spec.overwrite)

    reading = spec.read_options(Columns())
    resolver, _ = spec.label_resolver(spec.taxonomy, reading.columns)
    reading = with_taxonomy(reading, resolver.given_taxonomy)
    rows = comparison.run(
        documents_in(sources, reading),
        None if spec.test is None else documents_in([extra_source(spec.test)], reading),
        None if spec.dev is None else documents_in([extra_source(spec.dev)], reading),
        resolver,
        reading.columns,
        Executor(spec.threads),
    )

    if spec.json:
        print_json(rows)
    if spec.output and format == "json":
        with replacing(spec.output) as file:
            write_lines(file, [json_line(rows)])
    elif spec.output:
        write_table(spec.output, OutputTable.of_records(rows))
    if spec.plot:
        plot_comparison(rows, main_measure(rows), spec.plot)
    return rows
