"""Document files, in and out."""

import openpyxl

from metatd.data.columns import Columns
from metatd.io.documents.formats import rows_in
from metatd.io.documents.reading import ReadOptions


def documents(path, columns=None, **settings):
    """Each row's text and its labels."""
    batches = rows_in([path], ReadOptions(Columns(**columns or {}), **settings))
    return [
        (text, *labels)
        for batch in batches
        for text, labels in zip(batch.content.joined(), batch.labels, strict=True)
    ]


def write_workbook(path, hidden=(), **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save(path)


def tree(taxonomy):
    """As in `a(b c(d)) e`."""

    def branch(id):
        children = taxonomy.children(id)
        return f"{id}({' '.join(map(branch, children))})" if children else id

    return " ".join(branch(id) for id in taxonomy if not taxonomy.parents(id))
