"""What `metatd evaluate` prints."""

from typing import Any

from metatd.api.evaluate import EvaluateSpec, run_evaluate
from metatd.cli.console import echo, echo_records, echo_table
from metatd.evaluation.measures import RANKS


def evaluate(spec: EvaluateSpec) -> None:
    measures = run_evaluate(spec)
    if not spec.json:
        _echo_measures(measures)


def _echo_seen_and_unseen(measures: dict[str, Any]) -> None:
    """A model is nearly always right about its training rows, so those are shown apart."""
    names = ("documents", "accuracy", "micro_f1", "macro_f1")
    titles = {"unseen": "new to the model", "seen": "in its training data"}
    rows = [
        (title, *(measures[part][name] if measures[part] else None for name in names))
        for part, title in titles.items()
    ]
    echo_table([("texts", "documents", "accuracy", "micro-F1", "macro-F1"), *rows])
    if measures["unseen"]:
        echo("\nBoth together:")
    else:
        echo("\nThe model has seen every text, so no figure here says how it does on new ones.")
        echo("Give other rows, or use --folds.\n")


def _echo_measures(measures: dict[str, Any]) -> None:
    if "seen" in measures:
        _echo_seen_and_unseen(measures)
    names = ("documents", "accuracy", "accuracy_by_level", "tree_error", "macro_f1_harmonic")
    # What follows `unknown_labels` was asked for: figures about a promised precision, and tables.
    asked = list(measures)[list(measures).index("unknown_labels") + 1 :]
    tables = {name: measures[name] for name in asked if isinstance(measures[name], list | dict)}
    echo_table(
        (name.replace("_", " "), measures[name])
        for name in (*names, "calibration_error", *asked)
        if name not in tables
    )
    echo()
    kinds = ("precision", "recall", "f1")
    averages = ("micro", "macro", "example", "hierarchical")
    rows = [(name, *(measures[f"{name}_{kind}"] for kind in kinds)) for name in averages]
    echo_table([("", "precision", "recall", "F1"), *rows])
    echo()
    kinds = ("precision", "recall", "ndcg")
    rows = [(f"top {k}", *(measures[f"{kind}_at_{k}"] for kind in kinds)) for k in RANKS]
    echo_table([("", "precision", "recall", "nDCG"), *rows])
    for name, table in tables.items():
        if name == "sources":
            table = [{"source": source} | figures for source, figures in table.items()]
        if table:
            echo(f"\n{name.replace('_', ' ').capitalize()}:")
            echo_records(table)
