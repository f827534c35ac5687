"""`--min-rows`: leaving out all that only a few rows have, for a model that is to be published."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from metatd.core.ndarrays import Integers, Offsets
from metatd.core.sparse import CsrMatrix
from metatd.data.documents import Documents, Texts
from metatd.data.taxonomy import Taxonomy
from metatd.features.alphabet import installed_alphabet
from metatd.features.configs import is_unspaced
from metatd.features.copies import near_copies
from metatd.features.featurizer import Featurizer
from metatd.io.cells import category_of, column_key

_BETWEEN_SPACES = re.compile(r"\S+")


def independent_units(clusters: Integers, groups: Integers | None) -> Offsets:
    """By row: a number that its near copies and its group share, since they count as one row."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    units = np.unique(clusters, return_inverse=True)[1]
    if groups is None:
        return units
    size = 2 * len(units)  # A node for each cluster, and then one for each group.
    group_nodes = len(units) + np.unique(groups, return_inverse=True)[1]
    links = coo_array((np.ones(len(units)), (units, group_nodes)), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1][units], np.int64)


def _common(items_by_row: Iterable[Iterable[str]], units: list[int], min_rows: int) -> set[str]:
    holders: defaultdict[str, set[int]] = defaultdict(set)
    for unit, items in zip(units, items_by_row, strict=True):
        for item in items:
            if len(holders[item]) < min_rows:
                holders[item].add(unit)
    return {item for item, found in holders.items() if len(found) >= min_rows}


def _words_of(texts: Iterable[str]) -> Iterator[list[str]]:
    return (plain.split() for plain in installed_alphabet().plain(tuple(texts)))


def _code_list_words(taxonomy: Taxonomy | None) -> set[str]:
    if taxonomy is None:
        return set()
    texts = (*taxonomy.names, *taxonomy.synonyms, *taxonomy.notes)
    return {word for words in _words_of(texts) for word in words}


def without_rare_words(
    parts: list[list[Documents]], taxonomy: Taxonomy | None, min_rows: int
) -> list[list[Documents]]:
    """The training and development rows, less their rare words and their fields' rare values.

    Dropping a rare word's term is not enough: its n-grams, which other words share, would
    together still point to its row's class.
    """
    batches = [batch for part in parts for batch in part]
    if not batches or not isinstance(batches[0].content, Texts):
        return parts
    rows = Documents.join(batches)
    assert isinstance(rows.content, Texts)
    groups = None
    if rows.groups is not None:
        names = [column_key(group) or f"\0{row}" for row, group in enumerate(rows.groups)]
        groups = np.unique(names, return_inverse=True)[1]
    units = independent_units(near_copies(rows), groups).tolist()
    allowed = _common(_words_of(rows.content.joined()), units, min_rows)
    allowed |= _code_list_words(taxonomy)
    allowed_values = {
        name: _common(([category_of(cell)] for cell in cells), units, min_rows)
        for name, cells in rows.content.extra_columns.items()
    }

    def cleaned(token: re.Match[str]) -> str:
        [words] = _words_of([token[0]])
        # Chinese and Japanese have no spaces to find words by. Their rare terms go later.
        kept = [word for word in words if word in allowed or is_unspaced(word)]
        return token[0] if kept == words else " ".join(kept)

    def cleaned_batch(batch: Documents) -> Documents:
        assert isinstance(batch.content, Texts)
        columns = tuple(
            tuple(_BETWEEN_SPACES.sub(cleaned, text) for text in column)
            for column in batch.content.columns
        )
        extra_columns = {
            name: tuple(cell if category_of(cell) in allowed_values[name] else "" for cell in cells)
            for name, cells in batch.content.extra_columns.items()
        }
        return replace(batch, content=Texts(columns, extra_columns))

    return [list(map(cleaned_batch, part)) for part in parts]


def without_rare_terms(
    featurizer: Featurizer, matrix: CsrMatrix, units: Integers, public_rows: Integers, min_rows: int
) -> tuple[Featurizer, CsrMatrix]:
    """Such as a rare pair of common words. `units` are those of the matrix's first rows."""
    kept = matrix.slice_rows(0, len(units)).groups_per_column(units) >= min_rows
    kept[matrix.take(public_rows).indices] = True
    known = featurizer.knowing_only(matrix, kept)
    new_columns = (np.cumsum(kept) - 1).astype(np.int32)
    narrower = known.replace(indices=new_columns[known.indices], width=int(kept.sum()))
    factors = featurizer.factors[np.append(kept, True)]
    return featurizer.replace(hashes=featurizer.hashes[kept], factors=factors), narrower
