"""How many decisions a project needs, with a coder who gives each row the label that it has."""

import tempfile
from dataclasses import dataclass, field

import numpy as np
import polars as pl

import metatd
from benchmarks.tasks import Task
from metatd.core.jobs.choice import executor_for
from metatd.project import learning
from metatd.project.coded_rows import count_new_rows
from metatd.project.coding import code_due_queues
from metatd.project.training import train_version
from metatd.project.versions import versions
from metatd.project.workspace import Workspace
from metatd.review.session import Choice

# Each task's precision, and how many runs it gets.
FROM_CODE_LIST = {
    "ecoicop": (0.95, 3),
    "msha": (0.9, 3),
    "jobads-pl": (0.8, 1),
    "naics": (0.9, 1),
    "reuters": (0.95, 1),
}
YEAR_PRECISION = 0.9
NAME = "code"
DECISIONS_DURING_TRAINING = 20


@dataclass
class Run:
    """One batch, from its first coding to its last decision."""

    decisions: int = 0
    checks: int = 0
    versions: int = 0
    automatic_share: float = 0.0
    precisions: list[float] = field(default_factory=list)  # After each coding, and at the end.


class Coder:
    """It works through one batch, and trains whenever the app would."""

    def __init__(self, workspace, batch, labels):
        self.workspace = workspace
        self.labels = labels
        self.session = workspace.session(batch, NAME)
        self.standing = self.session.queue.standing
        self.run = Run()

    def finish(self):
        self.measure()
        while self.decide_next():
            if self.run.decisions % 10 == 0 and self.is_training_due():
                self.train()
        self.measure()
        return self.run

    def decide_next(self):
        place = self.session.hand_out("Ann")
        if place is None:
            return False
        self.run.decisions += 1
        self.run.checks += bool(self.standing.is_check[place])
        key = int(self.session.queue.keys[place])
        self.session.decide([Choice(key, tuple(self.labels[place]), seen=0)], "Ann")
        return True

    def is_training_due(self):
        taxonomy = self.standing.facts.taxonomy
        latest = versions(self.workspace.database, taxonomy.number)[-1]
        new_rows = count_new_rows(self.workspace, taxonomy, latest)
        return learning.is_training_due(latest.rows, new_rows, [self.standing.counts()])

    def train(self):
        with executor_for(1) as executor:
            train_version(self.workspace, self.standing.facts.taxonomy, executor, "")
            for _ in range(DECISIONS_DURING_TRAINING):
                self.decide_next()
            code_due_queues(self.workspace, executor)
        self.run.versions += 1
        self.measure()

    def measure(self):
        standing = self.standing
        standing.catch_up()
        places = np.flatnonzero(standing.is_automatic())
        answers = [standing.label_sets.sets[number] for number in standing.labels[places]]
        right = sum(
            len(set(answer) & set(self.labels[place]))
            for place, answer in zip(places, answers, strict=True)
        )
        self.run.automatic_share = len(places) / len(self.labels)
        if len(places):
            self.run.precisions.append(right / sum(map(len, answers)))


def new_project(folder, taxonomy, text, precision, seed, multi_label=False):
    project = metatd.Project(folder)
    project.add_taxonomy(
        NAME,
        taxonomy,
        text=text,
        label="label",
        precision=precision,
        multi_label=multi_label,
        seed=seed,
        threads=1,
    )
    return project


def review(project, batch, columns, labels):
    project.add_batch(columns, name=batch, threads=1)
    with Workspace(project.folder) as workspace:
        return Coder(workspace, batch, labels).finish()


def run_from_code_list(task, precision, seed):
    labels = task.training.labels
    multi_label = max(map(len, labels)) > 1
    with tempfile.TemporaryDirectory() as folder:
        text = task.columns.text
        project = new_project(folder, task.taxonomy_file, text, precision, seed, multi_label)
        return review(project, "all", task.text_columns(task.training), labels)


def from_code_list(name):
    precision, seeds = FROM_CODE_LIST[name]
    task = Task(name)
    for seed in range(seeds):
        yield f"{precision}, {seed}", figures(run_from_code_list(task, precision, seed))


def year(name, seed=0):
    """The last year of the train file comes month by month. The rows before it came coded."""
    task = Task(name)
    rows = pl.read_parquet(task.training_file).with_columns(month=pl.col("date").str.head(7))
    months = sorted(set(rows["month"]))[-12:]
    with tempfile.TemporaryDirectory() as folder:
        project = new_project(folder, task.taxonomy_file, "text", YEAR_PRECISION, seed)
        history = rows.filter(pl.col("month") < months[0]).select("text", "label")
        project.add_batch(history, name="history", threads=1)
        for month in months:
            batch = rows.filter(pl.col("month") == month)
            labels = [[label] for label in batch["label"]]
            yield month, figures(review(project, month, batch.select("text"), labels))


def figures(run):
    return {
        "decisions": run.decisions,
        "checks": run.checks,
        "versions": run.versions,
        "auto_share": run.automatic_share,
        "auto_precision": run.precisions[-1] if run.precisions else None,
        "lowest": min(run.precisions, default=None),
    }
