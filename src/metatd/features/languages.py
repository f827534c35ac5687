"""Stemming and stop words for the Snowball languages, and word splitting for Japanese."""

import threading
from typing import Any

import Stemmer

from metatd.caching import cached_property
from metatd.errors import InputError, import_extra, quote
from metatd.parts import Part, ensure

JAPANESE = "japanese"
# Particles, auxiliary verbs, conjunctions, interjections, adnominals, pronouns, signs and spaces.
_FUNCTION_WORDS = {
    "助詞",
    "助動詞",
    "接続詞",
    "感動詞",
    "連体詞",
    "代名詞",
    "記号",
    "補助記号",
    "空白",
}
_tools = threading.local()  # Neither a stemmer nor a tagger may be shared between threads.


class Language(Part, kind="language"):
    name: str
    stop_words: tuple[str, ...]  # Stored, so that a newer list cannot change a model.

    def __post_init__(self) -> None:
        ensure(self.name in language_names(), f"no stemmer for {quote(self.name)} is installed")

    @property
    def stems(self) -> bool:
        return self.name != JAPANESE

    @cached_property
    def _stop_set(self) -> frozenset[str]:
        return frozenset(self.stop_words)

    def _tool(self) -> Any:
        if not hasattr(_tools, self.name):
            setattr(_tools, self.name, Stemmer.Stemmer(self.name, 0) if self.stems else _tagger())
        return getattr(_tools, self.name)

    def segment(self, texts: tuple[str, ...]) -> tuple[str, ...]:
        """Japanese as its content words in dictionary form, with spaces between them."""
        if self.stems:
            return texts
        tagger = self._tool()
        return tuple(" ".join(_content_words(tagger, text)) for text in texts)

    def stem(self, words: list[str]) -> list[str]:
        """Each word's stem, or an empty string for a stop word."""
        stop = self._stop_set
        stems = self._tool().stemWords(words)
        return ["" if word in stop else stem for word, stem in zip(words, stems, strict=True)]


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
        return Language(name, ())
    import stopwords

    listed = {"porter": "english", "dutch_porter": "dutch"}.get(name, name)
    words = stopwords.get_stopwords(listed) if listed in stopwords.AVAILABLE_LANGUAGES else []
    # Texts are split at apostrophes, so "it's" arrives as "it" and "s".
    endings = [word.partition("'")[2] for word in words]
    return Language(name, tuple(sorted({*words, *endings} - {""})))


def _tagger() -> Any:
    dictionary = import_extra("unidic_lite", "ja").DICDIR
    return import_extra("fugashi", "ja").Tagger(f'-d "{dictionary}" -r "{dictionary}/mecabrc"')


def _content_words(tagger: Any, text: str) -> list[str]:
    # The analyser reads C strings in UTF-8, and fails on very long ones.
    text = text.encode(errors="replace").decode().replace("\0", " ")
    pieces = (text[start : start + 20_000] for start in range(0, len(text), 20_000))
    return [
        word.feature.orthBase or word.surface
        for piece in pieces
        for word in tagger(piece)
        if word.feature.pos1 not in _FUNCTION_WORDS
    ]
