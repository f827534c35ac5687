"""`metatd merge`."""

from contextlib import closing
from typing import Annotated

import typer

from metatd.cli.flags import DocumentFlags, TableOutputFlags, flag
from metatd.data.columns import Columns
from metatd.office.coded_file import CodedFile
from metatd.office.ledger import Ledger
from metatd.office.merging import merged_sheet
from metatd.office.standing import Standing


def merge(
    *,
    coded: Annotated[
        str, typer.Argument(metavar="CODED", help="What predict, audit or migrate wrote.")
    ],
    ledger: Annotated[str, flag(metavar="FILE", help="The decisions, from metatd serve.")],
    output: TableOutputFlags,
    documents: DocumentFlags,
) -> None:
    """Write the finished file: every row, with a person's label or else the machine's."""
    output.check([coded, ledger])
    with closing(Ledger(ledger)) as opened:
        columns, standing = opened.columns(Columns()), Standing.of(opened)
    output.write(
        merged_sheet(CodedFile(coded, documents.reading(columns), columns.field), standing)
    )
