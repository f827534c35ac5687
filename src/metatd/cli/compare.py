"""What `metatd compare` prints."""

from typing import Any

from metatd.api.compare import CompareSpec, run_compare
from metatd.cli.console import echo, echo_table
from metatd.papers.studies import main_measure

_HEADINGS = {
    "micro_f1": "micro-F1",
    "macro_f1": "macro-F1",
    "ndcg_at_5": "nDCG@5",
    "candidate_recall": "cand. recall",
    "train_seconds": "train s",
    "predict_microseconds": "predict µs",
    "model_megabytes": "MB",
}
_DIGITS = {
    "train_seconds": ".2f",
    "predict_microseconds": ".0f",
    "model_megabytes": ".1f",
    "t": ".1f",
    "p": ".2g",
}


def compare(spec: CompareSpec) -> None:
    rows = run_compare(spec)
    if spec.json:
        return
    names = [name for name in rows[0] if name != "multi_label"]
    cells = [[_rounded(name, row[name]) for name in names] for row in rows]
    echo_table([[_HEADINGS.get(name, name) for name in names], *cells])
    if "t" in names:
        echo(f"\nt and p: paired t-test of {main_measure(rows)} against {rows[0]['method']}.")


def _rounded(name: str, value: Any) -> Any:
    return format(value, _DIGITS[name]) if name in _DIGITS and value is not None else value
