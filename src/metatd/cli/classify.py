"""What `metatd classify` prints."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from metatd.api.classify import ClassifySpec, run_classify
from metatd.cli.console import echo, echo_table
from metatd.core.messages import get_logger
from metatd.io.files import STANDARD_STREAM, read_lines
from metatd.model.explanations import Explanation, explain
from metatd.model.predictions import predictions_of
from metatd.model.predictor import Predictor

log = get_logger(__name__)


def classify(spec: ClassifySpec) -> None:
    if spec.text == STANDARD_STREAM:
        spec = replace(spec, text="".join(read_lines(STANDARD_STREAM, None)))
    elif "." in spec.text and os.path.isfile(spec.text):  # noqa: PTH113 - Path raises on a long text.
        log.warning(f"This classifies the name {spec.text}. To code that file, use predict.")
    if spec.json:
        run_classify(spec)
        return
    # A person sees every label, however few suggestions were asked for, and one explanation.
    _, batch, content, predictor = run_classify(replace(spec, explain=False))
    [prediction] = predictions_of(batch, predictor, max(spec.top, int(batch.label_counts[0])))
    [override] = batch.overrides or [None]
    is_uncodable = prediction.status == "uncodable"
    if not is_uncodable:
        echo_table(
            ("*" if id in prediction.labels else "", f"{score:.3f}", id, name)
            for id, name, score in prediction.suggestions
        )
        if not prediction.suggestions:
            echo("No answer: nothing in the text leads to a class.")
    if prediction.status and (prediction.suggestions or override or is_uncodable):
        echo(f"Status: {prediction.status}{', backed off' if prediction.backed_off else ''}")
        if prediction.reason:
            echo(f"Reason: {prediction.reason}")
    if prediction.source:
        rule = f", row {override.row}: {override.pattern}" if override and override.pattern else ""
        echo(f"Source: {prediction.source}{rule}")
    if spec.explain:
        for why in explain(
            Predictor(predictor.pipeline, replace(predictor.options, top=1)), content
        ):
            if override:
                echo(f"\nThe model alone would say {why.id}, for these reasons.")
            _echo_reasons(why)


def _strongest(shares: Iterable[tuple[str, float]], most: int) -> str:
    largest = sorted(shares, key=lambda share: -abs(share[1]))[:most]
    ordered = sorted(largest, key=lambda share: -share[1])
    return ", ".join(f"{name} {value:+.2f}" for name, value in ordered if abs(value) >= 0.005)


def _echo_reasons(why: Explanation) -> None:
    echo("\nPath, and the words that decided each step:")
    for step in why.path:
        echo_table([(f"{step.score:.3f}", step.id, step.name)], "  ")
        if words := _strongest(step.words.items(), 5):
            echo(f"         {words}")
    if why.phrases:
        echo("\nKey phrases, each with the share of its texts that have this class:")
        marked = ((p.precision, f"{p.before}[{p.text}]{p.after}") for p in why.phrases)
        echo_table(((f"{share:.2f}", " ".join(text.split())) for share, text in marked), "  ")
    if rival := why.runner_up:
        echo("\nRunner-up:")
        echo_table([(f"{rival.score:.3f}", rival.id, rival.name)], "  ")
    if why.evidence:
        echo("\nEvidence, in log-odds, with the strongest signals of each kind:")
        by_kind = defaultdict(list)
        for reason in why.evidence:
            by_kind[reason.kind].append(reason)
        rows = []
        for kind, reasons in by_kind.items():
            signals = [(r.name, r.contribution) for r in reasons if r.value is not None]
            rows.append((sum(r.contribution for r in reasons), kind, _strongest(signals, 2)))
        echo_table(((f"{total:+.2f}", *rest) for total, *rest in sorted(rows, reverse=True)), "  ")
    if why.examples:
        echo("\nSimilar training texts:")
        echo_table(((f"{e.similarity:.2f}", e.labels, e.text) for e in why.examples), "  ")
