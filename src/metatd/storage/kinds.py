"""Every kind of component that a model file stores, with the class that it loads as.

The names on the left belong to the file format and never change. The classes may move freely.
"""

from metatd.core.registry import Registry
from metatd.evidence.kinds import EVIDENCE

KINDS = Registry(
    {
        "lists": "core.sparse:CsrPattern",
        "rows": "core.sparse:CsrMatrix",
        "column names": "data.columns:Columns",
        "taxonomy": "data.taxonomy:Taxonomy",
        "alphabet": "features.alphabet:Alphabet",
        "columns": "features.analysers:ColumnAnalyser",
        "term rule": "features.analysers:TermRule",
        "text": "features.analysers:TextAnalyser",
        "encoder": "encoders.encoder:Encoder",
        "featurizer": "features.featurizer:Featurizer",
        "scheme": "features.featurizer:FeatureConfig",
        "language": "features.languages:Language",
        "stems": "features.languages:Stems",
        "term vectors": "features.vectors:TermVectors",
        "vectors": "features.vectors:Vectors",
        "word reader": "features.word_runs:WordReader",
        "classifiers": "tree.classifiers:Classifiers",
        "tree search": "tree.search:TreeSearch",
        "tree": "tree.tree:Tree",
        "gatherer": "evidence.candidate_featurizer:CandidateFeaturizer",
        "field counts": "evidence.fields:FieldCounts",
        "packed rows": "evidence.postings:PackedRows",
        "phrase book": "evidence.phrase_index:PhraseIndex",
        "phrases": "evidence.phrase_index:Phrases",
        "votes": "evidence.votes:Votes",
        "calibrated scorer": "confidence.calibration:CalibratedScorer",
        "index": "model.index:Index",
        "uncodable": "model.uncodable:Uncodable",
        "wordings": "model.exact_match:ExactMatchTable",
        "profile": "confidence.drift:DriftBaseline",
        "branches": "confidence.branches:Branches",
        "calibration curve": "confidence.curve:CalibrationCurve",
        "class shares": "confidence.class_shares:ClassShares",
        "grid": "confidence.shift:Grid",
        "shift reference": "confidence.shift:ShiftReference",
        "cut": "ranking.label_selection:LabelSelector",
        "first guess": "ranking.cold_start:ColdStartPrior",
        "network scorer": "ranking.meta_classifier:NetworkScorer",
        "path scorer": "ranking.scorers:PathScorer",
        "outcomes": "confidence.outcomes:Outcomes",
        "track record": "confidence.held_out:HeldOutResults",
        "examples": "model.examples:Examples",
        "pipeline": "model.pipeline:Pipeline",
        "training": "model.pipeline:TrainingFacts",
        "seen rows": "model.seen_rows:SeenRows",
        "input": "model.recipe:Input",
        "recipe": "model.recipe:Recipe",
        "linear scorer": "papers.metasamples:LinearScorer",
        "metasampler": "papers.metasamples:Metasampler",
        "scaling": "papers.metasamples:Scaling",
        "refined search": "papers.refined:RefinedSearch",
        **EVIDENCE,
    }
)
