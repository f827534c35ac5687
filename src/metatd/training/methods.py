"""Every method, by its name. Each is a function from a `TrainingRun` to a `Pipeline`."""

from metatd.core.registry import Registry

METHODS = Registry(
    {
        "meta-plus": "training.meta_plus:meta_plus",
        "beam": "training.beam:beam",
        "metatd": "papers.meta_top_down:meta_top_down",
        "rcut": "papers.top_down:rcut",
        "scut": "papers.top_down:scut",
        "one-vs-rest": "papers.top_down:one_vs_rest",
        "multiclass-svm": "papers.multiclass_svm:multiclass_svm",
        "min-score": "papers.related:min_score",
        "product-score": "papers.related:product_score",
        "restricted-voting": "papers.related:restricted_voting",
        "threshold-reduction": "papers.related:threshold_reduction",
        "extended-multiplicative": "papers.related:extended_multiplicative",
        "flattened": "papers.related:flattened",
        "refined-experts": "papers.related:refined_experts",
    }
)
LEARN_FROM_NAMES = ("meta-plus", "beam")  # The papers' methods see only the documents.
