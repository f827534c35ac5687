"""What `train --like` takes from an earlier model."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from metatd.core.errors import InputError, quote, some
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.evidence.neighbours import Neighbours
from metatd.io.tables.whole import is_path
from metatd.labelling.index_entries import IndexHints, read_index
from metatd.labelling.labeller import Labeller
from metatd.model.pipeline import Pipeline
from metatd.model.recipe import Input
from metatd.training.inputs import Inputs, file_hash
from metatd.training.options import OPTIONS, Options

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Precedent:
    """With no earlier model, the defaults."""

    options: Options = field(default_factory=Options)
    columns: Columns = field(default_factory=Columns)
    taxonomy: Taxonomy | None = None
    by_prefix: bool = False  # Whether the labels' own prefixes make the taxonomy.
    unknown_labels: str = "stop"
    inputs: tuple[Input, ...] = ()
    index: Documents | None = None

    @classmethod
    def of(cls, pipeline: Pipeline) -> "Precedent":
        training, recipe = pipeline.training, pipeline.recipe
        if recipe is None:
            return cls._without_recipe(pipeline)
        if unknown := recipe.options.keys() - OPTIONS.keys():
            raise InputError(f"That model has options that this version lacks: {some(unknown)}.")
        return cls(
            Options(**recipe.options),
            training.columns,
            pipeline.taxonomy if recipe.taxonomy == "given" else None,
            recipe.taxonomy == "prefixes",
            recipe.unknown_labels,
            recipe.inputs,
            pipeline.index.documents(pipeline.taxonomy) if pipeline.index else None,
        )

    @classmethod
    def _without_recipe(cls, pipeline: Pipeline) -> "Precedent":
        log.warning(
            "That model is from version 1, which stored no recipe. Its method, columns and "
            "taxonomy are taken; give its other options again."
        )
        taxonomy, training, evidence = pipeline.taxonomy, pipeline.training, pipeline.evidence()
        options = Options(
            training.method,
            multi_label=training.multi_label,
            calibrate=pipeline.record is not None,
            # A model that was to reveal little must not be followed by one that reveals more.
            neighbours=not evidence or any(isinstance(each, Neighbours) for each in evidence),
            keep_examples=pipeline.examples is not None,
        )
        bare = not any(taxonomy.names) and not len(taxonomy.links.indices)
        return cls(options, training.columns, None if bare else taxonomy)

    def index_from(
        self, source: Any, hints: IndexHints, columns: Columns, labeller: Labeller, inputs: Inputs
    ) -> Documents | None:
        """The given index, or else the earlier model's. It is noted in `inputs`."""
        if source is None:
            inputs += self.inputs_of("index")
            return self.index
        entries = read_index(source, hints, columns, labeller.given)
        [entries] = inputs.watch("index", [entries], source if is_path(source) else None)
        return entries

    def for_new_edition(self, has_index: bool) -> "Precedent":
        if self.index is not None and not has_index:
            log.warning(
                "That model's index is of the old edition, and is left out. Give a new --index."
            )
        return replace(self, index=None, inputs=tuple(x for x in self.inputs if x.role != "index"))

    def data_files(self, folders: Sequence[Path]) -> list[str]:
        """The files that the model was trained on, if they lie unchanged in one of the folders."""
        found = []
        for given in self.inputs_of("data"):
            paths = (folder / given.name for folder in folders)
            if not (path := next((path for path in paths if file_hash(path) == given.hash), None)):
                raise InputError(
                    f"That model was trained on {quote(given.name)}, which is not here as it was "
                    "then. Name the files to train on."
                )
            found.append(str(path))
        return found

    def inputs_of(self, role: str) -> list[Input]:
        return [given for given in self.inputs if given.role == role]

    def warn_unless_given(self, **given: object) -> None:
        """By role. A model holds its taxonomy and its index, but not its other files."""
        if self.inputs_of("calibration"):
            log.warning("That model was calibrated after its training. Calibrate this one too.")
        for role, now in given.items():
            if (earlier := self.inputs_of(role)) and not now:
                names = some(each.name for each in earlier)
                log.warning(f"That model was trained with --{role} ({names}), and this one is not.")
