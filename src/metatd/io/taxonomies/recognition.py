"""Recognising the layout of a taxonomy's table, and advising the user where that is in doubt."""

import re
import shlex
from collections.abc import Callable, Iterator
from itertools import groupby

from metatd.core.errors import InputError
from metatd.core.messages import ExampleCounter, plural, quote, quote_list
from metatd.io.taxonomies import layouts
from metatd.io.taxonomies.builder import TaxonomyBuilder, TaxonomyOptions
from metatd.io.taxonomies.codes import (
    are_serial_numbers,
    has_digit,
    is_code,
    mostly,
    nest_by_chance,
    parents_by_prefix,
)
from metatd.io.taxonomies.languages import Translations, set_translations_aside
from metatd.io.taxonomies.layouts import TableClasses
from metatd.io.taxonomies.levels import is_level_above, read_levels
from metatd.io.taxonomies.table import DETAIL_ROLES, Column, ColumnRoles, TaxonomyTable

# A table has the first layout that fits it.
_LAYOUT_READERS: list[tuple[str, Callable[[ColumnRoles], TableClasses | None]]] = [
    ("outline", layouts.read_nested),
    ("parents", layouts.read_parents),
    ("parents", layouts.read_children),
    ("paths", layouts.read_paths),
    ("outline", layouts.read_outline),
    ("levels", read_levels),
    ("prefix", layouts.read_prefixes),
    ("flat", layouts.read_flat),
]

_UNSPLIT_LINE = re.compile(r"[\t{}<]|\w: |\w=|\S  +\S|^\S*\d\S* \S")
_SCIENTIFIC_NOTATION = re.compile(r"\d([.,]\d+)?E\+\d+")
_FEW_ROWS = 10  # So short a list is taken in at a glance, and is often flat.
_MAX_COMPARED_COLUMNS = 40  # The advice compares every pair of columns.

_Advice = tuple[str, str]  # Flags, and what in the cells speaks for them.


def read_table(table: TaxonomyTable, options: TaxonomyOptions) -> TaxonomyBuilder:
    translation_sets = set_translations_aside(table, options)
    roles = ColumnRoles(table, options)
    classes = _read_first_fitting_layout(roles)
    builder = classes.builder
    if builder.layout == "flat" and options.layout is None:
        builder.flat_warning = _flat_warning(roles)
    _warn_of_odd_classes(roles, classes)
    _add_details(table, classes)
    _warn_of_skipped_rows(table, classes)
    for translations in translation_sets:
        _add_translations(translations, classes)
    if options.language and not builder.language:
        builder.warnings.append(
            "no heading states a language, so there is no use for --taxonomy-language. "
            "--taxonomy-name chooses the column of names"
        )
    return builder


def _requested_layout(options: TaxonomyOptions) -> str | None:
    if options.layout:
        return options.layout
    if options.level:
        return "levels"
    return "parents" if options.parent else None


def _read_first_fitting_layout(roles: ColumnRoles) -> TableClasses:
    requested = _requested_layout(roles.options)
    for layout, read in _LAYOUT_READERS:
        classes = read(roles) if requested in (None, layout) else None
        if classes is None:
            continue
        skipped = classes.row_ids.count("")
        explains_little = skipped > max(_FEW_ROWS, len(classes.row_ids) / 2)
        if layout == "levels" and not requested and explains_little:
            break  # The guess was wrong.
        classes.builder.layout = layout
        return classes
    raise InputError(_unknown_layout_message(roles.table, requested))


def _add_details(table: TaxonomyTable, classes: TableClasses) -> None:
    """Gives each class the synonyms, notes and URI in its row."""
    synonym_columns = table.with_role("synonyms")
    note_columns = table.with_role("notes", "description")
    uris = next(filter(_holds_uris, table.columns), None)
    for row, id in enumerate(classes.row_ids):
        if not id:
            continue
        entry = classes.builder.entries[id]
        for column in synonym_columns:
            entry.synonyms += filter(None, map(str.strip, re.split(r"[|;\n]", column.cells[row])))
        for column in note_columns:
            if column.cells[row] not in ("", entry.name):
                entry.notes.append(column.cells[row])
        if uris and not entry.uri:
            entry.uri = uris.cells[row].strip("<>")


def _holds_uris(column: Column) -> bool:
    return mostly(sum("://" in value for value in column.values), len(column.values))


def _add_translations(translations: Translations, classes: TableClasses) -> None:
    builder, row_ids = classes
    language, names = next(iter(translations.items()))
    entries = [(row, builder.entries[id]) for row, id in enumerate(row_ids) if id]
    entries = [(row, entry) for row, entry in entries if entry.name == names.cells[row]]
    if 2 * sum(bool(entry.name) for _, entry in entries) <= sum(map(bool, names.cells)):
        return  # These columns hold notes, or the names of a higher level.
    builder.language = builder.language or language
    for row, entry in entries:
        for tag, column in translations.items():
            if column.cells[row]:
                entry.translations[tag] = column.cells[row]
        entry.name = entry.name or next(iter(entry.translations.values()), "")
        entry.synonyms += [name for name in entry.translations.values() if name != entry.name]


def _warn_of_odd_classes(roles: ColumnRoles, classes: TableClasses) -> None:
    """Signs that the wrong columns were taken, or that the file is damaged."""
    builder, row_ids = classes
    names = [entry.name for entry in builder.entries.values() if entry.name]
    code_like = [name for name in names if is_code(name) and has_digit(name)]
    if 2 * len(code_like) > len(names) and not roles.named_name:
        warning = f"the names look like codes: {quote_list(code_like, 3)}"
        for column in roles.table.columns:
            if 2 * sum(not is_code(value) for value in column.values) > len(row_ids):
                warning += f". --taxonomy-name {quote(column.heading)} has words"
                break
        builder.warnings.append(warning)

    if damaged := list(filter(_SCIENTIFIC_NOTATION.fullmatch, builder.entries)):
        builder.warnings.append(
            f"a spreadsheet seems to have turned {plural(len(damaged), 'code')} into numbers: "
            f"{quote_list(damaged, 3)}. Use a copy that no spreadsheet has saved"
        )

    if builder.layout in ("outline", "prefix", "flat"):
        # So far, a synonym can only be the name in a second row with the same id.
        clashing = [id for id, entry in builder.entries.items() if entry.synonyms]
        if clashing:
            builder.warnings.append(
                f"{plural(len(clashing), 'id')} with several names became one class each: "
                f"{quote_list(clashing)}. If they are not the ids, name those with --taxonomy-id"
            )


def _warn_of_skipped_rows(table: TaxonomyTable, classes: TableClasses) -> None:
    skipped = ExampleCounter()
    for row, id in enumerate(classes.row_ids):
        # Nothing is lost with a row that holds only its serial number.
        if not id and any(column.cells[row] for column in table.columns if not column.counts_rows):
            skipped.add(str(table.row_numbers[row]))
    if skipped.count:
        warning = f"passed over {plural(skipped.count, 'row')} with no class: {skipped}"
        if skipped.count > max(_FEW_ROWS, len(classes.row_ids) / 5):
            warning += ". If the ids are in another column, name it with --taxonomy-id"
        classes.builder.warnings.append(warning)


def _flat_warning(roles: ColumnRoles) -> str:
    """Why a list that came out flat may not be. It is empty if nothing suggests a hierarchy."""
    confirm = "--taxonomy-layout flat says that this is right"
    if flags := _likely_flags(roles.table):
        return f"no class has a parent. {confirm}. These flags fit its cells:{flags}"
    ids = layouts.flat_id_column(roles)
    assert ids is not None
    if ids.holds_codes:
        are_uris = any("://" in id for id in ids.values)
        if not are_uris and len(ids.values) >= _FEW_ROWS and not are_serial_numbers(ids.values):
            return (
                f"no code extends another, so the list is flat. {confirm}. If the upper levels "
                "are in another file, add it with a second --taxonomy"
            )
    elif 2 * sum(bool(_UNSPLIT_LINE.search(id)) for id in ids.values) > len(ids.values):
        return (
            f"each whole line became a class, such as {quote_list(ids.cells, 2)}. {confirm}. "
            "Otherwise save it as a table with columns for id, parent and name"
        )
    return ""


def _unknown_layout_message(table: TaxonomyTable, requested: str | None) -> str:
    if requested:
        problem = f"Cannot read {table.origin} as {quote(requested)}"
    else:
        problem = f"The layout of {table.origin} is not plain"
    if flags := _likely_flags(table):
        return f"{problem}. Its columns are {table.headings()}. These flags fit its cells:{flags}"
    return (
        f"{problem}. Its columns are {table.headings()}, and no hierarchy shows in them. "
        "Name the column of ids with --taxonomy-id, and any of parents with --taxonomy-parent; "
        "or give --taxonomy-level for each level's column, top first."
    )


def _likely_flags(table: TaxonomyTable) -> str:
    """A line for each set of flags that would give a hierarchy, and that the cells bear out."""
    columns = [
        column
        for column in table.columns
        if column.values and column.role not in (*DETAIL_ROLES, "serial") and not column.holds_prose
    ][:_MAX_COMPARED_COLUMNS]
    advice = [*_parent_advice(columns), *_prefix_advice(columns), *_level_advice(columns)]
    return "".join(f"\n  {flags}  # {reason}" for flags, reason in advice)


def _flag(option: str, column: Column) -> str:
    return f"--taxonomy-{option} {shlex.quote(column.heading)}"


def _parent_advice(columns: list[Column]) -> Iterator[_Advice]:
    for ids in columns:
        if not ids.is_key or 2 * len(ids.values) <= len(ids.cells):
            continue
        for parents in columns:
            rows = zip(ids.cells, parents.cells, strict=True)
            references = sum(parent != id and parent in ids.values for id, parent in rows)
            are_listed = mostly(len(parents.values & ids.values), len(parents.values))
            if 2 * references >= len(ids.values) and are_listed:
                yield f"{_flag('id', ids)} {_flag('parent', parents)}", f"{parents} refers to {ids}"


def _prefix_advice(columns: list[Column]) -> Iterator[_Advice]:
    for ids in columns:
        if not ids.holds_codes:
            continue
        codes = [cell for cell in dict.fromkeys(ids.cells) if cell]
        parents = parents_by_prefix(codes)
        if 5 * len(parents) >= len(codes) and not nest_by_chance(codes, parents):
            reason = f"{len(parents):,} of its {len(ids.values):,} codes extend another"
            yield f"{_flag('id', ids)} --taxonomy-layout prefix", reason


def _level_advice(columns: list[Column]) -> Iterator[_Advice]:
    most_values = max((len(column.values) for column in columns), default=0)
    for of_codes in (True, False):
        alike = [
            column
            for column in columns
            if column.holds_codes == of_codes and len(column.values) > 1
        ]
        # From the leaf up, so that a column which divides the rows some other way stays out.
        alike.sort(key=lambda column: (-len(column.values), column.role != "id"))
        levels: list[Column] = []
        for column in alike:
            if not levels or _could_be_next_level_up(column, levels[0]):
                levels.insert(0, column)
        if len(levels) > 1 and mostly(len(levels[-1].values), most_values):
            sizes = ", ".join(f"{len(column.values):,}" for column in levels)
            yield " ".join(_flag("level", column) for column in levels), f"they have {sizes} values"


def _could_be_next_level_up(column: Column, lower: Column) -> bool:
    if not column.is_full or 2 * len(column.values) > len(lower.values):
        return False
    # A level's rows stand together. A check digit or a flag changes from row to row.
    stands_in_runs = sum(1 for _ in groupby(column.cells)) <= 2 * len(column.values)
    return is_level_above(column, lower) and (column.role in ("group", "level") or stands_in_runs)
