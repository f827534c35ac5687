"""Annif beside metatd. Both train on the same files, and answer through the same API."""

import os
import random
import shutil
import subprocess
import venv
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import httpx

from benchmarks.tasks import LARGE, MEASURES, METATD, THREADS, WORK, Task
from benchmarks.timing import fastest
from benchmarks.wrk import server, wrk
from metatd.evaluation.measures import Measures

URI = "http://example.org/"
FORM = "application/x-www-form-urlencoded"
HELD_OUT = 2000  # For the ensemble, whose sources must not have seen its documents.
BONSAI = {
    "backend": "omikuji",
    "cluster_balanced": False,
    "cluster_k": 100,
    "max_depth": 3,
    "ngram": 2,
}
PROJECTS = {
    "bonsai": BONSAI,
    "source": BONSAI,
    "tfidf": {"backend": "tfidf"},
    "mllm": {"backend": "mllm"},
    "mean": {"backend": "ensemble", "sources": "source:4,tfidf:1,mllm:1"},
    "ensemble": {"backend": "nn_ensemble", "sources": "source:4,tfidf:1,mllm:1"},
}
# For each system, the projects to train and the file of each. The last project answers.
RECIPES = {
    "Annif, Omikuji": {"bonsai": "all"},
    "Annif, ensemble": {"source": "all", "tfidf": "all", "mllm": "few", "mean": None},
    "Annif, neural ensemble": {
        "source": "most",
        "tfidf": "most",
        "mllm": "few",
        "ensemble": "held",
    },
}


def annif_programs():
    folder = Path(os.environ.get("METATD_ANNIF", WORK / "annif-programs"))
    programs = folder / "bin"
    if not (programs / "annif").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([programs / "pip", "install", "-q", "annif[omikuji,nn]==1.5.0"], check=True)
    return programs


def one_line(text):
    return " ".join(text.split())


def write_corpora(task, folder):
    taxonomy = task.taxonomy
    used_classes = {id for ids in task.training.labels for id in ids}
    vocabulary = [
        f"<{URI}{id}>\t{one_line(taxonomy.name(id)) or id}"
        for id in taxonomy
        if id in used_classes or not taxonomy.children(id)
    ]
    documents = []
    for text, ids in zip(task.training.joined_texts(), task.training.labels, strict=True):
        uris = " ".join(f"<{URI}{id}>" for id in ids)
        documents.append(f"{one_line(text)}\t{uris}")
    random.Random(0).shuffle(documents)
    files = {
        "vocab": vocabulary,
        "all": documents,
        "most": documents[HELD_OUT:],
        "few": documents[HELD_OUT : 2 * HELD_OUT],
        "held": documents[:HELD_OUT],
    }
    for name, lines in files.items():
        (folder / f"{name}.tsv").write_text("\n".join(lines) + "\n")


def write_projects(folder, language):
    stemmer = {"de": "german", "en": "english"}[language]
    common = {"language": language, "vocab": "codes", "analyzer": f"snowball({stemmer})"}
    lines = []
    for project, settings in PROJECTS.items():
        lines.append(f"[{project}]")
        lines += [f"{key}={value}" for key, value in (common | settings).items()]
    (folder / "projects.cfg").write_text("\n".join(lines) + "\n")


def quality(task, url):
    """A document gets as many labels as a training document has on average."""
    texts = task.test.joined_texts()
    truths = iter(task.test.labels)
    numbers = dict(task.taxonomy.numbers)
    label_count = round(sum(map(len, task.training.labels)) / len(task.training))
    measures = Measures(task.taxonomy)
    with httpx.Client(trust_env=False, timeout=600) as client:
        for start in range(0, len(texts), 32):
            batch = {"documents": [{"text": text} for text in texts[start : start + 32]]}
            response = client.post(f"{url}/suggest-batch", json=batch).raise_for_status()
            for answer in response.json():
                ids = [subject["uri"].removeprefix(URI) for subject in answer["results"]]
                ranked = [numbers[id] for id in ids]
                truth = [numbers.setdefault(id, len(numbers)) for id in next(truths)]
                measures.add(truth, ranked[:label_count], ranked)
    return measures.measures()[MEASURES[task.name]]


def measure_project(task, url, train_seconds):
    result = {"train_seconds": train_seconds, "quality": quality(task, url)}
    bodies = [urlencode({"text": text}) for text in task.test.joined_texts()]
    wrk(f"{url}/suggest", bodies, FORM, seconds=5)  # Each of Annif's workers loads on first use.
    return result | wrk(f"{url}/suggest", bodies, FORM)


def seconds_to_run(command, **settings):
    _, seconds = fastest(partial(subprocess.run, command, check=True, **settings))
    return seconds


def run_annif(task, folder):
    programs = annif_programs()
    language = "de" if task.name in LARGE else "en"
    write_projects(folder, language)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    run = partial(seconds_to_run, cwd=folder, env=environment)
    run([programs / "annif", "load-vocab", "codes", "-L", language, "vocab.tsv"])
    serve = [programs / "uvicorn", "annif:create_app", "--factory", "--no-access-log"]
    serve += ["--host=127.0.0.1", f"--workers={THREADS}", "--port"]
    for system, projects in RECIPES.items():
        seconds = 0
        for project, file in projects.items():
            if file:
                seconds += run(
                    [programs / "annif", "train", f"-j{THREADS}", project, f"{file}.tsv"]
                )
        answering = list(projects)[-1]
        with server(serve, "/v1/projects", cwd=folder, env=environment) as (_, address):
            yield system, measure_project(task, f"{address}/v1/projects/{answering}", seconds)


def run_metatd(task, folder):
    model = folder / "codes.metatd"
    train = [*METATD, "train", folder / "all.tsv", "--taxonomy", folder / "vocab.tsv"]
    seconds = seconds_to_run([*train, f"--threads={THREADS}", "-o", model])
    serve = [*METATD, "serve", model, f"--workers={THREADS}", "--port"]
    with server(serve, "/ready") as (_, address):
        return measure_project(task, f"{address}/v1/projects/codes", seconds)


def annif(name):
    task = Task(name)
    folder = WORK / "annif"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    write_corpora(task, folder)
    yield from run_annif(task, folder)
    yield "metatd", run_metatd(task, folder)
