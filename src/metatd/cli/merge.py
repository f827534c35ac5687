"""`metatd merge`."""

from typing import Annotated

import typer

from metatd.cli.flags import DocumentFlags, TableOutputFlags, flag
from metatd.io.outputs import Output
from metatd.review import merging
from metatd.storage import file
from metatd.storage.code_list import CodeList


def merge(
    *,
    coded: Annotated[
        str, typer.Argument(metavar="CODED", help="What predict, audit or migrate wrote.")
    ],
    ledger: Annotated[str, flag(metavar="FILE", help="The decisions, from metatd serve.")],
    output: TableOutputFlags,
    accept_rest: Annotated[
        bool, flag("--accept-rest", help="Take the machine's answers for the undecided rows.")
    ] = False,
    model: Annotated[
        str | None,
        flag(
            "--model", metavar="MODEL", help="Its code list is the file's. Default: the ledger's."
        ),
    ] = None,
    documents: DocumentFlags,
) -> None:
    """Write the finished file: every row, with a person's label or else an automatic one."""
    output.check(Output.FINISHED, [coded, ledger, model])
    if model is None:
        columns, code_list = merging.last_columns(ledger), None
    else:
        pipeline = file.read(model).pipeline
        columns = pipeline.training.columns.replace(field=())
        code_list = CodeList.of(pipeline.taxonomy, columns)
    output.write(merging.merge(coded, documents.reading(columns), ledger, code_list, accept_rest))
