"""Taxonomies in text files that are not delimited tables. Each format has an example here.

numbers      1 12 124                    a path of ids
tagged       parent: 1 child: 12         the same keys on every line
families     Food<tab>Fruit<tab>Nuts     a parent and its children
indented       - Fruit                   deeper classes further in
fixed-width  011   Fruit      3          columns lined up with spaces
coded        011 Fruit                   a code and a name
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice, pairwise

from metatd.core.errors import InputError
from metatd.core.messages import quote
from metatd.io.cells import as_id
from metatd.io.tables.table import Row
from metatd.io.taxonomies.builder import TaxonomyBuilder
from metatd.io.taxonomies.codes import is_code, mostly
from metatd.io.taxonomies.formats import COLUMN_OPTIONS, TaxonomyFile, TaxonomyFormat
from metatd.io.taxonomies.outlines import parent_rows_of
from metatd.io.taxonomies.recognition import read_table
from metatd.io.taxonomies.table import TaxonomyTable, table_from_rows

_NUMBERS = re.compile(r"\s*\d+( +\d+)*\s*")
_TAG = re.compile(r"(?:^|(?<=\s))([A-Za-z][\w-]*):(?=\s|$)")
# Spaces, the branches of a drawn tree, or a bullet.
_INDENT = re.compile(r"([ \u00a0│├└─]*)(?:[-*+•] +)?")
_CODE_AND_NAME = re.compile(
    r"""\s*(?:
        ((?:\d+\.\ *)(?:(?:\d+|-)\.\ *)+-)\ +  # 1. 2. -.-  Name
        | ([^\s,;|]+)[\ \xa0]+:[\ \xa0]+       # id : Name > Name
        | ([A-Z]\d\d[A-Z]\ +\d+/\d+)\ +        # A01B 1/04 Name
        | ([^\s,;|]*\d[^\s,;|]*?|[A-Z]{1,4}(?=\ +\S)):?[\ \xa0]++(?![-–—]\s.*>)(?:[-–—]\s)?
    )([^\t]+)""",
    re.VERBOSE,
)
_TABLE_OPTIONS = ("sheet", "layout", "language", *COLUMN_OPTIONS)


def _table_with_header(file: TaxonomyFile, header: list[str], rows: Iterable[Row]) -> TaxonomyTable:
    return table_from_rows(file.origin, [(0, header), *rows], file.options, has_header=True)


def _leading_spaces(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_csv(file: TaxonomyFile) -> bool:
    """Whether it is a table, though the lines inside its quoted cells may look like anything."""
    lines = file.lines[: 5 * len(file.head)]
    if file.suffix not in ("csv", "tsv") and not any('"' in line for line in lines):
        return False
    for separator in ",;|\t":
        with suppress(csv.Error):
            rows = list(filter(None, csv.reader(lines, delimiter=separator)))
            [(width, count)] = Counter(map(len, rows)).most_common(1) or [(0, 0)]
            spans_lines = any("\n" in cell for cells in rows for cell in cells)
            if width > 1 and (mostly(count, len(rows)) or (spans_lines and 2 * count > len(rows))):
                return True
    return False


def _is_numbers(file: TaxonomyFile) -> bool:
    head = [line for line in file.head if line[0] != "#"]
    return all(map(_NUMBERS.fullmatch, head)) and any(" " in line.strip() for line in head)


def _read_numbers(file: TaxonomyFile) -> TaxonomyBuilder:
    builder = TaxonomyBuilder("ids from parent to child, with spaces between them")
    for line_number, line in file.content():
        if line[0] != "#" and not _NUMBERS.fullmatch(line):
            raise InputError(
                f"{file.origin}, line {line_number}: expected numbers with spaces between them."
            )
        for parent, child in pairwise(["", *line.partition("#")[0].split()]):
            builder.add(child, parent)
    return builder


def _common_tags(file: TaxonomyFile) -> list[str]:
    """The `key:` words that nearly every line has, in their order."""
    line_tags = [_TAG.findall(line) if _TAG.match(line.lstrip()) else [] for line in file.head]
    candidates = next((tags for tags in line_tags if len(tags) > 1), [])
    return [
        tag
        for tag in dict.fromkeys(candidates)
        if mostly(sum(tag in tags for tags in line_tags), len(line_tags))
    ]


def _is_tagged(file: TaxonomyFile) -> bool:
    return len(_common_tags(file)) > 1


def _read_tagged(file: TaxonomyFile) -> TaxonomyBuilder:
    tags = _common_tags(file)
    pattern = re.compile(r"\s*" + r"\s".join(f"{re.escape(tag)}:(.*?)" for tag in tags))
    rows = []
    for line_number, line in file.content():
        match = pattern.fullmatch(line)
        if match is None:
            expected = " ".join(f"{tag}: ..." for tag in tags)
            raise InputError(
                f"{file.origin}, line {line_number}: expected {quote(expected)}, "
                "as on the other lines."
            )
        rows.append((line_number, list(match.groups())))
    return read_table(_table_with_header(file, tags, rows), file.options)


def _families(file: TaxonomyFile) -> list[list[str]]:
    return [[id for id in map(as_id, line.split("\t")) if id] for _, line in file.content()]


def _is_families(file: TaxonomyFile) -> bool:
    """Whether nearly every line starts with an id that one other line lists."""
    if file.options.layout or file.options.columns():
        return False
    if not all("\t" in line and line[0] != "\t" for line in file.head):
        return False
    listed = [id for line in file.head for id in line.split("\t")[1:] if id]
    if not mostly(len(set(listed)), len(listed)):
        return False  # This spares a long table the rest.
    families = _families(file)
    parents = {family[0] for family in families}
    children = [child for family in families for child in family[1:]]
    return (
        len(parents) == len(families) > 1
        and max(map(len, families)) > 2
        and mostly(len(set(children)), len(children))
        and mostly(len(parents.intersection(children)), len(parents) - 1)
        and not any(family[0] in family[1:] for family in families)
    )


def _read_families(file: TaxonomyFile) -> TaxonomyBuilder:
    builder = TaxonomyBuilder("a parent and its children on each line")
    for parent, *children in _families(file):
        for child in children:
            builder.add(child, parent)
    return builder


def _split_indent(line: str) -> tuple[int, str]:
    """The width of a line's indent, and its text."""
    match = _INDENT.match(line)
    assert match is not None  # The pattern matches an empty string too.
    return len(match[1]), line[match.end() :]


def _is_indented(file: TaxonomyFile) -> bool:
    """Whether it starts at the margin, and steps in by two to eight characters at a time."""
    if file.options.layout not in (None, "outline") or file.options.columns():
        return False
    if any("\t" in line or " > " in line for line in file.head) or _is_csv(file):
        return False
    indents = [indent for indent, _ in map(_split_indent, file.head)]
    steps = [after - before for before, after in pairwise(indents) if after > before]
    return bool(steps) and indents[0] == min(indents) and 1 < min(steps) <= 8


def _read_indented(file: TaxonomyFile) -> TaxonomyBuilder:
    indents = {}  # By line number, as are the texts.
    texts = {}
    for line_number, line in file.content():
        indents[line_number], texts[line_number] = _split_indent(line)
    split_texts = [text.split(maxsplit=1) for text in texts.values()]
    if all(len(cells) == 2 and is_code(cells[0]) for cells in split_texts):
        header = ["code", "name"]
        rows = [[code.rstrip(":"), name.lstrip("-–—: ")] for code, name in split_texts]
    else:
        header = ["name"]
        rows = [[text] for text in texts.values()]
    table = _table_with_header(file, header, zip(texts, rows, strict=True))
    table.parent_rows = parent_rows_of([indents[row_number] for row_number in table.row_numbers])
    return read_table(table, file.options)


def _column_starts(lines: list[str]) -> list[int]:
    """The offsets before which every line has a space, and at which most lines start a cell."""
    if len(lines) < 2 or any("\t" in line for line in lines):
        return []
    starts = [0]
    longest_line = max(lines[:20], key=len)[:1000]
    for word in re.finditer(r"(?<= )\S", longest_line):
        offset = word.start()
        if any(line[offset - 1 : offset].strip() for line in lines):
            continue
        padded_cells = [line[starts[-1] : offset] for line in lines]
        cells = [cell.strip() for cell in padded_cells]
        # After a single space, only a code is sure to have ended: the words of names line up too.
        has_padding = any(cell.endswith("  ") and cell.strip() for cell in padded_cells)
        are_codes = all(map(is_code, cells[1:]))
        starting_here = sum(bool(line[offset : offset + 1].strip()) for line in lines)
        if (has_padding or are_codes) and 2 * starting_here > len(lines) and any(cells):
            if mostly(sum(cell.endswith(tuple(",;|:-–")) for cell in cells), len(cells)):
                return []  # The cells end in a separator, and the spaces only line it up.
            starts.append(offset)
    return starts


def _is_fixed_width(file: TaxonomyFile) -> bool:
    head = file.head
    if not any("  " in line.strip() for line in head):
        return False
    starts = _column_starts(head)
    if len(starts) < 2:
        return False
    has_aligned_separator = any(
        mostly(sum(line[start:].startswith(mark) for line in head), len(head))
        for start in starts
        for mark in (": ", "- ", "– ", "|", ",", ";", ">")
    )
    if has_aligned_separator or all(re.search(r"[,;|]", line[: starts[1]]) for line in head):
        return False
    # Two columns without a header are a code and a name, which need not line up.
    return len(starts) > 2 or not is_code(head[0][: starts[1]].strip())


def _read_fixed_width(file: TaxonomyFile) -> TaxonomyBuilder:
    starts = _column_starts([line for _, line in file.content()])
    if len(starts) < 2:
        raise InputError(
            f"{file.origin} starts with columns of fixed width, and later lines do not keep to "
            "them. Remove the lines that are not classes, or save it as CSV."
        )
    spans = list(pairwise([*starts, None]))
    rows = [
        (line_number, [line[start:end] for start, end in spans])
        for line_number, line in file.content()
    ]
    builder = read_table(table_from_rows(file.origin, rows, file.options), file.options)
    builder.how += ", in columns of fixed width"
    return builder


def _coded_rows(lines: Iterable[tuple[int, str]]) -> list[Row]:
    """A code and a name for each line. A long name may go on in an indented line below."""
    rows: list[Row] = []
    for line_number, line in lines:
        if match := _CODE_AND_NAME.fullmatch(line):
            code = match[1].replace(" ", "") if match[1] else match[2] or match[3] or match[4]
            rows.append((line_number, [code, match[5]]))
            continue
        last_number, (code, name) = rows[-1] if rows else (0, ["", ""])
        if code and last_number + 1 == line_number and _leading_spaces(line) > 3:
            rows[-1] = line_number, [code, f"{name} {line.strip()}"]
        else:
            rows.append((line_number, ["", line]))
    return rows


def _is_coded(file: TaxonomyFile) -> bool:
    if _is_csv(file):
        return False
    codes = [code for _, (code, _) in _coded_rows(islice(file.content(), len(file.head)))]
    # A few codes may be letters, but a list of names may start with a few capitals too.
    capitals = sum(code.isalpha() and code.isupper() for code in codes)
    return mostly(sum(map(bool, codes)), len(codes)) and 2 * capitals < len(codes)


def _read_coded(file: TaxonomyFile) -> TaxonomyBuilder:
    table = _table_with_header(file, ["1", "2"], _coded_rows(file.content()))
    table.columns[0].role = "id"
    builder = read_table(table, file.options)
    indents = set(map(_leading_spaces, file.head))
    if builder.layout == "flat" and len(indents) > 3 and not file.options.layout:
        builder.questions.append(
            "the list comes out flat, though its lines are indented. If that shows the hierarchy, "
            "start the top lines at the margin and indent each level by two more spaces"
        )
    return builder


NUMBERS = TaxonomyFormat(_is_numbers, _read_numbers, unused_options=_TABLE_OPTIONS)
TAGGED = TaxonomyFormat(_is_tagged, _read_tagged)
FAMILIES = TaxonomyFormat(_is_families, _read_families, unused_options=_TABLE_OPTIONS)
INDENTED = TaxonomyFormat(_is_indented, _read_indented)
FIXED_WIDTH = TaxonomyFormat(_is_fixed_width, _read_fixed_width)
CODED = TaxonomyFormat(_is_coded, _read_coded)
