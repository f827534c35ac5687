"""The signals that the kernels work out, against plain NumPy and cases on paper."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.by_hand import rows_of, signals_of

from metatd.core.kernels import native, stop_flag
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.evidence.candidate_featurizer import PATH_SIGNALS
from metatd.evidence.postings import PackedRows

seeds = st.integers(0, 2**16)


def sparse(rng, height):
    return (rng.random((height, 30)) * (rng.random((height, 30)) < 0.3)).astype(np.float32)


def with_best(values):
    return [values, values / np.maximum(values.max(axis=1, keepdims=True), 1e-6)]


@given(seeds)
def test_centroids(seed):
    rng = np.random.default_rng(seed)
    texts = sparse(rng, 4)
    centroids = sparse(rng, 9)
    groups = rng.integers(3, size=30, dtype=np.uint8)
    candidates = np.array([rng.permutation(9)[:3] for _ in texts])
    found = native.centroid_findings(
        rows_of(texts).matrix, PackedRows.of(rows_of(centroids)).kernel, groups, 3
    )
    products = texts[:, None] * centroids[candidates]
    expected = [
        *with_best(products.sum(axis=2)),
        *with_best((texts[:, None] ** 2 * (products > 0)).sum(axis=2)),
        *(products[..., groups == group].sum(axis=2) for group in range(3)),
    ]
    expected = np.stack(expected, axis=2).reshape(12, -1)
    np.testing.assert_allclose(signals_of(found, candidates, 9), expected, atol=1e-3)


@given(seeds)
def test_names(seed):
    rng = np.random.default_rng(seed)
    texts = sparse(rng, 4)
    phrases = sparse(rng, 8)
    groups = rng.integers(3, size=30, dtype=np.uint8)
    class_phrases = CsrPattern.of([[0, 1], [2, 3], [4, 5], [6, 7]], 8)
    idf_masses = rng.random(8, np.float32)
    found = native.name_findings(
        rows_of(texts).matrix,
        PackedRows.of(rows_of(phrases)).kernel,
        class_phrases.pattern,
        idf_masses,
        groups,
    )
    products = texts[:, None] * phrases  # Texts by phrases by terms.
    held = phrases**2 * (products > 0)
    cosine = products.sum(axis=2)
    share = held.sum(axis=2)
    of_words = products * (groups == 0)
    position = np.take_along_axis((texts > 0).cumsum(axis=1), of_words.argmax(axis=2), 1)
    sure = (of_words.max(axis=2) > 0) * share**2
    words = ((texts > 0) & (groups == 0)).sum(axis=1)

    def best(values):
        return values.reshape(4, 4, 2).max(axis=2)

    expected = [
        *(each for x in (cosine, share, share**3 * idf_masses) for each in with_best(best(x))),
        best(sure / np.sqrt(np.maximum(position, 1))),
        best(sure / (1 + np.maximum(words[:, None] - position, 0))),
        *(best(held[..., groups == group].sum(axis=2)) for group in range(3)),
        cosine[:, ::2],
        share[:, ::2],
        *with_best((texts[:, None] ** 2 * (products > 0)).sum(axis=2)[:, ::2]),
    ]
    expected = np.stack(expected, axis=2).reshape(16, -1)
    np.testing.assert_allclose(signals_of(found, [range(4)] * 4, 4), expected, 1e-3, 1e-3)


def test_paths_on_paper():
    classes = CsrMatrix(
        np.array([0, 2]), np.array([5, 3], np.int32), 6, np.array([-1, -40], np.float32)
    )
    scores = np.array([2, 0, -1, 0.5, -2], np.float32)
    paths = CsrMatrix(np.array([0, 2, 5]), np.arange(5, dtype=np.int32), 5, scores)
    ranks = np.array([0, 0, 1, 0, 99], np.int32)
    gaps = np.array([3, 1, -3, 2, -4], np.float32)
    found = native.path_findings(classes.matrix, paths.matrix, ranks, gaps, -30.0)
    signals = dict(zip(PATH_SIGNALS, signals_of(found, [[5, 3]], 6).T.tolist(), strict=True))
    assert signals == {
        "path score": [-1, -30],
        "path score above the class": [0, -3],
        "lead over the best other path": [29, -29],
        "share of the paths' scores": pytest.approx([1, 0], abs=1e-9),
        "best path score": [-1, -1],
        "rank by path score": pytest.approx([0, np.log(2)]),
        "mean score on the path": pytest.approx([1, -2.5 / 3]),
        "lowest score on the path": [0, -2],
        "mean rank on the path": pytest.approx([0, np.log(200) / 3]),
        "score among its siblings": [0, -2],
        "lead over its siblings": [1, -4],
        "smallest lead on the path": [1, -4],
        "path length": [2, 3],
    }


def test_the_shortlist_on_paper():
    one, other = rows_of([[0, 8, 4, 0, 1]]).ranked(), rows_of([[0, 0, 3, 2, 0]]).ranked()
    given = [], [one.matrix, other.matrix], 1, 5
    _, classes, merits = native.shortlist(*given, 9)
    assert classes.tolist() == [2, 1, 3, 4]
    assert merits == pytest.approx([1 / 4 / 3 + 1 / 2, 1 / 2, 4 / 9 / 3, 1 / 64 / 4])
    assert native.shortlist(*given, 2)[1].tolist() == [2, 1]


def test_findings_of_other_documents_or_classes_are_refused():
    found = native.prior_findings(rows_of([[3, 4]]).matrix, np.array([7, 8], np.float32), 2)
    assert signals_of(found, [[1]], 2).tolist() == [pytest.approx([8, np.log(3), 25])]
    for candidates in (CsrPattern.of([[2]], 3), CsrPattern.of([[0], [0]], 2)):
        with pytest.raises(ValueError, match="other documents or classes"):
            native.tabulate([found], candidates.pattern, stop_flag.get())


@given(st.lists(st.lists(st.sampled_from([-1.0, 0.0, 0.5, 2.0]), max_size=90), max_size=4))
def test_ranking_is_a_stable_sort(rows):
    values = np.array([value for row in rows for value in row], np.float32)
    ranked = CsrPattern.of([range(len(row)) for row in rows], 90).as_rows(values).ranked()
    assert ranked.tolists() == [np.argsort(-np.array(row), kind="stable").tolist() for row in rows]
