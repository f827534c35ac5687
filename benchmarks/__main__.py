"""python3 run.py benchmark [all | tables | PART[:TASK,...]]...

With no argument it runs the headline parts, in about 20 minutes. `all` runs every part, which takes
over 4 hours, and `tables` only writes the tables again from results.json.
"""

import json
import logging
import os
import sys
from functools import partial

from benchmarks.annif import annif
from benchmarks.cluster import cluster
from benchmarks.confidence import confidence
from benchmarks.database import database
from benchmarks.evidence import evidence
from benchmarks.latency import latency
from benchmarks.load import load
from benchmarks.meaning import CODE_LISTS, best, choices, cold, curve, phrases
from benchmarks.office import audit, editions
from benchmarks.origin import origin
from benchmarks.papers import PATENT_STUDIES, STUDIES, papers
from benchmarks.project import FROM_CODE_LIST, from_code_list, year
from benchmarks.project_speed import project_speed
from benchmarks.promise import copies, promise
from benchmarks.race import race
from benchmarks.retraining import retraining
from benchmarks.review import learning, workbench
from benchmarks.scale import CLASS_COUNTS, SHAPES, classes, scale
from benchmarks.shift import SHIFTED, shift
from benchmarks.speed import speed
from benchmarks.spot_checks import CHECKED, spot_checks
from benchmarks.tables import RESULTS, write_tables
from benchmarks.tasks import EVERY_MEASURE, FURTHER_MEASURES, MEASURES, SMALL, WORK
from benchmarks.totals import totals
from benchmarks.traffic import traffic

# Each part's function, and the tasks that it runs on. A function yields (name, result) pairs.
PARTS = {
    "race": (race, MEASURES),
    "further": (race, FURTHER_MEASURES),
    "speed": (speed, EVERY_MEASURE),
    "retraining": (retraining, ("naics", "unspsc", "msha", "wordnet", "dewey")),
    "traffic": (traffic, ("wordnet", "dewey", "gnd")),
    "evidence": (evidence, MEASURES),
    "choices": (choices, MEASURES),
    "best": (best, (*SMALL, "ndc", "patents-us", "patents-br", "jobads-pl", "msha", "melo-deu")),
    "phrases": (phrases, ("codiesp",)),
    "cold": (cold, CODE_LISTS),
    "curve": (curve, ("jobbert",)),
    "confidence": (confidence, MEASURES),
    "promise": (promise, ("naics", "unspsc", "wordnet")),
    "shift": (shift, SHIFTED),
    "copies": (copies, ("naics",)),
    "audit": (audit, ("naics", "unspsc", "ndc")),
    "totals": (totals, ("naics", "unspsc", "msha")),
    "editions": (editions, ("naics",)),
    "learning": (learning, ("naics", "unspsc")),
    "checks": (spot_checks, CHECKED),
    "workbench": (workbench, ("naics",)),
    "decisions": (from_code_list, FROM_CODE_LIST),
    "year": (year, ("msha",)),
    "app": (project_speed, ("naics",)),
    "latency": (latency, ("dewey",)),
    "load": (load, ("naics",)),
    "annif": (annif, ("naics",)),
    "database": (database, ("naics",)),
    "scale": (scale, ("full",)),
    "cluster": (cluster, ("full",)),
    "paper_scale": (partial(scale, method="metatd"), SHAPES),
    "classes": (classes, CLASS_COUNTS),
    "papers": (papers, STUDIES),
    "patent_papers": (papers, PATENT_STUDIES),
}
HEADLINE = ("speed", "confidence")


def chosen_runs(arguments):
    """The (part, task) pairs that the arguments ask for."""
    runs = []
    for argument in arguments or HEADLINE:
        part, _, task_list = argument.partition(":")
        if argument == "all":
            runs += chosen_runs(list(PARTS))
        elif part in PARTS:
            tasks = task_list.split(",") if task_list else PARTS[part][1]
            runs += [(part, task) for task in tasks]
        elif argument != "tables":
            sys.exit(f"{__doc__}\nThe parts are: {', '.join(PARTS)}.")
    return runs


def main(arguments):
    runs = chosen_runs(arguments)
    logging.disable(logging.WARNING)
    WORK.mkdir(parents=True, exist_ok=True)
    results = json.loads(RESULTS.read_text())
    current_origin = origin()
    for part, task in runs:
        run, _ = PARTS[part]
        measured = {}
        for name, result in run(task):
            print(part, task, name, result, file=sys.stderr)
            measured[name] = result
        if "METATD_SYSTEMS" in os.environ:
            continue  # A run of only some systems would leave gaps in the table.
        # A table never mixes machines or commits, so its older rows go.
        if not current_origin.items() <= results.get(part, {}).items():
            results[part] = {**current_origin, "tasks": {}}
        results[part]["tasks"][task] = measured
        RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    write_tables(results)


if __name__ == "__main__":
    main(sys.argv[1:])
