"""Every kind of evidence, by the name under which it is stored and explained."""

from metatd.core.registry import Registry

EVIDENCE = Registry(
    {
        # The slowest to learn come first, so that the threads end together.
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
