"""python -m benchmarks [PART[:TASK,...]]...    With no argument, every part on every task."""

import json
import logging
import os
import sys
from functools import partial
from pathlib import Path

from benchmarks.annif import annif
from benchmarks.confidence import confidence
from benchmarks.evidence import evidence
from benchmarks.latency import latency
from benchmarks.load import load
from benchmarks.meaning import CODE_LISTS, choices, cold, curve, phrases
from benchmarks.office import audit, editions, learning, totals, workbench
from benchmarks.origin import origin
from benchmarks.papers import papers, studies
from benchmarks.promise import copies, promise
from benchmarks.race import race
from benchmarks.scale import CLASS_COUNTS, SHAPES, classes, scale
from benchmarks.speed import speed
from benchmarks.tables import write_tables
from benchmarks.tasks import MEASURES, WORK
from benchmarks.traffic import traffic

RESULTS = Path(__file__).with_name("results.json")
PARTS = {
    "race": (race, MEASURES),
    "speed": (speed, MEASURES),
    "traffic": (traffic, ("wordnet", "dewey", "gnd")),
    "evidence": (evidence, MEASURES),
    "choices": (choices, MEASURES),
    "phrases": (phrases, ("codiesp",)),
    "cold": (cold, CODE_LISTS),
    "curve": (curve, ("jobbert",)),
    "confidence": (confidence, MEASURES),
    "promise": (promise, ("naics", "unspsc", "wordnet")),
    "copies": (copies, ("naics",)),
    "audit": (audit, ("naics", "unspsc", "ndc")),
    "totals": (totals, ("naics",)),
    "editions": (editions, ("naics",)),
    "learning": (learning, ("naics", "unspsc")),
    "workbench": (workbench, ("naics",)),
    "latency": (latency, ("dewey",)),
    "load": (load, ("naics",)),
    "annif": (annif, ("naics",)),
    "scale": (scale, ("full",)),
    "paper_scale": (partial(scale, method="metatd"), SHAPES),
    "classes": (classes, CLASS_COUNTS),
    "papers": (papers, studies()),
    "tables": (None, ()),
}


def main(arguments):
    if not all(argument.partition(":")[0] in PARTS for argument in arguments):
        sys.exit(f"{__doc__}\nThe parts are: {', '.join(PARTS)}.")
    logging.disable(logging.WARNING)
    WORK.mkdir(parents=True, exist_ok=True)
    results, here = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}, origin()
    for argument in arguments or PARTS:
        part, _, chosen = argument.partition(":")
        run, tasks = PARTS[part]
        for task in chosen.split(",") if chosen else tasks:
            measured = dict(run(task))
            if part not in ("race", "speed"):  # These report as they go.
                print(part, task, measured, file=sys.stderr)
            if measured and "METATD_SYSTEMS" not in os.environ:
                # A table never mixes machines or commits: its older rows go.
                if not here.items() <= results.get(part, {}).items():
                    results[part] = {**here, "tasks": {}}
                results[part]["tasks"][task] = measured
                RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    write_tables(results)


if __name__ == "__main__":
    main(sys.argv[1:])
