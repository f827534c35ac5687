"""The little that is kept of each answered document, so that a batch can be judged as a whole."""

import numpy as np
from numpy.typing import NDArray

from metatd.core.sparse import FIRST, SUM, CsrMatrix
from metatd.features.copies import fingerprints_of

# A row of zeros stands for a document that the model did not answer.
PROFILE = np.dtype(
    [
        ("length", np.int32),  # How many of its terms the model knows.
        ("wording", np.float32),  # Their share of its vector, from 0 to 1.
        ("fingerprint", np.uint64),  # A hash of those terms.
        ("score", np.float32),  # Of its best class.
        ("best_class", np.int32),
        ("is_seen", np.bool_),  # Whether a training row has the same terms.
        ("lacks_fields", np.bool_),  # Whether it came without one that the held-out rows had.
    ]
)
Profiles = NDArray[np.void]


def profiles_of(vectors: CsrMatrix) -> Profiles:
    """With what the vectors alone say. `add_answers` fills in the rest."""
    profiles = np.zeros(len(vectors), PROFILE)
    profiles["length"] = vectors.sizes
    profiles["wording"] = vectors.reduce(vectors.values**2, SUM)
    profiles["fingerprint"] = fingerprints_of(vectors)
    return profiles


def add_answers(profiles: Profiles, ranked: CsrMatrix) -> None:
    profiles["score"] = ranked.reduce(ranked.values, FIRST)
    if len(ranked.indices):  # With no answer, the class is any, and the score of 0 says so.
        profiles["best_class"] = ranked.indices.take(ranked.offsets[:-1], mode="clip")


def distinct(profiles: Profiles) -> Profiles:
    """The answered documents, each text once, in an order that owes nothing to the batch's."""
    answered = profiles[profiles["score"] > 0]
    # Texts with the same terms may still differ in their counts or fields. The middle one stands.
    keys = ("lacks_fields", "best_class", "wording", "score", "fingerprint")
    answered = answered[np.lexsort([answered[key] for key in keys])]
    _, firsts, counts = np.unique(answered["fingerprint"], return_index=True, return_counts=True)
    return answered.take(firsts + counts // 2)
