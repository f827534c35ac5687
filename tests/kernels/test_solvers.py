"""The solvers against scikit-learn's, and the two vector paths against each other."""

import importlib

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from metatd.core.kernels import _baseline
from metatd.core.sparse import CsrMatrix, CsrPattern

PATHS = ["_baseline", "_avx2"] if _baseline.cpu_has_avx2() else ["_baseline"]


@pytest.fixture(params=PATHS)
def native(request):
    return importlib.import_module(f"metatd.core.kernels.{request.param}")


def problem(documents=150, features=60, classes=5, density=0.15):
    rng = np.random.default_rng(0)
    matrix = random_array((documents, features), density=density, random_state=rng)
    matrix = csr_array(normalize(matrix.toarray()).astype(np.float32))  # With 32-bit indices.
    scores = matrix @ rng.normal(size=(features, classes))
    labels = (scores + rng.normal(size=scores.shape) * 0.3).argmax(axis=1)
    labels[:classes] = range(classes)
    return matrix, labels


def solve(native, matrix, labels, loss, cost=1.0, documents=None, counts=None, **changes):
    rows = CsrMatrix.from_scipy(matrix)
    classes = labels.max() + 1
    members = CsrPattern.of(
        [np.flatnonzero(labels == c).tolist() for c in range(classes)], len(labels)
    )
    documents = np.arange(len(labels), dtype=np.int32) if documents is None else documents
    defaults = {"bias": 1.0, "tolerance": 1e-5, "max_passes": 20000, "prune": 0.0, "seed": 1}
    settings = native.SolverSettings(cost, loss == "squared_hinge", **defaults | changes)
    solver = native.Solver()
    pattern = native.Pattern(rows.offsets, rows.indices, rows.width)
    solver.select(native.Matrix(pattern, rows.values), documents, documents)
    if counts is not None:
        solver.weigh(counts.astype(np.float32))
    member_pattern = native.Pattern(members.offsets, members.indices, members.width)
    children = np.arange(classes, dtype=np.int32)
    if loss == "multiclass":
        solution = solver.fit_multiclass(member_pattern, children, settings, native.StopFlag())
    else:
        solution = solver.fit_binary(member_pattern, children, 0, settings, native.StopFlag())
    packed, panel_offsets, intercepts, converged = solution
    keys = (packed >> np.uint64(32)).astype(int)
    panels = np.repeat(np.arange(len(panel_offsets) - 1), np.diff(panel_offsets))
    weights = np.zeros((classes, rows.width))
    weights[panels * 256 + (keys & 255), keys >> 8] = packed.astype(np.uint32).view(np.float32)
    return weights, intercepts, converged


def reference(**settings):
    return LinearSVC(dual=True, tol=1e-9, max_iter=1_000_000, random_state=0, **settings)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize(("classes", "cost"), [(3, 0.1), (9, 4.0), (16, 1.0)])
def test_binary_weights_are_those_of_linear_svc(native, loss, classes, cost):
    matrix, labels = problem(classes=classes)
    weights, intercepts, converged = solve(native, matrix, labels, loss, cost)
    expected = reference(loss=loss, C=cost).fit(matrix, labels)
    assert converged
    assert np.abs(expected.coef_).max() > 0.1
    np.testing.assert_allclose(weights, expected.coef_, atol=2e-4)
    np.testing.assert_allclose(intercepts, expected.intercept_, atol=2e-4)


def test_a_parent_trains_on_its_own_documents_and_features(native):
    matrix, labels = problem(features=5000, density=0.004, classes=3)
    even = np.arange(0, 150, 2, dtype=np.int32)
    weights, _, _ = solve(native, matrix, labels, "squared_hinge", documents=even)
    np.testing.assert_allclose(
        weights, reference().fit(matrix[even], labels[even]).coef_, atol=1e-4
    )


@pytest.mark.parametrize(
    ("documents", "classes", "cost"), [(150, 3, 0.3), (150, 20, 3), (400, 270, 1)]
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_multiclass_weights_are_crammer_and_singers(native, documents, classes, cost):
    matrix, labels = problem(documents, features=200, classes=classes)
    weights, intercepts, converged = solve(native, matrix, labels, "multiclass", cost)
    expected = LinearSVC(multi_class="crammer_singer", C=cost, fit_intercept=False, tol=1e-6)
    expected.fit(matrix, labels)
    assert converged
    assert not intercepts.any()
    assert np.abs(expected.coef_).max() > 0.1
    np.testing.assert_allclose(weights, expected.coef_, atol=3e-4)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "multiclass"])
def test_vector_paths_agree_long_before_converging(native, loss):
    matrix, labels = problem(classes=13)
    weights, _, converged = solve(native, matrix, labels, loss, max_passes=3)
    assert not converged
    np.testing.assert_allclose(
        weights, solve(_baseline, matrix, labels, loss, max_passes=3)[0], atol=1e-5
    )


def test_pruning_drops_only_small_weights(native):
    matrix, labels = problem()
    whole = solve(native, matrix, labels, "squared_hinge")[0]
    pruned = solve(native, matrix, labels, "squared_hinge", prune=0.3)[0]
    assert 0 < np.count_nonzero(pruned) < np.count_nonzero(whole)
    np.testing.assert_array_equal(pruned, np.where(np.abs(whole) > 0.3, whole, 0))


@pytest.mark.parametrize(
    ("offsets", "indices"),
    [([0, 2], [0, 3]), ([0, 2], [0, -1]), ([0, 3], [0, 1]), ([0, 2, 1, 2], [0, 1]), ([], [])],
)
def test_a_malformed_matrix_never_reaches_a_kernel(native, offsets, indices):
    with pytest.raises(ValueError, match=r"offsets|range"):
        native.Pattern(np.array(offsets, np.int64), np.array(indices, np.int32), 3)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "multiclass"])
def test_a_weight_is_so_many_copies_of_a_row(native, loss):
    matrix, labels = problem()
    counts = np.random.default_rng(1).integers(1, 5, len(labels))
    repeated = np.repeat(np.arange(len(labels)), counts)
    weighed, *_ = solve(native, matrix, labels, loss, counts=counts)
    copied, *_ = solve(native, matrix[repeated], labels[repeated], loss)
    assert weighed == pytest.approx(copied, abs=2e-3)
    assert np.abs(weighed - solve(native, matrix, labels, loss)[0]).max() > 0.1
