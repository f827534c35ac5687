"""Stemming and stop words for the Snowball languages, and word splitting for Japanese."""

import threading
import unicodedata
from typing import Any

import numpy as np
import Stemmer

from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.errors import InputError, MissingExtraError, import_extra
from metatd.core.kernels import native
from metatd.core.messages import get_logger, quote
from metatd.core.ndarrays import Hashes
from metatd.features.alphabet import MARKED_WORD
from metatd.features.stop_words import stop_words_of

log = get_logger(__name__)

JAPANESE = "japanese"
WORD_GROUP = 0
STOP_WORD = 0  # In place of a stem's hash.
# Particles, auxiliary verbs, conjunctions, interjections, adnominals, pronouns, signs and spaces.
_FUNCTION_WORDS = (
    "助詞",
    "助動詞",
    "接続詞",
    "感動詞",
    "連体詞",
    "代名詞",
    "記号",
    "補助記号",
    "空白",
)
_tools = threading.local()  # Neither a stemmer nor a tagger may be shared between threads.


class Stems(Component):
    words: Hashes
    stems: Hashes

    def __post_init__(self) -> None:
        ensure(len(self.words) == len(self.stems), "a word has no stem")


class Language(Component):
    """Releases of a stemmer differ, so a model keeps the stem of every word that it has seen."""

    name: str
    stop_words: tuple[str, ...]  # For Japanese, parts of speech.
    release: str  # Of the package that stems or splits, in training. Format 1 did not note it.
    known: Stems | None = None  # By ascending word.

    def __post_init__(self) -> None:
        if self.name not in language_names():
            raise MissingExtraError(
                f"This model needs the stemmer for {quote(self.name)}. Upgrade PyStemmer."
            )

    @property
    def stems(self) -> bool:
        return self.name != JAPANESE

    @cached_property
    def _stop_set(self) -> frozenset[str]:
        return frozenset(self.stop_words)

    @cached_property
    def _same_release(self) -> bool:
        """Whether the installed release is that of training. Being cached, it warns only once."""
        installed = _release_for(self.name)
        same = self.release in ("", installed)
        if not same:
            changed = (
                "Words that it has not seen may be stemmed" if self.stems else "Text may split"
            )
            log.warning(
                f"This model was trained with {self.release}, and {installed} is installed. "
                f"{changed} differently. For the very same answers, install the former."
            )
        return same

    def _tool(self) -> Any:
        if not hasattr(_tools, self.name):
            setattr(_tools, self.name, Stemmer.Stemmer(self.name, 0) if self.stems else _tagger())
        _ = self._same_release
        return getattr(_tools, self.name)

    def segment(self, texts: tuple[str, ...]) -> tuple[str, ...]:
        """Japanese as its content words in dictionary form, with spaces between them."""
        if self.stems:
            return texts
        tagger = self._tool()
        return tuple(" ".join(_content_words(tagger, text, self._stop_set)) for text in texts)

    def stem(self, words: Hashes, spellings: list[str]) -> Hashes:
        """The hash of each word's stem, or STOP_WORD."""
        stems = np.full(len(words), STOP_WORD, np.uint64)
        unseen = np.ones(len(words), bool)
        if self.known and len(self.known.words):
            positions = self.known.words[:-1].searchsorted(words)
            unseen = self.known.words[positions] != words
            stems[~unseen] = self.known.stems[positions[~unseen]]
        new = [n for n in np.flatnonzero(unseen).tolist() if spellings[n] not in self._stop_set]
        if new:
            stemmed = self._tool().stemWords([spellings[n] for n in new])
            stems[new] = native.hash_words(tuple(stemmed), WORD_GROUP)
            stems[[n for n, stem in zip(new, stemmed, strict=True) if not stem]] = STOP_WORD
        return stems


def _release_for(language: str) -> str:
    from importlib.metadata import version

    package = "unidic-lite" if language == JAPANESE else "PyStemmer"
    return f"{package} {version(package)}"


def language_names() -> list[str]:
    return sorted([*Stemmer.algorithms(), JAPANESE])


def find_language(name: str) -> Language | None:
    name = name.strip().lower()
    if name == "none":
        return None
    if name not in language_names():
        choices = ", ".join(language_names())
        raise InputError(f"There is no language {quote(name)}. Choose none, or one of: {choices}.")
    if name == JAPANESE:
        _tagger()
        return Language(name, _FUNCTION_WORDS, _release_for(name))
    # They must be normalised as the words of a text are.
    words = unicodedata.normalize("NFKC", " ".join(stop_words_of(name))).replace("ς", "σ").split()
    return Language(name, tuple(sorted(set(words))), _release_for(name))


def _tagger() -> Any:
    dictionary = import_extra("unidic_lite", "ja").DICDIR
    return import_extra("fugashi", "ja").Tagger(f'-d "{dictionary}" -r "{dictionary}/mecabrc"')


def _content_words(tagger: Any, text: str, dropped: frozenset[str]) -> list[str]:
    # The analyser reads C strings in UTF-8, and fails on very long ones.
    text = text.encode(errors="replace").decode().replace("\0", " ")
    words = []
    for position, part in enumerate(MARKED_WORD.split(text)):
        if position % 2:  # The tagger would drop the signs of C++.
            words.append(part)
            continue
        for start in range(0, len(part), 20_000):
            tokens = tagger(part[start : start + 20_000])
            words += [
                w.feature.orthBase or w.surface for w in tokens if w.feature.pos1 not in dropped
            ]
    return words
