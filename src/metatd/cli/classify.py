"""`metatd classify`."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Annotated

import typer

from metatd.cli.console import say, say_json, say_table
from metatd.cli.flags import AnswerFlags, EncoderPlace, Json, ModelArgument, flag
from metatd.io.files import STANDARD_STREAM, read_lines
from metatd.io.python_data import as_content
from metatd.model.answering import Answerer
from metatd.model.explaining import Explanation
from metatd.model.explaining import explain as explanations_of
from metatd.model.predictions import predictions_of
from metatd.model.request import Request
from metatd.storage.file import read as read_model


def classify(
    *,
    model: ModelArgument,
    text: Annotated[
        str, typer.Argument(metavar="TEXT", help="The text; - reads it from standard input.")
    ],
    top: Annotated[int, flag(metavar="K", help="Suggestions to show. Default: 5.")] = Request.top,
    explain: Annotated[bool, flag("--explain", help="Show the reasons.")] = False,
    json: Json = False,
    asked: AnswerFlags,
    embeddings: EncoderPlace = None,
) -> None:
    """Show the best classes for one text. A star marks those that it is given."""
    if text == STANDARD_STREAM:
        text = "".join(read_lines(STANDARD_STREAM, None))
    pipeline, content = read_model(model, embeddings).pipeline, as_content([text])
    answerer = Answerer(pipeline, asked.request(top))
    answers = answerer.answer_now(content)
    shown = top if json else max(top, int(answers.label_counts[0]))
    [prediction] = predictions_of(answers, pipeline, shown)
    if json:
        reasons = map(asdict, explanations_of(answerer, content)) if explain else None
        say_json(prediction.to_dict() | ({"explanations": list(reasons)} if reasons else {}))
    elif not prediction.suggestions:
        say("No answer: nothing in the text leads to a class.")
    else:
        say_table(
            ("*" * (id in prediction.labels), f"{score:.3f}", id, name)
            for id, name, score in prediction.suggestions
        )
        if prediction.status:
            say(f"Status: {prediction.status}{', backed off' * bool(prediction.backed_off)}")
        if explain:
            _say_reasons(*explanations_of(Answerer(pipeline, asked.request(1)), content))


def _strongest(shares: Iterable[tuple[str, float]], most: int) -> str:
    largest = sorted(shares, key=lambda share: -abs(share[1]))[:most]
    ordered = sorted(largest, key=lambda share: -share[1])
    return ", ".join(f"{name} {value:+.2f}" for name, value in ordered if abs(value) >= 0.005)


def _say_reasons(why: Explanation) -> None:
    say("\nPath, and the words that decided each step:")
    for step in why.path:
        say_table([(f"{step.score:.3f}", step.id, step.name)], "  ")
        if words := _strongest(step.words.items(), 5):
            say(f"         {words}")
    if rival := why.runner_up:
        say("\nRunner-up:")
        say_table([(f"{rival.score:.3f}", rival.id, rival.name)], "  ")
    if why.evidence:
        say("\nEvidence, in log-odds, with the strongest signals of each kind:")
        kinds = {r.kind: [o for o in why.evidence if o.kind == r.kind] for r in why.evidence}
        rows = [
            (
                sum(reason.contribution for reason in own),
                kind,
                _strongest(((r.name, r.contribution) for r in own if r.value is not None), 2),
            )
            for kind, own in kinds.items()
        ]
        say_table(((f"{total:+.2f}", *rest) for total, *rest in sorted(rows, reverse=True)), "  ")
    if why.examples:
        say("\nSimilar training texts:")
        say_table(((f"{e.similarity:.2f}", e.labels, e.text) for e in why.examples), "  ")
