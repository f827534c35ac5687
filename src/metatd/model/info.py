"""What `metatd info` shows."""

from typing import Any

from metatd.evidence.kinds import EVIDENCE
from metatd.model.pipeline import Pipeline


def describe(pipeline: Pipeline, format: int) -> dict[str, Any]:
    training, recipe = pipeline.training, pipeline.recipe
    columns = training.columns.fields().items()
    return {
        "format": format,
        "method": training.method,
        "multi_label": training.multi_label,
        "calibrated": pipeline.held_out is not None,
        "documents": training.documents,
        "classes": len(pipeline.taxonomy),
        "known_classes": int(pipeline.known_classes().sum()),
        "levels": max(pipeline.taxonomy.levels),
        "features": pipeline.featurizer.config.description,
        "terms": pipeline.featurizer.width,
        "evidence": [EVIDENCE.name_of(type(evidence)) for evidence in pipeline.evidence()],
        "keeps_examples": pipeline.examples is not None,
        "text_columns": list(training.columns.text),
        "label_columns": list(training.columns.label),
        "id_column": training.columns.id,
        **({"fields": list(training.columns.field)} if training.columns.field else {}),
        **({"index_entries": len(pipeline.index.labels)} if pipeline.index else {}),
        **({"uncodable": pipeline.uncodable_id} if pipeline.uncodable else {}),
        "recipe": recipe
        and {
            "version": recipe.version,
            "seed": recipe.options.get("seed"),
            "options": dict(recipe.options),
            "columns": {name: list(x) if isinstance(x, tuple) else x for name, x in columns},
            "taxonomy": recipe.taxonomy,
            "unknown_labels": recipe.unknown_labels,
            "inputs": [
                {"role": given.role, "name": given.name, "rows": given.rows, "hash": given.hash}
                for given in recipe.inputs
            ],
        },
    }
