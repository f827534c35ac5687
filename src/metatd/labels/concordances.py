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
from metatd.io.tables.whole import read_whole
from metatd.io.taxonomies.grid import is_code
from metatd.labels.matcher import LabelMatcher

log = get_logger(__name__)

# What says that only a part of a class is meant, or points to a note.
_MARK = re.compile(
    r"[*†‡¹²³]+|\((?:p|pt|part|ex)\.?\)|(?<![^\W\d])(?:ex|pt|part(?: of)?)\b\.?"
    r"|^(?:ex|p)(?=\s?\d)|(?<=\d) ?p$",
    re.IGNORECASE,
)
_BETWEEN_CODES = re.compile(r"[,;|\n]")
_ENOUGH = 0.5


@dataclass(frozen=True)
class ConcordanceOptions:
    old: str | None = None
    new: str | None = None
    sheet: str | None = None
    encoding: str | None = None


def read_concordance(
    source: Any, hints: ConcordanceOptions, taxonomy: Taxonomy, old_codes: Collection[str]
) -> Concordance:
    """Its two columns are those that best fit `old_codes` and the new `taxonomy`."""
    names = [name for name in (hints.old, hints.new) if name]

    def is_header(keys: list[str]) -> bool:
        return bool(names) and set(map(column_key, names)) <= set(keys)

    whole = read_whole(
        source, "concordance", ("old", "new"), is_header, hints.encoding, hints.sheet
    )
    table, matcher, old_keys = whole.table, LabelMatcher(taxonomy), set(map(column_key, old_codes))
    columns = [
        [heading, *map(as_id, cells)]
        for heading, cells in zip(table.header, whole.columns, strict=True)
    ]

    def new_id(code: str) -> str | None:
        """A column of titles must not pass for one of codes."""
        id = matcher.match(code)
        return (
            id if id and (id == code or column_key(code) != column_key(taxonomy.name(id))) else None
        )

    def codes_in(cell: str) -> list[str]:
        if column_key(cell) in old_keys or new_id(cell):
            return [cell]
        parts = (_MARK.sub("", part.strip()).strip() for part in _BETWEEN_CODES.split(cell))
        return [part for part in parts if not is_filler(part)]

    codes = [[codes_in(cell) for cell in cells] for cells in columns]
    distinct = [{code for own in cells[1:] for code in own} for cells in codes]
    as_new = [sum(bool(new_id(code)) for code in own) / max(len(own), 1) for own in distinct]
    if old_keys:
        as_old = [len(old_keys & set(map(column_key, own))) / len(old_keys) for own in distinct]
    else:
        as_old = [
            (sum(map(is_code, own)) / max(len(own), 1) + new / 2) / 2
            for own, new in zip(distinct, as_new, strict=True)
        ]
    fixed = [
        name and table.require(name, flag)
        for name, flag in ((hints.old, "--concordance-old"), (hints.new, "--concordance-new"))
    ]
    pairs = [
        pair
        for pair in permutations(range(len(columns)), 2)
        if all(f in (None, p) for f, p in zip(fixed, pair, strict=True))
    ]
    old, new = max(pairs, key=lambda p: (as_old[p[0]] + as_new[p[1]], p[0] < p[1]), default=(0, 0))
    if old == new or as_new[new] < _ENOUGH or not as_old[old]:
        lacking = (
            "the data's codes"
            if as_new[new] >= _ENOUGH and old != new
            else "the new taxonomy's codes"
        )
        raise InputError(
            f"{table.origin} has no column of {lacking}, among {quote_list(table.header, 30)}. "
            "Name its "
            "columns with --concordance-old and --concordance-new, and check that --taxonomy is "
            "the new edition."
        )
    log.info(
        f"Reading {table.origin}: {table.form}, old codes in {quote(table.header[old])}, new ones "
        f"in {quote(table.header[new])}."
    )
    has_titles = old + 1 < len(columns) and old + 1 != new and as_new[old + 1] < _ENOUGH
    titles = columns[old + 1] if has_titles else [""] * len(columns[old])

    concordance, strays, continued, above = (
        Concordance(table.origin),
        ExampleCounter(),
        ExampleCounter(),
        list[str](),
    )
    numbers = [(whole.rows or [2])[0] - 1, *whole.rows]
    # A table shows a split by repeating the old code, or by leaving it out. If it repeats it, a
    # row with no old code is a wholly new class.
    repeats_codes = any(
        first == second and any(map(is_code, first)) for first, second in pairwise(codes[old])
    )
    for place, (row, olds, news, title) in enumerate(
        zip(numbers, codes[old], codes[new], titles, strict=True)
    ):
        ids = list(filter(None, map(new_id, news)))
        olds = [code for code in olds if ids or is_code(code) or column_key(code) in old_keys]
        if not place and not (ids and any(map(is_code, olds))):  # The header, unless there is none.
            continue
        if ids and not columns[old][place] and above and not repeats_codes:
            continued.add(f"row {row}")
            olds = above
        for code in olds:
            known = concordance.successors.setdefault(code, [])
            known += [id for id in ids if id not in known]
            concordance.titles |= {(code, id): title for id in ids if title}
            for stray in (x for x in news if is_code(x) and not new_id(x)):
                strays.add(f"{matcher.advice(stray)} in row {row}")
                concordance.incomplete.add(code)
        above = olds
    if continued.count:
        log.warning(
            f"{table.origin}: took {plural(continued.count, 'row')} with no old code to go on "
            f"from the row above: {continued}."
        )
    if strays.count:
        log.warning(
            f"{table.origin}: the taxonomy lacks {plural(strays.count, 'new code')}, so rows with "
            f"their old codes go to review: {strays}."
        )
    return concordance
