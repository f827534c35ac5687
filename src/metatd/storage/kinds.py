"""Every kind of part that a model stores. The names belong to the format; the places do not."""

from metatd.core.registry import Registry
from metatd.evidence.kinds import EVIDENCE

KINDS = Registry(
    {
        "lists": "core.arrays:Lists",
        "rows": "core.arrays:Rows",
        "column names": "data.columns:Columns",
        "taxonomy": "data.taxonomy:Taxonomy",
        "alphabet": "features.alphabet:Alphabet",
        "columns": "features.analysers:ColumnAnalyser",
        "term rule": "features.analysers:TermRule",
        "text": "features.analysers:TextAnalyser",
        "encoder": "features.encoder:Encoder",
        "featurizer": "features.featurizer:Featurizer",
        "scheme": "features.featurizer:Scheme",
        "language": "features.languages:Language",
        "stems": "features.languages:Stems",
        "classifiers": "tree.classifiers:Classifiers",
        "tree search": "tree.search:TreeSearch",
        "tree": "tree.tree:Tree",
        "gatherer": "evidence.gatherer:Gatherer",
        "field counts": "evidence.fields:FieldCounts",
        "votes": "evidence.votes:Votes",
        "calibrated scorer": "scoring.calibration:CalibratedScorer",
        "index": "scoring.index:Index",
        "uncodable": "scoring.index:Uncodable",
        "wordings": "scoring.index:Wordings",
        "profile": "scoring.track_record:Profile",
        "cut": "scoring.cut:Cut",
        "network scorer": "scoring.network:NetworkScorer",
        "path scorer": "scoring.scorers:PathScorer",
        "outcomes": "scoring.track_record:Outcomes",
        "track record": "scoring.track_record:TrackRecord",
        "examples": "model.examples:Examples",
        "pipeline": "model.pipeline:Pipeline",
        "training": "model.pipeline:TrainingFacts",
        "input": "model.recipe:Input",
        "recipe": "model.recipe:Recipe",
        "linear scorer": "papers.metasamples:LinearScorer",
        "metasampler": "papers.metasamples:Metasampler",
        "scaling": "papers.metasamples:Scaling",
        "refined search": "papers.refined:RefinedSearch",
        **EVIDENCE,
    }
)
