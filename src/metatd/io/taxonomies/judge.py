"""Weighing the readings of a table. The judge knows no layout: it sees only trees and columns.

Each test may raise a *doubt*. Some look at one reading alone, and then the readings are compared:
one that lacks what a credible rival has found leaves structure unused. A reading is the clear
winner if it is left with no doubt, and every other such reading has the same classes.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise, product
from statistics import median_low
from typing import NamedTuple

from metatd.core.messages import plural, quote, quote_list
from metatd.io.cells import PATH_SEPARATOR
from metatd.io.taxonomies.codes import has_digit, is_code, mostly, sample_of, shape_of
from metatd.io.taxonomies.columns import Column, is_outline
from metatd.io.taxonomies.headings import DETAIL_ROLES
from metatd.io.taxonomies.proposals import Reading
from metatd.io.taxonomies.table import TaxonomyTable, is_note
from metatd.io.taxonomies.trees import Tree, are_alike, count_votes

# The weights of doubts. A refuted reading is no rival to the others.
POSSIBLE = 0.3
LIKELY = 0.5
REFUTED = 1.0

_SLIPS = 0.005  # Published lists have a few odd rows. Up to this share, they decide nothing.
_UNSPLIT_LINE = re.compile(r"[\t{}<]|\w: |\w=|\S  +\S|^\S*\d\S* \S")
_CODE_AND_MORE_CELLS = re.compile(r'[\w.-]*\d[\w.-]*[,;|\t]"?[^\W\d]{2}')
_MARKS = re.compile(r"[\W_]+")
_MARKED_HEADING = re.compile(r"[-–—_#*=+>•]+ ?[^\W\d].*|.*[^\W\d]:")
_STARTS_WITH_NUMBER = re.compile(r"\d[\d .]*[ ,;|]")
_SCIENTIFIC_NOTATION = re.compile(r"\d([.,]\d+)?E\+\d+")


class Doubt(NamedTuple):
    weight: float
    text: str


@dataclass(eq=False)
class Verdict:
    tree: Tree
    doubts: list[Doubt] = field(default_factory=list)

    @property
    def reading(self) -> Reading:
        return self.tree.reading

    @property
    def weight(self) -> float:
        return sum(doubt.weight for doubt in self.doubts)

    @property
    def is_refuted(self) -> bool:
        return any(doubt.weight >= REFUTED for doubt in self.doubts)


def examine(reading: Reading, table: TaxonomyTable) -> Verdict:
    """The doubts about one reading alone. No test questions the links that a file declares."""
    tree = Tree(reading)
    tests = _TESTS_OF_CLASSES
    if not reading.is_declared:
        if not tree.levels or sum(map(len, tree.levels)) < len(tree.entries):
            return Verdict(tree, [Doubt(2 * REFUTED, "it gives no tree")])
        tests += _TESTS_OF_LINKS
    return Verdict(tree, [doubt for test in tests for doubt in test(tree, table)])


def compare(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """With the doubts that rivals raise, and the best first. Equals keep their order."""
    rivals = [verdict for verdict in verdicts if not verdict.is_refuted]
    raised = {
        verdict: {
            rival: doubt
            for rival in rivals
            if rival is not verdict and (doubt := _doubt_from_rival(verdict, rival))
        }
        for verdict in verdicts
    }
    refuted = {v for v in verdicts if any(doubt.weight >= REFUTED for doubt in raised[v].values())}
    compared = []
    for verdict in verdicts:
        doubts = [
            doubt
            for rival, doubt in raised[verdict].items()
            if rival not in refuted or doubt.weight >= REFUTED
        ]
        compared.append(Verdict(verdict.tree, verdict.doubts + sorted(doubts)[-1:]))
    return sorted(compared, key=lambda verdict: round(verdict.weight, 3))


def _doubt_from_rival(verdict: Verdict, rival: Verdict) -> Doubt | None:
    tree = verdict.tree
    unused = rival.tree.share_missing_from(tree)
    extra = tree.share_missing_from(rival.tree)
    if unused <= _SLIPS and extra <= _SLIPS:
        return _doubt_of_ids(verdict, rival)
    # More structure is better, unless it nests rows that the file plainly puts side by side.
    if unused <= _SLIPS and not _rules_out(rival, verdict):
        return None
    if extra <= _SLIPS and not _rules_out(verdict, rival):
        text = f"another reading finds more structure for {_percent(unused)} of the rows"
        return Doubt(min(0.15 + 0.6 * unused + rival.weight / 2, 0.99), text)

    # They contradict each other. The names decide, or else what the file states, or their doubts.
    if tree.votes_against(rival.tree).are_clear:
        return None
    if rival.tree.votes_against(tree).are_clear:
        return Doubt(REFUTED, "the names fit their parents better in another reading")
    if _rules_out(rival, verdict) and unused <= _SLIPS:
        return Doubt(LIKELY, "it nests rows that another reading has on the same level")
    if _rules_out(verdict, rival) or (rival.weight > verdict.weight and unused < 10 * extra):
        return None
    text = f"another reading places {_percent(unused)} of the rows differently"
    return Doubt(POSSIBLE + (unused - extra) / 10, text)


def _rules_out(verdict: Verdict, rival: Verdict) -> bool:
    """Whether the file states each row's whole place in the one, and the rival adds only a guess.

    Levels above its top are another matter, since the file may state those elsewhere.
    """
    tree = verdict.tree
    other = rival.tree
    if not verdict.reading.is_complete or rival.reading.is_complete:
        return False
    has_all_rows = len(tree.rows) >= (1 - _SLIPS) * len(other.rows)
    return has_all_rows and len(tree.levels) > 1 and len(tree.levels[0]) <= len(other.levels[0])


def _doubt_of_ids(verdict: Verdict, rival: Verdict) -> Doubt | None:
    """Two readings by the same layout may differ only in their ids, which labels must match."""
    flags = verdict.reading.flags
    other = rival.reading.flags
    differ_in_ids = flags.id != other.id and flags == replace(other, id=flags.id)
    if (
        differ_in_ids
        and rival.weight <= verdict.weight
        and rival.tree.row_ids != verdict.tree.row_ids
    ):
        return Doubt(POSSIBLE, f"the ids could as well be in {quote(other.id)}")
    return None


def _percent(share: float) -> str:
    return f"{max(share, 0.01):.0%}"


def _unused_columns(tree: Tree, table: TaxonomyTable) -> list[Column]:
    return [
        column
        for column in table.columns
        if column.values
        and column not in tree.reading.columns
        and column.role not in (*DETAIL_ROLES, "serial", "status")
    ]


def _rows_have_classes(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    lost = [row for row, id in enumerate(tree.row_ids) if not id]
    text = f"{plural(len(lost), 'row')} of {len(tree.row_ids):,} would have no class"
    if not tree.entries:
        yield Doubt(2 * REFUTED, text)
    elif len(lost) > max(10, len(tree.row_ids) / 2):
        yield Doubt(REFUTED, text)
    elif len(lost) > _SLIPS * len(tree.row_ids) and not tree.reading.is_declared:
        # A note has no code. A row with a code of its own elsewhere is a class that was missed.
        for column in _unused_columns(tree, table):
            codes = {column.cells[row] for row in lost} & column.values
            is_classy = column.holds_codes and not (column.counts_rows or column.says_depths)
            if is_classy and 2 * len(codes) > len(lost) > 1:
                yield Doubt(LIKELY, f"{text}, though they have codes in {column}")
                return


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


def _ids_look_like_ids(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    ids = list(tree.entries)
    damaged = [id for id in ids if "E+" in id and _SCIENTIFIC_NOTATION.fullmatch(id)]
    if damaged:
        yield Doubt(
            POSSIBLE,
            f"a spreadsheet seems to have turned {plural(len(damaged), 'code')} into numbers: "
            f"{quote_list(damaged, 3)}. Use a copy that no spreadsheet has saved",
        )
    sample = sample_of(ids)
    unsplit = [id for id in sample if not is_code(id) and _UNSPLIT_LINE.search(id)]
    if not tree.parents and len(table.columns) == 1 and 2 * len(unsplit) > len(sample):
        yield Doubt(
            LIKELY,
            f"each whole line would be a class, such as {quote_list(unsplit, 2)}. If the lines "
            "have parts, save them as a table with columns for id, parent and name",
        )
    whole_rows = list(filter(_CODE_AND_MORE_CELLS.match, sample))
    if whole_rows and 2 * sum(map(is_code, sample)) > len(sample):
        yield Doubt(LIKELY, f"a whole row stands in the cell of an id: {quote_list(whole_rows, 2)}")


def _names_look_like_names(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    names = [tree.name(tree.row_ids[row]) for row in tree.sampled_rows]
    if tree.reading.is_declared or len(names) < 10:
        return
    codes = [name for name in names if is_code(name) and has_digit(name)]
    if len(names) < 4 * len(codes) < 3.6 * len(names):
        yield Doubt(POSSIBLE, f"many names would look like codes: {quote_list(codes, 3)}")
    numbered = [name for name in names if _STARTS_WITH_NUMBER.match(name)]
    if mostly(len(numbered), len(names)) and table.columns[0].heading == "1":
        yield Doubt(POSSIBLE, f"the names would start with numbers: {quote_list(numbered, 2)}")

    unnamed = [
        row
        for row, name in zip(tree.sampled_rows, names, strict=True)
        if not name or (is_code(name) and has_digit(name))
    ]
    worded = [column for column in _unused_columns(tree, table) if column.holds_words]
    if 2 * len(unnamed) < len(names):  # A description is no name for the few that have none.
        worded = [column for column in worded if column.role != "description"]
    unused_names = {column.cells[row] for column in worded for row in unnamed}
    if 50 * len(unnamed) > len(names) and 2 * len(unused_names) > len(unnamed) + 2:
        yield Doubt(LIKELY, f"many classes would have no name, though {worded[0]} has words")


def _guesses_are_borne_out(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    guessed = tree.reading.guessed
    if not guessed:
        return
    votes = tree.votes_for_parents(guessed)
    have_rows = all(tree.parents.get(id, id) in tree.rows for id in guessed)
    if votes.are_clear:
        # Things with the same grade or unit have like names too.
        if tree.reading.is_far_fetched and not have_rows:
            yield Doubt(LIKELY, tree.reading.guess)
        return
    # A group's name need not be like those of its members: `Asia`, and `Japan`.
    lead = (votes.ayes - votes.noes) / (sum(votes) + 10)
    is_refuted = tree.reading.is_far_fetched or (have_rows and votes.show_nothing)
    weight = REFUTED if is_refuted else LIKELY - lead / 10
    yield Doubt(weight, tree.reading.guess)


def _levels_divide(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    for id in sample_of(list(tree.parents)):
        code, above = (path.rpartition(PATH_SEPARATOR)[2] for path in (id, tree.parents[id]))
        is_padded_copy = above != code and above.rstrip("0") == code.rstrip("0")
        if is_padded_copy and above.startswith(code) and tree.parents[id] not in tree.rows:
            yield Doubt(REFUTED, f"{quote(code)} would be under its own copy, {quote(above)}")
            break
    last_steps = {id.rpartition(PATH_SEPARATOR)[2] for id in sample_of(list(tree.parents), 20_000)}
    doubled = [id for id in tree.levels[0] if is_code(id) and len(id) > 3 and id in last_steps]
    if 2 * len(doubled) > len(tree.levels[0]):
        yield Doubt(LIKELY, f"codes such as {quote_list(doubled, 2)} would be two classes each")
    for level in tree.levels:
        made_up = [id for id in level if id not in tree.rows]
        repeating = sum(_only_repeats(id, tree) for id in made_up)
        if repeating >= max(5, 0.98 * len(level)):
            yield Doubt(LIKELY, f"a level would only repeat the next: {quote_list(made_up, 2)}")
            return


def _only_repeats(id: str, tree: Tree) -> bool:
    children = tree.children.get(id, [])
    name = tree.name(id)
    is_named_code = name and not id.endswith(name)
    adds_nothing = is_named_code and all(tree.name(child) in ("", name) for child in children)
    return len(children) == 1 or bool(adds_nothing)


def _one_class_to_a_row(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    if len(tree.entries) > 3 * len(tree.row_ids) + 20:
        yield Doubt(REFUTED, f"{len(tree.row_ids):,} rows would give {len(tree.entries):,} classes")
    # So far, a synonym can only be a second name for the same id.
    clashing = [id for id, entry in tree.entries.items() if entry.synonyms]
    if clashing:  # A single row may have a short name and a full one.
        row_counts = Counter(tree.row_ids)
        clashing = [
            id for id in clashing if row_counts[id] != 1 or len(tree.entries[id].synonyms) > 1
        ]
    share = len(clashing) / max(len(tree.rows), 1)
    # Unless the file places each row, an id that recurs may be two classes, or a damaged code.
    if share > 0.05 or (not tree.reading.is_complete and _have_unlike_names(clashing, tree)):
        text = f"{plural(len(clashing), 'id')} with several names would be one class each"
        yield Doubt(POSSIBLE + share, f"{text}: {quote_list(clashing, 3)}")
        return
    for column in _unused_columns(tree, table):
        has_more_values = len(column.values) > 1.5 * len(tree.rows) + 3
        if has_more_values and not (column.counts_rows or column.holds_facts or column.holds_prose):
            yield Doubt(REFUTED, f"{column} tells rows apart that would share a class")
            return


def _have_unlike_names(ids: list[str], tree: Tree) -> bool:
    """Whether the names of any differ by more than their spelling."""
    return any(
        not are_alike(tree.name(id), synonym) for id in ids for synonym in tree.entries[id].synonyms
    )


def _tops_are_alike(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    """A top class that looks like those on lower levels has lost its parent, or is no class."""
    if len(tree.levels) < 2:
        return
    tops = tree.levels[0]
    alone = [id for id in tops if id not in tree.children]
    heads = {shape_of(id) for id in tops if id in tree.children}
    letters = [id for id in alone if is_code(id) and not has_digit(id)]
    if len(letters) > 2 and all(id[0].isdigit() for id in tops if id in tree.children):
        yield Doubt(LIKELY, f"nothing would be under {quote_list(letters)}")

    shapes = Counter(map(shape_of, sample_of(list(tree.parents), 20_000)))
    top_shapes = Counter(map(shape_of, tops))
    lost = [
        id for id in tops if is_code(id) and shapes[shape_of(id)] > 4 * top_shapes[shape_of(id)]
    ]
    links = sample_of(list(tree.parents.items()))
    goes_by_spelling = 2 * sum(
        id[:2] == parent[:2] or id.startswith(parent) for id, parent in links
    ) > len(links)
    has_levels = tree.reading.is_complete or not goes_by_spelling
    are_unlike_other_tops = len(lost) > 2 and len(top_shapes) > 1 and not has_levels
    if are_unlike_other_tops and 10 * sum(map(tree.size, lost)) > len(tree.rows):
        yield Doubt(POSSIBLE, f"codes like those below would be at the top: {quote_list(lost, 3)}")

    strays = [id for id in alone if shape_of(id) not in heads and shape_of(id) not in shapes]
    strays = [id for id in strays if " " in id and (has_digit(id) or id.count(" ") > 2)]
    if strays and len(strays) == len(alone) and len(tops) - len(alone) > 1:
        yield Doubt(
            POSSIBLE, f"unlike all others, {quote_list(strays, 3)} would be alone at the top"
        )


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


def _order_agrees(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    """Where most rows stand below their parent, the others need names that bear theirs out."""
    ids = list(filter(None, tree.row_ids[:20_000]))
    linked = [row for row in range(1, len(ids)) if tree.parents.get(ids[row]) in tree.rows]
    away = [ids[row] for row in linked if tree.parents[ids[row]] not in tree.path_up(ids[row - 1])]
    if (
        len(linked) > 2 * len(away) > 0.04 * len(linked)
        and tree.votes_for_parents(away).show_nothing
    ):
        yield Doubt(LIKELY, f"rows such as {quote_list(away, 3)} stand far from their parents")


def _depths_agree(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    """Level numbers and marks must rise from parent to child, and be least at the top."""
    for column in table.columns:
        depths = column.marked_depths or (column.numbered_depths if column.says_depths else None)
        if not depths:
            continue
        top_depth = min(depth for depth in depths if depth is not None)
        agreeing = 0
        clashing = []
        orphans = []
        for row in tree.sampled_rows:
            id = tree.row_ids[row]
            depth = depths[row]
            parent_row = tree.rows.get(tree.parents.get(id, ""))
            parent_depth = None if parent_row is None else depths[parent_row]
            if id not in tree.parents and depth != top_depth:
                orphans.append(id)
            elif depth is not None and parent_depth is not None and depth != top_depth:
                agreeing += depth > parent_depth
                clashing += [id] * (depth <= parent_depth)
        is_related = agreeing >= 4 * len(clashing)  # If not, it is the level of something else.
        if is_related and len(orphans + clashing) > _SLIPS * len(tree.sampled_rows):
            examples = quote_list(orphans + clashing, 3)
            yield Doubt(POSSIBLE, f"the levels in {column} do not fit the places of {examples}")


def _levels_lie_apart(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    """Rows that an outline puts on different levels must not all end up equally deep."""
    for column in _unused_columns(tree, table):
        depths = column.numbered_depths if column.says_depths else None
        if depths and is_outline(depths) and len(tree.levels) > 1:
            by_level: dict[int | None, list[int]] = {}
            for row in tree.sampled_rows:
                by_level.setdefault(depths[row], []).append(len(tree.path_up(tree.row_ids[row])))
            if len(set(map(median_low, by_level.values()))) <= len(by_level) / 2:
                yield Doubt(LIKELY, f"rows of different levels in {column} would be equally deep")


def _columns_agree(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    """A column that names most rows' ancestor on some level must name that of all."""
    columns = [column for column in _unused_columns(tree, table) if column.holds_codes]
    paths = {row: tree.path_up(tree.row_ids[row])[::-1] for row in tree.sampled_rows if columns}
    for column in columns:
        for level in range(min(len(tree.levels) - 1, 3)):
            rows = [row for row in paths if len(paths[row]) > level + 1 and column.cells[row]]
            clashing = [row for row in rows if paths[row][level] != column.cells[row]]
            if _SLIPS * len(rows) < len(clashing) <= 0.4 * len(rows):
                row = clashing[0]
                yield Doubt(
                    REFUTED,
                    f"{quote(tree.row_ids[row])} would be under {quote(paths[row][level])}, "
                    f"though {column} says {quote(column.cells[row])}",
                )
                return


def _no_level_is_left_out(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    """A column that divides siblings into groups may be a level.

    A flag does so too. But its values do not stand in runs, and they recur in every family.
    """
    columns = [
        column
        for column in _unused_columns(tree, table)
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
        if (1 - _SLIPS) * len(members) > len({member[1:] for member in members}):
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
    columns = [c for c in _unused_columns(tree, table) if len(c.filled) < len(c.cells)]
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
            if runs > max(2, _SLIPS * len(texts)) and 2 * sum(are_set_off) < len(texts):
                yield Doubt(
                    POSSIBLE,
                    f"rows such as {quote_list(compress(texts, are_set_off), 2)} may head those "
                    "after them. If they do, add a column of levels or of parents",
                )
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


def _flat_list_has_no_groups(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    """In any order of the rows, a column is a level if it goes with the starts of the ids."""
    if tree.parents:
        return
    ids = [tree.row_ids[row] for row in tree.sampled_rows]
    for column in _unused_columns(tree, table):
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


_Test = Callable[[Tree, TaxonomyTable], Iterator[Doubt]]
_TESTS_OF_CLASSES: tuple[_Test, ...] = (
    _rows_have_classes,
    _ids_look_like_ids,
    _names_look_like_names,
    _guesses_are_borne_out,
)
_TESTS_OF_LINKS: tuple[_Test, ...] = (
    _no_id_is_passed_over,
    _no_heading_is_passed_over,
    _levels_divide,
    _one_class_to_a_row,
    _tops_are_alike,
    _spelling_is_used,
    _order_agrees,
    _depths_agree,
    _levels_lie_apart,
    _columns_agree,
    _no_level_is_left_out,
    _no_row_heads_its_siblings,
    _flat_list_has_no_headings,
    _flat_list_has_no_groups,
    _names_go_with_ids,
)
