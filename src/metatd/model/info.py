"""What `metatd info` shows."""

from typing import Any

from metatd.data.columns import Columns
from metatd.evidence.kinds import EVIDENCE
from metatd.model.pipeline import Pipeline
from metatd.model.recipe import Recipe


def describe(pipeline: Pipeline, format: int) -> dict[str, Any]:
    training = pipeline.training
    columns = training.columns
    info: dict[str, Any] = {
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
        "text_columns": list(columns.text),
        "label_columns": list(columns.label),
        "id_column": columns.id,
    }
    if columns.field:
        info["fields"] = list(columns.field)
    if pipeline.index:
        info["index_entries"] = len(pipeline.index.labels)
    if pipeline.uncodable:
        info["uncodable"] = pipeline.uncodable_id
    info["recipe"] = _describe_recipe(pipeline.recipe, columns) if pipeline.recipe else None
    return info


def _describe_recipe(recipe: Recipe, columns: Columns) -> dict[str, Any]:
    return {
        "version": recipe.version,
        "seed": recipe.options.get("seed"),
        "options": dict(recipe.options),
        "columns": {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in columns.fields().items()
        },
        "taxonomy": recipe.taxonomy,
        "unknown_labels": recipe.unknown_labels,
        "inputs": [
            {"role": input.role, "name": input.name, "rows": input.rows, "hash": input.hash}
            for input in recipe.inputs
        ],
    }
