"""What spot checks make of a batch in which some classes have come to mean something else."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import polars as pl

import metatd
from benchmarks.origin import ROOT
from benchmarks.tasks import METATD, THREADS, WORK, corpora
from metatd.review.acceptance import AcceptanceTest, Findings, Result, bands_of, turns_of

CHECKED = ("naics", "unspsc", "wordnet", "msha", "jobads-pl")
SERVED = "naics"  # This one also goes through the routes, a ledger and merge.
QUEUE = WORK / "queue.csv"
LEDGER = WORK / "checks.db"
SEEDS = 20
PRECISION = 0.9
SWAPS = {"none": 0, "a twentieth": 0.05, "a tenth": 0.1, "a fifth": 0.2}


def coded_test_file(name):
    """The model's file, and the test rows as `predict` writes them."""
    folder = corpora() / name
    [training] = folder.glob("train.*")
    [test] = folder.glob("test.*")
    model = WORK / f"{name}.metatd"
    coded = WORK / f"{name}-coded.csv"
    text = ("title", "description") if name == "jobads-pl" else "text"
    metatd.train(training, taxonomy=folder / "taxonomy.csv", text=text, threads=THREADS).save(model)
    command = [*METATD, "predict", model, test, f"--precision={PRECISION}", "-o", coded]
    subprocess.run(command, check=True, capture_output=True)
    rows = pl.read_csv(coded, infer_schema=False)
    return model, rows.filter(pl.col("predicted_label").is_not_null())


def swapped(labels, share, rng):
    """A share of the classes pass their meanings round among themselves."""
    classes = sorted(set(labels))
    chosen = rng.choice(classes, round(share * len(classes)), replace=False).tolist()
    meanings = dict(zip(chosen, np.roll(chosen, 1).tolist(), strict=True))
    return np.array([meanings.get(label, label) for label in labels])


def finished_checks(rows, is_right, rng, check_share=None):
    """The test, its findings and its verdict, and whether each row stays automatic."""
    scores = rows["predicted_score"].cast(float).to_numpy()
    is_auto = (rows["predicted_status"] == "auto").to_numpy()
    weights = np.ones(len(rows))
    bands = bands_of(scores, is_auto)
    turns = turns_of(np.arange(len(rows)), weights, int(rng.integers(2**63)))
    test = AcceptanceTest(bands, scores, weights, turns, PRECISION, check_share)
    findings = Findings.none(len(rows))
    while len((verdict := test.judge(findings)).wanted):
        findings.outcomes[verdict.wanted[0]] = is_right[verdict.wanted[0]]
    return test, findings, verdict, np.isnan(findings.outcomes) & (bands <= verdict.threshold)


def simulate(rows, truth, rng):
    """Whether the test failed, its checks, and whether each row that stays automatic is right."""
    is_right = rows["predicted_label"].to_numpy() == truth
    _, findings, verdict, stays = finished_checks(rows, is_right, rng)
    checks = int(np.sum(~np.isnan(findings.outcomes)))
    return verdict.result == Result.FAILED, checks, is_right[stays]


@contextmanager
def reviewer_of(model, rows, rng):
    """Serves the rows from `QUEUE`, with a new `LEDGER`."""
    sys.path.append(str(ROOT / "tests"))
    from support.reviewing import team

    LEDGER.unlink(missing_ok=True)
    ids = pl.Series("id", rng.permutation(len(rows)))  # They give each run another order.
    rows.select(ids, pl.all()).write_csv(QUEUE)
    with team(model, QUEUE, LEDGER, check_share=None) as (reviewer, _):
        yield reviewer


def through_routes(model, rows, truth, rng):
    """The same, from a reviewer at the routes and the file that `merge` then writes."""
    checks = 0
    with reviewer_of(model, rows, rng) as ann:
        while (row := ann.next()) and row["blind"] == "check":
            ann.decide([row], str(truth[row["row"] - 2])).raise_for_status()
            checks += 1
        progress = ann.get("rows")["progress"]
    assert progress["promised"] == PRECISION
    finished = metatd.merge(QUEUE, LEDGER)
    stays = (finished["final_source"] == "model").fill_null(False).to_numpy()
    [verdict] = progress["verdicts"]
    assert verdict["automatic"] == stays.sum()
    is_right = finished["final_label"].to_numpy() == truth
    return verdict["result"] == Result.FAILED, checks, is_right[stays]


def measure(rows, share, review):
    is_auto = (rows["predicted_status"] == "auto").to_numpy()
    before = []
    runs = []
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        truth = swapped(rows["label"].to_list(), share, rng)
        before.append((rows["predicted_label"].to_numpy() == truth)[is_auto].mean())
        runs.append(review(rows, truth, rng))
    failed, checks, stayed = zip(*runs, strict=True)
    precisions = [float(right.mean()) for right in stayed if len(right)]
    return {
        "automatic": int(is_auto.sum()),
        "before": float(np.mean(before)),
        "checks": float(np.median(checks)),
        "most checks": max(checks),
        "failed": sum(failed),
        "kept": float(np.mean([len(right) for right in stayed]) / is_auto.sum()),
        "reached": SEEDS - sum(precision < PRECISION for precision in precisions),
        "lowest": min(precisions, default=None),
    }


def spot_checks(name):
    model, rows = coded_test_file(name)
    for title, share in SWAPS.items():
        yield title, measure(rows, share, simulate)
    if name == SERVED:
        for title in ("none", "a fifth"):
            result = measure(rows, SWAPS[title], lambda *run: through_routes(model, *run))
            yield f"{title}, through the routes", result
