"""What `train --like` takes from an earlier model."""

from dataclasses import dataclass, field
from itertools import compress
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import get_logger, quote_list
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.evidence.neighbours import Neighbours
from metatd.io.tables.whole import is_path
from metatd.labels.index_entries import IndexOptions, read_index
from metatd.labels.resolver import LabelResolver
from metatd.model.pipeline import Pipeline
from metatd.model.recipe import Input
from metatd.training.options import OPTIONS, Options
from metatd.training.provenance import Provenance

log = get_logger(__name__)


@dataclass(frozen=True)
class EarlierModel:
    """With no earlier model, the defaults."""

    options: Options = field(default_factory=Options)
    columns: Columns = field(default_factory=Columns)
    taxonomy: Taxonomy | None = None
    by_prefix: bool = False  # Whether the labels' own prefixes make the taxonomy.
    unknown_labels: str = "stop"
    inputs: tuple[Input, ...] = ()
    index: Documents | None = None
    classes: Taxonomy | None = None  # The model's, even if its labels made them.
    labels: tuple[str, ...] = ()  # The classes that it had rows or entries for.

    @classmethod
    def of(cls, pipeline: Pipeline) -> "EarlierModel":
        training, recipe = pipeline.training, pipeline.recipe
        if recipe is None:
            return cls._without_recipe(pipeline)
        if unknown := recipe.options.keys() - OPTIONS.keys():
            raise InputError(
                f"That model has options that this version lacks: {quote_list(unknown)}."
            )
        return cls(
            Options(**recipe.options),
            training.columns,
            pipeline.taxonomy if recipe.taxonomy == "given" else None,
            recipe.taxonomy == "prefixes",
            recipe.unknown_labels,
            recipe.inputs,
            pipeline.index.documents(pipeline.taxonomy) if pipeline.index else None,
            classes=pipeline.taxonomy,
            labels=tuple(compress(pipeline.taxonomy.ids, training.class_sizes)),
        )

    @classmethod
    def _without_recipe(cls, pipeline: Pipeline) -> "EarlierModel":
        log.warning(
            "That model is from version 1, which stored no recipe. Its method, columns and "
            "taxonomy are taken; give its other options again."
        )
        taxonomy, training, evidence = pipeline.taxonomy, pipeline.training, pipeline.evidence()
        options = Options(
            training.method,
            multi_label=training.multi_label,
            calibrate=pipeline.held_out is not None,
            # A model that was to reveal little must not be followed by one that reveals more.
            neighbours=not evidence or any(isinstance(each, Neighbours) for each in evidence),
            keep_examples=pipeline.examples is not None,
        )
        bare = not any(taxonomy.names) and not len(taxonomy.links.indices)
        return cls(options, training.columns, None if bare else taxonomy, classes=taxonomy)

    def index_from(
        self,
        source: Any,
        hints: IndexOptions,
        columns: Columns,
        resolver: LabelResolver,
        inputs: Provenance,
    ) -> Documents | None:
        """The given index, or else the earlier model's. It is noted in `inputs`."""
        if source is None:
            inputs += self.inputs_of("index")
            return self.index
        entries = read_index(source, hints, columns, resolver.given)
        [entries] = inputs.record("index", [entries], source if is_path(source) else None)
        return entries

    def inputs_of(self, role: str) -> list[Input]:
        return [given for given in self.inputs if given.role == role]
