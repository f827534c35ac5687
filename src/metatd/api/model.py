"""The model that Python users hold, and `info`."""

from dataclasses import KW_ONLY, dataclass
from functools import lru_cache, partial
from os import PathLike
from typing import Any

from metatd.api import _from_bytes, classify, predict, predict_frame
from metatd.api.command import Spec, command, print_json
from metatd.api.keyword_messages import with_keyword_messages
from metatd.api.specs import Json, ModelArgument, Names, RuleSettings
from metatd.core.files import FilePath
from metatd.core.settings import settings_of
from metatd.data.taxonomy import Taxonomy
from metatd.io.outputs import Output, check_output
from metatd.model.explanations import explain
from metatd.model.info import describe
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor
from metatd.storage import file

_for_python = partial(with_keyword_messages, settings=settings_of(predict.PredictSpec))


@dataclass(frozen=True)
class InfoSpec(Spec):
    """Describe a model, and what made it."""

    model: ModelArgument
    _: KW_ONLY
    json: Json = False


def run_info(spec: InfoSpec) -> dict[str, Any]:
    model = Model(*file.read(spec.model)) if isinstance(spec.model, str | PathLike) else spec.model
    facts = describe(model._pipeline, model._format)
    if spec.json:
        print_json(facts)
    return facts


@command(InfoSpec, method_of="Model")
def info(spec: InfoSpec) -> dict[str, Any]:
    return run_info(spec)


class Model:
    """A trained classifier, from `metatd.train` or `metatd.load`. Threads may share one."""

    def __init__(self, pipeline: Pipeline, format: int = file.FORMAT) -> None:
        if not isinstance(pipeline, Pipeline):
            raise TypeError("Open a model's file with metatd.load, or make one with metatd.train.")
        self._pipeline = pipeline
        self._format = format
        self._predictor = lru_cache(maxsize=16)(partial(Predictor, pipeline))

    def __repr__(self) -> str:
        return f"<Model: {self._pipeline.training.method}, {len(self.taxonomy):,} classes>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (b"".join(file.pieces(self._pipeline)),)

    @property
    def taxonomy(self) -> Taxonomy:
        return self._pipeline.taxonomy

    predict = predict.predict
    predict_frame = predict_frame.predict_frame
    classify = classify.classify
    info = info

    @_for_python
    def read_rules(self, rules: Any) -> Any:
        """Reads and checks rules once, for many calls of this model's `predict`."""
        return RuleSettings(rules=rules).read_rules(self._pipeline)

    @_for_python
    def explain(
        self,
        text: Any,
        *,
        top: int = 1,
        within: Names = (),
        exclude: Names = (),
        within_column: str | None = None,
        names_language: str | None = None,
    ) -> list[dict[str, Any]]:
        """The reasons for each of one text's `top` suggestions. See docs/predicting.md.

        `text` is a string, a dict of its columns, or a matrix of one row.
        """
        options = PredictOptions(
            top,
            within=within,
            exclude=exclude,
            within_column=within_column,
            names_language=names_language,
        )
        predictor = self._predictor(options)
        content = classify.one_document(text, predictor)
        return [explanation.to_dict() for explanation in explain(predictor, content)]

    @_for_python
    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Writes one file. If that fails, any file at `path` stays as it was.

        It replaces an earlier model. A file of another kind needs `overwrite`.
        """
        check_output(path, Output.MODEL, overwrite=overwrite)
        file.write(self._pipeline, path)


@_for_python
def load(path: FilePath, *, embeddings: FilePath | None = None) -> Model:
    """Opens a model file. `embeddings` says where its encoder is, if that has moved."""
    return Model(*file.read(path, embeddings))
