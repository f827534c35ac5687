"""The judge's tests for what a reading leaves unused: rows, columns, marks or spelling."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import compress, pairwise, product

from metatd.core.messages import quote, quote_list
from metatd.io.taxonomies.codes import is_code, mostly, sample_of, shape_of
from metatd.io.taxonomies.doubts import POSSIBLE, SLIPS, Doubt, unused_columns
from metatd.io.taxonomies.headings import DETAIL_ROLES
from metatd.io.taxonomies.table import TaxonomyTable, is_note
from metatd.io.taxonomies.trees import Tree, count_votes

_MARKS = re.compile(r"[\W_]+")
_MARKED_HEADING = re.compile(r"[-–—_#*=+>•]+ ?[^\W\d].*|.*[^\W\d]:")


def _no_id_is_passed_over(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    """Even one row with an id like the others is a class, which labels may name."""
    lost = [row for row, id in enumerate(tree.row_ids) if not id]
    for column in tree.reading.columns if lost else ():
        ids = [column.cells[row] for row in tree.sampled_rows]
        if not (column.holds_codes and mostly(sum(id in tree.entries for id in ids), len(ids))):
            continue
        shapes = set(map(shape_of, ids))
        cells = (column.cells[row] for row in lost)
        missed = [cell for cell in cells if shape_of(cell) in shapes and cell not in tree.entries]
        if any(missed):
            yield Doubt(POSSIBLE, f"ids in {column} would be left out: {quote_list(missed, 3)}")
            return


def _no_heading_is_passed_over(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    """Between the classes, a row with a name and no id may head those after it.

    Not so if it is marked as a note, or if the file states every row's place.
    """
    if tree.reading.is_complete or all(tree.row_ids):
        return
    worded = [column for column in table.columns if column.role not in DETAIL_ROLES]
    headings = []
    for row, (id, next_id) in enumerate(pairwise(tree.row_ids)):
        if next_id and not id:
            cells = (column.cells[row] for column in worded if column.cells[row] in column.values)
            text = " ".join(cells)
            if any(map(str.isalpha, text)) and not is_note(text):
                headings.append((row, text))
    if any(row > min(tree.rows.values()) for row, _ in headings):
        texts = quote_list((text for _, text in headings), 3)
        yield Doubt(POSSIBLE, f"rows that may be headings or classes would be left out: {texts}")


def _spelling_is_used(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    """A top class whose id extends another's, and whose name is like it, belongs below that."""
    tops = tree.levels[0]
    # Marks may pad the upper codes, or be written on only some levels.
    unmarked = {_MARKS.sub("", id): id for id in tops}
    starts = {}
    for id in filter(is_code, sample_of(tops, 600)):
        start = next(filter(tree.entries.__contains__, _prefixes(id)), None)
        if start := start or next(
            filter(None, map(unmarked.get, _prefixes(_MARKS.sub("", id)))), None
        ):
            starts[id] = start
    distinct = list(dict.fromkeys(starts.values()))
    next_start = dict(pairwise([*distinct, *distinct[:1]]))
    votes = count_votes(
        (tree.name(id), tree.name(start), tree.name(next_start[start]))
        for id, start in starts.items()
    )
    if votes.are_clear and not tree.reading.is_complete:
        id, start = next(iter(starts.items()))
        yield Doubt(POSSIBLE, f"{quote(id)} extends {quote(start)}, and would not be below it")


def _prefixes(code: str) -> Iterator[str]:
    """The longest first."""
    return (code[:length] for length in range(min(len(code), 20) - 1, 0, -1))


def _no_level_is_left_out(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    """A column that divides siblings into groups may be a level.

    A flag does so too. But its values do not stand in runs, and they recur in every family.
    """
    columns = [
        column
        for column in unused_columns(tree, table)
        if 1 < len(column.values) < len(tree.rows) / 1.5 and column.cells[0]
        if column.forms_groups and (column.is_full or column.is_key)
        if not (column.holds_facts or column.says_depths)
    ]
    paths = {row: tree.path_up(tree.row_ids[row])[::-1] for row in tree.sampled_rows if columns}
    for column, level in product(columns, range(len(tree.levels))):
        if level == 0 and not column.stands_in_runs:
            continue
        rows = [row for row in paths if len(paths[row]) > level]
        members = {(column.repeated_down[row], *paths[row][: level + 1]) for row in rows}
        groups = {member[:-1] for member in members}
        if (1 - SLIPS) * len(members) > len({member[1:] for member in members}):
            continue  # It changes within a class of this level.
        families = {group[1:] for group in groups}
        lie_in_families = mostly(len({group[0] for group in groups}), len(groups))
        is_number = all(value.isdigit() for value in column.values)
        if is_number and not all(member[-1].startswith(member[0][0]) for member in members):
            continue  # A year or a rank.
        if lie_in_families and 1.5 * len(families) < len(groups) < len(members) / 1.5:
            yield Doubt(POSSIBLE, f"{column} groups the classes, and would go unused")
            return


def _no_row_heads_its_siblings(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    """If a column is empty in just one row of each family, that may be the family's own row."""
    columns = [c for c in unused_columns(tree, table) if len(c.filled) < len(c.cells)]
    for column in columns:
        heads = []
        families = 0
        for children in sample_of(list(tree.children.values()), 200):
            ids = [id for id in children if id in tree.rows]
            empty = [id for id in ids if column.cells[tree.rows[id]] not in column.values]
            if len(ids) - len(empty) > 1:
                families += 1
                heads += empty if empty == ids[:1] else []
        if len(heads) > 2 and 2 * len(heads) > families:
            examples = quote_list(heads, 3)
            yield Doubt(POSSIBLE, f"{column} may be a level below rows such as {examples}")
            return


def _flat_list_has_no_headings(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    """Upper levels are often set off by a mark, or by capitals from the first row on."""
    if tree.parents:
        return
    ids = list(filter(None, tree.row_ids[:20_000]))
    for texts in (list(map(tree.name, ids)), ids):
        are_capitals = [text.isupper() and len(text) > 5 and not is_code(text) for text in texts]
        are_marked = [bool(_MARKED_HEADING.fullmatch(text)) for text in texts]
        for are_set_off in (are_marked, are_capitals if are_capitals[0] else []):
            runs = sum(this and not following for this, following in pairwise(are_set_off))
            if runs > max(2, SLIPS * len(texts)) and 2 * sum(are_set_off) < len(texts):
                yield Doubt(
                    POSSIBLE,
                    f"rows such as {quote_list(compress(texts, are_set_off), 2)} may head those "
                    "after them. If they do, add a column of levels or of parents",
                )
                return


def _flat_list_has_no_groups(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    """In any order of the rows, a column is a level if it goes with the starts of the ids."""
    if tree.parents:
        return
    ids = [tree.row_ids[row] for row in tree.sampled_rows]
    for column in unused_columns(tree, table):
        if column.holds_facts or not column.is_full or not column.forms_groups:
            continue
        cells = [column.cells[row] for row in tree.sampled_rows]
        if 2 * max(Counter(cells).values()) > len(cells):
            continue  # A rule and its exceptions.
        for length in range(1, 7):
            starts = [id[:length] for id in ids]
            pairs = len(set(zip(starts, cells, strict=True)))
            if 2 < len(set(cells)) <= pairs < len(ids) / 3 and mostly(len(set(starts)), pairs):
                yield Doubt(POSSIBLE, f"{column} groups the codes by their starts, and is unused")
                return


def _names_go_with_ids(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    """Two columns of words may be two lists, unless a heading or a likeness pairs them."""
    columns = tree.reading.columns
    if tree.parents or len(columns) != 2 or any(c.role or c.holds_codes for c in columns):
        return
    ids = [tree.row_ids[row] for row in tree.sampled_rows]
    pairs = zip(ids, [*ids[len(ids) // 2 :], *ids], strict=False)
    if not count_votes((tree.name(id), id, other) for id, other in pairs).are_clear:
        yield Doubt(POSSIBLE, f"nothing shows that {columns[1]} names the ids in {columns[0]}")


TESTS_OF_UNUSED_STRUCTURE = (
    _no_id_is_passed_over,
    _no_heading_is_passed_over,
    _spelling_is_used,
    _no_level_is_left_out,
    _no_row_heads_its_siblings,
    _flat_list_has_no_headings,
    _flat_list_has_no_groups,
    _names_go_with_ids,
)
