"""Recognising the layout of a taxonomy's table, reading it, and doubting the result."""

import re
import shlex
from collections import Counter
from collections.abc import Callable

from metatd.core.errors import InputError
from metatd.core.messages import ExampleCounter, plural, quote_list
from metatd.io.taxonomies.advice import ask_for_flags, likely_flags
from metatd.io.taxonomies.draft import Draft, TaxonomyOptions
from metatd.io.taxonomies.grid import Column, Grid, is_code, mostly
from metatd.io.taxonomies.languages import set_translations_aside
from metatd.io.taxonomies.level_finding import find_levels
from metatd.io.taxonomies.levels import Levels, read_levels
from metatd.io.taxonomies.outline import read_nested, read_outline
from metatd.io.taxonomies.parents import read_children, read_parents
from metatd.io.taxonomies.paths import read_paths
from metatd.io.taxonomies.prefixes import nest, nest_by_chance, only_count
from metatd.io.taxonomies.reader import Read, Reader

_UNSPLIT = re.compile(r"[\t{}<]|\w: |\w=|\S  +\S|^\S*\d\S* \S")
_SCIENTIFIC = re.compile(r"\d([.,]\d+)?E\+\d+")
_FEW = 10  # So short a list is taken in at a glance, and is often flat.


def _read_levels(reader: Reader) -> Read | None:
    grid, hints = reader.grid, reader.hints
    if given := [c for name in hints.level if (c := grid.named(name, "--taxonomy-level"))]:
        return read_levels(grid, Levels(given, reader.given_id, reader.given_name))
    if reader.given_id and hints.layout is None:
        return None
    found = find_levels(grid, reader.given_id, reader.given_name, hints.layout == "levels")
    if found is None:
        return None
    # If every row would be a leaf while the ids nest, the columns only describe the classes.
    leaves = all(
        mostly(sum(map(c.values.__contains__, c.cells)), len(c.cells)) for c in found.columns
    )
    if leaves and hints.layout is None and _read_prefixes(reader):
        ids = reader.ids()
        if ids is found.own_id or ids is found.columns[-1]:
            return None
    return read_levels(grid, found)


def _read_prefixes(reader: Reader) -> Read | None:
    if (ids := reader.ids()) is None:
        return None
    draft, kept = reader.listed("codes that nest by prefix in", ids)
    parents = nest(list(draft.entries))
    plain = 2 * len(parents) >= len(draft.entries) and not nest_by_chance(draft.entries, parents)
    if not plain and reader.hints.layout != "prefix":
        return None
    for code, parent in parents.items():
        draft.add(code, parent)
    above = set(parents.values())
    tops = [code for code in draft.entries if code not in parents]
    letters = [code for code in tops if code not in above and not any(map(str.isdigit, code))]
    if len(letters) > 2 and any(code[0].isdigit() for code in tops):
        draft.warnings.append(
            f"nothing came out under {quote_list(letters)}. If they head the numbered codes, put "
            "each "
            "before its own, or add a column of parents and name it with --taxonomy-parent"
        )
    shapes = {code: re.sub(r"\w", "0", code) for code in draft.entries}
    uses = Counter(shapes.values())
    odd = [code for code in tops if code not in above and uses[shapes[code]] == 1]
    if odd and len(shapes) > 10 * _FEW:
        draft.warnings.append(
            f"{plural(len(odd), 'code')} unlike all others came out alone at the top: "
            f"{quote_list(odd)}. Mend a slip there, or remove a row that is no class"
        )
    return draft, kept


def _read_flat(reader: Reader) -> Read | None:
    grid = reader.grid
    coded = any(column.holds_codes for column in grid.columns)
    details = grid.with_role("notes", "exclusions", "synonyms", "description")
    alone = sum(bool(c.values) and c not in details for c in grid.columns) == 1
    if (ids := reader.ids() or (reader.names() if alone and not coded else None)) is None:
        return None
    draft, kept = reader.listed("a flat list of the ids in", ids)
    if reader.hints.layout is None:
        draft.flat = _doubt_flatness(grid, ids)
    return draft, kept


def _doubt_flatness(grid: Grid, ids: Column) -> str:
    settle = "--taxonomy-layout flat says that this is right"
    if likely := likely_flags(grid):
        return f"no class has a parent. {settle}. These flags fit its cells:{likely}"
    nestable = ids.holds_codes and not any("://" in id for id in ids.values)
    if nestable and len(ids.values) >= _FEW and not only_count(ids.values):
        return (
            f"no code extends another, so the list is flat. {settle}. If the upper levels are in "
            "another file, add it with a second --taxonomy"
        )
    if not ids.holds_codes and 2 * sum(bool(_UNSPLIT.search(x)) for x in ids.values) > len(
        ids.values
    ):
        return (
            f"each whole line became a class, such as {quote_list(ids.cells, 2)}. {settle}. "
            "Otherwise save it as a table with columns for id, parent and name"
        )
    return ""


# A table has the first layout that fits it.
_READERS: list[tuple[str, Callable[[Reader], Read | None]]] = [
    ("outline", read_nested),
    ("parents", read_parents),
    ("parents", read_children),
    ("paths", read_paths),
    ("outline", read_outline),
    ("levels", _read_levels),
    ("prefix", _read_prefixes),
    ("flat", _read_flat),
]


def read_grid(grid: Grid, hints: TaxonomyOptions) -> Draft:
    translations = set_translations_aside(grid, hints)
    reader = Reader(grid, hints)
    layout = hints.layout or ("levels" if hints.level else "parents" if hints.parent else None)
    for name, read in _READERS:
        if layout in (None, name) and (result := read(reader)):
            draft, ids = result
            draft.layout = name
            if name == "levels" and not layout and _FEW < ids.count("") > len(ids) / 2:
                break  # A guess that explains so little of the file is a wrong one.
            _doubt_entries(reader, draft, ids)
            _add_details(grid, draft, ids)
            _add_translations(translations, draft, ids)
            if hints.language and not draft.language:
                draft.warnings.append(
                    "no heading states a language, so there is no use for --taxonomy-language. "
                    "--taxonomy-name chooses the column of names"
                )
            return draft
    raise InputError(ask_for_flags(grid, layout))


def _doubt_entries(reader: Reader, draft: Draft, ids: list[str]) -> None:
    names = [entry.name for entry in draft.entries.values() if entry.name]
    coded = [name for name in names if is_code(name) and any(map(str.isdigit, name))]
    if 2 * len(coded) > len(names) and not reader.given_name:
        worded = [
            column.heading
            for column in reader.grid.columns
            if 2 * sum(not is_code(value) for value in column.values) > len(ids)
        ]
        advice = f". --taxonomy-name {shlex.quote(worded[0])} has words" if worded else ""
        draft.warnings.append(f"the names look like codes: {quote_list(coded, 3)}{advice}")
    if damaged := list(filter(_SCIENTIFIC.fullmatch, draft.entries)):
        draft.warnings.append(
            f"a spreadsheet seems to have turned {plural(len(damaged), 'code')} into numbers: "
            f"{quote_list(damaged, 3)}. Use a copy that no spreadsheet has saved"
        )
    if draft.layout in ("outline", "prefix", "flat"):
        clashing = [id for id, entry in draft.entries.items() if entry.synonyms]
        if clashing:
            draft.warnings.append(
                f"{plural(len(clashing), 'id')} with several names became one class each: "
                f"{quote_list(clashing)}. If they are not the ids, name those with --taxonomy-id"
            )


def _add_details(grid: Grid, draft: Draft, ids: list[str]) -> None:
    skipped = ExampleCounter()
    synonyms, notes = grid.with_role("synonyms"), grid.with_role("notes", "description")
    uris = [
        c
        for c in grid.columns
        if c.values and mostly(sum("://" in v for v in c.values), len(c.values))
    ]
    for row, id in enumerate(ids):
        if not id:
            # A row with nothing but its own number is a gap, and nothing is lost with it.
            if any(column.cells[row] for column in grid.columns if not column.counts_rows):
                skipped.add(str(grid.rows[row]))
            continue
        entry = draft.entries[id]
        entry.synonyms += [
            s.strip() for c in synonyms for s in re.split(r"[|;\n]", c.cells[row]) if s.strip()
        ]
        entry.notes += [c.cells[row] for c in notes if c.cells[row] not in ("", entry.name)]
        entry.uri = entry.uri or next((c.cells[row].strip("<>") for c in uris), "")
    if skipped.count:
        advice = ". If the ids are in another column, name it with --taxonomy-id"
        draft.warnings.append(
            f"passed over {plural(skipped.count, 'row')} with no class: {skipped}"
            + advice * (skipped.count > max(_FEW, len(ids) / 5))
        )


def _add_translations(sets: list[dict[str, Column]], draft: Draft, ids: list[str]) -> None:
    for columns in sets:
        tag, chosen = next(iter(columns.items()))
        rows = [(row, draft.entries[id]) for row, id in enumerate(ids) if id]
        rows = [(row, entry) for row, entry in rows if entry.name == chosen.cells[row]]
        if 2 * sum(bool(entry.name) for _, entry in rows) <= sum(map(bool, chosen.cells)):
            continue  # These are notes, or the names of a higher level.
        draft.language = draft.language or tag
        for row, entry in rows:
            entry.translations |= {t: c.cells[row] for t, c in columns.items() if c.cells[row]}
            entry.name = entry.name or next(iter(entry.translations.values()), "")
            entry.synonyms += [name for name in entry.translations.values() if name != entry.name]
