import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from metatd.estimator import HierarchicalClassifier


# Three checks skip themselves: one needs the array API, and two need predict_proba or
# decision_function, which would be dense arrays of documents by classes.
@parametrize_with_checks([HierarchicalClassifier(), HierarchicalClassifier(method="metatd")])
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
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
