"""The choice of features for a corpus."""

import numpy as np

from metatd.arrays import Rows
from metatd.documents import Content, Texts
from metatd.errors import InputError
from metatd.features.analysers import ColumnAnalyser, TermRule, TextAnalyser
from metatd.features.featurizer import Scheme
from metatd.features.languages import find_language


def choose_scheme(sample: Content, features: str, language: str | None) -> Scheme:
    if isinstance(sample, Rows):
        return _for_vectors(sample, features)
    if features == "weights":
        raise InputError("The features 'weights' are for numbered features, and this is text.")
    return _as_in_the_paper(sample, language or "english")


def _for_vectors(sample: Rows, features: str) -> Scheme:
    counts = np.all((sample.values >= 0) & (sample.values == np.round(sample.values)))
    if features == "paper":
        return Scheme("term counts, weighed by TF-IDF", ColumnAnalyser(), "plain")
    if features == "auto" and counts:
        return Scheme("term counts, weighed by TF-IDF", ColumnAnalyser(), "smooth", sublinear=True)
    return Scheme("the given weights, scaled to unit length", ColumnAnalyser(), "none")


def _as_in_the_paper(sample: Texts, language_name: str) -> Scheme:
    language, columns = find_language(language_name), len(sample.columns)
    rules = tuple(TermRule(column, "word") for column in range(columns))
    words = f"{language.name.capitalize()} stems without stop words" if language else "words"
    return Scheme(f"{words}, weighed by TF-IDF", TextAnalyser(columns, rules, language), "plain")
