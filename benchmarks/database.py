"""A million rows from PostgreSQL and back, beside the same rows from Parquet and back."""

import subprocess
import sys

import polars as pl

from benchmarks.origin import ROOT
from benchmarks.scale import cost_of, in_another_process
from benchmarks.tasks import WORK, Task

ROW_COUNTS = (250_000, 1_000_000)


def write_rows(name, count):
    texts = pl.Series(Task(name).test.joined_texts())
    ids = pl.int_range(count, eager=True)
    rows = pl.DataFrame({"id": ids, "text": texts[ids % len(texts)], "size": ids / 8})
    rows.write_parquet(WORK / "rows.parquet")
    rows.write_csv(WORK / "rows.csv")


def database(name):
    sys.path.append(str(ROOT / "tests"))
    from support.postgres import running_postgres

    task = Task(name)
    model = WORK / "database.metatd"
    cost_of("train", *task.training_arguments(), "-o", model)
    with running_postgres() as url:
        for count in ROW_COUNTS:
            in_another_process(write_rows, name, count)
            statements = [
                "DROP TABLE IF EXISTS records",
                "CREATE TABLE records (id bigint, text text, size float8)",
                f"\\copy records FROM '{WORK / 'rows.csv'}' CSV HEADER",
                "VACUUM ANALYZE records",
            ]
            commands = [f"--command={statement}" for statement in statements]
            subprocess.run(["psql", "-q", url, *commands], check=True)

            routes = {
                "Parquet": [WORK / "rows.parquet", "-o", WORK / "coded.parquet"],
                "PostgreSQL": [url, "--query", "SELECT * FROM records", "-o", url, "--table=coded"],
            }
            for route, arguments in routes.items():
                yield f"{route}, {count:,}", cost_of("predict", model, *arguments, "--overwrite")
