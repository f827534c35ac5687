"""A prediction as the cells that a table gets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from metatd.core.errors import InputError
from metatd.data.taxonomy import Taxonomy
from metatd.io.predictions_table import Schema, predictions_schema
from metatd.model.predictions import Prediction, optional_fields
from metatd.model.predictor import Predictor


@dataclass(frozen=True)
class PredictionColumns:
    taxonomy: Taxonomy
    top: int  # How many suggestions get columns of their own.
    separator: str  # Between the labels in one cell.
    optional_fields: Sequence[str]  # The optional fields of a Prediction that are filled.
    extra_columns: Sequence[str]  # The columns that the rules and --within-column read.
    with_uris: bool

    @classmethod
    def of(cls, predictor: Predictor, top: int, separator: str, with_uris: bool) -> Self:
        taxonomy = predictor.shown_taxonomy
        if with_uris and not any(taxonomy.uris):
            raise InputError("The model's code list has no URIs, so leave out --uris.")
        return cls(
            taxonomy=taxonomy,
            top=min(top, len(taxonomy)),
            separator=separator or "|",
            optional_fields=optional_fields(predictor.pipeline, predictor.options),
            extra_columns=list(dict(predictor.options.extra_columns)),
            with_uris=with_uris,
        )

    @property
    def schema(self) -> Schema:
        return predictions_schema(
            optional=self.optional_fields,
            top=self.top,
            # A review must keep rows apart that differ in these.
            has_by_columns=bool(self.extra_columns),
            has_uris=self.with_uris,
        )

    def cells(self, prediction: Prediction) -> Sequence[Any]:
        """One cell for each column of the schema, in its order."""
        join = self.separator.join
        labels = prediction.labels
        names = [self.taxonomy.name(label) for label in labels]
        cells: list[Any] = [join(labels), join(names) if any(names) else ""]  # LABEL and NAME
        if self.with_uris:
            cells.append(join(map(self.taxonomy.uri, labels)))
        cells.append(prediction.suggestions[0].score if labels else None)  # SCORE
        for field in self.optional_fields:  # OPTIONAL_COLUMNS
            if field != "reason":
                value = getattr(prediction, field)
                cells.append(join(value) if isinstance(value, list) else value)
        suggestions = prediction.suggestions[: self.top]
        for id, name, score in suggestions:
            cells += (
                [id, name, self.taxonomy.uri(id), score] if self.with_uris else [id, name, score]
            )
        cells_per_rank = 4 if self.with_uris else 3
        cells += [None] * (cells_per_rank * (self.top - len(suggestions)))
        if self.extra_columns:  # BY_COLUMNS
            cells.append("|".join(self.extra_columns))
        if "reason" in self.optional_fields:
            cells.append(prediction.reason)
        return cells

    def record(self, prediction: Prediction) -> dict[str, Any]:
        """For JSON."""
        record = prediction.to_dict()
        if self.with_uris:
            record["uris"] = list(map(self.taxonomy.uri, prediction.labels))
            for suggestion in record["suggestions"]:
                suggestion["uri"] = self.taxonomy.uri(suggestion["id"])
        return record
