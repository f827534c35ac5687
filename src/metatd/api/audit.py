"""`audit`: the coded rows that are likeliest to be wrong."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from metatd.analysis import auditing
from metatd.api.command import command, print_json
from metatd.api.specs import (
    DATA,
    FieldSettings,
    Json,
    Like,
    ReportFile,
    TableOutputSettings,
    Threads,
    pipeline_of,
)
from metatd.api.training_specs import (
    UNKNOWN_LABELS,
    IndexSettings,
    TaxonomySettings,
    TaxonomySource,
    given_options,
)
from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.jobs.choice import executor_for
from metatd.core.settings import Setting
from metatd.io.frames import as_frame
from metatd.io.outputs import Output
from metatd.io.sources import LabelledTable, files_among
from metatd.labels.filters import with_taxonomy
from metatd.report.page import Report
from metatd.training.earlier_model import EarlierModel
from metatd.training.options import DepthOption, MethodOption, ModelOptions, SolverOptions
from metatd.training.provenance import Provenance, refuse_if_trained_on

if TYPE_CHECKING:
    from metatd.api.model import Model


@dataclass(frozen=True)
class AuditSpec(
    SolverOptions,
    ModelOptions,
    MethodOption,
    IndexSettings,
    DepthOption,
    TaxonomySettings,
    FieldSettings,
    TableOutputSettings,
):
    """Score each coded row by how likely it is to be miscoded, and suggest its label.

    Returns the rows as a data frame, with each one's `suspicion` and `suggested_label`.
    """

    MAIN_FLAGS: ClassVar = ("output", "taxonomy", "text", "label", "model", "like", "report")
    HIDDEN_PANELS: ClassVar = (SolverOptions.PANEL,)

    data: Annotated[Any, DATA]
    labels: Any = None
    taxonomy: TaxonomySource = None
    _: KW_ONLY
    model: Annotated[
        "Model | FilePath | None",
        Setting("Judge by this model, which has not seen the rows.", "MODEL"),
    ] = None
    like: Like = None
    unknown_labels: Annotated[str, UNKNOWN_LABELS] = "skip"  # Each is then a finding.
    json: Json = False
    report: ReportFile = None
    threads: Threads = None


@command(AuditSpec)
def audit(spec: AuditSpec) -> Any:
    return as_frame(run_audit(spec).output_table(), spec.data)


def run_audit(spec: AuditSpec) -> auditing.Audit:
    sources = spec.sources(spec.data, spec.labels)
    inputs = [*sources, spec.model, spec.like, spec.index, *files_among(spec.taxonomy)]
    spec.check_output(Output.AUDIT, inputs, spec.json)
    report = Report(spec.report, [*inputs, spec.output], spec.overwrite) if spec.report else None

    changes = given_options(spec)
    judge = None
    if spec.model is not None:
        judge = pipeline_of(spec.model, changes.pop("embeddings", None))
        if changes or any(x is not None for x in (spec.like, spec.taxonomy, spec.index)):
            raise InputError(
                "With --model nothing is trained, so the taxonomy and the options are its own."
            )
        advice = "To audit those rows out of fold, give it as --like in place of --model."
        refuse_if_trained_on(judge, files_among(spec.data), advice)
        earlier = replace(EarlierModel.of(judge), taxonomy=judge.taxonomy)
    else:
        earlier = EarlierModel() if spec.like is None else EarlierModel.of(pipeline_of(spec.like))
    earlier = replace(earlier, unknown_labels=spec.unknown_labels)
    options = earlier.options.overridden(changes)
    reading = spec.read_options(earlier.columns)
    columns = reading.columns
    resolver, _ = spec.label_resolver(spec.taxonomy, columns, earlier)
    resolver = resolver.with_options(options.uncodable, options.depth)
    rows = LabelledTable.read(sources, with_taxonomy(reading, resolver.given_taxonomy))

    with executor_for(spec.threads) as executor:
        if judge:
            scoring = auditing.by_model(judge, executor)
        else:
            index = spec.read_index(columns, resolver, earlier, Provenance())
            scoring = auditing.out_of_fold(resolver, columns, options, index, executor)
        result = auditing.audit(rows, resolver, columns, scoring)

    spec.write(result.output_table())
    if report:
        report.write_audit(result)
    if spec.json:
        print_json(result.summary())
    return result
