"""Refusing labelled rows that cannot measure a model: its own answers, and its training rows."""

from collections.abc import Iterable, Iterator

import numpy as np

from metatd.confidence.bounds import lower_bound
from metatd.core.errors import InputError
from metatd.core.sparse import FIRST, CsrMatrix, CsrPattern
from metatd.data.documents import Documents

_REMEDY = "Have people code rows that are drawn at random, and give those."
# A model that expects so many mistakes does not make under a twentieth of them by luck.
_EXPECTED_MISTAKES = 25
_LEAST_SHARE_MADE = 0.05
_NEARLY_ALL = 0.98
_Z_BEYOND_DOUBT = 4.0  # Standard errors that chance does not bring.


def coded_by_people(batches: Iterable[Documents]) -> Iterator[Documents]:
    """Passes the rows on, unless their file says that some were not coded by a person."""
    for batch in batches:
        by_machine = batch.by_machine or ()
        for row, text, automatic in zip(batch.rows, batch.joined_texts(), by_machine, strict=False):
            if automatic and text.strip():
                raise InputError(
                    f"No person coded row {row} of {batch.origin}. The machine's own answers "
                    "cannot measure it, and the rows that people reviewed are only the doubtful "
                    f"ones. {_REMEDY}"
                )
        yield batch


def refuse_own_answers(origin: str, probabilities: CsrMatrix, truth: CsrPattern) -> None:
    """Catches a finished file whose other columns are gone, by its having too few mistakes.

    `probabilities` has each row's classes, best first.
    """
    answered = probabilities.sizes > 0
    scores = probabilities.reduce(probabilities.values, FIRST)[answered]
    is_right = probabilities.within(truth)[probabilities.ranks() == 0]
    surest_first = np.argsort(-scores, kind="stable")
    # Mistakes among the surest answers: how many the scores imply, and how many there are.
    expected = np.cumsum(1.0 - scores[surest_first])
    made = np.cumsum(~is_right[surest_first])
    too_good = np.flatnonzero(
        (expected >= _EXPECTED_MISTAKES) & (made < _LEAST_SHARE_MADE * expected)
    )
    if len(too_good):
        last = too_good[-1]
        raise InputError(
            f"The labels of {origin} look like the model's own answers: among its {last + 1:,} "
            f"surest, {made[last]:,} differ from them, where about {expected[last]:,.0f} should. "
            f"{_REMEDY}"
        )


def refuse_training_rows(origin: str, seen: int, size: int, share_in_all_rows: float) -> None:
    """A random sample repeats training texts about as often as the rows that it stands for."""
    if seen >= _NEARLY_ALL * size or lower_bound(seen, size, _Z_BEYOND_DOUBT) > share_in_all_rows:
        raise InputError(
            f"The model was trained on {seen:,} of the {size:,} rows of {origin}, and on "
            f"{share_in_all_rows:.0%} of the rows to count. The sample must be drawn at random "
            "from rows that it has not seen."
        )
