"""Features against scikit-learn's, and against formulas worked out on paper."""

import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

import metatd
from metatd.core.jobs.executor import Executor
from metatd.core.sparse import CsrMatrix
from metatd.data.documents import Texts
from metatd.features.analysers import TermRule, TextAnalyser
from metatd.features.configs import choose_config
from metatd.features.featurizer import FeatureConfig
from metatd.features.languages import find_language, language_names
from metatd.features.vocabulary import fit_featurizer

TOKEN = r"[^\W_]+"
texts = st.lists(st.text("abAÄäж𠮷語1 ,-\n", max_size=25), min_size=1, max_size=6)


def batch(*strings):
    return Texts((strings,))


def term_counts(analyser, strings):
    counts, _, spellings, _ = analyser.count(batch(*strings), spell=True)
    dense = counts.to_scipy().toarray()
    return [{spellings[t]: row[t] for t in np.flatnonzero(row)} for row in dense]


def counted_by(analyse, strings):
    return [{term: analyse(text).count(term) for term in analyse(text)} for text in strings]


@given(texts)
def test_words_and_pairs_are_scikit_learns(strings):
    analyser = TextAnalyser(1, (TermRule(0, "word"), TermRule(0, "pair", group=1)))
    analyse = CountVectorizer(token_pattern=TOKEN, ngram_range=(1, 2)).build_analyzer()
    assert term_counts(analyser, strings) == counted_by(analyse, strings)


@given(texts)
def test_character_grams_are_scikit_learns(strings):
    analyser = TextAnalyser(1, (TermRule(0, "gram", shortest=2, longest=3),))
    words = CountVectorizer(token_pattern=TOKEN).build_analyzer()
    grams = CountVectorizer(analyzer="char_wb", ngram_range=(2, 3)).build_analyzer()
    assert term_counts(analyser, strings) == counted_by(
        lambda t: grams(" ".join(words(t))), strings
    )


@given(texts)
def test_a_prefix_is_the_start_of_a_word_with_its_spaces(strings):
    analyser = TextAnalyser(1, (TermRule(0, "prefix", shortest=4, longest=4),))
    words = CountVectorizer(token_pattern=TOKEN).build_analyzer()
    assert term_counts(analyser, strings) == counted_by(
        lambda text: [f" {word} "[:4] for word in words(text)], strings
    )


def test_a_text_of_many_blocks_is_counted_and_weighed_as_a_whole():
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefghijklmn"), 6)) for _ in range(5000)]
    strings = [" ".join(random.choice(words, 20_000)), "".join(words), "a b"]
    analyser = TextAnalyser(1, (TermRule(0, "gram", shortest=3, longest=4),))
    config = FeatureConfig("", analyser, "smooth")
    featurizer, counted = fit_featurizer(config, [batch(*strings)], Executor(1))
    expected = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4)).fit_transform(strings)
    for matrix in (counted.to_scipy(), featurizer.transform(batch(*strings)).to_scipy()):
        for row in range(len(strings)):
            assert np.sort(matrix[[row]].data) == pytest.approx(np.sort(expected[row].data), 1e-5)


def test_sublinear_tf_idf_is_scikit_learns_across_batches(shop):
    config = FeatureConfig("", TextAnalyser(1, (TermRule(0, "word"),)), "smooth", sublinear=True)
    batches = [batch(*shop.texts[start : start + 100]) for start in range(0, 900, 100)]
    featurizer, matrix = fit_featurizer(config, batches, Executor())
    expected = TfidfVectorizer(token_pattern=TOKEN, sublinear_tf=True)
    training = expected.fit_transform(shop.texts)
    ours = featurizer.transform(batch(*shop.test_texts)).to_scipy() @ matrix.to_scipy().T
    theirs = expected.transform(shop.test_texts) @ training.T
    np.testing.assert_allclose(ours.toarray(), theirs.toarray(), atol=1e-5)


def test_the_papers_weights_stem_and_drop_stop_words():
    content = batch("The dogs and a dog were running", "cats run", "fish")
    _, matrix = fit_featurizer(choose_config(content, "paper", None), [content], Executor())
    dog, run = 2 * math.log(3), math.log(3 / 2)
    assert matrix.slice_rows(0, 1).values == pytest.approx(
        np.array([dog, run]) / math.hypot(dog, run)
    )
    assert set(matrix[0]) & set(matrix[1])


@pytest.mark.parametrize(
    ("language", "text", "same"),
    [
        ("german", "Die Häuser und Katzen", "haus katze"),
        ("french", "les maisons chantaient", "maison chanter"),
        ("russian", "книги и столы", "книга стол"),
        ("none", "Ｃafe\u0301 ΟΔΟΣ", "café οδος"),
    ],
)
def test_forms_of_a_word_are_one_term(language, text, same):
    analyser = choose_config(batch(text), "paper", language).analyser
    assert (
        analyser.count(batch(text)).hashes.tolist() == analyser.count(batch(same)).hashes.tolist()
    )


def test_combining_marks_stay_inside_their_word():
    analyser = TextAnalyser(1, (TermRule(0, "word"),))
    assert term_counts(analyser, ["हिन्दी भाषा"]) == [{"हिन्दी": 1, "भाषा": 1}]


def test_huge_feature_ids_cost_no_room():
    counts = CsrMatrix.from_scipy(
        csr_array(([3.0, 4.0], [5, 2_000_000_000], [0, 2]), shape=(1, 2**31 - 1))
    )
    featurizer, matrix = fit_featurizer(
        choose_config(counts, "weights", None), [counts], Executor()
    )
    assert featurizer.width == matrix.width == 2
    assert matrix.values == pytest.approx([0.6, 0.8])


def test_japanese_is_split_into_content_words_in_dictionary_form():
    analyser = choose_config(batch(""), "paper", "japanese").analyser
    assert term_counts(analyser, ["猫が魚を食べました。"]) == [{"猫": 1, "魚": 1, "食べる": 1}]


@pytest.mark.parametrize(
    ("language", "function_words", "content_words"),
    [
        ("spanish", "el de los para", "trabajo empleo estado valor tiempo sin"),
        ("english", "The of and with", "IT can will fire computer not without D"),
        ("porter", "the of", "system"),
        ("german", "Die für und", "Waren Recht Zeit Mann Weg ohne"),
        ("french", "les de l' à", "été or son avions travail état"),
        ("italian", "il della", "lavoro casa stato governo"),
        ("portuguese", "os das", "trabalho estado sistema"),
        ("russian", "и для", "работа человек время"),
        ("greek", "της ΤΟΥΣ και", "εργασία"),
        ("turkish", "İçin ve", "iş"),
        ("hindi", "के लिए", "काम घर"),
    ],
)
def test_only_function_words_are_dropped(language, function_words, content_words):
    analyser = choose_config(batch(""), "paper", language).analyser
    sizes = analyser.count(batch(function_words, *content_words.split())).counts.sizes
    assert sizes.tolist() == [0] + [1] * len(content_words.split())


def test_every_stop_word_is_spelt_as_a_text_would_give_it():
    plain = TextAnalyser(1, (TermRule(0, "word"),))
    lists = [find_language(name).stop_words for name in language_names() if name != "japanese"]
    assert sum(map(bool, lists)) >= 20
    for words in lists:
        assert term_counts(plain, words) == [{word: 1} for word in words]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("C, C++ and C#.", "c c++ and c#"),
        ("C/C++17 F#/.NET Notepad++", "c c++ 17 f# net notepad++"),
        ("A+ A+++ Ｃ＋＋ D♯ С#", "a+ a+++ c++ d# с#"),
        ("熟悉C#开发", "熟悉c# 开发"),
        ("a+b x+1 y+(z) Apt# 4 P#12 #tag 18+ salt+ ++i", "a b x 1 y z apt 4 p 12 tag 18 salt i"),
    ],
)
def test_a_sign_that_ends_a_word_is_part_of_it(text, words):
    analyser = TextAnalyser(1, (TermRule(0, "word"),))
    assert list(term_counts(analyser, [text])[0]) == analyser.words(batch(text)) == words.split()


@pytest.mark.parametrize(
    "options", [{}, {"features": "paper"}, {"features": "paper", "language": "japanese"}]
)
def test_c_and_its_namesakes_get_their_own_answers_and_reasons(options, tmp_path):
    names = ["C", "C++", "C#"]
    texts = [f"{name} {job}" for job in ("engineer", "tutor") for name in names]
    metatd.train(texts, names * 2, **options).save(tmp_path / "m")
    model = metatd.load(tmp_path / "m")
    assert [p.labels for p in model.predict(names)] == [[name] for name in names]
    assert list(model.explain("c++")[0]["path"][-1]["words"]) == ["c++"]


def test_a_model_of_format_1_still_drops_signs():
    model = metatd.load(Path(__file__).parents[1] / "stored/format-1/meta-plus.metatd")
    signed, plain = model.predict(["Straße++ École", "Straße École"])
    assert signed == plain
    assert plain.labels
