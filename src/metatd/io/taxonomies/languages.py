"""Choosing the language of the names, where a source has several."""

import re
from collections import Counter
from collections.abc import Mapping

from metatd.core.errors import InputError
from metatd.core.messages import quote, quote_list
from metatd.data.language_tags import language_of, normalised
from metatd.io.cells import column_key
from metatd.io.taxonomies.builder import TaxonomyOptions
from metatd.io.taxonomies.columns import Column
from metatd.io.taxonomies.table import TaxonomyTable

Translations = dict[str, Column]  # Columns that differ only in language, by language tag.

# `EN`, `label_en`, `Name (en-GB)`, `prefLabel@en`.
_TAGGED = re.compile(r"(|.*?[\s_@.(\[-]+?)([a-z]{2}(?:[-_][a-z]{2,4})?)[)\]]?", re.IGNORECASE)
_NOT_LANGUAGES = {"id", "cd", "nm", "nr", "of", "in", "to", "by", "at", "on"}


def rank_languages(tag_counts: Mapping[str, int], wanted: str | None) -> list[str]:
    """The tags, best first. `en` takes `en-gb`, and `en-gb` takes `en`, before any other."""
    wanted = wanted and normalised(wanted)
    language_counts: Counter[str] = Counter()
    for tag, count in tag_counts.items():
        language = language_of(tag)
        language_counts[language] = max(language_counts[language], count)
    wanted_language = language_of(wanted) if wanted else None
    if wanted and wanted_language not in language_counts:
        tags = quote_list(filter(None, tag_counts), 30)
        raise InputError(
            f"No name is in the language {quote(wanted)}. "
            + (f"There are {tags}." if tags else "The names state no language.")
        )

    def rank(tag: str) -> tuple[object, ...]:
        language = language_of(tag)
        return (
            tag != wanted,
            language != wanted_language,
            -language_counts[language],
            language != "en",
            language,
            -tag_counts[tag],
            tag,
        )

    return sorted(tag_counts, key=rank)


def set_translations_aside(table: TaxonomyTable, options: TaxonomyOptions) -> list[Translations]:
    """Of each set of columns that differ only in language, leaves one in the table.

    Returns the sets, each with that column first.
    """
    name_column = table.named(options.name or None, "--taxonomy-name")
    named_keys = {column_key(name) for name in options.columns()}
    wanted_language = language_of(normalised(options.language or ""))
    ranked_sets: list[Translations] = []
    for columns in _translation_sets(table):
        languages = set(map(language_of, columns))
        if len(columns) == 1 and not languages & {"en", wanted_language}:
            continue  # Two letters alone may be anything.
        if options.language and (wanted_language in languages or not ranked_sets):
            preferred = options.language
        elif len(columns) > 2 and "en" in languages:
            preferred = "en"  # With many languages, the first is only the first in the alphabet.
        else:
            preferred = next(iter(columns))
        tags = rank_languages(dict.fromkeys(columns, 1), preferred)
        tags.sort(key=lambda tag: columns[tag] is not name_column)
        ranked_sets.append({tag: columns[tag] for tag in tags})

        others = (columns[tag] for tag in tags[1:])
        aside = [column for column in others if column_key(column.heading) not in named_keys]
        table.columns = [column for column in table.columns if column not in aside]
    return ranked_sets


def _translation_sets(table: TaxonomyTable) -> list[Translations]:
    by_subject: dict[str, Translations] = {}
    for column in table.columns:
        match = _TAGGED.fullmatch(column.heading)
        if match is None or not column.values or column.holds_codes:
            continue
        tag = normalised(match[2])
        if tag not in _NOT_LANGUAGES:
            by_subject.setdefault(match[1].casefold(), {}).setdefault(tag, column)
    return list(by_subject.values())
