"""Writes the measured tables between their markers in the docs, and draws the plot."""

import re

from benchmarks.origin import ROOT, caption
from benchmarks.tasks import LARGE, MEASURES
from metatd.report.plots import new_figure, plain_log_axis

OURS = ("meta-plus", "beam")
SYSTEMS = (*OURS, "PECOS", "Bonsai", "napkinXC", "HiClass", "LinearSVC")
TITLES = {"accuracy": "accuracy", "micro_f1": "micro-F1", "ndcg_at_5": "nDCG@5"}
COSTS = {
    "train_seconds": "training",
    "predict_microseconds": "prediction",
    "single_microseconds": "one text",
    "megabytes": "size",
}
SERVING = {
    "Requests a second": ("requests_per_second", ",.0f"),
    "p99 (ms)": ("p99_milliseconds", ",.0f"),
    "Errors": ("errors", ","),
}
AUTOMATIC = {"Automatic": ("auto_share", ".0%"), "Their precision": ("auto_precision", ".3f")}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def fill(page, tables):
    text = (path := ROOT / page).read_text()
    for name, content in tables.items():
        marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
        text = marked.sub(lambda match, new=content: f"{match[1]}{new}\n{match[2]}", text)
    path.write_text(text)


def by_system(race, field, form, systems=SYSTEMS):
    def row(task):
        return [format(race[task][s][field], form) if s in race[task] else "" for s in systems]

    return table(
        ["Task", *systems], [[label(task, field), *row(task)] for task in MEASURES if task in race]
    )


def label(task, field):
    return f"{task}, {TITLES[MEASURES[task]]}" if field == "quality" else task


def ratio(own, field, ours, other):
    """Losses are bold."""
    times = own[other][field] / own[ours][field]
    return f"**{times:.2f}**" if times < 1 else f"{times:.1f}"


def headline(measured):
    def cells(own):
        for field, form in ("train_seconds", "{:,.1f} s"), ("predict_microseconds", "{:,.0f} µs"):
            for system in "meta-plus from text", "PECOS from text":
                yield form.format(own[system][field])

    header = ["Task", "metatd trains in", "PECOS", "metatd codes a text in", "PECOS"]
    return table(header, [[task, *cells(own)] for task, own in measured.items()])


def evidence(measured):
    whole, *kinds = dict.fromkeys(kind for own in measured.values() for kind in own)
    rows = [
        [
            task,
            f"{own[whole]:.3f}",
            *(f"{own[k] - own[whole]:+.3f}" if k in own else "" for k in kinds),
        ]
        for task, own in measured.items()
    ]
    return table(["Task", whole, *kinds], rows)


def latency(measured):
    lines = {
        "Text to features, times as fast as TfidfVectorizer": lambda r: (
            f"{r['tfidfvectorizer_seconds'] / r['features_seconds']:.1f}"
        ),
        "Ctrl-C to exit, worst of three (s)": lambda r: f"{r['interruption_seconds']:.2f}",
    }
    for method in OURS:
        for title, field in [
            ("training, two threads against one", "speed-up"),
            ("`metatd classify`, whole process (s)", "process"),
        ]:
            lines[f"`{method}`: {title}"] = lambda r, key=f"{method} {field}": f"{r[key]:.2f}"
    return table(
        ["", *measured], [[title, *map(cell, measured.values())] for title, cell in lines.items()]
    )


def by_task(measured, columns):
    def cells(own):
        return (
            "" if own[key] is None else format(own[key], form) for key, form in columns.values()
        )

    return table(["Task", *columns], [[task, *cells(own)] for task, own in measured.items()])


def confidence(measured):
    return by_task(
        measured,
        {
            "Calibration error": ("calibration_error", ".3f"),
            "Automatic, expected": ("expected_auto_share", ".0%"),
            "Automatic": ("auto_share", ".0%"),
            "Their number": ("auto_answers", ","),
            "Their precision": ("auto_precision", ".3f"),
            "Answered, with back-off": ("answered_share", ".0%"),
            "Precision of the ancestors": ("backed_off_precision", ".3f"),
            "Mean depth": ("mean_depth", ".1f"),
        },
    )


def by_case(measured, title, columns):
    """For parts that give each task several rows."""
    rows = [
        [
            task,
            case,
            *(
                "" if own.get(key) is None else format(own[key], form)
                for key, form in columns.values()
            ),
        ]
        for task, cases in measured.items()
        for case, own in cases.items()
    ]
    return table(["Task", title, *columns], rows)


def choices(measured):
    columns = {
        "Quality": ("quality", ".3f"),
        "Training (s)": ("train_seconds", ",.0f"),
        "Prediction (µs)": ("predict_microseconds", ",.0f"),
        "MB": ("megabytes", ",.0f"),
        "Calibration error": ("calibration_error", ".3f"),
    }
    return by_case(measured, "Choice", columns | AUTOMATIC)


def phrases(measured):
    columns = {
        "Mean average precision": ("map", ".3f"),
        "Of codes seen in training": ("map_of_seen", ".3f"),
    }
    return by_case(measured, "Choice", columns | AUTOMATIC)


def cold(measured):
    columns = {"Accuracy": ("accuracy", ".3f"), "Mean reciprocal rank": ("mrr", ".3f")}
    return by_case(measured, "Choice", columns)


def curve(measured):
    columns = {"Accuracy": "mean", "Lowest": "lowest", "Highest": "highest"}
    return by_case(measured, "Rows", {title: (key, ".3f") for title, key in columns.items()})


def promise(measured):
    columns = {
        "Promises made": ("made", "d"),
        "Reached": ("kept", "d"),
        "Missed beyond chance": ("broken", "d"),
        "Lowest precision": ("lowest", ".3f"),
        "Mean precision": ("mean", ".3f"),
        "Automatic": ("share", ".0%"),
    }
    return by_case(measured, "Model, precision", columns)


def copies(measured):
    columns = {
        "Automatic, expected": ("expected_auto_share", ".0%"),
        "Automatic": ("auto_share", ".0%"),
        "Their precision": ("auto_precision", ".3f"),
        "Of repeats, expected": ("expected_repeat_share", ".0%"),
    }
    return by_case(measured, "Added", columns)


def audit(measured):
    columns = {
        "`audit`": ("audit", ".3f"),
        "cleanlab, self-confidence": ("self_confidence", ".3f"),
        "normalised margin": ("normalized_margin", ".3f"),
        "weighted entropy": ("confidence_weighted_entropy", ".3f"),
        "Time, in trainings": ("trainings", ".1f"),
    }
    return by_task(measured, columns)


def totals(measured):
    columns = {
        "Classes": ("classes", "d"),
        "Coverage": ("coverage", ".1%"),
        "In the worst class": ("least coverage", ".1%"),
        "Times as narrow as the sample's own": ("narrower", ".2f"),
    }
    return by_case(measured, "Rows", columns)


def editions(measured):
    return by_case(measured, "Old code", {"Rows": ("rows", ","), "Right": ("right", ".3f")})


def learning(measured):
    counts = next(iter(measured.values()))["random"]
    return by_case(
        measured, "Order", {f"{int(count):,} decisions": (count, ".3f") for count in counts}
    )


def workbench(measured):
    columns = {
        "Median (ms)": ("median", ",.0f"),
        "95th percentile": ("p95", ",.0f"),
        "Longest": ("most", ",.0f"),
    }
    return by_case(measured, "Until", columns)


def load(measured):
    columns = {"Requests": ("requests", ","), **SERVING, "MB after": ("megabytes", ",.0f")}
    return by_case(measured, "Service", columns | {"Longest reload (s)": ("reload_seconds", ".1f")})


def annif(measured):
    columns = {"Quality": ("quality", ".3f"), "Training (s)": ("train_seconds", ",.0f")}
    return by_case(measured, "System", columns | SERVING)


def scale(measured):
    def cell(own, name):
        return (
            f"{own[name]['seconds']:,.0f} s, {own[name]['gigabytes']:.1f} GB" if name in own else ""
        )

    names = {"metatd": "Train `metatd`", "meta-plus": "Train `meta-plus`"}
    names["predict"] = "Predict it with `metatd`"
    names = {name: title for name, title in names.items() if name in next(iter(measured.values()))}
    rows = [
        [shape.replace("-", " "), *(cell(own, n) for n in names)] for shape, own in measured.items()
    ]
    return table(["Synthetic corpus", *names.values()], rows)


def speed(measured):
    columns = {
        "Quality": ("quality", ".3f"),
        "Training (s)": ("train_seconds", ",.1f"),
        "Prediction (µs)": ("predict_microseconds", ",.0f"),
        "One text (µs)": ("single_microseconds", ",.0f"),
        "MB": ("megabytes", ",.0f"),
    }
    return by_case(measured, "System", columns)


def speed_ratios(measured):
    timed = ("train_seconds", "predict_microseconds")
    pairs = [
        ("meta-plus", "PECOS", (*timed, "megabytes")),
        ("meta-plus from text", "PECOS from text", (*timed, "megabytes")),
        ("beam", "PECOS", (*timed, "megabytes")),
        (
            "meta-plus from text",
            "version 1 from text",
            (*timed, "single_microseconds", "megabytes"),
        ),
    ]
    rows = [
        [
            ours,
            other.removesuffix(" from text"),
            COSTS[field],
            *(ratio(own, field, ours, other) for own in measured.values()),
        ]
        for ours, other, fields in pairs
        for field in fields
    ]
    return table(["Method", "Against", "In", *measured], rows)


def traffic(measured):
    columns = {
        "Fetched (kB)": ("kilobytes", ",.0f"),
        "In order (µs)": ("in_order", ".1f"),
        "At random (µs)": ("at_random", ".0f"),
        "Measured (µs)": ("measured", ".0f"),
    }
    return by_task(measured, columns)


def classes(measured):
    columns = {
        "Training (s)": ("train_seconds", ",.1f"),
        "Peak memory (GB)": ("gigabytes", ".1f"),
        "Prediction (µs)": ("predict_microseconds", ",.0f"),
        "File (MB)": ("megabytes", ",.0f"),
    }
    by_count = {f"{int(count):,} classes": own for count, own in measured.items()}
    return by_case(by_count, "System", columns)


def plot(race):
    if not (tasks := [task for task in LARGE if task in race]):
        return
    figure = new_figure(3.6 * len(tasks), 3.4)
    for axes, task in zip(figure.subplots(1, len(tasks), squeeze=False)[0], tasks, strict=True):
        for system, own in race[task].items():
            point, colour = (
                (own["train_seconds"], own["quality"]),
                "#1a63c4" if system in OURS else "#666",
            )
            axes.plot(*point, "o", color=colour)
            axes.annotate(
                system, point, (0, 6), textcoords="offset points", ha="center", color=colour
            )
        axes.set(
            title=task, xscale="log", xlabel="Training time (s)", ylabel=TITLES[MEASURES[task]]
        )
        axes.margins(0.15)
        axes.grid(alpha=0.3)
        plain_log_axis(axes.xaxis)
        axes.tick_params(labelsize="small")  # Or 1000 runs into 2000.
    figure.savefig(ROOT / "docs/images/accuracy-against-time.png", dpi=100)


def write_tables(results):
    tables = {
        part.__name__: f"{part(measured['tasks'])}\n\n{caption(measured)}"
        for part in (
            speed,
            traffic,
            classes,
            evidence,
            choices,
            phrases,
            cold,
            curve,
            confidence,
            promise,
            copies,
            audit,
            totals,
            editions,
            learning,
            workbench,
            latency,
            load,
            annif,
            scale,
        )
        if (measured := results.get(part.__name__))
    }
    if measured := results.get("paper_scale"):
        tables["paper_scale"] = f"{scale(measured['tasks'])}\n\n{caption(measured)}"
    if "race" in results:
        race = results["race"]["tasks"]
        tables |= {
            "origin": caption(results["race"]),
            "quality": by_system(race, "quality", ".3f"),
            "training": by_system(race, "train_seconds", ",.1f"),
            "prediction": by_system(race, "predict_microseconds", ",.0f"),
            "size": by_system(race, "megabytes", ",.0f"),
        }
        plot(race)
        peers = by_system(race, "quality", ".3f", [s for s in SYSTEMS if s != "beam"])
        fill("README.md", {"peers": peers.replace("meta-plus", "metatd")})
    if "speed" in results:
        tables["ratios"] = speed_ratios(results["speed"]["tasks"])
        fill("README.md", {"headline": headline(results["speed"]["tasks"])})
    fill("docs/benchmarks.md", tables)
