"""`metatd classify`."""

from typing import Annotated

import typer

from metatd.cli.console import say, say_json, say_table
from metatd.cli.flags import EncoderPlace, Json, MaxLabels, ModelArgument, flag
from metatd.io.files import STANDARD_STREAM, read_lines
from metatd.model.model import load
from metatd.model.pipeline import Request


def classify(
    model: ModelArgument,
    text: Annotated[str, typer.Argument(help="The text; - reads it from standard input.")],
    top: Annotated[int, flag(metavar="K", help="Suggestions to show. Default: 5.")] = Request.top,
    max_labels: MaxLabels = None,
    json: Json = False,
    embeddings: EncoderPlace = None,
) -> None:
    """Show the best classes for one text. A star marks those that it is given."""
    if text == STANDARD_STREAM:
        text = "".join(read_lines(STANDARD_STREAM, None))
    loaded = load(model, embeddings=embeddings)
    [prediction] = loaded.predict([text], top=top, max_labels=max_labels)
    if json:
        say_json(prediction.to_dict())
    elif not prediction.labels:
        say("No answer: nothing in the text leads to a class.")
    else:
        if len(prediction.labels) > top:
            [prediction] = loaded.predict([text], top=len(prediction.labels), max_labels=max_labels)
        say_table(
            ("*" * (id in prediction.labels), f"{score:.3f}", id, name)
            for id, name, score in prediction.suggestions
        )
