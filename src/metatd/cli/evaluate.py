"""What `metatd evaluate` prints."""

from typing import Any

from metatd.api.evaluate import EvaluateSpec, run_evaluate
from metatd.api.evaluate_against import model_names
from metatd.cli.console import echo, echo_records, echo_table
from metatd.core.messages import plural
from metatd.evaluation.measures import RANKS
from metatd.io.files import STANDARD_STREAM


def evaluate(spec: EvaluateSpec) -> None:
    measures = run_evaluate(spec)
    if spec.json or spec.output == STANDARD_STREAM:
        return
    if spec.against is None:
        _echo_measures(measures)
    else:
        _echo_difference(measures, *model_names(spec))


def _echo_difference(found: dict[str, Any], old_name: str, new_name: str) -> None:
    rows = [
        ("", old_name, new_name),
        (found["measure"].replace("_f1", " F1"), found["before"], found["after"]),
    ]
    for name in ("auto_share", "auto_precision"):
        if f"after_{name}" in found:
            rows.append((name.replace("_", " "), found[f"before_{name}"], found[f"after_{name}"]))
    echo_table(rows)
    echo()
    difference = "{difference:+.4f} (95% interval: {low:+.4f} to {high:+.4f})"
    compared = "{rows:,}"
    if found["independent_rows"] < found["rows"]:
        compared += " ({independent_rows:,} independent)"
    counts = {
        "difference": difference,
        "rows compared": compared,
        "rows left out": "{left_out:,} that a model learnt from",
        "rows changed": "{changed:,} ({improved:,} for the better, {worsened:,} for the worse)",
    }
    echo_table((title, pattern.format(**found)) for title, pattern in counts.items())
    if found["verdict"] == "same":
        echo(f"\nOn {plural(found['rows'], 'row')}, neither model is clearly better.")
    else:
        echo(f"\n{new_name} is {found['verdict']} than {old_name}.")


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
