import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from metatd.estimator import HierarchicalClassifier

# As with scikit-learn's own SVMs. test_solvers.py shows the two to be equal once a fit converges.
WEIGHED = {
    f"check_sample_weight_equivalence_on_{kind}_data": "descent stops early"
    for kind in ("dense", "sparse")
}


# Three checks skip themselves: one needs the array API, and two need predict_proba or
# decision_function, which would be dense arrays of documents by classes.
@parametrize_with_checks(
    [HierarchicalClassifier(), HierarchicalClassifier(method="metatd")],
    expected_failed_checks=lambda _: WEIGHED,
)
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@pytest.mark.slow
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_grid_search_over_texts_and_its_pickle(shop):
    grid = {"method": ["beam", "rcut"], "cost": [1e-5, 1]}
    search = GridSearchCV(HierarchicalClassifier(shop.taxonomy), grid, cv=2, error_score="raise")
    best = pickle.loads(pickle.dumps(search.fit(shop.texts, shop.labels).best_estimator_))
    assert best.cost == 1
    assert np.mean(best.predict(shop.test_texts) == shop.test_labels) > 0.9


def test_in_a_pipeline_with_lists_of_labels(multi_shop):
    shop = multi_shop
    pipeline = make_pipeline(TfidfVectorizer(), HierarchicalClassifier(shop.taxonomy))
    pipeline.fit(shop.texts, shop.labels)
    pairs = zip(
        map(set, pipeline.predict(shop.test_texts)), map(set, shop.test_labels), strict=True
    )
    overlap = np.mean([len(a & b) / len(a | b) for a, b in pairs])
    assert pipeline.score(shop.test_texts, shop.test_labels) == pytest.approx(overlap)
    assert overlap > 0.6


def test_labels_keep_their_type_and_a_text_with_no_answer_gets_the_commonest():
    frame = pd.DataFrame({"title": ["apple", "pear", "pear"], "note": ["red", None, "green"]})
    fitted = HierarchicalClassifier({11: 1, 12: 1}).fit(frame, [11, 12, 12])
    unseen = pd.DataFrame({"title": ["apple", ""], "note": ["", ""]})
    assert fitted.predict(unseen).tolist() == [11, 12]


TEXTS = [f"{kind} {word}" for kind in ("apple", "hammer", "shirt") for word in ("new", "old") * 2]
GOODS = pd.DataFrame(
    [
        ("1", "", "Food"),
        ("1.1", "1", "Apples"),
        ("1.2", "1", "Pears"),
        ("2.1", "", "Hammers"),
        ("2.2", "", "Shirts"),
        ("3", "", "Boats"),
    ],
    columns=["id", "parent", "name"],
)


@pytest.mark.parametrize(
    ("classes", "taxonomy"),
    [
        (np.array([-1, 0, 2**40]), None),
        (np.array([1, 2, 3], np.uint8), None),
        (np.array([1, 2, 3], object), None),
        (np.array([-1.0, 0.0, 1e15]), None),
        (np.array([1, 2, 3], np.float32), None),
        (np.array([True, False, False]), None),
        (np.array(["a>b", "a >c", " d|e "]), None),
        (np.array(["e\u0301", "007", "7"], object), None),
        (np.array(["Food > apples", "HAMMERS", "2.2 Shirts"]), GOODS),
        (np.array([1.1, 2.1, 2.2]), GOODS),
    ],
    ids=str,
)
@pytest.mark.parametrize("form", ["text", "sparse", "dense"])
def test_labels_come_back_as_they_were_given(classes, taxonomy, form):
    dense = FunctionTransformer(lambda matrix: matrix.toarray())
    steps = {"text": [], "sparse": [TfidfVectorizer()], "dense": [TfidfVectorizer(), dense]}[form]
    pipeline, y = make_pipeline(*steps, HierarchicalClassifier(taxonomy)), classes.repeat(4)
    assert pipeline.fit(TEXTS, y).predict(TEXTS).tolist() == y.tolist()
    assert pipeline.classes_.tolist() == sorted(set(classes.tolist()))


@pytest.mark.parametrize("wrap", [lambda label: label, lambda label: [label]])
def test_a_class_known_only_by_its_name_is_never_the_answer(wrap):
    y = [wrap(label) for label in ["Food"] * 4 + ["Hammers"] * 8]
    fitted = HierarchicalClassifier(GOODS).fit(TEXTS, y)
    assert fitted.model_.predict(["pears"])[0].labels == ["1.2"]
    pears, boats = fitted.predict(["pears", "boats"])
    assert pears == wrap("Food")
    assert set(np.atleast_1d(boats)) <= set(fitted.classes_)


def test_cross_validation_with_a_class_that_one_fold_lacks():
    texts, y = [*TEXTS, "boats"], [*np.repeat(["1.1", "2.1", "2.2"], 4), "3"]
    folds = KFold(3, shuffle=True, random_state=0)
    found = cross_val_predict(HierarchicalClassifier(GOODS), texts, y, cv=folds)
    assert found[:-1].tolist() == y[:-1]
    assert found[-1] != "3"
