"""Choosing the language of the names, where a source has several."""

import re
from collections import Counter
from collections.abc import Mapping

from metatd.core.errors import InputError
from metatd.core.messages import quote, quote_list
from metatd.io.cells import column_key
from metatd.io.taxonomies.draft import TaxonomyOptions
from metatd.io.taxonomies.grid import Column, Grid

# `EN`, `label_en`, `Name (en-GB)`, `prefLabel@en`.
_TAGGED = re.compile(r"(|.*?[\s_@.(\[-]+?)([a-z]{2}(?:[-_][a-z]{2,4})?)[)\]]?", re.IGNORECASE)
_NOT_LANGUAGES = {"id", "cd", "nm", "nr", "of", "in", "to", "by", "at", "on"}


def _primary(tag: str) -> str:
    return tag.partition("-")[0]


def by_preference(uses: Mapping[str, int], wanted: str | None) -> list[str]:
    """The tags, best first. `en` takes `en-gb`, and `en-gb` takes `en`, before any other."""
    wanted = wanted and wanted.lower().replace("_", "-")
    families: Counter[str] = Counter()
    for tag, count in uses.items():
        families[_primary(tag)] = max(families[_primary(tag)], count)
    if wanted and _primary(wanted) not in families:
        tags = quote_list(filter(None, uses), 30)
        raise InputError(
            f"No name is in the language {quote(wanted)}. "
            + (f"There are {tags}." if tags else "The names state no language.")
        )

    def rank(tag: str) -> tuple[object, ...]:
        family = _primary(tag)
        asked = tag != wanted, family != _primary(wanted or "?")
        return *asked, -families[family], family != "en", family, -uses[tag], tag

    return sorted(uses, key=rank)


def set_translations_aside(grid: Grid, hints: TaxonomyOptions) -> list[dict[str, Column]]:
    """Leaves one of each set of columns that differ only in language. Each set has it first."""
    sets: dict[str, dict[str, Column]] = {}
    for column in grid.columns:
        match = _TAGGED.fullmatch(column.heading)
        if match is None or not column.values or column.holds_codes:
            continue
        if (tag := match[2].lower().replace("_", "-")) not in _NOT_LANGUAGES:
            sets.setdefault(match[1].casefold(), {}).setdefault(tag, column)
    hinted = [grid.named(name, "--taxonomy-name") for name in [hints.name] if name]
    keys = {column_key(name) for name in hints.columns()}
    wanted = _primary((hints.language or "").lower().replace("_", "-"))
    chosen: list[dict[str, Column]] = []
    for columns in sets.values():
        families = set(map(_primary, columns))
        if len(columns) == 1 and not families & {"en", wanted}:
            continue  # Two letters alone may be anything.
        # With many languages, the first is only the first in the alphabet.
        default = "en" if len(columns) > 2 and "en" in families else next(iter(columns))
        asked = hints.language if wanted in families or not chosen else None
        tags = by_preference(dict.fromkeys(columns, 1), asked or default)
        tags.sort(key=lambda tag: columns[tag] not in hinted)
        chosen.append({tag: columns[tag] for tag in tags})
        aside = [columns[t] for t in tags[1:] if column_key(columns[t].heading) not in keys]
        grid.columns = [column for column in grid.columns if column not in aside]
    return chosen
