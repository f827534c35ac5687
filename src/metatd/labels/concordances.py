"""Reading a concordance as published: with titles above it, notes below, and marked codes."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise, permutations
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import ExampleCounter, get_logger, plural, quote, quote_list
from metatd.data.concordance import Concordance
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import as_id, column_key, is_filler
from metatd.io.tables.table import Table
from metatd.io.tables.whole import WholeTable, read_whole
from metatd.io.taxonomies.codes import is_code
from metatd.labels.matcher import LabelMatcher

log = get_logger(__name__)

# A mark beside a code, which says that only part of the class is meant, or points to a note.
_MARK = re.compile(
    r"[*†‡¹²³]+|\((?:p|pt|part|ex)\.?\)|(?<![^\W\d])(?:ex|pt|part(?: of)?)\b\.?"
    r"|^(?:ex|p)(?=\s?\d)|(?<=\d) ?p$",
    re.IGNORECASE,
)
_BETWEEN_CODES = re.compile(r"[,;|\n]")
_MIN_NEW_SHARE = 0.5  # Of the codes in the column of new ones, the taxonomy must have this share.


@dataclass(frozen=True)
class ConcordanceOptions:
    old: str | None = None
    new: str | None = None
    sheet: str | None = None
    encoding: str | None = None


class _CodeParser:
    """Finds the codes in a cell, and says which edition has them."""

    def __init__(self, new_taxonomy: Taxonomy, old_codes: Collection[str]) -> None:
        self._taxonomy = new_taxonomy
        self.matcher = LabelMatcher(new_taxonomy)
        self.old_keys = set(map(column_key, old_codes))

    def is_old(self, code: str) -> bool:
        return column_key(code) in self.old_keys

    def new_id(self, code: str) -> str | None:
        """A class's name does not count, or a column of titles would pass for one of codes."""
        id = self.matcher.match(code)
        if not id:
            return None
        is_name = id != code and column_key(code) == column_key(self._taxonomy.name(id))
        return None if is_name else id

    def codes_in(self, cell: str) -> list[str]:
        if self.is_old(cell) or self.new_id(cell):
            return [cell]
        codes = (_MARK.sub("", piece.strip()).strip() for piece in _BETWEEN_CODES.split(cell))
        return [code for code in codes if not is_filler(code)]


class _Column:
    """Its first row is the heading, since a concordance may have no header."""

    def __init__(self, cells: list[str], parser: _CodeParser) -> None:
        self.cells = cells
        self.codes = [parser.codes_in(cell) for cell in cells]
        distinct = {code for codes in self.codes[1:] for code in codes}
        size = max(len(distinct), 1)
        # From 0 to 1, how well it would serve as the column of new codes, and of old ones.
        self.fit_as_new = sum(bool(parser.new_id(code)) for code in distinct) / size
        if parser.old_keys:
            old_keys_here = parser.old_keys & set(map(column_key, distinct))
            self.fit_as_old = len(old_keys_here) / len(parser.old_keys)
        else:
            share_of_codes = sum(map(is_code, distinct)) / size
            self.fit_as_old = (share_of_codes + self.fit_as_new / 2) / 2


def read_concordance(
    source: Any, options: ConcordanceOptions, taxonomy: Taxonomy, old_codes: Collection[str]
) -> Concordance:
    """Its two columns are those that best fit `old_codes` and the new `taxonomy`."""
    named_keys = {column_key(name) for name in (options.old, options.new) if name}
    whole = read_whole(
        source,
        role="concordance",
        names=("old", "new"),
        is_header=lambda keys: bool(named_keys) and named_keys <= set(keys),
        encoding=options.encoding,
        sheet=options.sheet,
    )
    table = whole.table
    parser = _CodeParser(taxonomy, old_codes)
    columns = [
        _Column([heading, *map(as_id, cells)], parser)
        for heading, cells in zip(table.header, whole.columns, strict=True)
    ]
    old, new = _choose_columns(table, columns, options)
    log.info(
        f"Reading {table.origin}: {table.form}, old codes in {quote(table.header[old])}, new ones "
        f"in {quote(table.header[new])}."
    )
    # The old classes' titles, if there are any, stand just after their codes.
    after_old = old + 1
    titles = [""] * len(columns[old].cells)
    if after_old not in (new, len(columns)) and columns[after_old].fit_as_new < _MIN_NEW_SHARE:
        titles = columns[after_old].cells
    return _read_rows(whole, columns[old], columns[new], titles, parser)


def _choose_columns(
    table: Table, columns: list[_Column], options: ConcordanceOptions
) -> tuple[int, int]:
    """The positions of the old codes and of the new ones."""
    named_old = options.old and table.require(options.old, "--concordance-old")
    named_new = options.new and table.require(options.new, "--concordance-new")
    pairs = [
        (old, new)
        for old, new in permutations(range(len(columns)), 2)
        if named_old in (None, old) and named_new in (None, new)
    ]

    def merit(pair: tuple[int, int]) -> tuple[float, bool]:
        old, new = pair
        return columns[old].fit_as_old + columns[new].fit_as_new, old < new

    missing = "the new taxonomy's codes"
    if pairs:
        old, new = max(pairs, key=merit)
        if columns[new].fit_as_new >= _MIN_NEW_SHARE:
            if columns[old].fit_as_old:
                return old, new
            missing = "the data's codes"
    raise InputError(
        f"{table.origin} has no column of {missing}, among {quote_list(table.header, 30)}. "
        "Name its columns with --concordance-old and --concordance-new, and check that "
        "--taxonomy is the new edition."
    )


def _read_rows(
    whole: WholeTable, old: _Column, new: _Column, titles: list[str], parser: _CodeParser
) -> Concordance:
    origin = whole.table.origin
    concordance = Concordance(origin)
    header_row = whole.rows[0] - 1 if whole.rows else 1
    # A table shows a split by repeating the old code, or by leaving it out. If it repeats it, a
    # row with no old code is a wholly new class.
    repeats_old_codes = any(
        first == second and any(map(is_code, first)) for first, second in pairwise(old.codes)
    )
    continued_rows = ExampleCounter()
    unknown_codes = ExampleCounter()
    old_codes_above: list[str] = []
    for index, row in enumerate([header_row, *whole.rows]):
        new_codes = new.codes[index]
        new_ids = list(filter(None, map(parser.new_id, new_codes)))
        old_codes = [
            code for code in old.codes[index] if new_ids or is_code(code) or parser.is_old(code)
        ]
        is_entry = new_ids and any(map(is_code, old_codes)) and not whole.table.is_numbered
        if index == 0 and not is_entry:
            continue  # It is a real header.
        if new_ids and not old.cells[index] and old_codes_above and not repeats_old_codes:
            continued_rows.add(f"row {row}")
            old_codes = old_codes_above
        for old_code in old_codes:
            successors = concordance.successors.setdefault(old_code, [])
            successors += [id for id in new_ids if id not in successors]
            if titles[index]:
                concordance.titles |= {(old_code, id): titles[index] for id in new_ids}
            for code in new_codes:
                if is_code(code) and not parser.new_id(code):
                    unknown_codes.add(f"{parser.matcher.advice(code)} in row {row}")
                    concordance.incomplete.add(old_code)
        old_codes_above = old_codes

    if continued_rows.count:
        log.warning(
            f"{origin}: took {plural(continued_rows.count, 'row')} with no old code to go on "
            f"from the row above: {continued_rows}."
        )
    if unknown_codes.count:
        log.warning(
            f"{origin}: the taxonomy lacks {plural(unknown_codes.count, 'new code')}, so rows with "
            f"their old codes go to review: {unknown_codes}."
        )
    return concordance
