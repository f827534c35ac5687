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

from benchmarks.latency import METATD
from benchmarks.tasks import LARGE, MEASURES, THREADS, WORK, Data
from benchmarks.timing import fastest
from benchmarks.wrk import server, wrk
from metatd.evaluation.measures import Measures

URI = "http://example.org/"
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
# By system: what is trained for it, on which file. It answers from the last project.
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
    if not (folder / "bin" / "annif").exists():
        venv.create(folder, with_pip=True)
        subprocess.run(
            [folder / "bin" / "pip", "install", "-q", "annif[omikuji,nn]==1.5.0"], check=True
        )
    return folder / "bin"


def write_files(data, folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    taxonomy, used = data.taxonomy, {id for ids in data.training.labels for id in ids}
    lines = [
        " ".join(text.split()) + "\t" + " ".join(f"<{URI}{id}>" for id in ids)
        for text, ids in zip(data.training.content.joined(), data.training.labels, strict=True)
    ]
    random.Random(0).shuffle(lines)
    files = {
        "vocab": [
            f"<{URI}{id}>\t{' '.join(taxonomy.name(id).split()) or id}"
            for id in taxonomy
            if id in used or not taxonomy.children(id)
        ],
        "all": lines,
        "most": lines[HELD_OUT:],
        "few": lines[HELD_OUT : 2 * HELD_OUT],
        "held": lines[:HELD_OUT],
    }
    for name, own in files.items():
        (folder / f"{name}.tsv").write_text("\n".join(own) + "\n")
    language, analyzer = ("de", "german") if data.name in LARGE else ("en", "english")
    common = {"language": language, "vocab": "codes", "analyzer": f"snowball({analyzer})"}
    sections = (
        f"[{name}]\n" + "".join(f"{key}={x}\n" for key, x in (common | own).items())
        for name, own in PROJECTS.items()
    )
    (folder / "projects.cfg").write_text("\n".join(sections))
    return language


def measured(data, url):
    """A document gets as many labels as a training document has on average."""
    texts, numbers = data.test.content.joined(), dict(data.taxonomy.numbers)
    count = round(sum(map(len, data.training.labels)) / len(data.training))
    evaluation, truths = Measures(data.taxonomy), iter(data.test.labels)
    with httpx.Client(trust_env=False, timeout=600) as client:
        for start in range(0, len(texts), 32):
            batch = {"documents": [{"text": text} for text in texts[start : start + 32]]}
            for own in client.post(f"{url}/suggest-batch", json=batch).raise_for_status().json():
                ranked = [numbers[one["uri"].removeprefix(URI)] for one in own["results"]]
                truth = [numbers.setdefault(id, len(numbers)) for id in next(truths)]
                evaluation.add(truth, ranked[:count], ranked)
    ask = partial(wrk, f"{url}/suggest", [urlencode({"text": text}) for text in texts])
    ask("application/x-www-form-urlencoded", 5)  # Each of Annif's workers loads on first use.
    return {"quality": evaluation.measures()[MEASURES[data.name]]} | ask(
        "application/x-www-form-urlencoded"
    )


def annif(task):
    data, folder, programs = Data(task), WORK / "annif", annif_programs()
    language = write_files(data, folder)
    apart = {"cwd": folder, "env": {k: x for k, x in os.environ.items() if k != "PYTHONPATH"}}

    def seconds(*command, **settings):
        return fastest(partial(subprocess.run, command, check=True, **settings), 1)[1]

    seconds(programs / "annif", "load-vocab", "codes", "-L", language, "vocab.tsv", **apart)
    for system, steps in RECIPES.items():
        training = sum(
            seconds(programs / "annif", "train", f"-j{THREADS}", project, f"{file}.tsv", **apart)
            for project, file in steps.items()
            if file
        )
        command = [programs / "uvicorn", "annif:create_app", "--factory", "--no-access-log"]
        command += ["--host=127.0.0.1", f"--workers={THREADS}", "--port"]
        with server(command, "/v1/projects", **apart) as (_, address):
            url = f"{address}/v1/projects/{[*steps][-1]}"
            yield system, {"train_seconds": training} | measured(data, url)
    given = [folder / "all.tsv", "--taxonomy", folder / "vocab.tsv", f"--threads={THREADS}"]
    training = seconds(*METATD, "train", *given, "-o", model := folder / "own.metatd")
    with server([*METATD, "serve", model, f"--workers={THREADS}", "--port"], "/ready") as (
        _,
        address,
    ):
        yield "metatd", {"train_seconds": training} | measured(data, f"{address}/v1/projects/own")
