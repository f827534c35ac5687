"""`metatd classify`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

import typer

from metatd.cli.console import say, say_json, say_table
from metatd.cli.flags import AnswerFlags, EncoderPlace, Json, ModelArgument, flag
from metatd.core.errors import InputError
from metatd.core.messages import quote_list
from metatd.data.documents import Texts
from metatd.io.cells import as_id, column_key
from metatd.io.files import STANDARD_STREAM, read_lines
from metatd.model.explanations import Explanation
from metatd.model.explanations import explain as explanations_of
from metatd.model.predict_options import PredictOptions
from metatd.model.predictions import predictions_of
from metatd.model.predictor import Predictor
from metatd.storage.file import read as read_model


def classify(
    *,
    model: ModelArgument,
    text: Annotated[
        str, typer.Argument(metavar="TEXT", help="The text; - reads it from standard input.")
    ],
    top: Annotated[
        int, flag(metavar="K", help="Suggestions to show. Default: 5.")
    ] = PredictOptions.top,
    explain: Annotated[bool, flag("--explain", help="Show the reasons.")] = False,
    field: Annotated[
        list[str] | None,
        flag(metavar="COLUMN=VALUE", help="A field, or another cell of the row. Repeatable."),
    ] = None,
    json: Json = False,
    asked: AnswerFlags,
    embeddings: EncoderPlace = None,
) -> None:
    """Show the best classes for one text. A star marks those that it is given."""
    if text == STANDARD_STREAM:
        text = "".join(read_lines(STANDARD_STREAM, None))
    pipeline = read_model(model, embeddings).pipeline
    predictor = Predictor(pipeline, request := asked.request(pipeline, top))
    names = {
        column_key(name): name
        for name in (*pipeline.training.columns.field, *dict(request.extra_columns))
    }
    extra_columns = {}
    for name, equals, value in (cell.partition("=") for cell in field or ()):
        if not equals or column_key(name) not in names:
            known = (
                f"one of {quote_list(names.values(), 30)}"
                if names
                else "a field, and there is none"
            )
            raise InputError(f"--field takes COLUMN=VALUE, where the column is {known}.")
        extra_columns[names[column_key(name)]] = (as_id(value),)
    if request.within_column and request.within_column not in extra_columns:
        raise InputError(f"Give the class as --field {request.within_column}=ID, or use --within.")
    (content := Texts(((text,),), extra_columns)).check_lengths("The text", [1])
    answers = predictor.answer_now(content)
    shown = top if json else max(top, int(answers.label_counts[0]))
    [prediction] = predictions_of(answers, predictor, shown)
    if json:
        reasons = map(Explanation.to_dict, explanations_of(predictor, content)) if explain else None
        say_json(prediction.to_dict() | ({"explanations": list(reasons)} if reasons else {}))
        return
    [ruling] = answers.rulings or [None]
    if prediction.status != "uncodable":
        say_table(
            ("*" * (id in prediction.labels), f"{score:.3f}", id, name)
            for id, name, score in prediction.suggestions
        )
        if not prediction.suggestions:
            say("No answer: nothing in the text leads to a class.")
    if prediction.status and (prediction.suggestions or ruling or prediction.status == "uncodable"):
        say(f"Status: {prediction.status}{', backed off' * bool(prediction.backed_off)}")
    if prediction.source:
        rule = f", row {ruling.row}: {ruling.pattern}" if ruling and ruling.pattern else ""
        say(f"Source: {prediction.source}{rule}")
    for why in (
        explanations_of(Predictor(pipeline, replace(request, top=1)), content) if explain else ()
    ):
        if ruling:
            say(f"\nThe model alone would say {why.id}, for these reasons.")
        _say_reasons(why)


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
    if why.phrases:
        say("\nKey phrases, each with the share of its texts that have this class:")
        marked = ((p.precision, f"{p.before}[{p.text}]{p.after}") for p in why.phrases)
        say_table(((f"{share:.2f}", " ".join(text.split())) for share, text in marked), "  ")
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
