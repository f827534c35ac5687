"""Every kind of evidence. interface.py says how to write one.

To add it, list it here as "name": "evidence.module:Class". The name is stored in model files and
shown in explanations, so it must never change; the module and the class may. If one of its fields
is a new `Component`, list that class in storage/kinds.py.
"""

from metatd.core.registry import Registry

EVIDENCE = Registry(
    {
        # The slowest to learn come first, so that the threads finish at about the same time.
        "word vectors": "evidence.word_vectors:WordVectors",
        "key phrases": "evidence.key_phrases:KeyPhrases",
        "names": "evidence.names:Names",
        "centroids": "evidence.centroids:Centroids",
        "neighbours": "evidence.neighbours:Neighbours",
        "priors": "evidence.priors:Priors",
        "embeddings": "evidence.embeddings:Embeddings",
        "tuned encoder": "evidence.embeddings:TunedEncoder",
        "fields": "evidence.fields:Fields",
    }
)
