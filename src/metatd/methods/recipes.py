"""Every method by its name."""

from collections.abc import Callable

from metatd.errors import check_choice
from metatd.methods import related, top_down
from metatd.methods.beam import beam
from metatd.methods.meta_plus import meta_plus
from metatd.methods.meta_top_down import meta_top_down
from metatd.methods.multiclass_svm import multiclass_svm
from metatd.methods.task import Task
from metatd.model.model import Model

RECIPES: dict[str, Callable[[Task], Model]] = {
    "meta-plus": meta_plus,
    "beam": beam,
    "metatd": meta_top_down,
    "rcut": top_down.rcut,
    "scut": top_down.scut,
    "one-vs-rest": top_down.one_vs_rest,
    "multiclass-svm": multiclass_svm,
    "min-score": related.min_score,
    "product-score": related.product_score,
    "restricted-voting": related.restricted_voting,
    "threshold-reduction": related.threshold_reduction,
    "extended-multiplicative": related.extended_multiplicative,
    "flattened": related.flattened,
    "refined-experts": related.refined_experts,
}


def recipe(method: str) -> Callable[[Task], Model]:
    check_choice("method", method, tuple(RECIPES))
    return RECIPES[method]


def learns_from_names(method: str) -> bool:
    """The papers' methods see only the documents."""
    return method in ("meta-plus", "beam")
