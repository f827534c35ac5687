"""PySpark, with two executors that are processes of their own."""

import shutil
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
from support.businesses import write_businesses
from support.examples import ROOT, Reader, section_of

import metatd

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    pyspark = pytest.importorskip("pyspark")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_HOME", str(Path(pyspark.__file__).parent))
        patch.setenv("SPARK_WORKER_DIR", str(tmp_path_factory.mktemp("spark")))
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        builder = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,1024]")
        builder.config(map={"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"})
        session = builder.config("spark.sql.shuffle.partitions", 2).getOrCreate()
        yield session
        session.stop()


def check_that_partitions_change_nothing(spark, model, shop):
    """Each part alone would be judged otherwise: one is shifted, and one text fills much of it."""
    texts = shop.test_texts[:600] + [text.split()[0] for text in shop.test_texts[600:1200]]
    texts += [shop.test_texts[3]] * 40 + [None]
    rows = pl.DataFrame({"id": range(len(texts)), "text": texts})
    expected = model.predict_frame(rows, precision=0.9, top=2)
    in_halves = [model.predict_frame(half, precision=0.9, top=2) for half in rows.iter_slices(600)]
    assert not pl.concat(in_halves).equals(expected)

    frame = spark.createDataFrame(rows.rows(), "id long, text string")
    for divided in (frame.coalesce(1), frame.repartitionByRange(7, "id")):
        coded = metatd.spark.predict(model, divided, precision=0.9, top=2)
        assert coded.columns == expected.columns
        assert sorted(map(tuple, coded.collect())) == expected.rows()


def check_that_cells_and_types_stay(spark, model, shop):
    schema = (
        "text string, `a.b` decimal(9,3), day date, tags array<string>, predicted_label tinyint"
    )
    rows = [(shop.texts[0], Decimal("1.100"), date(2026, 3, 1), ["-", None], 1), (None,) * 5]
    frame = spark.createDataFrame(rows, schema)
    coded = metatd.spark.predict(model, frame, precision=0.9)
    assert coded.dtypes[:5] == [*frame.dtypes[:4], ("previous_predicted_label", "tinyint")]
    assert [tuple(row)[:5] for row in coded.collect()] == rows
    with pytest.raises(metatd.InputError, match="no column 'text'"):
        metatd.spark.predict(model, frame.drop("text"))


def check_that_a_process_loads_the_model_once(spark, model, shop):
    log = Path("loads.txt").resolve()

    class NotingSeparator(str):
        """It travels with the model, and notes each process that unpickles it."""

        def __reduce__(self):
            noting = f"print(__import__('os').getpid(), file=open({str(log)!r}, 'a'), flush=True)"
            return eval, (f"{noting} or '|'",)

    frame = spark.createDataFrame([(text,) for text in shop.texts], "text string").repartition(12)
    coded = metatd.spark.predict(model, frame, label_separator=NotingSeparator("|"))
    assert len(coded.collect()) == len(shop.texts)
    processes = log.read_text().split()
    assert 0 < len(processes) == len(set(processes)) < 12


def test_spark(spark, cli, vague_model, vague_shop):
    """One test, since each process that ran a part would start a cluster of its own."""
    check_that_partitions_change_nothing(spark, vague_model, vague_shop)
    check_that_cells_and_types_stay(spark, vague_model, vague_shop)
    check_that_a_process_loads_the_model_once(spark, vague_model, vague_shop)

    write_businesses()
    cli("train", "train.csv", "--taxonomy", "taxonomy.csv", "-o", "codes.metatd")
    Reader(cli).follow(section_of(ROOT / "docs" / "systems.md", "Spark"))
