"""Every kind of evidence, by the name under which it is stored and explained."""

from metatd.core.registry import Registry

EVIDENCE = Registry(
    {
        "names": "evidence.names:Names",
        "centroids": "evidence.centroids:Centroids",
        "neighbours": "evidence.neighbours:Neighbours",
        "priors": "evidence.priors:Priors",
        "embeddings": "evidence.embeddings:Embeddings",
        "fields": "evidence.fields:Fields",
    }
)
