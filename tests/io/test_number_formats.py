"""A workbook's codes and ids are what its cells show."""

import openpyxl
import pytest
import xlwt
from odf import opendocument, table
from odf.text import P
from support.reading import documents
from support.shop import read_csv

import metatd

# A value, its number format, and what a spreadsheet shows.
CELLS = [
    (111, "0000", "0111"),
    (3.1, "0.00", "3.10"),
    (1.1, "00.00", "01.10"),
    (1, "000000", "000001"),
    (52, "General", "52"),
    (12345, "0000", "12345"),
]


def write_xlsx(path, header, rows):
    workbook = openpyxl.Workbook()
    workbook.active.append(header)
    for text, (value, number_format, _) in rows:
        workbook.active.append([text, value])
        workbook.active.cell(workbook.active.max_row, 2).number_format = number_format
    workbook.save(path)


def write_xls(path, header, rows):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("rows")
    for column, name in enumerate(header):
        sheet.write(0, column, name)
    for row, (text, (value, number_format, _)) in enumerate(rows, 1):
        sheet.write(row, 0, text)
        sheet.write(row, 1, value, xlwt.easyxf(num_format_str=number_format))
    workbook.save(path)


def write_ods(path, header, rows):
    def cell(shown, **attributes):
        element = table.TableCell(**attributes or {"valuetype": "string"})
        element.addElement(P(text=shown))
        return element

    lines = [list(map(cell, header))]
    for text, (value, _, shown) in rows:
        lines.append([cell(text), cell(shown, valuetype="float", value=value)])
    sheet = table.Table(name="rows")
    for cells in lines:
        row = table.TableRow()
        for element in cells:
            row.addElement(element)
        sheet.addElement(row)
    workbook = opendocument.OpenDocumentSpreadsheet()
    workbook.spreadsheet.addElement(sheet)
    workbook.save(str(path))


WRITERS = {"xlsx": write_xlsx, "xls": write_xls, "ods": write_ods}
ROWS = list(zip("abcdef", CELLS, strict=True))
SHOWN = [shown for _, _, shown in CELLS]


@pytest.mark.parametrize("suffix", WRITERS)
def test_labels_and_classes_are_what_the_cells_show(suffix, tmp_path):
    path = tmp_path / f"rows.{suffix}"
    WRITERS[suffix](path, ["text", "label"], ROWS)
    assert [label for _, label in documents(path)] == SHOWN
    WRITERS[suffix](path, ["name", "id"], ROWS)
    assert sorted(metatd.read_taxonomy(path, layout="flat").ids) == sorted(SHOWN)


@pytest.mark.usefixtures("shop_files")
def test_ids_come_out_as_they_went_in(cli):
    write_xlsx("new.xlsx", ["text", "id"], ROWS)
    cli("predict", "shop.metatd", "new.xlsx", "-o", "out.csv")
    cli("predict", "shop.metatd", "new.xlsx", "-o", "out.xlsx")
    cli("predict", "shop.metatd", "out.xlsx", "-o", "again.csv")
    for name in ("out.csv", "again.csv"):
        assert [row["id"] for row in read_csv(name)] == SHOWN


def test_a_format_with_marks_counts_and_one_that_rounds_does_not(tmp_path):
    cells = [(11011, '00"-"0000', "01-1011"), (2.345, "0.00", "2.345"), (1234, "#,##0", "1234")]
    path = tmp_path / "rows.xlsx"
    write_xlsx(path, ["text", "label"], zip("abc", cells, strict=True))
    assert [label for _, label in documents(path)] == [shown for _, _, shown in cells]
