"""A million rows from PostgreSQL and back, beside the same rows from Parquet and back."""

import subprocess
import sys

import polars as pl

from benchmarks.origin import ROOT
from benchmarks.scale import cost_of
from benchmarks.tasks import WORK, Task

ROW_COUNTS = (250_000, 1_000_000)


def database(name):
    sys.path.append(str(ROOT / "tests"))
    from support.postgres import programs_folder, running_postgres

    task = Task(name)
    model = WORK / "database.metatd"
    # In another process, since a child's peak memory starts from its parent's.
    cost_of("train", *task.training_arguments(), "-o", model)
    texts = pl.Series(task.test.joined_texts())
    with running_postgres() as url:
        for count in ROW_COUNTS:
            ids = pl.int_range(count, eager=True)
            rows = pl.DataFrame({"id": ids, "text": texts[ids % len(texts)], "size": ids / 8})
            rows.write_parquet(WORK / "rows.parquet")
            rows.write_csv(WORK / "rows.csv")
            statements = [
                "DROP TABLE IF EXISTS records",
                "CREATE TABLE records (id bigint, text text, size float8)",
                f"\\copy records FROM '{WORK / 'rows.csv'}' CSV HEADER",
                "VACUUM ANALYZE records",
            ]
            commands = [f"--command={statement}" for statement in statements]
            subprocess.run([programs_folder() / "psql", "-q", url, *commands], check=True)

            routes = {
                "Parquet": [WORK / "rows.parquet", "-o", WORK / "coded.parquet"],
                "PostgreSQL": [url, "--query", "SELECT * FROM records", "-o", url, "--table=coded"],
            }
            for route, arguments in routes.items():
                yield f"{route}, {count:,}", cost_of("predict", model, *arguments, "--overwrite")
