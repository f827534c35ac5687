"""What `train --like` takes from an earlier model."""

from dataclasses import dataclass, field
from itertools import compress

from metatd.core.errors import InputError
from metatd.core.messages import get_logger, quote_list
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.evidence.neighbours import Neighbours
from metatd.model.pipeline import Pipeline
from metatd.model.recipe import Input
from metatd.training.options import OPTIONS, Options
from metatd.training.reuse import Reusable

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
    is_single_label: bool = False
    reusable: Reusable | None = None

    @classmethod
    def of(cls, pipeline: Pipeline) -> "EarlierModel":
        training = pipeline.training
        recipe = pipeline.recipe
        if recipe is None:
            return cls._without_recipe(pipeline)
        if unknown := recipe.options.keys() - OPTIONS.keys():
            raise InputError(
                f"That model has options that this version lacks: {quote_list(unknown)}."
            )
        return cls(
            options=Options(**recipe.options).overridden({"depth": pipeline.taxonomy.depth}),
            columns=training.columns,
            taxonomy=pipeline.taxonomy.whole if recipe.taxonomy == "given" else None,
            by_prefix=recipe.taxonomy == "prefixes",
            unknown_labels=recipe.unknown_labels,
            inputs=recipe.inputs,
            index=pipeline.index.documents(pipeline.taxonomy) if pipeline.index else None,
            classes=pipeline.taxonomy.whole,
            labels=tuple(compress(pipeline.taxonomy.ids, training.class_sizes)),
            is_single_label=not training.multi_label,
            reusable=Reusable.of(pipeline),
        )

    @classmethod
    def _without_recipe(cls, pipeline: Pipeline) -> "EarlierModel":
        log.warning(
            "That model is from version 1, which stored no recipe. Its method, columns and "
            "taxonomy are taken; give its other options again."
        )
        taxonomy = pipeline.taxonomy
        training = pipeline.training
        evidence = pipeline.evidence()
        options = Options(
            method=training.method,
            multi_label=training.multi_label,
            calibrate=pipeline.held_out is not None,
            # A model that was to reveal little must not be followed by one that reveals more.
            neighbours=not evidence or any(isinstance(each, Neighbours) for each in evidence),
            keep_examples=pipeline.examples is not None,
        )
        bare = not any(taxonomy.names) and not len(taxonomy.links.indices)
        return cls(options, training.columns, None if bare else taxonomy, classes=taxonomy)

    def inputs_of(self, role: str) -> list[Input]:
        return [source for source in self.inputs if source.role == role]
