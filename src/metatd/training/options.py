"""The options of training.

A line here gives the flag, the keyword, the estimator's parameter, the setting of `compare`, and
the entry in a model's recipe.
"""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from metatd.core.errors import InputError
from metatd.core.messages import get_logger
from metatd.training.declaring import declared_in, option
from metatd.training.methods import METHODS

log = get_logger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])

_WITH_TREE = tuple(method for method in METHODS if method != "one-vs-rest")
_WITH_BINARY_SVMS = tuple(method for method in METHODS if method != "multiclass-svm")
_WITH_BEAM = ("meta-plus", "beam", "min-score", "product-score")
_WITH_R_CUT = (
    "metatd",
    "rcut",
    "multiclass-svm",
    "restricted-voting",
    "flattened",
    "refined-experts",
)


@dataclass(frozen=True)
class Options:
    """None leaves the choice to the method or the data."""

    method: str = option("meta-plus", "How to classify", choices=tuple(METHODS), shares_corpus=True)
    features: str = option("auto", "How text becomes numbers", choices=("auto", "paper", "weights"))
    language: str | None = option(None, "Stem words and drop stop words, such as german")
    text_weights: Sequence[float] | None = option(
        None, "A weight for each --text column", "W,W,...", between=(0.001, 1000)
    )
    effort: str = option(
        "auto",
        "quick: no key phrases or word vectors. thorough: both, and every search in full",
        choices=("quick", "auto", "thorough"),
        methods=("meta-plus",),
    )
    embeddings: str | None = option(
        None,
        "A sentence encoder, by Hugging Face name or folder",
        "MODEL",
        methods=("meta-plus",),
    )
    embeddings_prefix: str | None = option(
        None, "What the encoder gets before each text. Default: its own", "TEXT"
    )
    fine_tune: str | None = option(
        None,
        "A sentence encoder to tune on the data, by Hugging Face name or folder",
        "MODEL",
        methods=("meta-plus",),
    )
    fine_tune_epochs: int = option(
        3, "How often the tuning goes over the data. Default: 3", "N", between=(1, 100)
    )
    neighbours: bool = option(
        True, "Keep an index of the documents' terms", methods=("meta-plus",), shares_corpus=True
    )
    min_rows: int = option(
        1,
        "For a model to publish: keep no term that fewer independent rows have, and no neighbours",
        "K",
    )
    uncodable: str | None = option(
        None, "The label of the rows that cannot be coded. Such texts then get no code", "LABEL"
    )
    keep_examples: bool = option(False, "Store the texts, to show beside answers")
    calibrate: bool = option(
        False, "Make scores probabilities, as meta-plus's are", shares_corpus=True
    )
    multi_label: bool | None = option(
        None, "Labels per answer. Default: as in the data", flags=("--multi-label/--single-label",)
    )
    refit: bool = option(True, "End by training on the tuning documents too")
    seed: int = option(0, "One seed gives one model. Default: 0", "N", between=(0, 2**63 - 1))
    r: int | None = option(
        None,
        "Children that R-cut follows per parent",
        "N",
        flags=("--r", "-r"),
        methods=_WITH_R_CUT,
        shares_corpus=True,
    )
    beam_width: int | None = option(
        None, "Nodes kept per level", "N", methods=_WITH_BEAM, shares_corpus=True
    )
    cost: float | None = option(
        None, "The base SVMs' C", "C", between=(0.000001, 1_000_000), shares_corpus=True
    )
    search_cost: bool | None = option(
        None, "Search for each parent's best C", excludes="cost", shares_corpus=True
    )
    flatten: int | None = option(
        None,
        "Skip levels until a parent has over N children",
        "N",
        between=(0, 100_000),
        methods=_WITH_TREE,
        shares_corpus=True,
    )
    keep_levels: Sequence[int] | None = option(
        None,
        "Keep only these inner levels; the top is 1",
        "N,N,...",
        methods=_WITH_TREE,
        excludes="flatten",
        shares_corpus=True,
    )
    loss: str = option(
        "squared-hinge",
        "The base SVMs' loss",
        choices=("squared-hinge", "hinge"),
        methods=_WITH_BINARY_SVMS,
        shares_corpus=True,
    )
    meta_classifier: str = option(
        "primal-svm",
        "For metatd",
        choices=("primal-svm", "maximum-entropy", "dual-svm"),
        methods=("metatd",),
        shares_corpus=True,
    )
    scaling: str = option(
        "mixed",
        "Of metatd's meta-features",
        choices=("mixed", "standard", "platt"),
        methods=("metatd",),
        shares_corpus=True,
    )

    def __post_init__(self) -> None:
        for name, declared in OPTIONS.items():
            object.__setattr__(self, name, declared.checked(getattr(self, name)))
        for name, declared in OPTIONS.items():
            other = declared.excludes
            if other and getattr(self, name) and getattr(self, other) is not None:
                raise InputError(f"Choose between {other} and {name}.")
        if self.min_rows > 1 and self.keep_examples:
            raise InputError("Choose between min_rows and keep_examples, which stores each text.")

    def overridden(self, given: Mapping[str, Any]) -> "Options":
        """A given option also sets aside the one that it cannot go with."""
        if unknown := given.keys() - OPTIONS.keys():
            raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
        kept = dict(vars(self))
        for name, declared in OPTIONS.items():
            if other := declared.excludes:
                kept[other] = None if given.get(name) else kept[other]
                kept[name] = kept[name] if given.get(other) is None else None
        return Options(**kept | dict(given))

    def warn_of_idle(self, methods: Collection[str], names: Collection[str] | None = None) -> None:
        """Of the options that were set, and that none of `methods` will use."""
        for name in OPTIONS if names is None else names:
            declared = OPTIONS[name]
            users = declared.methods or METHODS
            if getattr(self, name) != declared.default and not set(methods) & set(users):
                hint = (
                    f" It applies to {', '.join(users)}." if 2 * len(users) < len(METHODS) else ""
                )
                flag = declared.flag.replace(
                    "--", "--no-" if getattr(self, name) is False else "--"
                )
                log.warning(
                    f"{flag} does not apply to {' or '.join(methods)}, and is ignored.{hint}"
                )


OPTIONS = declared_in(Options)


def takes_options(function: Function) -> Function:
    """Shows a function's `**options` as the keywords that they are."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    keyword = inspect.Parameter.KEYWORD_ONLY
    own += [
        inspect.Parameter(name, keyword, default=declared.default, annotation=declared.annotation)
        for name, declared in OPTIONS.items()
    ]
    function.__signature__ = signature.replace(parameters=own)  # type: ignore[attr-defined]
    return function
