"""The choice of features for a corpus. docs/methods.md gives the reasons."""

import re
from collections.abc import Sequence

import numpy as np

from metatd.core.errors import InputError
from metatd.core.messages import get_logger, plural
from metatd.core.sparse import CsrMatrix
from metatd.data.documents import LONG_TEXT, Content, Texts, is_title
from metatd.features.analysers import ANY_WIDTH, ColumnAnalyser, TermRule, TextAnalyser
from metatd.features.featurizer import FeatureConfig
from metatd.features.languages import Language, find_language

log = get_logger(__name__)

# The groups of terms. Each group of a document is scaled to the length that its weight gives.
WORDS, PAIRS, GRAMS, ENDS = range(4)
PREFIXES = ENDS  # Only short texts have ends, and only long ones prefixes.

# The weights of the groups, in that order.
_SHORT_WEIGHTS = (0.5, 0.6, 1.0, 0.3)
_LONG_WEIGHTS = (1.0, 0.0, 0.55, 0.8)
_NAME_WEIGHTS = (1.0, 0.5, 1.0)

_TITLE_WEIGHT = 3.0
_TITLE_WORDS = 40
_SPACED_GRAMS = (4, 4)
_PREFIX_LETTERS = 5
# The n-gram lengths for scripts with no spaces between words, or much meaning in one character.
_UNSPACED = (
    (re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"), (1, 3)),
    (re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]"), (2, 4)),
)


def choose_config(
    sample: Content,
    features: str,
    language: str | None,
    weights: Sequence[float] | None = None,
    with_prefixes: bool = False,
) -> FeatureConfig:
    """`with_prefixes` adds the words' first letters to long texts that are not stemmed."""
    if isinstance(sample, CsrMatrix):
        for flag, setting in (("--language", language), ("--text-weights", weights)):
            if setting:
                log.warning(f"{flag} does not apply to numbered features, and is ignored.")
        return _for_vectors(sample, features)
    if features == "weights":
        raise InputError("The features 'weights' are for numbered features, and this is text.")
    if weights and len(weights) != len(sample.columns):
        columns = plural(len(sample.columns), "text column")
        raise InputError(f"There are {plural(len(weights), 'text weight')} for {columns}.")
    if features == "paper":
        return _as_in_the_paper(sample, find_language(language or "english"), weights)
    if are_long(sample):
        return _for_long(sample, find_language(language or "none"), weights, with_prefixes)
    return _for_short(sample, find_language(language or "none"), weights)


def are_long(sample: Texts) -> bool:
    return _mean_length(sample.joined()) >= LONG_TEXT


def _for_vectors(sample: CsrMatrix, features: str) -> FeatureConfig:
    analyser = ColumnAnalyser(None if sample.width == ANY_WIDTH else sample.width)
    are_counts = np.all((sample.values >= 0) & (sample.values == np.round(sample.values)))
    description = "term counts, weighed by TF-IDF"
    if features == "paper":
        return FeatureConfig(description, analyser, idf="plain")
    if features == "auto" and are_counts:
        return FeatureConfig(description, analyser, idf="smooth", weigh_unknown=True)
    return FeatureConfig("the given weights, scaled to unit length", analyser, idf="none")


def _mean_length(texts: Sequence[str]) -> float:
    return sum(map(len, texts)) / max(sum(map(bool, texts)), 1)


def is_unspaced(text: str) -> bool:
    return any(script.search(text) for script, _ in _UNSPACED)


def _gram_lengths(texts: Sequence[str]) -> tuple[int, int]:
    letters = "".join(text[:LONG_TEXT] for text in texts[:: 1 + len(texts) // 500])
    for script, lengths in _UNSPACED:
        if 5 * len(script.findall(letters)) > len(letters):  # Over a fifth are in this script.
            return lengths
    return _SPACED_GRAMS


def _describe_words(language: Language | None) -> str:
    return f"{language.name.capitalize()} stems without stop words" if language else "words"


def _describe_grams(shortest: int, longest: int) -> str:
    lengths = f"{shortest}-{longest}" if longest > shortest else f"{shortest}"
    return f"character {lengths}-grams"


def _as_in_the_paper(
    sample: Texts, language: Language | None, weights: Sequence[float] | None
) -> FeatureConfig:
    weights = weights or [1.0] * len(sample.columns)
    rules = tuple(TermRule(column, "word", WORDS, float(w)) for column, w in enumerate(weights))
    analyser = TextAnalyser(len(rules), rules, language)
    return FeatureConfig(f"{_describe_words(language)}, weighed by TF-IDF", analyser, idf="plain")


def _short_rules(column: int, weight: float, lengths: tuple[int, int]) -> list[TermRule]:
    return [
        TermRule(column, "word", WORDS, weight),
        TermRule(column, "pair", PAIRS, weight),
        TermRule(column, "gram", GRAMS, weight, *lengths),
    ]


def _for_short(
    sample: Texts, language: Language | None, weights: Sequence[float] | None
) -> FeatureConfig:
    lengths = _gram_lengths(sample.joined())
    weights = weights or [1.0] * len(sample.columns)
    title_column = int(np.argmax(weights))
    rules = []
    for column, weight in enumerate(weights):
        rules += _short_rules(column, float(weight), lengths)
    rules.append(TermRule(title_column, "ends", ENDS))
    terms = f"{_describe_words(language)}, word pairs and {_describe_grams(*lengths)}"
    return FeatureConfig(
        description=f"{terms}, since the texts are short",
        analyser=TextAnalyser(len(weights), tuple(rules), language, title_column),
        idf="smooth",
        group_weights=_SHORT_WEIGHTS,
        weigh_unknown=True,
    )


def _for_long(
    sample: Texts, language: Language | None, weights: Sequence[float] | None, with_prefixes: bool
) -> FeatureConfig:
    sizes = [_mean_length(column) for column in sample.columns]
    titles = [column for column, size in enumerate(sizes) if is_title(size, max(sizes))]
    if not weights:
        weights = [_TITLE_WEIGHT if column in titles else 1.0 for column in range(len(sizes))]
    shortest, longest = _gram_lengths(sample.joined())

    if (shortest, longest) != _SPACED_GRAMS and language is None:
        rules = [
            TermRule(column, "gram", WORDS, float(weight), shortest, longest - 1)
            for column, weight in enumerate(weights)
        ]
        grams = _describe_grams(shortest, longest - 1)
        description = f"{grams}, since the texts are long and have no spaces"
    else:
        rules = [
            TermRule(column, "word", WORDS, float(weight)) for column, weight in enumerate(weights)
        ]
        rules += [
            TermRule(column, "gram", GRAMS, 1.0, shortest, longest, word_limit=_TITLE_WORDS)
            for column in titles
        ]
        description = _describe_words(language)
        if with_prefixes and language is None:
            length = 1 + _PREFIX_LETTERS  # With the space before the word.
            rules += [
                TermRule(column, "prefix", PREFIXES, float(weight), length, length)
                for column, weight in enumerate(weights)
            ]
            description += f" and their first {_PREFIX_LETTERS} letters"
        description += ", since the texts are long"
        if titles:
            description += f", and {_describe_grams(shortest, longest)} of the short columns"
    if len(weights) > 1:
        description += f"; the columns weigh {', '.join(f'{weight:g}' for weight in weights)}"

    title_column = titles[0] if titles else 0
    return FeatureConfig(
        description=description,
        analyser=TextAnalyser(len(sizes), tuple(rules), language, title_column),
        idf="smooth",
        group_weights=_LONG_WEIGHTS,
        weigh_unknown=True,
    )


def config_for_names(names: Texts) -> FeatureConfig:
    rules = _short_rules(column=0, weight=1.0, lengths=_gram_lengths(names.joined()))
    return FeatureConfig(
        description="the terms of the names",
        analyser=TextAnalyser(columns=1, rules=tuple(rules)),
        idf="smooth",
        sublinear=True,
        group_weights=_NAME_WEIGHTS,
        weigh_unknown=True,
    )
