"""The options of training.

A declaration here gives the flag, the keyword, the estimator's parameter, the setting of `compare`,
and the entry in a model's recipe. A default of None leaves the choice to the method or the data.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from metatd.core.errors import InputError
from metatd.core.messages import get_logger
from metatd.core.settings import Setting, settings_of
from metatd.training.methods import METHODS

log = get_logger(__name__)

_META_PLUS = ("meta-plus",)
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


@dataclass(frozen=True, kw_only=True)
class Option(Setting):
    methods: tuple[str, ...] | None = None  # Those that it applies to, if not all.
    excludes: str | None = None  # Another option.
    # Whether it leaves the corpus and its splits alone, so that `compare` can share those.
    shares_corpus: bool = False

    @property
    def all_flags(self) -> tuple[str, ...]:
        if self.kind is bool and not self.flags:  # --like may have turned it on.
            return (f"{self.flag}/--no-{self.flag[2:]}",)
        return super().all_flags


@dataclass(frozen=True, kw_only=True)
class MethodOption:
    PANEL: ClassVar = "Training"

    method: Annotated[
        str, Option("How to classify.", choices=tuple(METHODS), shares_corpus=True)
    ] = "meta-plus"


@dataclass(frozen=True, kw_only=True)
class DepthOption:
    PANEL: ClassVar = "The code list"

    depth: Annotated[
        int | None, Option("Cut the labels to this level of the code list. The top is 1.", "N")
    ] = None


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    PANEL: ClassVar = "Training"

    features: Annotated[
        str, Option("How text becomes numbers.", choices=("auto", "paper", "weights"))
    ] = "auto"
    language: Annotated[
        str | None, Option("Stem words and drop stop words in this language, such as german.")
    ] = None
    text_weights: Annotated[
        Sequence[float] | None,
        Option("A weight for each text column.", "W,W,...", between=(0.001, 1000)),
    ] = None
    effort: Annotated[
        str,
        Option(
            "Trade time for accuracy. best downloads a sentence encoder.",
            choices=("quick", "auto", "thorough", "best"),
            methods=_META_PLUS,
        ),
    ] = "auto"
    time_limit: Annotated[
        float | None,
        Option(
            "How long --effort best may train. Default: up to 20.", "MINUTES", between=(0.1, 10**5)
        ),
    ] = None
    embeddings: Annotated[
        str | None,
        Option("A sentence encoder, by Hugging Face name or folder.", "MODEL", methods=_META_PLUS),
    ] = None
    embeddings_prefix: Annotated[
        str | None, Option("What the encoder gets before each text. Default: its own.", "TEXT")
    ] = None
    embeddings_pooling: Annotated[
        str | None,
        Option("How its tokens make one vector. Default: its own way.", choices=("mean", "cls")),
    ] = None
    fine_tune: Annotated[
        str | None, Option("A sentence encoder to tune on the data.", "MODEL", methods=_META_PLUS)
    ] = None
    fine_tune_epochs: Annotated[
        int, Option("How often the tuning goes over the data.", "N", between=(1, 100))
    ] = 3
    neighbours: Annotated[
        bool,
        Option(
            "Keep an index of the training rows' terms. It is on by default.",
            methods=_META_PLUS,
            shares_corpus=True,
        ),
    ] = True
    min_rows: Annotated[
        int, Option("Keep no term that fewer rows have, for a model that is to be published.", "K")
    ] = 1
    uncodable: Annotated[
        str | None,
        Option("The label of the rows that cannot be coded. Such texts then get no code.", "LABEL"),
    ] = None
    keep_examples: Annotated[bool, Option("Store the texts, to show beside answers.")] = False
    calibrate: Annotated[
        bool, Option("Make another method's scores probabilities.", shares_corpus=True)
    ] = False
    multi_label: Annotated[
        bool | None,
        Option(
            "Give several labels to a document, or one. Default: as in the data.",
            flags=("--multi-label/--single-label",),
        ),
    ] = None
    refit: Annotated[
        bool, Option("End by training on the development rows too. It is on by default.")
    ] = True
    seed: Annotated[int, Option("One seed gives one model.", "N", between=(0, 2**63 - 1))] = 0


@dataclass(frozen=True, kw_only=True)
class SolverOptions:
    PANEL: ClassVar = "The papers' methods and solvers"

    r: Annotated[
        int | None,
        Option(
            "The children that R-cut follows from each parent.",
            "N",
            flags=("--r", "-r"),
            methods=_WITH_R_CUT,
            shares_corpus=True,
        ),
    ] = None
    beam_width: Annotated[
        int | None,
        Option(
            "The nodes that are kept on each level.", "N", methods=_WITH_BEAM, shares_corpus=True
        ),
    ] = None
    cost: Annotated[
        float | None,
        Option("The base SVMs' C.", "C", between=(0.000001, 1_000_000), shares_corpus=True),
    ] = None
    search_cost: Annotated[
        bool | None, Option("Search for each parent's best C.", excludes="cost", shares_corpus=True)
    ] = None
    flatten: Annotated[
        int | None,
        Option(
            "Skip levels until a parent has over N children.",
            "N",
            between=(0, 100_000),
            methods=_WITH_TREE,
            shares_corpus=True,
        ),
    ] = None
    keep_levels: Annotated[
        Sequence[int] | None,
        Option(
            "Keep only these inner levels. The top is 1.",
            "N,N,...",
            methods=_WITH_TREE,
            excludes="flatten",
            shares_corpus=True,
        ),
    ] = None
    loss: Annotated[
        str,
        Option(
            "The base SVMs' loss.",
            choices=("squared-hinge", "hinge"),
            methods=_WITH_BINARY_SVMS,
            shares_corpus=True,
        ),
    ] = "squared-hinge"
    meta_classifier: Annotated[
        str,
        Option(
            "For the method metatd.",
            choices=("primal-svm", "maximum-entropy", "dual-svm"),
            methods=("metatd",),
            shares_corpus=True,
        ),
    ] = "primal-svm"
    scaling: Annotated[
        str,
        Option(
            "How the method metatd scales its meta-features.",
            choices=("mixed", "standard", "platt"),
            methods=("metatd",),
            shares_corpus=True,
        ),
    ] = "mixed"


@dataclass(frozen=True, kw_only=True)
class Options(SolverOptions, ModelOptions, MethodOption, DepthOption):
    """All of them, checked. A command's spec takes the groups above as its keywords."""

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            object.__setattr__(self, name, option.checked(getattr(self, name)))
        for name, option in OPTIONS.items():
            other = option.excludes
            if other and getattr(self, name) and getattr(self, other) is not None:
                raise InputError(f"Choose between {OPTIONS[other].flag} and {option.flag}.")
        if self.min_rows > 1 and self.keep_examples:
            raise InputError(
                "Choose between --min-rows and --keep-examples, which stores each text."
            )

    @property
    def is_thorough(self) -> bool:
        return self.effort in ("thorough", "best")

    @property
    def chooses_encoders(self) -> bool:
        has_own = bool(self.embeddings or self.fine_tune)
        return self.effort == "best" and METHODS[self.method].uses_encoders and not has_own

    def overridden(self, changes: Mapping[str, Any]) -> "Options":
        """A changed option also sets aside the one that it cannot go with."""
        kept = dict(vars(self))
        for name, option in OPTIONS.items():
            if option.excludes is None:
                continue
            if changes.get(name):
                kept[option.excludes] = None
            if changes.get(option.excludes) is not None:
                kept[name] = None
        return Options(**kept | dict(changes))

    def warn_of_idle(self, methods: Collection[str], names: Collection[str] | None = None) -> None:
        """Of the options that were set, and that none of `methods` will use."""
        for name in OPTIONS if names is None else names:
            option = OPTIONS[name]
            value = getattr(self, name)
            users = option.methods or tuple(METHODS)
            if value == option.default or set(methods) & set(users):
                continue
            flag = f"--no-{option.flag[2:]}" if value is False else option.flag
            warning = f"{flag} does not apply to {' or '.join(methods)}, and is ignored."
            if 2 * len(users) < len(METHODS):
                warning += f" It applies to {', '.join(users)}."
            log.warning(warning)


OPTIONS: dict[str, Option] = settings_of(Options)
