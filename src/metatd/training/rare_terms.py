"""`--min-rows`: leaving out all that only a few rows have, for a model that is to be published."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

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

    cluster_nodes = np.unique(clusters, return_inverse=True)[1]
    if groups is None:
        return cluster_nodes
    # A graph with a node for each cluster, and then one for each group. Each row links two nodes.
    rows = len(clusters)
    group_nodes = rows + np.unique(groups, return_inverse=True)[1]
    links = coo_array((np.ones(rows), (cluster_nodes, group_nodes)), shape=(2 * rows, 2 * rows))
    components = connected_components(links, directed=False)[1]
    return np.asarray(components[cluster_nodes], np.int64)


def rare_word_remover(
    batches: list[Documents], taxonomy: Taxonomy | None, min_rows: int
) -> Callable[[Documents], Documents] | None:
    """What takes the rare words, and the fields' rare values, out of any of these batches.

    Dropping a rare word's term is not enough: its n-grams, which other words share, would
    together still point to its row's class.
    """
    if not batches or batches[0].texts is None:
        return None
    return _allowed_in(Documents.join(batches), taxonomy, min_rows).cleaned


def without_rare_terms(
    featurizer: Featurizer, matrix: CsrMatrix, units: Integers, public_rows: Integers, min_rows: int
) -> tuple[Featurizer, CsrMatrix]:
    """Such as a rare pair of common words. `units` are those of the matrix's first rows."""
    is_kept = matrix.slice_rows(0, len(units)).groups_per_column(units) >= min_rows
    is_kept[matrix.take(public_rows).indices] = True
    matrix = featurizer.knowing_only(matrix, is_kept)
    new_columns = (np.cumsum(is_kept) - 1).astype(np.int32)
    matrix = matrix.replace(indices=new_columns[matrix.indices], width=int(is_kept.sum()))
    factors = featurizer.factors[np.append(is_kept, True)]  # The last is for unknown terms.
    return featurizer.replace(hashes=featurizer.hashes[is_kept], factors=factors), matrix


@dataclass(frozen=True)
class _Allowed:
    words: set[str]
    field_values: Mapping[str, set[str]]  # By column.

    def cleaned(self, batch: Documents) -> Documents:
        texts = batch.require_texts("--min-rows")
        columns = tuple(
            tuple(_BETWEEN_SPACES.sub(self._cleaned_token, text) for text in column)
            for column in texts.columns
        )
        extra_columns = {}
        for name, cells in texts.extra_columns.items():
            values = self.field_values[name]
            extra_columns[name] = tuple(
                cell if category_of(cell) in values else "" for cell in cells
            )
        return replace(batch, content=Texts(columns, extra_columns))

    def _cleaned_token(self, token: re.Match[str]) -> str:
        [words] = _words_of([token[0]])
        # Chinese and Japanese have no spaces to find words by. Their rare terms go later.
        kept = [word for word in words if word in self.words or is_unspaced(word)]
        return token[0] if kept == words else " ".join(kept)


def _allowed_in(rows: Documents, taxonomy: Taxonomy | None, min_rows: int) -> _Allowed:
    """What `min_rows` independent rows have, and the words of the taxonomy."""
    texts = rows.require_texts("--min-rows")
    groups = None
    if rows.groups is not None:
        names = [column_key(group) or f"\0{row}" for row, group in enumerate(rows.groups)]
        groups = np.unique(names, return_inverse=True)[1]
    units = independent_units(near_copies(rows), groups).tolist()
    words = _common(_words_of(texts.joined()), units, min_rows)
    if taxonomy is not None:
        words.update(*_words_of([*taxonomy.names, *taxonomy.synonyms, *taxonomy.notes]))
    field_values = {
        name: _common(([category_of(cell)] for cell in cells), units, min_rows)
        for name, cells in texts.extra_columns.items()
    }
    return _Allowed(words, field_values)


def _common(items_by_row: Iterable[Iterable[str]], units: list[int], min_rows: int) -> set[str]:
    units_by_item: defaultdict[str, set[int]] = defaultdict(set)
    for unit, items in zip(units, items_by_row, strict=True):
        for item in items:
            if len(units_by_item[item]) < min_rows:
                units_by_item[item].add(unit)
    return {item for item, holders in units_by_item.items() if len(holders) >= min_rows}


def _words_of(texts: Iterable[str]) -> Iterator[list[str]]:
    return (plain.split() for plain in installed_alphabet().plain(tuple(texts)))
