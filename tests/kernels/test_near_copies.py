import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.returns import slipped, stamped

from metatd.core.kernels import native
from metatd.data.columns import Columns
from metatd.features.copies import near_copies
from metatd.io.python_data import as_documents


def firsts(texts, labels=None):
    return near_copies(as_documents(texts, labels or ["x"] * len(texts), Columns())).tolist()


@pytest.mark.parametrize(
    "other",
    [
        "DAIRY  cattle, farming!",
        "farming, dairy cattle",
        "dairy cattle farming 48213",
        "12-Mar-2021 dairy cattle farming #A77",
        "diary cattle farming",
        "dairy catle farmnig",
        "dairycattle farming",
        "dairy cattle f4rming",
        "farmng: cattle, diary",
    ],
)
def test_a_near_copy_is_found(other):
    assert firsts(["dairy cattle farming", "hog feedlots", other]) == [0, 1, 0]


@pytest.mark.parametrize("other", ["beef cattle farming", "cattle farming", "dairy goat farming"])
def test_another_word_makes_another_text(other):
    assert firsts(["dairy cattle farming", other]) == [0, 1]


def test_scripts_without_spaces():
    texts = ["乳牛の飼育", "乳牛の飼育 2021-03-05", "肉牛の飼育", "乳牛の飼育12"]
    assert firsts(texts) == [0, 0, 2, 0]


def test_numbers_that_decide_the_label_keep_their_rows_apart():
    assert firsts(["form 10", "form 20", "form 30", "77", "78"], list("abcdd")) == [0, 1, 2, 3, 4]


def test_one_odd_label_does_not_part_a_row_from_its_copies():
    assert firsts(["nurse 1", "nurse 2", "nurse 3"], list("aab")) == [0, 0, 0]


def test_long_texts_are_compared_whole():
    rng = random.Random(0)
    opening, one, other = ("".join(rng.choices("abcdefgh  ", k=1000)) for _ in range(3))
    texts = [
        f"{opening} {one}",
        f"{opening} {other}",
        slipped(f"{opening} {one}", random.Random(0), 6),
    ]
    assert firsts(texts) == [0, 1, 0]


@pytest.mark.parametrize("classes", [3, 36], ids=["sorted by hashes", "all pairs"])
def test_planted_copies_are_found_and_nothing_else(shop, classes):
    rng, count = random.Random(0), 500
    texts = [stamped(slipped(text, rng), rng) for text in shop.texts[:count] for _ in range(3)]
    found = np.reshape(firsts(texts, [str(n // 3 % classes) for n in range(len(texts))]), (-1, 3))
    assert np.all(found // 3 == np.arange(count)[:, None])
    assert np.mean(found[:, 1:] == found[:, :1]) > 0.97


@given(st.lists(st.text(max_size=60), min_size=1, max_size=20))
def test_any_text_is_a_copy_of_itself(texts):
    found = firsts(texts + texts)
    assert found[: len(texts)] == found[len(texts) :]
    assert all(found[first] == first <= row for row, first in enumerate(found))


def test_a_damaged_sketch_is_refused():
    one = np.zeros(1, np.uint64)
    with pytest.raises(ValueError, match="cut short"):
        native.near_copies(
            np.array([0, 2]), np.array([9, 97], np.uint8), one, one, native.StopFlag()
        )
