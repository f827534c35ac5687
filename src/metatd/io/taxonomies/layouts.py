"""Recognising and reading the layout of a taxonomy's table."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from metatd.core.caching import cached_property
from metatd.core.errors import InputError, Tally, counted, quote, some
from metatd.io.cells import PATH_SEPARATOR, is_filler, split_path
from metatd.io.taxonomies.draft import Draft, Hints
from metatd.io.taxonomies.grid import Column, Grid, depth_in, mostly, words_of
from metatd.io.taxonomies.levels import Levels, find_levels, read_levels, with_own_ids
from metatd.io.taxonomies.prefixes import Nesting

Read = tuple[Draft, list[str]]  # With the id of each row's class, or "" for a row with none.

_NO_PARENT = {"0", "-1", "root", "top"}
_NUMBERED_PATH = re.compile(r"(\w*\d\w*)\s[-–—]\s(.+)")


@dataclass
class Reader:
    grid: Grid
    hints: Hints

    @cached_property
    def given_id(self) -> Column | None:
        return self.grid.named(self.hints.id, "--taxonomy-id")

    @cached_property
    def given_name(self) -> Column | None:
        return self.grid.named(self.hints.name, "--taxonomy-name")

    def ids(self, *other_than: Column) -> Column | None:
        """The one column that can hold the ids."""
        codes = [c for c in self.grid.columns if c.holds_codes and c.values and c not in other_than]
        codes = [c for c in codes if c.role not in ("serial", "level", "parent")]
        for better in (
            lambda c: c.role == "id",
            lambda c: not c.counts_rows,
            lambda c: "://" not in c.cells[0],
        ):
            codes = list(filter(better, codes)) or codes
        return self.given_id or (codes[0] if len(codes) == 1 else None)

    def names(self, *other_than: Column | None) -> Column | None:
        texts = [
            c for c in self.grid.columns if c.values and not c.holds_codes and c not in other_than
        ]
        ranked = [
            c for role in ("name", "description", None, "group") for c in texts if c.role == role
        ]
        return self.given_name or next(iter(ranked), None)

    def _listed(self, how: str, ids: Column, *other_than: Column) -> Read:
        names = self.names(ids, *other_than)
        draft = Draft(f"{how} {ids}" + (f", names in {names}" if names else ""))
        # A footnote stands alone in its row, in the first column.
        kept = list(ids.cells)
        if names and ids.holds_codes:
            rows = zip(kept, names.cells, strict=True)
            kept = [id if name or id.count(" ") <= 2 else "" for id, name in rows]
        for row, id in enumerate(kept):
            if id:
                draft.add(id, name=names.cells[row] if names else "" if ids.holds_codes else id)
        return draft, kept

    def _parent_columns(self) -> tuple[Column, Column] | None:
        """The column of parents, and the column that it refers to."""
        grid, given = self.grid, self.grid.named(self.hints.parent, "--taxonomy-parent")
        parents = [given] if given else grid.with_role("parent")
        if not parents and len(grid.columns) == 2:
            first, second = grid.columns
            edges = words_of(f"{first.heading} {second.heading}") in (
                ["source", "target"],
                ["from", "to"],
            )
            if edges:
                return first, second
            shared = len(first.values & second.values)
            if (
                first.holds_codes == second.holds_codes
                and first.heading == "1"
                and (shared or first.holds_codes)
            ):
                return (
                    (second, first) if len(second.values) < len(first.values) else (first, second)
                )
        pairs = [
            (up, key) for up in parents for key in grid.columns if key not in parents and key.values
        ]

        def merit(pair: tuple[Column, Column]) -> tuple[object, ...]:
            up, key = pair
            named = {part.strip() for value in up.values for part in value.split("|")} | up.values
            share = len(named & key.values) / max(len(up.values), 1)
            share *= key.role != "serial" and key.role != "level"
            return (
                round(min(share, 1), 1),
                key is self.given_id,
                key.role == "id",
                key.holds_codes,
                up.holds_codes,
            )

        return max(pairs, key=merit, default=None)

    def parents(self) -> Read | None:
        if (found := self._parent_columns()) is None:
            return None
        ups, keys = found
        draft, ids = self._listed(f"parents in {ups} of the ids in", keys, ups)
        for id, cell in zip(ids, ups.cells, strict=True):
            for parent in [cell] if cell in draft.entries else [p.strip() for p in cell.split("|")]:
                at_top = is_filler(parent) or parent.lower() in _NO_PARENT
                if id and parent != id and (parent in draft.entries or not at_top):
                    draft.add(id, parent)
        missing = dict.fromkeys(
            p for e in draft.entries.values() for p in e.parents if p not in draft.entries
        )
        if missing and len(self.grid.columns) > 2:
            draft.warnings.append(
                f"{counted(len(missing), 'parent')} with no row of its own became top classes: "
                + some(missing)
            )
        if self.given_id and self.given_id is not keys:
            return with_own_ids(self.grid, draft, ids, self.given_id)
        return draft, ids

    def _separators(self, column: Column, sure: bool) -> list[str]:
        if not column.values or column.role in ("notes", "synonyms") or "://" in column.cells[0]:
            return []
        if self.hints.path_separator:
            return [self.hints.path_separator]
        # Names and codes have slashes of their own.
        alone = len(self.grid.columns) == 1 and not column.holds_codes
        return [PATH_SEPARATOR, "::", "→", *"/\\|" * (sure or alone or column.role == "path")]

    def paths(self) -> Read | None:
        sure = self.hints.layout == "paths"
        options = [
            (_share_of_paths(column, separator), separator, column)
            for column in self.grid.columns
            for separator in self._separators(column, sure)
        ]
        share, separator, column = max(options, key=lambda option: option[0], default=(0, "", None))
        if column is None or (share < 0.5 and not sure):
            return None
        own, cells = self.ids(column), column.cells
        numbered = [_NUMBERED_PATH.fullmatch(cell) for cell in cells]
        if own is None and all(numbered):
            own = Column(column.heading, [match[1] for match in numbered if match])
            cells = [match[2] for match in numbered if match]
        draft = Draft(f"paths in {column}")
        ends = [draft.add_path(split_path(cell, separator), separator) for cell in cells]
        return (draft, ends) if own is None else with_own_ids(self.grid, draft, ends, own)

    def outline(self) -> Read | None:
        """Rows in the order of a table of contents, each with its level's number."""
        depths = [column for column in self.grid.columns if column.holds_depths]
        if len(depths) != 1 or (ids := self.ids(*depths) or self.names(*depths)) is None:
            return None
        draft, kept = self._listed(
            f"an outline with levels in {depths[0]} and ids in", ids, *depths
        )
        rows = [(id, depth_in(cell)) for id, cell in zip(kept, depths[0].cells, strict=True) if id]
        given = [(id, depth) for id, depth in rows if depth is not None]
        if lost := [id for id, depth in rows if depth is None]:
            draft.warnings.append(
                f"{counted(len(lost), 'row')} with no level number became top classes: {some(lost)}"
            )
        order = [depth for _, depth in given]
        if order == sorted(order) and len(set(order[:2])) < 2:
            return None  # Sorted by level, so the order says nothing of who is whose parent.
        above: list[tuple[str, int]] = []
        for id, depth in given:
            while above and above[-1][1] >= depth:
                above.pop()
            if above and above[-1][0] != id:
                draft.add(id, above[-1][0])
            above.append((id, depth))
        return draft, kept

    def levels(self) -> Read | None:
        given = [c for name in self.hints.level if (c := self.grid.named(name, "--taxonomy-level"))]
        if given:
            return read_levels(self.grid, Levels(given, self.given_id, self.given_name))
        if self.given_id and self.hints.layout is None:
            return None
        found = find_levels(
            self.grid, self.given_id, self.given_name, self.hints.layout == "levels"
        )
        return None if found is None else read_levels(self.grid, found)

    def prefix(self) -> Read | None:
        if (ids := self.ids()) is None:
            return None
        draft, kept = self._listed("codes that nest by prefix in", ids)
        nesting = Nesting(draft.entries)
        for code, entry in draft.entries.items():
            entry.parents += filter(None, [nesting.parent_of(code)])
        nested = sum(bool(entry.parents) for entry in draft.entries.values())
        numbers = [int(code) for code in draft.entries if re.fullmatch(r"[1-9]\d{0,8}", code)]
        serial = len(numbers) >= len(draft.entries) - 1 and mostly(
            len(numbers), max(numbers, default=0)
        )
        plain = 2 * nested >= len(draft.entries) and not serial
        return (draft, kept) if plain or self.hints.layout == "prefix" else None

    def flat(self) -> Read | None:
        coded = any(column.holds_codes for column in self.grid.columns)
        details = self.grid.with_role("notes", "synonyms", "description")
        alone = sum(bool(c.values) and c not in details for c in self.grid.columns) == 1
        ids = self.ids() or (self.names() if alone and not coded else None)
        return None if ids is None else self._listed("a flat list of the ids in", ids)


def _share_of_paths(column: Column, separator: str) -> float:
    paths = sum(len(split_path(value, separator)) > 1 for value in column.values)
    return paths / len(column.values)


def read_grid(grid: Grid, hints: Hints) -> Draft:
    reader = Reader(grid, hints)
    readers: dict[str, Callable[[], Read | None]] = {
        "parents": reader.parents,
        "paths": reader.paths,
        "outline": reader.outline,
        "levels": reader.levels,
        "prefix": reader.prefix,
        "flat": reader.flat,
    }
    layout = hints.layout or ("levels" if hints.level else "parents" if hints.parent else None)
    for read in [readers[layout]] if layout else readers.values():
        if result := read():
            _add_details(reader, *result)
            return result[0]
    raise InputError(_ask_for_flags(grid, layout))


def _add_details(reader: Reader, draft: Draft, ids: list[str]) -> None:
    grid, skipped = reader.grid, Tally()
    synonyms, notes = grid.with_role("synonyms"), grid.with_role("notes", "description")
    uris = [
        c
        for c in grid.columns
        if c.values and mostly(sum("://" in v for v in c.values), len(c.values))
    ]
    for row, id in enumerate(ids):
        if not id:
            skipped.add(str(grid.rows[row]))
            continue
        entry = draft.entries[id]
        entry.synonyms += [
            s.strip() for c in synonyms for s in re.split(r"[|;\n]", c.cells[row]) if s.strip()
        ]
        entry.notes += [c.cells[row] for c in notes if c.cells[row] not in ("", entry.name)]
        entry.uri = entry.uri or next((c.cells[row].strip("<>") for c in uris), "")
    if skipped.count:
        draft.warnings.append(
            f"passed over {counted(skipped.count, 'row')} with no class: {skipped}"
        )


def _ask_for_flags(grid: Grid, layout: str | None) -> str:
    first, second = (shlex.quote(c.heading) for c in (grid.columns * 2)[:2])
    problem = (
        f"Cannot read {grid.origin} as {quote(layout)}"
        if layout
        else f"The layout of {grid.origin} is not plain"
    )
    command = f"metatd check DATA --taxonomy {shlex.quote(grid.origin)}"
    return (
        f"{problem}. Its columns are {grid.headings()}. Name those that matter, as in one of:\n"
        f"  {command} --taxonomy-id {first} --taxonomy-parent {second}\n"
        f"  {command} --taxonomy-level {first} --taxonomy-level {second}\n"
        f"  {command} --taxonomy-id {first} --taxonomy-layout prefix"
    )
