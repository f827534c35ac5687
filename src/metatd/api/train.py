"""`train`: from coded rows, a code list and an office's decisions to a model."""

import time
from dataclasses import KW_ONLY, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, ClassVar

from metatd.api.command import command
from metatd.api.model import Model
from metatd.api.retraining import (
    TrainingInput,
    TrainingSources,
    check_index_is_deep_enough,
    check_same_meanings,
    with_earlier_sources,
    without_inputs,
)
from metatd.api.specs import (
    FieldSettings,
    Like,
    ModelOutput,
    Names,
    Overwrite,
    Scheduler,
    Threads,
    as_names,
    extra_source,
    pipeline_of,
)
from metatd.api.training_job import TrainingJob
from metatd.api.training_specs import (
    DevelopmentRows,
    EditionSettings,
    IndexSettings,
    TaxonomySettings,
    TaxonomySource,
    given_options,
)
from metatd.core.files import FilePath
from metatd.core.jobs.choice import executor_for
from metatd.core.messages import get_logger, plural
from metatd.core.settings import Argument, Setting
from metatd.data.columns import Columns
from metatd.io.cells import column_key
from metatd.io.documents.reading import ReadOptions
from metatd.io.outputs import Output, check_output
from metatd.io.python_data import column_names, unnamed_columns
from metatd.io.sources import PythonRows, RowSource, files_among
from metatd.labels.filters import with_taxonomy
from metatd.model.info import describe
from metatd.model.pipeline import Pipeline
from metatd.storage import file
from metatd.training.earlier_model import EarlierModel
from metatd.training.options import DepthOption, MethodOption, ModelOptions, SolverOptions
from metatd.training.provenance import Provenance

log = get_logger(__name__)


@dataclass(frozen=True)
class TrainSpec(
    SolverOptions,
    ModelOptions,
    MethodOption,
    EditionSettings,
    IndexSettings,
    DepthOption,
    TaxonomySettings,
    FieldSettings,
):
    """Train a model on labelled documents.

    Args:
        texts: A file, or a list of `Path`s; a list or column of strings; a data frame or dict of
            columns; or a matrix. Beside `labels`, all of a frame's columns are text by default.
        labels: For each text a class id, a list of ids, or None to skip the text. Without them,
            the labels are in the file's or the frame's label column.
        taxonomy: What `read_taxonomy` returns or takes.

    Where a setting names a file, it also takes a data frame. `weight` and `group` also take a
    value for each row, `dev` a pair of texts and labels, and `index` a dict from text to label.
    """

    MAIN_FLAGS: ClassVar = (
        "output",
        "taxonomy",
        "text",
        "label",
        "unknown_labels",
        "like",
        "corrections",
        "index",
        "effort",
        "embeddings",
    )

    texts: Annotated[
        Any,
        Argument(
            "Document files, or a database's URL. - is standard input. With none, it trains on the "
            "files of the model that it is to be like, or else on the classes' names.",
            "DATA",
            repeatable=True,
            is_file=True,
        ),
    ] = ()
    labels: Any = ()
    taxonomy: TaxonomySource = None
    _: KW_ONLY
    output: ModelOutput = None
    overwrite: Overwrite = False
    like: Like = None
    forget: Annotated[
        Names,
        Setting(
            "Do without this file, which the earlier model learnt from.", "FILE", repeatable=True
        ),
    ] = ()
    remeasure: Annotated[
        bool, Setting("With --like, measure the promise again even if few rows have changed.")
    ] = False
    corrections: Annotated[
        Any, Setting("A ledger or a CSV file of decisions.", "FILE", repeatable=True, is_file=True)
    ] = None
    dev: DevelopmentRows = None
    threads: Threads = None
    scheduler: Scheduler = None
    checkpoint: Annotated[
        FilePath | None, Setting("Keep finished jobs here, to resume after a crash.", "DIR")
    ] = None


@command(TrainSpec)
def train(spec: TrainSpec) -> Model:
    return Model(run_train(spec))


def run_train(spec: TrainSpec) -> Pipeline:
    start = time.perf_counter()
    earlier = EarlierModel() if spec.like is None else EarlierModel.of(pipeline_of(spec.like))
    earlier = without_inputs(earlier, as_names(spec.forget))
    if spec.remeasure or as_names(spec.forget):
        earlier = replace(earlier, reusable=None)
    options = earlier.options.overridden(given_options(spec))
    has_labels = spec.labels is not None and not _is_empty(spec.labels)
    reading = _read_options(spec, earlier.columns, has_labels)
    resolver, taxonomy_readings = spec.label_resolver(spec.taxonomy, reading.columns, earlier)
    resolver = resolver.with_options(options.uncodable, options.depth)
    reading = with_taxonomy(reading, resolver.given_taxonomy)

    rows = []
    if has_labels or not _is_empty(spec.texts):
        rows = spec.sources(spec.texts, spec.labels if has_labels else None)
    corrections = files_among(spec.corrections) or list(spec.corrections or ())
    sources = TrainingSources(
        data=[_training_input(source, reading) for source in rows],
        dev=None if spec.dev is None else _training_input(extra_source(spec.dev), reading),
        corrections=[TrainingInput(path) for path in corrections],
        concordance=spec.concordance,
        old_taxonomy=spec.old_taxonomy,
        concordance_options=spec.concordance_options,
    )
    for source in sources.data:
        if not isinstance(source.rows, str | PathLike):
            unnamed = unnamed_columns(spec.texts, source.rows.content)
            reading = replace(reading, columns=reading.columns.replace(unnamed=unnamed))
    if spec.like is not None:
        check_same_meanings(earlier, resolver.given_taxonomy, sources, spec.index is not None)
        check_index_is_deep_enough(earlier, resolver.depth, spec.index is not None)
        folders = (
            [Path(), Path(spec.like).parent] if isinstance(spec.like, str | PathLike) else [Path()]
        )
        sources = with_earlier_sources(sources, earlier, folders)
    taxonomy_files = list(dict.fromkeys(files_among(spec.taxonomy)))
    if spec.output is not None:
        all_files = [*sources.paths(), *taxonomy_files, spec.index]
        check_output(spec.output, Output.MODEL, all_files, spec.overwrite)

    inputs = Provenance()
    if resolver.given_taxonomy and spec.taxonomy is None:
        inputs += earlier.inputs_of("taxonomy")
    elif resolver.given_taxonomy and taxonomy_files:
        for path, taxonomy_reading in zip(taxonomy_files, taxonomy_readings, strict=True):
            inputs.add_taxonomy(resolver.given_taxonomy, path, taxonomy_reading.classes)
    elif resolver.given_taxonomy:
        inputs.add_taxonomy(resolver.given_taxonomy, None)
    index = spec.read_index(reading.columns, resolver, earlier, inputs)

    job = TrainingJob(
        sources=sources,
        reading=reading,
        resolver=resolver,
        options=options,
        index=index,
        earlier=earlier,
        inputs=inputs,
    )
    with executor_for(spec.threads, spec.scheduler, spec.checkpoint) as executor:
        pipeline = job.run(executor)
    if spec.output is not None:
        file.write(pipeline, spec.output)
        _log_written(spec.output, pipeline, len(index or ()), time.perf_counter() - start)
    return pipeline


def _is_empty(data: Any) -> bool:
    return isinstance(data, list | tuple) and not data


def _read_options(spec: TrainSpec, remembered: Columns, has_labels: bool) -> ReadOptions:
    """Where the labels come apart, all of a table's columns that have no other role are text."""
    reading = spec.read_options(remembered)
    if spec.text or not has_labels:
        return reading
    roles = [*as_names(spec.field), spec.weight, spec.group, spec.id]
    with_role = {column_key(name) for name in roles if isinstance(name, str)}
    names = [str(x) for x in column_names(spec.texts) or () if column_key(x) not in with_role]
    if spec.like is not None and set(remembered.text) <= set(names):
        return reading
    return replace(reading, columns=reading.columns.overridden(text=names))


def _training_input(source: RowSource, reading: ReadOptions) -> TrainingInput:
    """A file streams when its turn comes. Python data is in memory already."""
    return TrainingInput(source.documents(reading) if isinstance(source, PythonRows) else source)


def _log_written(path: FilePath, pipeline: Pipeline, index_entries: int, seconds: float) -> None:
    facts = describe(pipeline, file.FORMAT)
    parts = [facts["method"], plural(facts["documents"], "document")]
    if index_entries:
        parts.append(plural(index_entries, "index entry", "index entries"))
    parts.append(plural(facts["known_classes"], "class", "classes"))
    if pipeline.taxonomy.depth:
        parts[-1] += f" down to level {pipeline.taxonomy.depth}"
    log.info(f"Wrote {path}: {', '.join(parts)}, {seconds:.1f} s.")
