"""One model as the service holds it. A request keeps to the one that it began with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache, partial
from typing import Any
from urllib.parse import quote

from metatd.core.caching import cached_property
from metatd.data.documents import ABSENT, Texts
from metatd.features.analysers import TextAnalyser
from metatd.io.cells import as_id, as_text, column_key
from metatd.labels.matcher import LabelMatcher
from metatd.model.drift import Drift
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor
from metatd.model.rules import Rules
from metatd.server.catalogue import Catalogue
from metatd.storage.file import StoredModel


@dataclass(eq=False)
class Served:
    name: str
    file_name: str
    model: StoredModel
    id: str  # A hash of the file, as is the next.
    modified: datetime
    rules: Rules | None = None
    rules_id: str | None = None
    drift: Drift | None = field(init=False)

    def __post_init__(self) -> None:
        self.drift = Drift(self.pipeline.held_out) if self.pipeline.held_out else None
        self._answerers = lru_cache(maxsize=32)(partial(Predictor, self.pipeline))
        # A model that cannot read text fails here, not on a request.
        self.predictor().answer(Texts((("a first text",),)))

    @property
    def pipeline(self) -> Pipeline:
        return self.model.pipeline

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.pipeline)

    @cached_property
    def matcher(self) -> LabelMatcher:
        return LabelMatcher(self.pipeline.taxonomy, remembers=False)

    @cached_property
    def trace(self) -> str:
        """What tells a client which files gave its answer."""
        return f"{quote(self.name)}; id={self.id}" + f"; rules={self.rules_id}" * bool(
            self.rules_id
        )

    @property
    def urn(self) -> str:
        """What stands before an id, for a client that needs a URI where the code list has none."""
        return f"urn:metatd:{quote(self.name)}:"

    @property
    def in_ledger(self) -> str:
        return f"{self.file_name} {self.id}"

    def predictor(self, **asked: Any) -> Predictor:
        return self._answerers(
            PredictOptions(**asked, rules=self.rules, with_drift_features=bool(self.drift))
        )

    @cached_property
    def side_columns(self) -> list[str]:
        """What the model and its rules read beside the text."""
        columns = self.pipeline.training.columns
        return list(dict.fromkeys([*columns.field, *(self.rules.columns if self.rules else ())]))

    def texts_of(self, documents: Sequence[tuple[str, Mapping[str, Any]]]) -> Texts:
        """From clients that send one main text, with other cells by name.

        The main text takes the first text column that no cell fills. A title comes before others.
        """
        names, analyser = (
            self.pipeline.training.columns.text,
            self.pipeline.featurizer.config.analyser,
        )
        title_column = (
            min(analyser.title_column, len(names) - 1) if isinstance(analyser, TextAnalyser) else 0
        )
        rows, beside = [], []
        for text, given in documents:
            cells = {column_key(name): cell for name, cell in given.items()}
            row = [as_text(cells.get(column_key(name))) for name in names]
            place = next((n for n in (title_column, *range(len(row))) if not row[n]), -1)
            row[place] = f"{row[place]} {text}" if row[place] else text
            rows.append(row)
            cells |= {column_key(name): cell for name, cell in zip(names, row, strict=True)}
            keys = map(column_key, self.side_columns)
            beside.append([as_id(cells[key]) if key in cells else ABSENT for key in keys])
        columns = tuple(tuple(row[n] for row in rows) for n in range(len(names)))
        extra_columns = {
            name: tuple(own[n] for own in beside) for n, name in enumerate(self.side_columns)
        }
        return Texts(columns, extra_columns)
