"""Plots of a comparison, after Figs. 6 and 7 of the meta-top-down paper."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

from metatd.core.errors import check_choice, import_extra
from metatd.core.files import FilePath, replacing
from metatd.io.outputs import PLOT_MARK, Output, check_output

_FORMATS = ("png", "svg", "pdf")
_TITLES = {
    "accuracy": "Accuracy",
    "micro_f1": "Micro-F1",
    "classes": "Classes",
    "train_seconds": "Training time (s)",
    "predict_microseconds": "Prediction time (µs per document)",
}
_TIMES = ("train_seconds", "predict_microseconds")
_MARKERS = "os^DvP*X<>h"


def new_figure(width: float, height: float) -> Any:
    figures = import_extra("matplotlib.figure", "report")
    return figures.Figure((width, height), layout="constrained")


def plain_log_axis(axis: Any) -> None:
    """Labels a logarithmic axis 1, 2, 5, 10 and so on."""
    ticker = import_extra("matplotlib.ticker", "report")
    axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(ticker.NullFormatter())


def check_plot(path: FilePath, inputs: Iterable[object], overwrite: bool) -> None:
    """A wrong name or a missing extra should not show only after hours of training."""
    check_choice(f"The type of {path}", Path(path).suffix[1:].lower(), _FORMATS)
    check_output(path, Output.PLOT, inputs, overwrite)
    new_figure(1, 1)


def plot_comparison(rows: Sequence[dict[str, Any]], measure: str, path: FilePath) -> None:
    """Quality against time, or with several sizes of taxonomy, each of them against the size."""
    methods = list(dict.fromkeys(row["method"] for row in rows))
    has_several_sizes = len(rows) > len(methods)
    if has_several_sizes:
        panels = [("classes", y) for y in (measure, *_TIMES)]
    else:
        panels = [(x, measure) for x in _TIMES]
    line_style = "-" if has_several_sizes else ""

    figure = new_figure(3.8 * len(panels) + 2.2, 3.8)
    for axes, (x, y) in zip(figure.subplots(1, len(panels)), panels, strict=True):
        for method, marker in zip(methods, cycle(_MARKERS), strict=False):
            xs = [row[x] for row in rows if row["method"] == method]
            ys = [row[y] for row in rows if row["method"] == method]
            axes.plot(xs, ys, marker + line_style, label=method)
        axes.set(xlabel=_TITLES[x], ylabel=_TITLES[y], xscale="log")
        plain_log_axis(axes.xaxis)
        if y in _TIMES:
            axes.set_yscale("log")
            plain_log_axis(axes.yaxis)
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    with replacing(path) as file:
        format = Path(path).suffix[1:].lower()
        figure.savefig(file, format=format, dpi=100, metadata={"Creator": PLOT_MARK})
