"""Rows from PostgreSQL, SQLite and DuckDB, and tables back. Each database is its own witness."""

import logging
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
from support.postgres import PASSWORD
from support.projects import new_project
from support.shop import read_csv

import metatd
from metatd.model.prediction_columns import PredictionColumns

pytestmark = pytest.mark.usefixtures("shop_files")

# By dialect: a column's type, and a value that a careless round trip would change.
AWKWARD = {
    "postgresql": [
        ("numeric(12, 3)", "1.100"),
        ("numeric", "0.000000100000000000000000000000000000000000001"),
        ("bigint", "9007199254740993"),
        ("real", "1.1"),
        ("double precision", "'NaN'"),
        ("boolean", "false"),
        ("varchar(9)", "''"),
        ("char(4)", "'ab'"),
        ("text", "E'-\\t=1+1\\\\N\\n\"x\"'"),
        ("date", "'infinity'"),
        ("timestamp(3)", "'2026-03-01 10:20:30.123'"),
        ("timestamptz", "'2026-03-01 10:20:30.123456+02'"),
        ("time", "'24:00'"),
        ("interval", "'1 month 2 days'"),
        ("uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"),
        ("json", """'{"b": 1,  "a": 1.50}'"""),
        ("jsonb", "'null'"),
        ("integer[]", "'{1,NULL}'"),
        ("bytea", "'\\x00ff'"),
        ("int4range", "'[1,5)'"),
    ],
    "sqlite": [
        ("INTEGER", "9007199254740993"),
        ("INTEGER", "'not a number'"),
        ("DECIMAL(12,3)", "1.1"),
        ("TEXT", "'007'"),
        ("VARCHAR(9)", "''"),
        ("DATE", "'2026-03-01'"),
        ("BLOB", "x'00ff'"),
        ("", "1.0"),
    ],
    "duckdb": [
        ("DECIMAL(12, 3)", "1.100"),
        ("HUGEINT", "170141183460469231731687303715884105727"),
        ("UBIGINT", "18446744073709551615"),
        ("FLOAT", "1.1"),
        ("DOUBLE", "'NaN'"),
        ("VARCHAR", "''"),
        ("DATE", "'infinity'"),
        ("TIMESTAMP_NS", "'2026-03-01 10:20:30.123456789'"),
        ("TIMESTAMPTZ", "'2026-03-01 10:20:30+02'"),
        ("INTERVAL", "'1 month 2 days'"),
        ("UUID", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"),
        ("ENUM('x', 'y')", "'y'"),
        ("VARCHAR[]", "['a,b', NULL]"),
        ("STRUCT(a INTEGER, b VARCHAR)", "{'a': 1, 'b': 'x, y'}"),
        ("MAP(VARCHAR, INTEGER)", "MAP {'k': 1}"),
        ("BLOB", "'\\x00\\xFF'"),
    ],
}
RECORDS = "SELECT * FROM records ORDER BY id"


class Database:
    def __init__(self, dialect, url, connect):
        self.dialect = dialect
        self.url = url
        self._connect = connect

    def run(self, *statements):
        """The last one's rows."""
        with closing(self._connect()) as connection:
            for statement in statements:
                cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def tables(self):
        query = "SELECT table_name FROM information_schema.tables WHERE table_schema IN "
        query += "('public', 'main')"
        if self.dialect == "sqlite":
            query = "SELECT name FROM sqlite_master"
        return {name for (name,) in self.run(query)}

    def types(self, table):
        if self.dialect != "postgresql":
            return self.run(f"SELECT name, type FROM pragma_table_info('{table}')")
        return self.run(
            "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute "
            f"WHERE attrelid = '{table}'::regclass AND attnum > 0 ORDER BY attnum"
        )

    def spelt(self, table, names):
        """Each cell as the database itself prints it."""
        spell = "quote({})" if self.dialect == "sqlite" else "CAST({} AS VARCHAR)"
        return self.run(f"SELECT {', '.join(map(spell.format, names))} FROM {table} ORDER BY id")


def postgresql_database(url):
    psycopg = pytest.importorskip("psycopg")
    database = Database("postgresql", url, lambda: psycopg.connect(url, autocommit=True))
    # It fails if an earlier command has left its connection open.
    database.run("SET lock_timeout = 5000", "DROP SCHEMA public CASCADE", "CREATE SCHEMA public")
    return database


def with_records(database, shop):
    pairs = enumerate(zip(shop.texts, shop.labels, strict=True), 1)
    rows = ", ".join(f"({number}, '{text}', '{label}')" for number, (text, label) in pairs)
    create = "CREATE TABLE records (id INTEGER, text TEXT, label TEXT)"
    database.run(create, f"INSERT INTO records VALUES {rows}")
    return database


@pytest.fixture(params=["sqlite", "duckdb", pytest.param("postgresql", marks=pytest.mark.slow)])
def database(request, cli, shop):
    if request.param == "postgresql":
        return with_records(postgresql_database(request.getfixturevalue("postgres")), shop)
    if request.param == "duckdb":
        duckdb = pytest.importorskip("duckdb")
        made = Database("duckdb", "duckdb:///my office.db", lambda: duckdb.connect("my office.db"))
    else:
        made = Database(
            "sqlite",
            "sqlite:///my office.db",
            lambda: sqlite3.connect("my office.db", isolation_level=None),
        )
    return with_records(made, shop)


def predicting(database, query=RECORDS, table="coded"):
    url = database.url
    return "predict", "shop.metatd", url, "--query", query, "-o", url, "--table", table


def test_the_answers_are_those_of_a_file(cli, database):
    cli(*predicting(database), "--precision", "0.9")
    cli("predict", "shop.metatd", "train.csv", "--precision", "0.9", "-o", "coded.csv")
    from_file = [
        (
            row["text"],
            row["predicted_label"],
            float(row["predicted_score"]),
            row["predicted_status"],
        )
        for row in read_csv("coded.csv")
    ]
    columns = "text, predicted_label, predicted_score, predicted_status"
    assert database.run(f"SELECT {columns} FROM coded ORDER BY id") == from_file


def test_cells_nulls_and_types_come_back_as_they_were(cli, database):
    types, values = zip(*AWKWARD[database.dialect], strict=True)
    names = [f"c{number}" for number in range(len(types))]
    columns = ", ".join(map(" ".join, zip(names, types, strict=True)))
    database.run(
        f"CREATE TABLE awkward (id INTEGER, text TEXT, {columns})",
        f"INSERT INTO awkward VALUES (1, '-', {', '.join(values)})",
        "INSERT INTO awkward (id) VALUES (2)",
    )
    cli(*predicting(database, "SELECT * FROM awkward;"))
    coded, awkward = (
        [(name, sql or "BLOB") for name, sql in database.types(table)]  # Alike to SQLite.
        for table in ("coded", "awkward")
    )
    assert coded[:-3] == awkward
    names = ["text", *names]
    assert database.spelt("coded", names) == database.spelt("awkward", names)


def test_a_files_types_go_into_a_table_and_come_out_again(cli, database):
    rows = pl.DataFrame(
        {
            "id": [1, 2],
            "text": ["=a", None],
            "price": [Decimal("1.10"), None],
            "day": [date(2026, 3, 1), None],
            "at": [datetime(2026, 3, 1, 10, tzinfo=UTC), None],
            "share": [0.25, None],
        }
    )
    rows.write_parquet("rows.parquet")
    cli("predict", "shop.metatd", "rows.parquet", "-o", database.url, "--table", "coded")
    query = "SELECT * FROM coded ORDER BY id"
    cli("predict", "shop.metatd", database.url, "--query", query, "-o", "back.parquet")
    back = pl.read_parquet("back.parquet").select(rows.columns)
    if database.dialect == "sqlite":  # It has no such types.
        assert back.row(0) == (1, "=a", "1.10", "2026-03-01", "2026-03-01 10:00:00+00:00", 0.25)
        assert back.row(1) == rows.row(1)
    else:
        assert (back.schema, back.rows()) == (rows.schema, rows.rows())


def test_training_on_a_query_gives_the_model_of_a_file(cli, database, model, shop):
    trained = metatd.train(database.url, taxonomy=shop.taxonomy, query=RECORDS)
    assert trained.predict(shop.test_texts) == model.predict(shop.test_texts)
    assert metatd.evaluate(model, database.url, query=RECORDS) == metatd.evaluate(
        model, "train.csv"
    )


def test_a_project_takes_a_query_and_exports_a_table(cli, refused, database):
    new_project(Path("year"))
    adding = "project", "add-batch", "year", database.url, "--query", "SELECT id, text FROM records"
    assert "--name" in refused(*adding)
    cli(*adding, "--name", "march")
    cli("project", "export", "year", "march", "-o", database.url, "--table", "march")
    expected = metatd.Project("year").export("march").select("id", "shelf_label").rows()
    assert database.run("SELECT id, shelf_label FROM march ORDER BY id") == expected
    ledger = "-o", "sqlite:///year/project.db", "--table", "entries", "--overwrite"
    assert "never replaced" in refused("project", "export", "year", "march", *ledger)


def test_a_table_is_replaced_only_if_asked_and_an_input_never(cli, refused, database):
    cli(*predicting(database))
    fewer = predicting(database, "SELECT * FROM records WHERE id < 3")
    assert "--overwrite" in refused(*fewer)
    assert database.run("SELECT count(*) FROM coded") == [(900,)]
    cli(*fewer, "--overwrite")
    assert database.run("SELECT count(*) FROM coded") == [(2,)]
    assert "never replaced" in refused(*predicting(database, table="records"), "--overwrite")
    assert database.tables() == {"records", "coded"}


def test_names_stay_names(cli, database):
    table = 'x"; DROP TABLE records; -- %s'
    cli(*predicting(database, 'SELECT text, id AS "a ""b"" %s?" FROM records', table))
    assert database.tables() == {"records", table}
    quoted = table.replace('"', '""')
    assert database.run(f'SELECT max("a ""b"" %s?") FROM "{quoted}"') == [(900,)]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM records RETURNING *",
        "SELECT * FROM records; DROP TABLE records",
        "SELECT * FROM nowhere",
        "records",
    ],
)
def test_a_query_changes_nothing(refused, database, query):
    assert "Cannot read" in refused(*predicting(database, query))
    assert database.tables() == {"records"}
    assert database.run("SELECT count(*) FROM records") == [(900,)]


def test_no_rows_give_an_empty_table(cli, database):
    cli(*predicting(database, "SELECT * FROM records WHERE id < 0"))
    assert database.run("SELECT count(predicted_label) FROM coded") == [(0,)]


MANY_RECORDS = "SELECT a.* FROM records a, records b WHERE b.id <= 20"


def halfway(monkeypatch, mishap):
    """After 10,000 rows have been written."""
    cells = PredictionColumns.cells
    count = iter(range(10**6))

    def interrupted(self, prediction):
        if next(count) == 10_000:
            mishap()
        return cells(self, prediction)

    monkeypatch.setattr(PredictionColumns, "cells", interrupted)


def test_a_run_that_stops_halfway_leaves_the_earlier_table(cli, database, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    cli(*predicting(database))
    halfway(monkeypatch, interrupt)
    cli(*predicting(database, MANY_RECORDS), "--overwrite", status=130)
    assert database.tables() == {"records", "coded"}
    assert database.run("SELECT count(*) FROM coded") == [(900,)]


@pytest.mark.parametrize("statement", ["COPY", "FETCH"])
def test_a_connection_cut_halfway_leaves_no_table(refused, postgres, shop, monkeypatch, statement):
    database = with_records(postgresql_database(postgres), shop)
    cut = (
        f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE query ^@ '{statement}'"
    )
    cuts = []
    halfway(monkeypatch, lambda: cuts.extend(database.run(cut)))
    error = refused(*predicting(database, MANY_RECORDS.replace("20", "100")))
    assert cuts == [(True,)]
    assert ("Cannot write to" if statement == "COPY" else "Cannot read") in error
    assert database.tables() == {"records"}


def test_postgresqls_schemas_and_own_types(cli, refused, postgres, shop):
    database = with_records(postgresql_database(postgres), shop)
    database.run("CREATE TYPE mood AS ENUM ('ok')", 'CREATE SCHEMA IF NOT EXISTS "Year"')
    cli(*predicting(database, "SELECT text, 'ok'::mood FROM records", "Year.coded"), "--overwrite")
    assert database.types('"Year".coded')[1] == ("mood", "mood")
    assert "63 bytes" in refused(*predicting(database, table="x" * 64))
    assert "nowhere" in refused(*predicting(database, table="nowhere.coded"))


def test_a_password_reaches_no_message_or_file(cli, postgres, shop):
    with_records(postgresql_database(postgres), shop)
    in_parameter = f"{postgres.replace(f':{PASSWORD}', '')}?password={PASSWORD}"
    said = []
    for url in (postgres, in_parameter):
        said += cli("train", url, "--query", RECORDS, "-o", "m.metatd")[1:]
        said += cli("info", "m.metatd", "--json")[1:]
        said += cli("evaluate", "m.metatd", url, "--query", RECORDS, "--report", "r.html")[1:]
        said += cli("train", url, "--query", "SELECT 1", "-o", "m.metatd", status=2)[1:]
    new_project(Path("year")).add_batch(postgres, query="SELECT id, text FROM records", name="a")
    wrong = postgres.replace(PASSWORD, f"{PASSWORD}!")
    said += cli("check", wrong, "--query", RECORDS, status=2)[1:]
    assert "authentication failed" in said[-1]
    assert PASSWORD not in "".join(said)
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert not [path for path in files if PASSWORD.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:SECRET@SECRET@127.0.0.1:1/x",
        "postgresql://me:SECRET/SECRET@127.0.0.1:1/x",
        "postgresql://me:SECRET?SECRET@127.0.0.1:1/x",
        "postgresql://me:SECRET%zzSECRET@127.0.0.1:1/x",
        "postgresql://me:SECRET SECRET@127.0.0.1:1/x",
        "postgresql://me:SECRET",
        "postgresql://127.0.0.1:1/x?password=SECRET@SECRET",
        "postgresql+psycopg2://me:SECRET@127.0.0.1:1/x?pasword=SECRET",
        "jdbc:postgresql://127.0.0.1:1/x?password=SECRET",
        "mysql://me:SECRET@127.0.0.1:1/x",
    ],
)
def test_a_mistyped_or_misplaced_url_shows_no_password(cli, model, caplog, url):
    pytest.importorskip("psycopg")
    caplog.set_level(logging.INFO)
    commands = [
        ["predict", "shop.metatd", url, "--query", RECORDS],
        ["predict", "shop.metatd", url],
        ["predict", "shop.metatd", "test.csv", url],
        ["predict", url, "test.csv"],
        ["predict", "shop.metatd", "test.csv", f"--output={url}", "--table", "t"],
        ["train", "train.csv", "--taxonomy", url, "-o", "m"],
        ["train", "train.csv", "--dev", url, "-o", "m"],
        ["train", "train.csv", url, "-o", "m"],
        ["train", "train.csv", "-o", url],
    ]
    for command in commands:
        assert "SECRET" not in cli(*command, status=2).err
    with pytest.raises(metatd.InputError) as raised:
        model.predict(url, query=RECORDS)
    assert "SECRET" not in str(raised.value) + caplog.text
    assert raised.value.__cause__ is None


def test_slips_are_named(refused):
    start = "predict", "shop.metatd"
    assert "--query" in refused(*start, "sqlite:///a.db")
    assert "needs a URL" in refused(*start, "test.csv", "--query", RECORDS)
    assert "needs a URL" in refused(*start, "test.csv", "--table", "coded")
    assert "--table" in refused(*start, "test.csv", "-o", "sqlite:///a.db")
    assert "three slashes" in refused(*start, "sqlite://a.db", "--query", RECORDS)
    assert "no file a.db" in refused(*start, "sqlite:///a.db", "--query", RECORDS)
    assert "not a database" in refused(*start, "test.csv", "-o", "sqlite:///train.csv", "--table=t")
    assert not Path("a.db").exists()
