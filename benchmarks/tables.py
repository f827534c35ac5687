"""Writes the tables of results.json into the pages, between `<!-- NAME -->` and `<!-- end -->`."""

import re
from collections import defaultdict

from benchmarks.origin import ROOT
from benchmarks.papers import EVERY_STUDY, PLOTS
from benchmarks.tasks import LARGE, MEASURES, SMALL
from metatd.report.plots import new_figure, plain_log_axis

RESULTS = ROOT / "benchmarks" / "results.json"
OURS = ("meta-plus", "beam")
PEERS = ("PECOS", "Bonsai", "napkinXC", "HiClass", "LinearSVC")
MEASURE_TITLES = {"accuracy": "accuracy", "micro_f1": "micro-F1", "ndcg_at_5": "nDCG@5"}

# A column is its title, with the key of its value and that value's format.
QUALITY = {"Quality": ("quality", ".3f")}
TRAINING = {"Training (s)": ("train_seconds", ",.1f")}
ROUGH_TRAINING = {"Training (s)": ("train_seconds", ",.0f")}
PREDICTION = {"Prediction (µs)": ("predict_microseconds", ",.0f")}
SIZE = {"MB": ("megabytes", ",.0f")}
CALIBRATION = {"Calibration error": ("calibration_error", ".3f")}
EXPECTED = {"Automatic, expected": ("expected_auto_share", ".0%")}
AUTOMATIC = {"Automatic": ("auto_share", ".0%"), "Their precision": ("auto_precision", ".3f")}
BACK_OFF = {
    "Answered, with back-off": ("answered_share", ".0%"),
    "Precision of the ancestors": ("backed_off_precision", ".3f"),
}
SERVING = {
    "Requests a second": ("requests_per_second", ",.0f"),
    "p99 (ms)": ("p99_milliseconds", ",.0f"),
    "Errors": ("errors", ","),
}
WAITING = {
    "Median (ms)": ("median", ",.0f"),
    "95th percentile": ("p95", ",.0f"),
    "Longest": ("most", ",.0f"),
}
FINISHING = {
    "Decisions": ("decisions", ","),
    "Of those, spot checks": ("checks", ","),
    "New versions": ("versions", "d"),
    **AUTOMATIC,
    "Lowest on the way": ("lowest", ".3f"),
}

# The parts with one row for each task, and their columns.
ROW_PER_TASK = {
    "traffic": {
        "Fetched (kB)": ("kilobytes", ",.0f"),
        "In order (µs)": ("in_order", ".1f"),
        "At random (µs)": ("at_random", ".0f"),
        "Measured (µs)": ("measured", ".0f"),
    },
    "cluster": {
        "Processor time (s)": ("seconds", ",.0f"),
        "In the SVMs": ("svm_share", ".0%"),
        "On workers": ("worker_share", ".0%"),
        "Speed-up on 8 machines": ("speed_up", ".1f"),
    },
    "confidence": {
        **CALIBRATION,
        **EXPECTED,
        **AUTOMATIC,
        "Their number": ("auto_answers", ","),
        **BACK_OFF,
        "Mean depth": ("mean_depth", ".1f"),
    },
    "audit": {
        "`audit`": ("audit", ".3f"),
        "cleanlab, self-confidence": ("self_confidence", ".3f"),
        "normalised margin": ("normalized_margin", ".3f"),
        "weighted entropy": ("confidence_weighted_entropy", ".3f"),
        "Time, in trainings": ("trainings", ".1f"),
    },
}
# The parts with several cases for each task: the title of the cases' column, and the other columns.
ROW_PER_CASE = {
    "further": ("System", QUALITY | TRAINING | PREDICTION | SIZE),
    "speed": (
        "System",
        {
            **QUALITY,
            "Training (s)": ("train_seconds", ",.2f"),
            **PREDICTION,
            "One text (µs)": ("single_microseconds", ",.0f"),
            "MB": ("megabytes", ",.1f"),
        },
    ),
    "retraining": ("Trained", QUALITY | TRAINING | AUTOMATIC),
    "choices": ("Choice", QUALITY | ROUGH_TRAINING | PREDICTION | SIZE | CALIBRATION | AUTOMATIC),
    "best": ("Choice", QUALITY | ROUGH_TRAINING | PREDICTION | SIZE | AUTOMATIC),
    "phrases": (
        "Choice",
        {
            "Mean average precision": ("map", ".3f"),
            "Of codes seen in training": ("map_of_seen", ".3f"),
            **AUTOMATIC,
        },
    ),
    "cold": ("Choice", {"Accuracy": ("accuracy", ".3f"), "Mean reciprocal rank": ("mrr", ".3f")}),
    "curve": (
        "Rows",
        {"Accuracy": ("mean", ".3f"), "Lowest": ("lowest", ".3f"), "Highest": ("highest", ".3f")},
    ),
    "promise": (
        "Model, precision",
        {
            "Promises made": ("made", "d"),
            "Reached": ("kept", "d"),
            "Missed beyond chance": ("broken", "d"),
            "Lowest precision": ("lowest", ".3f"),
            "Mean precision": ("mean", ".3f"),
            "Automatic": ("share", ".0%"),
        },
    ),
    "copies": (
        "Added",
        EXPECTED | AUTOMATIC | {"Of repeats, expected": ("expected_repeat_share", ".0%")},
    ),
    "totals": (
        "Rows",
        {
            "Classes": ("classes", "d"),
            "Coverage": ("coverage", ".1%"),
            "Small classes": ("small", ".1%"),
            "Middling": ("middling", ".1%"),
            "Large": ("large", ".1%"),
            "In the worst class": ("least coverage", ".1%"),
            "Times as narrow as the sample's own": ("narrower", ".2f"),
        },
    ),
    "editions": ("Old code", {"Rows": ("rows", ","), "Right": ("right", ".3f")}),
    "checks": (
        "Classes swapped",
        {
            "Automatic rows": ("automatic", ","),
            "Their precision": ("before", ".3f"),
            "Checks, median": ("checks", ".0f"),
            "Most": ("most checks", "d"),
            "Failed": ("failed", "d"),
            "Still automatic": ("kept", ".0%"),
            "Reached 0.9": ("reached", "d"),
            "Lowest precision": ("lowest", ".3f"),
        },
    ),
    "workbench": ("Until", WAITING),
    "app": ("Until", WAITING),
    "decisions": ("Precision, seed", FINISHING),
    "year": ("Month", FINISHING),
    "load": (
        "Service",
        {
            "Requests": ("requests", ","),
            **SERVING,
            "MB after": ("megabytes", ",.0f"),
            "Longest reload (s)": ("reload_seconds", ".1f"),
        },
    ),
    "database": (
        "Rows",
        {"Time (s)": ("seconds", ".1f"), "Peak memory (GB)": ("gigabytes", ".2f")},
    ),
    "annif": ("System", QUALITY | ROUGH_TRAINING | SERVING),
}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def cell(result, key, form):
    return "" if result.get(key) is None else format(result[key], form)


def cells(result, columns):
    return [cell(result, key, form) for key, form in columns.values()]


def by_task(tasks, columns):
    rows = [[task, *cells(result, columns)] for task, result in tasks.items()]
    return table(["Task", *columns], rows)


def by_case(tasks, title, columns):
    rows = [
        [task, case, *cells(result, columns)]
        for task, cases in tasks.items()
        for case, result in cases.items()
    ]
    return table(["Task", title, *columns], rows)


def with_measure(task):
    return f"{task}, {MEASURE_TITLES[MEASURES[task]]}"


def by_system(race, key, form):
    systems = OURS + PEERS
    rows = []
    for task, results in race.items():
        title = with_measure(task) if key == "quality" else task
        rows.append([title, *(cell(results.get(system, {}), key, form) for system in systems)])
    return table(["Task", *systems], rows)


def beside_pecos(results, key, form):
    """The default's cost and PECOS's, from text. A loss is bold."""
    ours = results["meta-plus"][key]
    theirs = results["PECOS"][key]
    shown = form.format(ours)
    return [f"**{shown}**" if ours > theirs else shown, form.format(theirs)]


def times_beside_pecos(results):
    training = beside_pecos(results, "train_seconds", "{:,.1f} s")
    prediction = beside_pecos(results, "predict_microseconds", "{:,.0f} µs")
    return training + prediction


def costs(speed):
    """PECOS's cost divided by ours. A loss is bold."""
    keys = ("train_seconds", "predict_microseconds", "megabytes")
    rows = []
    for task, results in speed.items():
        theirs = results["PECOS"]
        row = [task]
        for ours in (results["quick"], results["meta-plus"]):
            gain = ours["quality"] - theirs["quality"]
            row.append(f"{gain:+.3f}" if gain >= 0 else f"**{gain:+.3f}**")
            ratios = [theirs[key] / ours[key] for key in keys]
            row += [f"{ratio:.1f}" if ratio >= 1 else f"**{ratio:.2f}**" for ratio in ratios]
        rows.append(row)
    costs = ["Training", "Coding", "Size"]
    return table(["Task", "`quick`: quality", *costs, "The default: quality", *costs], rows)


def headline(race, speed):
    rows = []
    for task in race:
        if task not in speed:
            continue
        quality = {system: result["quality"] for system, result in race[task].items()}
        best = max(PEERS, key=lambda peer: quality.get(peer, 0))
        qualities = [f"{quality['meta-plus']:.3f}", f"{quality[best]:.3f} ({best})"]
        rows.append([with_measure(task), *qualities, *times_beside_pecos(speed[task])])
    header = ["Task", "metatd", "Best other", "Training", "PECOS", "Coding a text", "PECOS"]
    return table(header, rows)


def evidence(tasks):
    """Each column after the first is the change from leaving something out."""
    complete, *omissions = dict.fromkeys(case for cases in tasks.values() for case in cases)
    rows = []
    for task, quality in tasks.items():
        changes = [f"{quality[case] - quality[complete]:+.3f}" for case in omissions]
        rows.append([task, f"{quality[complete]:.3f}", *changes])
    return table(["Task", complete, *omissions], rows)


def learning(tasks):
    counts = next(iter(tasks.values()))["random"]
    columns = {f"{int(count):,} decisions": (count, ".3f") for count in counts}
    return by_case(tasks, "Order", columns)


def shift(tasks):
    def outcome(result, prefix):
        precision = cell(result, f"{prefix}mean", ".2f")
        share = cell(result, f"{prefix}share", ".0%")
        return f"{precision} of {share}" if precision else share

    kinds = [kind for kind in next(iter(tasks.values())) if not kind.startswith(("any", "calib"))]
    rows = [
        [kind, *(f"{outcome(t[kind], '')} ({outcome(t[kind], 'fixed ')})" for t in tasks.values())]
        for kind in kinds
    ]
    return table(["Batch", *tasks], rows)


def shift_tables(tasks):
    shortfalls = {
        "Batches": ("batches", "d"),
        "Short": ("short", "d"),
        "Lowest precision": ("lowest", ".3f"),
        "Automatic": ("share", ".0%"),
        "Fixed: short": ("fixed short", "d"),
        "Fixed: lowest": ("fixed lowest", ".3f"),
        "Fixed: automatic": ("fixed share", ".0%"),
    }
    calibrated = {
        "Feasible draws": ("feasible", "d"),
        "Of those, with a promise": ("made", "d"),
        "Could be automatic": ("possible", ".0%"),
        "Automatic": ("share", ".0%"),
        "Mean precision": ("mean", ".3f"),
        "Lowest": ("lowest", ".3f"),
    }
    pooled = {
        task: {kind: result for kind, result in kinds.items() if kind.startswith("any")}
        for task, kinds in tasks.items()
    }
    return {
        "shift": shift(tasks),
        "shift_summary": by_case(pooled, "Shift", shortfalls),
        "shifted": by_task({task: t["any kind"] for task, t in tasks.items()}, shortfalls),
        "shift_calibrated": by_task(
            {task: t["calibrated"] for task, t in tasks.items()}, calibrated
        ),
    }


def latency(tasks):
    rows = []
    for task, result in tasks.items():
        speed_up = result["tfidfvectorizer_seconds"] / result["features_seconds"]
        lines = {
            "Text to features, times as fast as TfidfVectorizer": f"{speed_up:.1f}",
            "Ctrl-C to exit, worst of 3 (s)": cell(result, "interruption_seconds", ".2f"),
        }
        for method in OURS:
            threads = cell(result, f"{method} speed-up", ".2f")
            process = cell(result, f"{method} process", ".2f")
            lines[f"`{method}`: training, 2 threads against 1"] = threads
            lines[f"`{method}`: `metatd classify`, whole process (s)"] = process
            with_flag = cell(result, f"{method} process with a flag", ".2f")
            lines[f"`{method}`: the same with a flag (s)"] = with_flag
        rows += [[task, title, value] for title, value in lines.items()]
    return table(["Task", "Measure", "Result"], rows)


def scale(shapes):
    steps = {
        "meta-plus": "train `meta-plus`",
        "metatd": "train `metatd`",
        "predict": "predict it with `metatd`",
    }
    rows = [
        [
            shape.replace("-", " "),
            steps[step],
            f"{cost['seconds']:,.0f}",
            f"{cost['gigabytes']:.1f}",
        ]
        for shape, step_costs in shapes.items()
        for step, cost in step_costs.items()
    ]
    return table(["Synthetic corpus", "Command", "Time (s)", "Peak memory (GB)"], rows)


def classes(tasks):
    columns = TRAINING | {"Peak memory (GB)": ("gigabytes", ".1f")} | PREDICTION | SIZE
    titled = {f"{int(count):,} classes": systems for count, systems in tasks.items()}
    return by_case(titled, "System", columns)


def papers(studies):
    sections = []
    for study, result in studies.items():
        rows = result["rows"]
        sections += [
            f"### {study}",
            f"    metatd compare {EVERY_STUDY[study]}",
            table(list(rows[0]), [list(row.values()) for row in rows]),
        ]
        if study in PLOTS:
            sections.append(f"![The plot of {study}]({PLOTS[study]})")
    return "\n\n".join(sections)


def machines(results):
    """Names each machine once, with the commit that each part was measured at."""
    parts = defaultdict(lambda: defaultdict(list))
    for part, result in sorted(results.items()):
        parts[result["machine"]][result["commit"]].append(part)
    paragraphs = []
    for machine, commits in parts.items():
        lines = [f"- At commit {commit}: {', '.join(names)}" for commit, names in commits.items()]
        paragraphs += [f"Measured on {machine}:", "\n".join(lines)]
    return "\n\n".join(paragraphs)


def tables_by_page(results):
    tasks = {part: result["tasks"] for part, result in results.items()}
    quality = by_system(tasks["race"], "quality", ".3f")
    every_table = {
        "machines": machines(results),
        "quality": quality,
        "training": by_system(tasks["race"], "train_seconds", ",.1f"),
        "prediction": by_system(tasks["race"], "predict_microseconds", ",.0f"),
        "size": by_system(tasks["race"], "megabytes", ",.0f"),
        "evidence": evidence(tasks["evidence"]),
        "learning": learning(tasks["learning"]),
        "latency": latency(tasks["latency"]),
        "scale": scale(tasks["scale"]),
        "paper_scale": scale(tasks["paper_scale"]),
        "classes": classes(tasks["classes"]),
        "papers": papers(tasks["papers"]),
        "patent_papers": papers(tasks["patent_papers"]),
        **shift_tables(tasks["shift"]),
    }
    for part, columns in ROW_PER_TASK.items():
        every_table[part] = by_task(tasks[part], columns)
    for part, (title, columns) in ROW_PER_CASE.items():
        every_table[part] = by_case(tasks[part], title, columns)

    # The manual shows a task where the options gain much, and one where they gain little.
    choices = {task: cases for task, cases in tasks["choices"].items() if task in SMALL}
    manual = {
        "quality": quality,
        "shifted": every_table.pop("shifted"),
        "costs": costs(tasks["speed"]),
        "automatic": by_task(tasks["confidence"], EXPECTED | AUTOMATIC | BACK_OFF),
        "options": by_case(choices, "Option", QUALITY | ROUGH_TRAINING | PREDICTION | SIZE),
    }
    return {
        ROOT / "benchmarks" / "RESULTS.md": every_table,
        ROOT / "docs" / "benchmarks.md": manual,
        ROOT / "README.md": {"headline": headline(tasks["race"], tasks["speed"])},
    }


def filled(text, tables):
    marked = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
    return marked.sub(lambda match: f"<!-- {match[1]} -->\n{tables[match[1]]}\n<!-- end -->", text)


def plot(race):
    tasks = [task for task in LARGE if task in race]
    if not tasks:
        return
    figure = new_figure(3.6 * len(tasks), 3.4)
    [row_of_axes] = figure.subplots(1, len(tasks), squeeze=False)
    for axes, task in zip(row_of_axes, tasks, strict=True):
        for system, result in race[task].items():
            point = (result["train_seconds"], result["quality"])
            colour = "#1a63c4" if system in OURS else "#666"
            axes.plot(*point, "o", color=colour)
            axes.annotate(
                system, point, (0, 6), textcoords="offset points", ha="center", color=colour
            )
        measure = MEASURE_TITLES[MEASURES[task]]
        axes.set(title=task, xscale="log", xlabel="Training time (s)", ylabel=measure)
        axes.margins(0.15)
        axes.grid(alpha=0.3)
        plain_log_axis(axes.xaxis)
        axes.tick_params(labelsize="small")  # Otherwise 1000 runs into 2000.
    figure.savefig(ROOT / "docs/images/accuracy-against-time.png", dpi=100)


def write_tables(results):
    for page, tables in tables_by_page(results).items():
        page.write_text(filled(page.read_text("utf-8"), tables), "utf-8")
    plot(results["race"]["tasks"])
