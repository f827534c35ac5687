"""Weighing the readings of a table. The judge knows no layout: it sees only trees and columns.

Each test may raise a *doubt*. Some look at one reading alone, and then the readings are compared:
one that lacks what a credible rival has found leaves structure unused. A reading is the clear
winner if it is left with no doubt, and every other such reading has the same classes.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import median_low

from metatd.core.messages import plural, quote, quote_list
from metatd.io.cells import PATH_SEPARATOR
from metatd.io.taxonomies.codes import has_digit, is_code, mostly, sample_of, shape_of
from metatd.io.taxonomies.columns import is_outline
from metatd.io.taxonomies.doubts import LIKELY, POSSIBLE, REFUTED, SLIPS, Doubt, unused_columns
from metatd.io.taxonomies.proposals import Reading
from metatd.io.taxonomies.table import TaxonomyTable
from metatd.io.taxonomies.trees import Tree, are_alike
from metatd.io.taxonomies.unused_structure import TESTS_OF_UNUSED_STRUCTURE

_UNSPLIT_LINE = re.compile(r"[\t{}<]|\w: |\w=|\S  +\S|^\S*\d\S* \S")
_CODE_AND_MORE_CELLS = re.compile(r'[\w.-]*\d[\w.-]*[,;|\t]"?[^\W\d]{2}')
_STARTS_WITH_NUMBER = re.compile(r"\d[\d .]*[ ,;|]")
_SCIENTIFIC_NOTATION = re.compile(r"\d([.,]\d+)?E\+\d+")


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
    if unused <= SLIPS and extra <= SLIPS:
        return _doubt_of_ids(verdict, rival)
    # More structure is better, unless it nests rows that the file plainly puts side by side.
    if unused <= SLIPS and not _rules_out(rival, verdict):
        return None
    if extra <= SLIPS and not _rules_out(verdict, rival):
        text = f"another reading finds more structure for {_percent(unused)} of the rows"
        return Doubt(min(0.15 + 0.6 * unused + rival.weight / 2, 0.99), text)

    # They contradict each other. The names decide, or else what the file states, or their doubts.
    if tree.votes_against(rival.tree).are_clear:
        return None
    if rival.tree.votes_against(tree).are_clear:
        return Doubt(REFUTED, "the names fit their parents better in another reading")
    if _rules_out(rival, verdict) and unused <= SLIPS:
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
    has_all_rows = len(tree.rows) >= (1 - SLIPS) * len(other.rows)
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


def _rows_have_classes(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    lost = [row for row, id in enumerate(tree.row_ids) if not id]
    text = f"{plural(len(lost), 'row')} of {len(tree.row_ids):,} would have no class"
    if not tree.entries:
        yield Doubt(2 * REFUTED, text)
    elif len(lost) > max(10, len(tree.row_ids) / 2):
        yield Doubt(REFUTED, text)
    elif len(lost) > SLIPS * len(tree.row_ids) and not tree.reading.is_declared:
        # A note has no code. A row with a code of its own elsewhere is a class that was missed.
        for column in unused_columns(tree, table):
            codes = {column.cells[row] for row in lost} & column.values
            is_classy = column.holds_codes and not (column.counts_rows or column.says_depths)
            if is_classy and 2 * len(codes) > len(lost) > 1:
                yield Doubt(LIKELY, f"{text}, though they have codes in {column}")
                return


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
    worded = [column for column in unused_columns(tree, table) if column.holds_words]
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
    for column in unused_columns(tree, table):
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
        if is_related and len(orphans + clashing) > SLIPS * len(tree.sampled_rows):
            examples = quote_list(orphans + clashing, 3)
            yield Doubt(POSSIBLE, f"the levels in {column} do not fit the places of {examples}")


def _levels_lie_apart(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    """Rows that an outline puts on different levels must not all end up equally deep."""
    for column in unused_columns(tree, table):
        depths = column.numbered_depths if column.says_depths else None
        if depths and is_outline(depths) and len(tree.levels) > 1:
            by_level: dict[int | None, list[int]] = {}
            for row in tree.sampled_rows:
                by_level.setdefault(depths[row], []).append(len(tree.path_up(tree.row_ids[row])))
            if len(set(map(median_low, by_level.values()))) <= len(by_level) / 2:
                yield Doubt(LIKELY, f"rows of different levels in {column} would be equally deep")


def _columns_agree(tree: Tree, table: TaxonomyTable) -> Iterator[Doubt]:
    """A column that names most rows' ancestor on some level must name that of all."""
    columns = [column for column in unused_columns(tree, table) if column.holds_codes]
    paths = {row: tree.path_up(tree.row_ids[row])[::-1] for row in tree.sampled_rows if columns}
    for column in columns:
        for level in range(min(len(tree.levels) - 1, 3)):
            rows = [row for row in paths if len(paths[row]) > level + 1 and column.cells[row]]
            clashing = [row for row in rows if paths[row][level] != column.cells[row]]
            if SLIPS * len(rows) < len(clashing) <= 0.4 * len(rows):
                row = clashing[0]
                yield Doubt(
                    REFUTED,
                    f"{quote(tree.row_ids[row])} would be under {quote(paths[row][level])}, "
                    f"though {column} says {quote(column.cells[row])}",
                )
                return


_Test = Callable[[Tree, TaxonomyTable], Iterator[Doubt]]
_TESTS_OF_CLASSES: tuple[_Test, ...] = (
    _rows_have_classes,
    _ids_look_like_ids,
    _names_look_like_names,
    _guesses_are_borne_out,
)
_TESTS_OF_LINKS: tuple[_Test, ...] = (
    _levels_divide,
    _one_class_to_a_row,
    _tops_are_alike,
    _order_agrees,
    _depths_agree,
    _levels_lie_apart,
    _columns_agree,
    *TESTS_OF_UNUSED_STRUCTURE,
)
