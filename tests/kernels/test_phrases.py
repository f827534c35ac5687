from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.by_hand import signals_of

from metatd.core.kernels import native, stop_flag
from metatd.core.sparse import CsrPattern
from metatd.data.documents import Texts
from metatd.evidence.phrase_index import PhraseIndex, Phrases
from metatd.features import word_runs
from metatd.features.word_runs import WordReader, WordStore

RUNS = st.lists(st.lists(st.integers(0, 5), max_size=14), min_size=1, max_size=6)


def keys(text, reader=None):
    return (reader or WordReader()).read(Texts(((text,),)))[0].tolist()


def phrases_of(words, anchors, reaches):
    return Phrases(
        CsrPattern.of(words, 9), np.array(anchors, np.uint8), np.array(reaches, np.uint8)
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Dolores abdominales", "dolor, abdominal"),
        ("HIPERTENSIÓN", "hipertensio\u0301n"),
        ("künstlicher Intelligenzen", "Kunstliche Intelligenz"),
        ("ﬁbrosis", "fibrosis"),
        ("生物地理", "生 物 地 理"),
    ],
)
def test_a_phrase_is_the_same_however_it_is_inflected_or_typed(one, other):
    assert keys(one) == keys(other)
    assert len(keys(one)) == len(other.split())


def test_short_words_and_compounds_stay_apart():
    assert len(set(keys("car care cars Wirtschaftsrecht Wirtschaftspolitik 10 100"))) == 7


def test_only_short_and_common_words_are_skipped():
    sample = Texts((tuple(f"el paciente {n} de hoy" if n else "sin" for n in range(99)),))
    reader = WordReader.for_texts(sample, 0)
    assert keys("tumor de próstata", reader) == keys("tumor próstata")
    assert len(keys("paciente sin", reader)) == 2


def test_a_place_is_in_the_text_as_it_was_written():
    text = Texts((("ﬁne ﬂour, cafe\u0301 au lait",), ("The title",)))
    reader = WordReader(title_column=1)  # The words are: the title | fine flour café au lait.
    assert reader.locate(text, 1, 1) == (1, 4, 9)
    assert reader.locate(text, 4, 5) == (0, 4, 15)
    assert reader.locate(text, 1, 4) == (1, 4, 9)


def test_the_store_thins_its_rows_evenly(monkeypatch):
    monkeypatch.setattr(word_runs, "_MOST_WORDS", 100)
    store = WordStore(WordReader())
    for start in range(0, 300, 30):
        rows = np.arange(start, start + 30, dtype=np.int32)
        store.add(rows, store.reader.read(Texts((tuple(map(str, rows)),))))
    rows, words = store.joined()
    assert rows.tolist() == list(range(0, 300, 4))
    assert words.indices.tolist() == keys(" ".join(map(str, rows)))


@given(RUNS, st.lists(st.lists(st.integers(1, 5), min_size=1, max_size=3), max_size=6), st.data())
def test_matches_are_those_of_a_plain_search(texts, phrases, data):
    anchors = [data.draw(st.integers(0, len(words) - 1)) for words in phrases]
    reaches = [data.draw(st.integers(0, 4)) for _ in phrases]
    found = phrases_of(phrases, anchors, reaches).find(CsrPattern.of(texts, 9))
    for text, forms in zip(texts, found.forms.tolists(), strict=True):
        expected = []
        for number, (words, anchor, reach) in enumerate(
            zip(phrases, anchors, reaches, strict=True)
        ):
            for at in (at for at, word in enumerate(text) if word == words[anchor]):
                if at >= anchor and text[at - anchor :][: len(words)] == words:
                    expected.append(2 * number)
                elif reach and set(words) <= set(text[max(at - reach, 0) : at + reach + 1]):
                    expected.append(2 * number + 1)
        assert sorted(forms) == sorted(expected)


@given(RUNS)
def test_words_and_shared_pairs_are_counted_as_in_python(texts):
    offsets, phrases, repeats, firsts, seconds = native.words_and_pairs(
        CsrPattern.of(texts, 9).pattern, stop_flag.get()
    )
    counts = [Counter([(w, 0) for w in t if w] + [p for p in pairwise(t) if all(p)]) for t in texts]
    seen = Counter(phrase for text_counts in counts for phrase in text_counts)
    for text_counts, (start, end) in zip(counts, pairwise(offsets), strict=True):
        found = {
            (firsts[p], seconds[p]): r
            for p, r in zip(phrases[start:end], repeats[start:end], strict=True)
        }
        assert found == {p: n > 1 for p, n in text_counts.items() if not p[1] or seen[p] > 1}


def test_telling_phrases_on_paper():
    # The class has the first five texts. Phrase 0 is in all ten; 1 is in three of its own; 2 is in
    # two of those; 3 is in its other two and one more; 4 is in only one.
    texts = CsrPattern.of([[0, 1, 2], [0, 1, 2], [0, 1, 4], [0, 3], [0, 3], [0, 3], *[[0]] * 24], 5)
    given = (
        texts.pattern,
        np.zeros(len(texts.indices), np.uint8),
        CsrPattern.of([range(5)], 30).pattern,
    )
    seen = texts.column_sizes().astype(np.int32)
    _, phrases, hits, _, credits = native.telling_phrases(*given, seen, 1, stop_flag.get())
    assert (phrases.tolist(), hits.tolist(), credits.tolist()) == ([1, 3], [3, 2], [3, 2])


def test_signals_on_paper():
    # "1" points to class 0 with strength 0.4, and "1 2" to class 1 with 0.8.
    links = CsrPattern.of([[0], [], [1], []], 3)
    strengths = np.array([102, 204], np.uint8)
    index = PhraseIndex(
        "given", phrases_of([[1], [1, 2]], [0, 1], [0, 0]), links, strengths, ("x",)
    )
    words = CsrPattern.of([[7, 7, 0, 7, 7, 7, 7, 7, 1, 2, 1, 2], [1, 7]], 9)
    found = native.phrase_findings(
        words.pattern,
        index.phrases.kernel,
        links.pattern,
        strengths,
        1,
        5,
        np.zeros(0, np.uint8),
        stop_flag.get(),
    )
    offsets, classes, scores = found.proposals()
    assert (offsets.tolist(), classes.tolist()) == ([0, 2, 3], [1, 0, 0])
    assert scores == pytest.approx([2 * 0.8**4, 2 * 0.4**4, 0.4**4])
    signals = zip(index.signal_names(), signals_of(found, [[2, 1, 0], [0]], 3).T, strict=True)
    assert {name.partition(", ")[2]: values.tolist() for name, values in signals} == {
        "x": pytest.approx([0, 0.8, 0.4, 0.4]),
        "in all its places": pytest.approx(np.log1p([0, 2 * 0.64, 2 * 0.16, 0.16])),
        "in the title": pytest.approx([0, 0, 0, 0.4]),
        "near the start": pytest.approx([0, 0.8 / 2**0.5, 0.4 / 2**0.5, 0.4]),
        "outside longer ones": pytest.approx([0, 0.8, 0, 0.4]),
    }
