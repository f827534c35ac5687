"""A *reading* of a table, which a layout proposes and the judge weighs, and what layouts share."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from metatd.core.caching import cached_property
from metatd.core.errors import InputError
from metatd.data.taxonomy import Entry
from metatd.io.taxonomies.builder import TaxonomyBuilder, TaxonomyOptions
from metatd.io.taxonomies.codes import is_footnote, mostly, sample_of
from metatd.io.taxonomies.columns import Column
from metatd.io.taxonomies.headings import subject_of, words_of
from metatd.io.taxonomies.table import TaxonomyTable

_AFTER_ID = re.compile(r"\.?\s+(?:[-–—:]\s+)?|:\s+")


@dataclass(eq=False)
class Reading:
    builder: TaxonomyBuilder  # The tree.
    row_ids: list[str]  # The id of each row's class, or "" for a row with none.
    flags: TaxonomyOptions  # They choose this reading.
    columns: list[Column]  # Those that it used.
    # The file says in so many words that this is its structure, and no guess overrides that.
    is_declared: bool = False
    # The file gives each row's whole place, so a link that is not here contradicts it.
    is_complete: bool = False
    # The classes whose parents are a mere guess, which their names must bear out, and why.
    guessed: Collection[str] = field(default=(), repr=False)
    guess: str = ""
    is_far_fetched: bool = False  # Unless the names bear it out, it is not even worth a question.

    def with_ids_from(self, ids: Column, table: TaxonomyTable) -> "Reading":
        """Renames each row's class, so far known by its path, to the id in that row."""
        id_of_path: dict[str, str] = {}
        rows = list(zip(self.row_ids, ids.cells, strict=True))
        namesakes = [
            row
            for row, (path, id) in enumerate(rows)
            if path and id and id_of_path.setdefault(path, id) != id
        ]
        if len(namesakes) > len(rows) / 50:
            path, id = rows[namesakes[0]]
            raise InputError(
                f"{table.origin}, row {table.row_numbers[namesakes[0]]}: the ids "
                f"{id_of_path[path]!r} and {id!r} have the same path. Name every level, the last "
                "one too, with --taxonomy-level."
            )
        self.builder.rename(id_of_path)
        row_ids = [id_of_path.get(path, path) for path in self.row_ids]
        for row in namesakes:  # A few siblings may share a name.
            sibling = self.builder.entries[row_ids[row]]
            row_ids[row] = ids.cells[row]
            self.builder.add_entry(row_ids[row], Entry(sibling.name, sibling.parents))
        self.builder.how += f", ids in {ids}"
        return replace(
            self,
            row_ids=row_ids,
            flags=replace(self.flags, id=table.name_of(ids)),
            columns=[*self.columns, ids],
        )


@dataclass
class ColumnRoles:
    """The columns that the user named, and the likeliest ones for ids and for names."""

    table: TaxonomyTable
    options: TaxonomyOptions

    @cached_property
    def named_id(self) -> Column | None:
        return self.table.named(self.options.id, "--taxonomy-id")

    @cached_property
    def named_name(self) -> Column | None:
        return self.table.named(self.options.name, "--taxonomy-name")

    @cached_property
    def named_levels(self) -> list[Column]:
        named = (self.table.named(heading, "--taxonomy-level") for heading in self.options.level)
        return list(filter(None, named))

    def flags(
        self,
        layout: str,
        ids: Column | None = None,
        levels: Sequence[Column] = (),
        parents: Column | None = None,
    ) -> TaxonomyOptions:
        name_of = self.table.name_of
        return TaxonomyOptions(
            layout=layout,
            id=name_of(ids) if ids else None,
            parent=name_of(parents) if parents else None,
            level=tuple(map(name_of, levels)),
        )

    def code_columns(self, *other_than: Column) -> list[Column]:
        """Those that could hold the ids. A flag, a year or a level has too few values."""
        if self.named_id:
            return [self.named_id]
        columns = [
            column
            for column in self.table.columns
            if column.holds_codes
            and column.values
            and column not in other_than
            and column.role not in ("serial", "parent", "children", "status")
            and not column.says_depths
        ]
        most_values = max((len(column.values) for column in columns), default=0)
        return [column for column in columns if 3 * len(column.values) > most_values]

    def id_columns(self, *other_than: Column) -> list[Column]:
        """The likeliest column of ids, or several if nothing tells them apart."""
        columns = self.code_columns(*other_than)
        preferences: list[Callable[[Column], bool]] = [
            lambda column: column.is_key,
            lambda column: not column.holds_uris or column.role == "id",
            lambda column: not column.counts_rows or column.role == "id",
            lambda column: column.nests_mostly,
            lambda column: column.role == "id",
            lambda column: not column.counts_rows,
            lambda column: not column.holds_uris,
            lambda column: column.is_full,
            lambda column: not subject_of(column.heading),
            lambda column: "id" not in words_of(column.heading),  # A code says more than a key.
        ]
        for is_preferred in preferences:
            if len(columns) > 1:
                columns = list(filter(is_preferred, columns)) or columns
        return columns

    def name_column(self, *other_than: Column) -> Column | None:
        if self.named_name:
            return self.named_name
        texts = [
            column
            for role in ("name", "description", None, "group")
            for column in self.table.columns
            if column.role == role
            and (column.holds_words or (role == "name" and column.values))
            and column not in other_than
        ]
        texts = [column for column in texts if column.holds_words] or texts
        short = [column for column in texts if not column.holds_prose]
        # A column of a few repeated words is a status or a level, whatever its heading.
        most_values = max((len(column.values) for column in short), default=0)
        texts = [column for column in texts if 2.5 * len(column.values) > most_values]
        if not texts:
            return None
        best, *others = texts
        for other in others:
            if _has_better_names(other, than=best):
                best = other
        return best

    def class_per_row(
        self, flags: TaxonomyOptions, how: str, ids: Column, *taken: Column
    ) -> Reading:
        """A class for each row, with its name and no parent yet. No name is in a `taken` column."""
        names = self.name_column(ids, *taken)
        builder = TaxonomyBuilder(f"{how} {ids}" + (f", names in {names}" if names else ""))
        if names:
            row_names = self.row_names(ids, names)
        else:
            row_names = [""] * len(ids.cells) if ids.holds_codes else ids.bare_cells
        row_ids = list(ids.bare_cells)
        for row, (id, name) in enumerate(zip(row_ids, row_names, strict=True)):
            if not name and ids.holds_codes and is_footnote(id):
                row_ids[row] = ""  # A footnote stands alone in its row, in the first column.
            elif id:
                builder.add(id, name=name)
        return Reading(builder, row_ids, flags, [ids, *taken, *filter(None, [names])])

    def row_names(self, ids: Column, names: Column) -> list[str]:
        """Whole and bare: a name may begin in the column before, or repeat the id."""
        cells = names.bare_cells
        if not self.named_name and (start := self._start_of_names(names)):
            pairs = zip(start.cells, cells, strict=True)
            return [" / ".join(filter(None, parts)) for parts in pairs]

        def without_id(id: str, name: str) -> str:
            gap = _AFTER_ID.match(name, len(id)) if id and name.startswith(id) else None
            return name[gap.end() :] if gap else name

        rows = sample_of(range(len(cells)))
        repeats = sum(without_id(ids.cells[row], cells[row]) != cells[row] for row in rows)
        if ids.holds_codes and mostly(repeats, len(rows)):
            return list(map(without_id, ids.cells, cells))
        return cells

    def _start_of_names(self, names: Column) -> Column | None:
        """As with a `heading` of `Fiction`, and a `label` of `General`."""
        for column in self.table.columns:
            is_before = column.number == names.number - 1 and len(names.values) < len(names.filled)
            are_headed_alike = column.role == names.role == "name"
            if is_before and are_headed_alike and not subject_of(column.heading):
                return column if 3 * len(column.values) < len(names.values) else None
        return None


def _has_better_names(column: Column, than: Column) -> bool:
    """A definition is no name, and a short name is the full one cut to a width."""
    if than.holds_prose and than.role != "name":
        return not column.holds_prose and mostly(len(column.filled), len(than.filled))
    if than.role is not None:
        return False
    same = sum(left == right for left, right in zip(than.cells, column.cells, strict=True))
    is_longer = sum(map(len, column.cells)) > sum(map(len, than.cells))
    return is_longer and 10 * same > len(than.cells)
