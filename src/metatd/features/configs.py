"""The choice of features for a corpus. docs/methods.md gives the reasons."""

import re
from collections.abc import Sequence

import numpy as np

from metatd.core.errors import InputError
from metatd.core.messages import get_logger, plural
from metatd.core.sparse import CsrMatrix
from metatd.data.documents import Content, Texts
from metatd.features.analysers import ANY_WIDTH, ColumnAnalyser, TermRule, TextAnalyser
from metatd.features.featurizer import FeatureConfig
from metatd.features.languages import Language, find_language

log = get_logger(__name__)

WORDS, PAIRS, GRAMS, ENDS = range(4)

_SHORT = 250  # Characters, on average.
_SHORT_WEIGHTS = (0.5, 0.6, 1.0, 0.3)
_LONG_WEIGHTS = (1.0, 0.0, 0.55)
_NAME_WEIGHTS = (1.0, 0.5, 1.0)
_TITLE_WEIGHT = 3.0
_TITLE_WORDS = 40
_SPACED_GRAMS = (4, 4)
# Scripts with no spaces between words, or with much meaning in one character.
_UNSPACED = (
    (re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"), (1, 3)),
    (re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]"), (2, 4)),
)


def choose_config(
    sample: Content, features: str, language: str | None, weights: Sequence[float] | None = None
) -> FeatureConfig:
    if isinstance(sample, CsrMatrix):
        for flag, given in (("--language", language), ("--text-weights", weights)):
            if given:
                log.warning(f"{flag} does not apply to numbered features, and is ignored.")
        return _for_vectors(sample, features)
    if features == "weights":
        raise InputError("The features 'weights' are for numbered features, and this is text.")
    if weights and len(weights) != len(sample.columns):
        columns = plural(len(sample.columns), "text column")
        raise InputError(f"There are {plural(len(weights), 'text weight')} for {columns}.")
    if features == "paper":
        return _as_in_the_paper(sample, find_language(language or "english"), weights)
    chosen = _for_long if are_long(sample) else _for_short
    return chosen(sample, find_language(language or "none"), weights)


def are_long(sample: Texts) -> bool:
    return _mean_length(sample.joined()) >= _SHORT


def _for_vectors(sample: CsrMatrix, features: str) -> FeatureConfig:
    analyser = ColumnAnalyser(None if sample.width == ANY_WIDTH else sample.width)
    counts = np.all((sample.values >= 0) & (sample.values == np.round(sample.values)))
    if features == "paper" or (features == "auto" and counts):
        idf = "plain" if features == "paper" else "smooth"
        return FeatureConfig(
            "term counts, weighed by TF-IDF", analyser, idf, weigh_unknown=idf == "smooth"
        )
    return FeatureConfig("the given weights, scaled to unit length", analyser, "none")


def _mean_length(texts: Sequence[str]) -> float:
    return sum(map(len, texts)) / max(sum(map(bool, texts)), 1)


def is_unspaced(text: str) -> bool:
    return any(script.search(text) for script, _ in _UNSPACED)


def _gram_lengths(texts: Sequence[str]) -> tuple[int, int]:
    letters = "".join(text[:_SHORT] for text in texts[:: 1 + len(texts) // 500])
    fitting = (
        sizes for script, sizes in _UNSPACED if 5 * len(script.findall(letters)) > len(letters)
    )
    return next(fitting, _SPACED_GRAMS)


def _words(language: Language | None) -> str:
    return f"{language.name.capitalize()} stems without stop words" if language else "words"


def _grams(shortest: int, longest: int) -> str:
    return f"character {shortest}{f'-{longest}' * (longest > shortest)}-grams"


def _as_in_the_paper(
    sample: Texts, language: Language | None, weights: Sequence[float] | None
) -> FeatureConfig:
    weights = weights or [1.0] * len(sample.columns)
    rules = tuple(TermRule(column, "word", WORDS, float(w)) for column, w in enumerate(weights))
    analyser = TextAnalyser(len(rules), rules, language)
    return FeatureConfig(f"{_words(language)}, weighed by TF-IDF", analyser, "plain")


def _short_rules(column: int, weight: float, lengths: tuple[int, int]) -> list[TermRule]:
    return [
        TermRule(column, "word", WORDS, weight),
        TermRule(column, "pair", PAIRS, weight),
        TermRule(column, "gram", GRAMS, weight, *lengths),
    ]


def _for_short(
    sample: Texts, language: Language | None, weights: Sequence[float] | None
) -> FeatureConfig:
    lengths, weights = _gram_lengths(sample.joined()), weights or [1.0] * len(sample.columns)
    rules = [
        rule for column, w in enumerate(weights) for rule in _short_rules(column, float(w), lengths)
    ]
    title_column = int(np.argmax(weights))
    analyser = TextAnalyser(
        len(weights), (*rules, TermRule(title_column, "ends", ENDS)), language, title_column
    )
    description = (
        f"{_words(language)}, word pairs and {_grams(*lengths)}, since the texts are short"
    )
    return FeatureConfig(description, analyser, "smooth", False, _SHORT_WEIGHTS, weigh_unknown=True)


def _for_long(
    sample: Texts, language: Language | None, weights: Sequence[float] | None
) -> FeatureConfig:
    sizes = [_mean_length(column) for column in sample.columns]
    titles = [
        column for column, size in enumerate(sizes) if 0 < 3 * size < max(sizes) and size < _SHORT
    ]
    weights = weights or [
        _TITLE_WEIGHT if column in titles else 1.0 for column in range(len(sizes))
    ]
    rules = [TermRule(column, "word", WORDS, float(w)) for column, w in enumerate(weights)]
    lengths, group_weights = _gram_lengths(sample.joined()), _LONG_WEIGHTS
    description = f"{_words(language)}, since the texts are long"
    if lengths != _SPACED_GRAMS and language is None:
        shorter = lengths[0], lengths[1] - 1
        rules = [
            TermRule(column, "gram", WORDS, float(w), *shorter) for column, w in enumerate(weights)
        ]
        description = f"{_grams(*shorter)}, since the texts are long and have no spaces"
    elif titles:
        rules += [TermRule(column, "gram", GRAMS, 1.0, *lengths, _TITLE_WORDS) for column in titles]
        description += f", and {_grams(*lengths)} of the short columns"
    if len(weights) > 1:
        description += f"; the columns weigh {', '.join(f'{weight:g}' for weight in weights)}"
    analyser = TextAnalyser(len(sizes), tuple(rules), language, titles[0] if titles else 0)
    return FeatureConfig(description, analyser, "smooth", False, group_weights, weigh_unknown=True)


def scheme_for_names(names: Texts) -> FeatureConfig:
    analyser = TextAnalyser(1, tuple(_short_rules(0, 1.0, _gram_lengths(names.joined()))))
    return FeatureConfig(
        "the terms of the names", analyser, "smooth", True, _NAME_WEIGHTS, weigh_unknown=True
    )
