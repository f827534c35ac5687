"""`classify`: the classes of one text."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Annotated, Any, ClassVar, NamedTuple

from metatd.api.command import command, print_json
from metatd.api.predict import predictor_for
from metatd.api.specs import (
    AnswerSettings,
    Json,
    ModelArgument,
    MovedEncoder,
    NamesLanguage,
    pipeline_of,
)
from metatd.core.errors import InputError
from metatd.core.messages import quote_list
from metatd.core.settings import Argument, Setting
from metatd.data.documents import Content, texts_of
from metatd.io.cells import as_id, column_key
from metatd.io.python_data import as_content
from metatd.model.explanations import explain
from metatd.model.prediction_batch import PredictionBatch
from metatd.model.predictions import Prediction, predictions_of
from metatd.model.predictor import Predictor


@dataclass(frozen=True)
class ClassifySpec(AnswerSettings):
    """Show the best classes for one text. A star marks those that it is given.

    Returns its `Prediction`. `text` is a string, a dict of its columns, or a matrix of one row.
    """

    MAIN_FLAGS: ClassVar = ("top", "explain", "precision", "field", "json")

    model: ModelArgument
    text: Annotated[Any, Argument("The text. - reads it from standard input.", "TEXT")]
    _: KW_ONLY
    top: Annotated[int, Setting("Suggestions to show.", "K")] = 5
    explain: Annotated[bool, Setting("Give the reasons too.")] = False
    field: Annotated[
        Mapping[str, Any] | Iterable[str],
        Setting("A field, or another cell of the row.", "COLUMN=VALUE", repeatable=True),
    ] = ()
    names_language: NamesLanguage = None
    json: Json = False
    embeddings: MovedEncoder = None


@dataclass
class ExplainedPrediction(Prediction):
    explanations: list[dict[str, Any]] = field(default_factory=list)  # As from `Model.explain`.

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"explanations": self.explanations}


class Classified(NamedTuple):
    prediction: Prediction
    # What it came from, for a caller that shows more.
    batch: PredictionBatch
    content: Content
    predictor: Predictor


@command(ClassifySpec, method_of="Model")
def classify(spec: ClassifySpec) -> Prediction:
    return run_classify(spec).prediction


def run_classify(spec: ClassifySpec) -> Classified:
    pipeline = pipeline_of(spec.model, spec.embeddings)
    options = spec.predict_options(pipeline, top=spec.top, names_language=spec.names_language)
    predictor = predictor_for(spec.model, pipeline, options)
    content = one_document(spec.text, predictor, _cells(spec.field, predictor))
    batch = predictor.answer_now(content)
    [prediction] = predictions_of(batch, predictor)
    if spec.explain:
        values = {one.name: getattr(prediction, one.name) for one in fields(prediction)}
        reasons = [explanation.to_dict() for explanation in explain(predictor, content)]
        prediction = ExplainedPrediction(**values, explanations=reasons)
    if spec.json:
        print_json(prediction.to_dict())
    return Classified(prediction, batch, content, predictor)


def _cells(cells: Mapping[str, Any] | Iterable[str], predictor: Predictor) -> dict[str, str]:
    """Under the names that the model and the rules know them by."""
    if not cells:
        return {}
    readable = [*predictor.pipeline.training.columns.field, *dict(predictor.options.extra_columns)]
    names = {column_key(name): name for name in readable}
    if isinstance(cells, Mapping):
        pairs = [[name, value] for name, value in cells.items()]
    else:
        pairs = [cell.split("=", 1) for cell in ([cells] if isinstance(cells, str) else cells)]
    for pair in pairs:
        if len(pair) != 2 or column_key(pair[0]) not in names:
            known = f"one of {quote_list(readable, 30)}" if names else "a field, and there is none"
            raise InputError(f"--field takes COLUMN=VALUE, where the column is {known}.")
    return {names[column_key(name)]: as_id(value) for name, value in pairs}


def one_document(
    text: Any, predictor: Predictor, cells: Mapping[str, str] | None = None
) -> Content:
    """`cells` stand beside a plain text. A dict holds its own."""
    columns = predictor.pipeline.training.columns
    options = predictor.options
    if isinstance(text, list | tuple) and len(text) > max(len(columns.text), columns.unnamed):
        raise InputError(f"This takes one document, not {len(text):,}. For several, use predict.")
    if isinstance(text, Mapping):
        row = {name: [cell] for name, cell in {**text, **(cells or {})}.items()}
        content = as_content(row, columns, list(dict(options.extra_columns)))
    elif hasattr(text, "shape") or not (cells or columns.field or options.extra_columns):
        content = as_content(
            text if hasattr(text, "shape") else [text], columns, list(dict(options.extra_columns))
        )
    else:
        if options.within_column and options.within_column not in (cells or {}):
            raise InputError(
                f"Give the class in {options.within_column!r} with --field, or use --within."
            )
        texts = texts_of(as_content([text], columns.replace(field=())))
        if texts is None:
            raise InputError("--field goes beside a text, and this document is numbers.")
        content = replace(texts, extra_columns={name: (x,) for name, x in (cells or {}).items()})
    if len(content) != 1:
        raise InputError(f"This takes one document, not {len(content):,}.")
    return content
