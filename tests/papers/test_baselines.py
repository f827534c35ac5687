"""scikit-learn estimators in `compare`, against scikit-learn run by hand on the same rows."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import accuracy_score, f1_score, ndcg_score
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer
from sklearn.svm import LinearSVC
from support.shop import make_shop

import metatd
from metatd.data.documents import Texts

COMPARE = ["compare", "train.csv", "--taxonomy", "taxonomy.csv", "--methods", "rcut"]
NOISY = make_shop(noise=25)


def last_row(shop, baseline, **settings):
    test = (shop.test_texts, shop.test_labels)
    rows = metatd.compare(
        shop.texts,
        shop.labels,
        shop.taxonomy,
        test=test,
        methods="rcut",
        baseline=baseline,
        **settings,
    )
    return rows.to_dicts()[-1]


def our_features(shop):
    featurizer = metatd.train(
        shop.texts, shop.labels, shop.taxonomy, method="rcut"
    )._pipeline.featurizer
    return [
        featurizer.transform(Texts((tuple(texts),))).to_scipy().sorted_indices()
        for texts in (shop.texts, shop.test_texts)
    ]


def test_a_bare_classifier_gets_our_features():
    training, test = our_features(NOISY)
    by_hand = LinearSVC(C=0.5, random_state=0).fit(training, NOISY.labels)
    predicted = by_hand.predict(test)
    is_true = np.array(NOISY.test_labels)[:, None] == by_hand.classes_

    given = LinearSVC(C=0.5)
    row = last_row(NOISY, given)
    assert (row["method"], row["classes"]) == ("LinearSVC(C=0.5)", 36)
    assert 0.2 < row["accuracy"] == pytest.approx(accuracy_score(NOISY.test_labels, predicted))
    assert row["macro_f1"] == pytest.approx(f1_score(NOISY.test_labels, predicted, average="macro"))
    assert row["ndcg_at_5"] == pytest.approx(
        ndcg_score(is_true, by_hand.decision_function(test), k=5)
    )
    assert not hasattr(given, "coef_")


@pytest.mark.parametrize("is_searched", [False, True])
def test_a_pipeline_with_a_vectorizer_gets_the_texts(is_searched):
    estimator = make_pipeline(TfidfVectorizer(), MultinomialNB())
    if is_searched:
        estimator = GridSearchCV(estimator, {"multinomialnb__alpha": [0.1, 1]}, cv=2)
    row = last_row(NOISY, {"Bayes": estimator})
    expected = estimator.fit(NOISY.texts, NOISY.labels).score(NOISY.test_texts, NOISY.test_labels)
    assert (row["method"], row["accuracy"]) == ("Bayes", pytest.approx(expected))


@pytest.mark.parametrize(
    ("classifier", "by_hand"),
    [
        (LinearSVC(), OneVsRestClassifier(LinearSVC(random_state=0))),
        (
            OneVsRestClassifier(MultinomialNB(alpha=0.01)),
            OneVsRestClassifier(MultinomialNB(alpha=0.01)),
        ),
        (KNeighborsClassifier(1), KNeighborsClassifier(1)),
        (RandomForestClassifier(1), RandomForestClassifier(1, random_state=0)),
    ],
)
def test_several_labels_among_more_classes_than_a_byte_holds(classifier, by_hand):
    shop = make_shop(most_labels=2, documents=1500, branching=(7, 7, 6))
    binarizer = MultiLabelBinarizer().fit(shop.labels + shop.test_labels)
    truth = binarizer.transform(shop.test_labels)
    by_hand = make_pipeline(TfidfVectorizer(), by_hand)
    with warnings.catch_warnings(action="ignore"):  # A few classes have no training row.
        by_hand.fit(shop.texts, binarizer.transform(shop.labels))
    expected = f1_score(truth, by_hand.predict(shop.test_texts), average="micro")

    row = last_row(shop, make_pipeline(TfidfVectorizer(), classifier))
    assert row["classes"] > 256
    assert 0.02 < row["micro_f1"] == pytest.approx(expected)


def test_weights_and_development_rows_are_learnt_from():
    training = pd.DataFrame({"text": ["a x", "a y", "b z"], "label": list("aab"), "n": [1, 1, 5]})
    test = pd.DataFrame({"text": ["a", "b"], "label": ["a", "b"], "n": [1, 3]})
    more = pd.DataFrame({"text": ["a w"], "label": ["a"], "n": [9]})

    def accuracy(baseline, **settings):
        rows = metatd.compare(training, test=test, methods="rcut", baseline=baseline, **settings)
        return list(rows["accuracy"])[-1]

    commonest = DummyClassifier()
    assert accuracy(commonest) == 0.5
    assert accuracy(commonest, weight="n") == 0.75
    assert accuracy(make_pipeline(FunctionTransformer(lambda x: x), commonest), weight="n") == 0.75
    assert accuracy(commonest, weight="n", dev=more) == 0.25
    assert accuracy(commonest, weight="n", dev=more, refit=False) == 0.75
    with pytest.raises(metatd.InputError, match="KNeighborsClassifier takes no weights"):
        accuracy(KNeighborsClassifier(1), weight="n")


def test_repeats_test_a_baseline_against_the_first_method(cli, tmp_path):
    NOISY.write(tmp_path)
    command = [*COMPARE, "--baseline", "sklearn.naive_bayes:MultinomialNB:alpha=0.1"]
    singles = [json.loads(cli(*command, "--seed", seed, "--json").out) for seed in range(3)]
    accuracies = [rows[1]["accuracy"] for rows in singles]
    shown = cli(*command, "--repeats", 3, "-o", "out.json", "--plot", "plot.svg").out
    row = json.loads((tmp_path / "out.json").read_text())[1]
    assert row["accuracy"] == pytest.approx(np.mean(accuracies))
    assert row["deviation"] == pytest.approx(np.std(accuracies, ddof=1))
    assert row["t"] < 0 < row["p"] < 0.1
    assert "MultinomialNB:alpha=0.1" in shown


@pytest.mark.parametrize(
    ("baseline", "cause"),
    [
        ("LinearSVC", "as in sklearn.svm:LinearSVC:C=0.5"),
        ("sklearn.svm:LinearSVC:C", "Cannot read the baseline"),
        ("sklearn.smv:LinearSVC", "No module named 'sklearn.smv'"),
        ("sklearn.svm:Linear", "has no attribute 'Linear'"),
        ("json:loads", "is not a scikit-learn estimator"),
        ("sklearn.svm:LinearSVR", "is not a classifier"),
        ("sklearn.svm:LinearSVC:cost=1", "Invalid parameter 'cost'"),
        ("sklearn.svm:LinearSVC:C=high", "The 'C' parameter"),
        ("sklearn.multiclass:OneVsRestClassifier", "Cannot make the baseline"),
        ("sklearn.naive_bayes:GaussianNB", "dense data is required"),
    ],
)
@pytest.mark.usefixtures("shop_files")
def test_bad_baselines_are_refused(refused, baseline, cause):
    assert cause in refused(*COMPARE, "--baseline", baseline)


def test_two_baselines_cannot_share_a_name():
    with pytest.raises(metatd.InputError, match="a dict can name"):
        last_row(NOISY, [LinearSVC(), LinearSVC()])


def test_numbered_features_suit_a_classifier_but_no_vectorizer(tmp_path):
    labels = np.arange(60) % 2
    vectors = np.random.default_rng(0).random((60, 2)) + 2 * np.eye(2)[labels]
    dump_svmlight_file(vectors, labels, str(path := tmp_path / "rows.svm"))
    row = metatd.compare(path, test=path, methods="rcut", baseline=LinearSVC).to_dicts()[-1]
    assert (row["accuracy"], row["ndcg_at_5"]) == (1, 1)
    with pytest.raises(metatd.InputError, match="vectorizer needs text"):
        metatd.compare(
            path, test=path, methods="rcut", baseline=make_pipeline(TfidfVectorizer(), LinearSVC())
        )
