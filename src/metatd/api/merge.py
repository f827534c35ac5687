"""`merge`: the finished file."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from metatd.api.command import command
from metatd.api.specs import BatchName, DocumentSettings, TableOutputSettings, pipeline_of
from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.settings import Argument, Setting
from metatd.io.frames import as_frame
from metatd.io.outputs import Output
from metatd.io.writers import OutputTable
from metatd.review import merging
from metatd.storage.code_list import CodeList

if TYPE_CHECKING:
    from metatd.api.model import Model


@dataclass(frozen=True)
class MergeSpec(DocumentSettings, TableOutputSettings):
    """Write the finished file: every row, with a person's label or else an automatic one.

    Returns it as a data frame. `coded` is a file, or a data frame as from `Model.predict_frame`.
    """

    MAIN_FLAGS: ClassVar = ("ledger", "output", "accept_rest")

    coded: Annotated[Any, Argument("What predict, audit or migrate wrote.", "CODED", is_file=True)]
    ledger: Annotated[FilePath, Setting("The decisions, from `metatd serve`.", "FILE")]
    _: KW_ONLY
    accept_rest: Annotated[bool, Setting("Take the machine's answers for undecided rows.")] = False
    model: Annotated[
        "Model | FilePath | None",
        Setting("The model that coded the file. Default: the ledger knows its code list.", "MODEL"),
    ] = None
    batch: BatchName = None


@command(MergeSpec)
def merge(spec: MergeSpec) -> Any:
    return as_frame(run_merge(spec), spec.coded)


def run_merge(spec: MergeSpec) -> OutputTable:
    if isinstance(spec.coded, list | tuple):
        raise InputError("This takes a table, and not a list. Make one with Model.predict_frame.")
    spec.check_output(Output.FINISHED, [spec.coded, spec.ledger, spec.model])
    if spec.model is None:
        columns = merging.last_columns(spec.ledger)
        code_list = None
    else:
        pipeline = pipeline_of(spec.model)
        columns = pipeline.training.columns.replace(field=())
        code_list = CodeList.of_model(pipeline)
    reading = spec.read_options(columns)
    table = merging.merge(spec.coded, reading, spec.ledger, code_list, spec.accept_rest, spec.batch)
    table = replace(table, chunks=list(table.chunks))  # It may be both written and returned.
    spec.write(table)
    return table
