"""The class that stands for "this text cannot be coded".

Under `--uncodable LABEL`, the model learns that label like any other class. Users never see it as
a class: a text that gets it has the status "uncodable" and no label. A model that was trained
without the flag has None in place of an `Uncodable`, which the functions here accept.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from metatd.core.component import Component
from metatd.core.ndarrays import Bools
from metatd.data.documents import Texts
from metatd.data.taxonomy import Taxonomy
from metatd.model.exact_match import ExactMatchTable
from metatd.model.override import Override

if TYPE_CHECKING:
    from metatd.model.predictions import Prediction

UNCODABLE = "uncodable"  # The status.


class Uncodable(Component):
    number: int  # Of the class.
    exact_matches: ExactMatchTable  # The texts that the training rows agreed were uncodable.

    def id_in(self, taxonomy: Taxonomy) -> str:
        return taxonomy.ids[self.number]

    def allow_in(self, allowed: Bools) -> None:
        """A text may be uncodable, whichever classes the search is confined to."""
        allowed[self.number] = True

    def fill_overrides(self, overrides: list[Override | None], texts: Texts) -> None:
        """Marks the remembered texts as uncodable, unless they have an override already."""
        override = Override("model", (self.number,), UNCODABLE)
        for row in np.flatnonzero(self.exact_matches.find(texts) >= 0).tolist():
            if overrides[row] is None:
                overrides[row] = override

    def hide_in(self, predictions: Iterable["Prediction"], taxonomy: Taxonomy, top: int) -> None:
        """Takes the class out of the predictions. Where it came first, it sets the status."""
        hidden = self.id_in(taxonomy)
        for prediction in predictions:
            labels = prediction.labels
            review = prediction.review
            best_first = labels or review
            if best_first and best_first[0] == hidden:
                # Under a precision, a person looks at a text that is only likely to be uncodable.
                # With several labels, `labels` holds just the accepted ones.
                is_accepted = prediction.status != "review" or (review is not None and labels)
                prediction.status = UNCODABLE if is_accepted else "review"
                labels = []
            prediction.labels = [id for id in labels if id != hidden]
            if review:
                prediction.review = [id for id in review if id != hidden]
            prediction.suggestions = [s for s in prediction.suggestions if s.id != hidden][:top]


def hidden_class_count(uncodable: Uncodable | None) -> int:
    """How much longer a ranking must be, to be long enough once the class is hidden."""
    return 0 if uncodable is None else 1


def uncodable_labels(uncodable: Uncodable | None) -> tuple[int, ...]:
    """The labels that an uncodable text has inside the model."""
    return () if uncodable is None else (uncodable.number,)


def means_uncodable(labels: Sequence[int], uncodable: Uncodable | None) -> bool:
    return uncodable is not None and len(labels) == 1 and labels[0] == uncodable.number
