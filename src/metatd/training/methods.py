"""The table of methods: where each one's code is, and what it can use besides the texts."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Method:
    function: str  # From a `TrainingRun` to a `Pipeline`, as "module:attribute" in this package.
    uses_names: bool = False  # The classes' names, synonyms and notes, as further training rows.
    uses_phrases: bool = False  # Key phrases, for which the corpus must keep the order of words.
    uses_fields: bool = False  # --field.
    uses_encoders: bool = False  # --embeddings and --fine-tune.
    uses_evidence: bool = False  # Whether an `EvidenceTrainer` makes its candidate generator.

    def load(self) -> Callable[..., Any]:
        """Imports the function only now, so that listing the methods is cheap."""
        function: Callable[..., Any] = pkgutil.resolve_name(f"metatd.{self.function}")
        return function


METHODS = {
    "meta-plus": Method(
        "training.meta_plus:meta_plus",
        uses_names=True,
        uses_phrases=True,
        uses_fields=True,
        uses_encoders=True,
        uses_evidence=True,
    ),
    "beam": Method("training.beam:beam", uses_names=True),
    # The papers' methods see only the documents.
    "metatd": Method("papers.meta_top_down:meta_top_down"),
    "rcut": Method("papers.top_down:rcut"),
    "scut": Method("papers.top_down:scut"),
    "one-vs-rest": Method("papers.top_down:one_vs_rest"),
    "multiclass-svm": Method("papers.multiclass_svm:multiclass_svm"),
    "min-score": Method("papers.related:min_score"),
    "product-score": Method("papers.related:product_score"),
    "restricted-voting": Method("papers.related:restricted_voting"),
    "threshold-reduction": Method("papers.related:threshold_reduction"),
    "extended-multiplicative": Method("papers.related:extended_multiplicative"),
    "flattened": Method("papers.related:flattened"),
    "refined-experts": Method("papers.related:refined_experts"),
}


def methods_that(can: Callable[[Method], bool]) -> str:
    """Their names, for a message."""
    return " and ".join(name for name, method in METHODS.items() if can(method))
