"""Which columns of a taxonomy's table hold the ids and the names."""

import re
from dataclasses import dataclass

from metatd.core.caching import cached_property
from metatd.io.taxonomies.draft import Draft, TaxonomyOptions
from metatd.io.taxonomies.grid import Column, Grid, mostly

Read = tuple[Draft, list[str]]  # With the id of each row's class, or "" for a row with none.

_AFTER_ID = re.compile(r"\s+[-–—:]\s+")


@dataclass
class Reader:
    grid: Grid
    hints: TaxonomyOptions

    @cached_property
    def given_id(self) -> Column | None:
        return self.grid.named(self.hints.id, "--taxonomy-id")

    @cached_property
    def given_name(self) -> Column | None:
        return self.grid.named(self.hints.name, "--taxonomy-name")

    def ids(self, *other_than: Column) -> Column | None:
        """The one column that can hold the ids."""
        codes = [c for c in self.grid.columns if c.holds_codes and c.values and c not in other_than]
        codes = [c for c in codes if c.role not in ("serial", "level", "parent", "children")]
        most = max((len(column.values) for column in codes), default=0)
        for better in (
            lambda c: c.role == "id",
            lambda c: c.is_key or 2 * len(c.values) > most,  # Not a flag, a year or a level.
            lambda c: c.values != {"0", "1"},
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
        if self.given_name or not ranked:
            return self.given_name
        # A column of a few repeated words is a status, whatever its heading.
        varied = [c for c in ranked if 10 * len(c.values) > sum(map(bool, c.cells))]
        ranked = (
            ranked if ranked[0] in varied else [c for c in varied if not c.holds_prose] or ranked
        )
        best = ranked[0]
        for other in ranked[1:] if best.role is None else ():
            # A kind or a status has few values, and a short name is the full one cut to a width.
            same = sum(a == b for a, b in zip(best.cells, other.cells, strict=True))
            fuller = sum(map(len, other.cells)) > sum(map(len, best.cells))
            if (len(other.values) > 2 * len(best.values) and not other.holds_prose) or (
                fuller and 10 * same > len(best.cells)
            ):
                best = other
        return best

    def listed(self, how: str, ids: Column, *other_than: Column) -> Read:
        """A class for each row, with its name and no parent yet."""
        names = self.names(ids, *other_than)
        draft = Draft(f"{how} {ids}" + (f", names in {names}" if names else ""))
        if names is None:
            for id in filter(None, ids.cells):
                draft.add(id, name="" if ids.holds_codes else id)
            return draft, list(ids.cells)
        rows = list(zip(ids.cells, names.cells, strict=True))
        if ids.holds_codes:  # A footnote stands alone in its row, in the first column.
            rows = [(id if name or id.count(" ") <= 2 else "", name) for id, name in rows]
        marks = [
            _AFTER_ID.match(name, len(id)) if name.startswith(id) else None for id, name in rows
        ]
        repeats_id = mostly(sum(map(bool, marks)), len(marks))
        for (id, name), mark in zip(rows, marks, strict=True):
            if id:
                draft.add(id, name=name[mark.end() :] if mark and repeats_id else name)
        return draft, [id for id, _ in rows]
