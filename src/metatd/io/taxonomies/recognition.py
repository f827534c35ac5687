"""Reading a table: the layouts propose, the judge weighs, and a clear winner is taken."""

import re
from collections.abc import Callable, Iterator

from metatd.core.errors import InputError
from metatd.core.messages import ExampleCounter, plural, quote, quote_list
from metatd.io.taxonomies import links, prefixes
from metatd.io.taxonomies.builder import TaxonomyBuilder, TaxonomyOptions
from metatd.io.taxonomies.choices import Choice, UnclearTaxonomyError
from metatd.io.taxonomies.codes import is_code, mostly
from metatd.io.taxonomies.judge import Verdict, compare, examine
from metatd.io.taxonomies.languages import Translations, set_translations_aside
from metatd.io.taxonomies.level_search import propose_levels
from metatd.io.taxonomies.numbering import are_serial_numbers
from metatd.io.taxonomies.outlines import propose_outlines
from metatd.io.taxonomies.paths import propose_paths
from metatd.io.taxonomies.proposals import ColumnRoles, Reading
from metatd.io.taxonomies.table import TaxonomyTable

# Those that may find declared structure come first. Of equal readings, the first is taken.
_PROPOSERS: list[tuple[str, Callable[[ColumnRoles], Iterator[Reading]]]] = [
    ("outline", links.propose_nested),
    ("parents", links.propose_headed_parents),
    ("parents", links.propose_children),
    ("paths", propose_paths),
    ("prefix", prefixes.propose_patents),
    ("parents", links.propose_unheaded_parents),
    ("paths", prefixes.propose_tree_numbers),
    ("levels", propose_levels),
    ("outline", propose_outlines),
    ("prefix", prefixes.propose_prefixes),
    ("flat", prefixes.propose_flat),
]
_FEW_ROWS = 10  # So short a list is taken in at a glance, and is often flat.


def read_table(table: TaxonomyTable, options: TaxonomyOptions) -> TaxonomyBuilder:
    if ids := table.named(options.id, "--taxonomy-id"):
        ids.take_as_ids()
    translation_sets = set_translations_aside(table, options)
    reading = _choose(ColumnRoles(table, options))
    builder = reading.builder
    builder.layout = reading.flags.layout or ""
    _report_odd_rows(table, reading, options)
    _add_details(table, reading)
    for translations in translation_sets:
        _add_translations(translations, reading)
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


def _choose(roles: ColumnRoles) -> Reading:
    table = roles.table
    requested = _requested_layout(roles.options)
    verdicts: list[Verdict] = []
    for layout, propose in _PROPOSERS:
        if requested not in (None, layout):
            continue
        if layout == "flat" and verdicts and not compare(verdicts)[0].doubts:
            continue  # It could not win.
        if layout in ("outline", "prefix") and any(map(_leaves_no_room, verdicts)):
            continue
        for reading in propose(roles):
            verdict = examine(reading, table)
            if reading.is_declared and (requested or not verdict.doubts):
                return reading
            if reading.is_declared:
                raise _unclear([verdict], table)
            verdicts.append(verdict)

    if requested and not verdicts:
        raise InputError(
            f"Cannot read {table.origin} as {quote(requested)}. Its columns are "
            f"{table.headings()}. Name the ones to use, or leave out --taxonomy-layout."
        )
    ranked = compare(verdicts)
    # What the user's flags leave no choice in is not doubted.
    if ranked and (not ranked[0].doubts or (requested and len(ranked) == 1)):
        return ranked[0].reading
    raise _unclear(ranked, table)


def _leaves_no_room(verdict: Verdict) -> bool:
    """Several levels of stated links, with no doubt of them, leave nothing to order or spelling."""
    return verdict.reading.is_complete and not verdict.doubts and len(verdict.tree.levels) > 2


def _unclear(ranked: list[Verdict], table: TaxonomyTable) -> UnclearTaxonomyError:
    choices: list[Choice] = []
    for verdict in ranked:
        choice = Choice.of(verdict.tree, [doubt.text for doubt in verdict.doubts])
        is_new = not any(choice.has_same_tree(other) for other in choices)
        if choice.level_sizes and is_new and (not verdict.is_refuted or len(choices) < 2):
            choices.append(choice)
    return UnclearTaxonomyError(table.origin, choices, table.headings())


def _report_odd_rows(table: TaxonomyTable, reading: Reading, options: TaxonomyOptions) -> None:
    """Facts about single rows, which leave no doubt of the reading as a whole."""
    builder = reading.builder
    # Nothing is lost with a row that holds only its serial number.
    columns = [column for column in table.columns if not column.counts_rows]
    skipped = ExampleCounter()
    for row, id in enumerate(reading.row_ids):
        if not id and any(column.cells[row] for column in columns):
            skipped.add(str(table.row_numbers[row]))
    for row_number in table.footer:
        skipped.add(str(row_number))
    if skipped.count:
        builder.warnings.append(
            f"passed over {plural(skipped.count, 'row')} with no class: {skipped}"
        )

    # So far, a synonym can only be the name in a second row with the same id.
    clashing = [id for id, entry in builder.entries.items() if entry.synonyms]
    if clashing and builder.layout in ("outline", "prefix", "flat"):
        builder.warnings.append(
            f"{plural(len(clashing), 'id')} with several names became one class each: "
            f"{quote_list(clashing)}"
        )

    ids = builder.entries
    if builder.layout == "flat" and not options.layout and len(ids) >= _FEW_ROWS:
        codes = sum(is_code(id) and "://" not in id for id in ids)
        if mostly(codes, len(ids)) and not are_serial_numbers(ids):
            builder.flat_warning = (
                "no code extends another, so the list is flat. --taxonomy-layout flat says that "
                "this is right. If the upper levels are in another file, add it with a second "
                "--taxonomy"
            )


def _add_details(table: TaxonomyTable, reading: Reading) -> None:
    """Gives each class the synonyms, notes and URI in its row."""
    synonym_columns = table.with_role("synonyms")
    note_columns = table.with_role("notes", "description")
    uris = next((column for column in table.columns if column.holds_uris and column.is_key), None)
    if not (synonym_columns or note_columns or uris):
        return
    for row, id in enumerate(reading.row_ids):
        if not id:
            continue
        entry = reading.builder.entries[id]
        for column in synonym_columns:
            entry.synonyms += filter(None, map(str.strip, re.split(r"[|;\n]", column.cells[row])))
        for column in note_columns:
            if column.cells[row] not in ("", entry.name) and column not in reading.columns:
                entry.notes.append(column.cells[row])
        if uris and not entry.uri:
            entry.uri = uris.cells[row].strip("<>")


def _add_translations(translations: Translations, reading: Reading) -> None:
    builder = reading.builder
    language, names = next(iter(translations.items()))
    entries = [(row, builder.entries[id]) for row, id in enumerate(reading.row_ids) if id]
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
