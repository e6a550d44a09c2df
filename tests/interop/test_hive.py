"""Spark, pyarrow, DuckDB and Polars read the keys back from the names of a Hive layout's folders."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import polars
import pyarrow.dataset
import pyarrow.json
import pyarrow.parquet
import pytest

KEYS = [
    "NY",
    "ny",
    "Zürich",
    "ZÜRICH",
    "Ялта",
    "Ялта".upper(),
    "東京",
    "🍃",
    "a b/c",
    "50%",
    "a=b",
    "x+y",
    "..",
    "NULL",
    "",
    None,
]
# Empty text has no folder's name that Spark reads, so it shares that of null.
EXPECTED = [(number, key or None) for number, key in enumerate(KEYS)]


def layout(folder: Path, name: str, keys: list[Any] = KEYS) -> Path:
    """The records have the key as `k`, so a reader can find `name` only in the folders."""
    (folder / "in.jsonl").write_text("".join(json.dumps({"id": n, "k": key}) + "\n" for n, key in enumerate(keys)))
    command = [os.environ["FRAGMENTA"], "partition", "in.jsonl", "--by", f"{name}=/k", "-o", "out"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "out"


@pytest.mark.parametrize("name", ["city", "_city", "città"])
def test_pyarrow(tmp_path: Path, name: str) -> None:
    table = pyarrow.dataset.dataset(layout(tmp_path, name), format="json", partitioning="hive").to_table(
        use_threads=False
    )
    assert sorted((row["id"], row[name]) for row in table.to_pylist()) == EXPECTED


def test_pyarrow_needs_the_type_of_a_numeric_key_that_is_a_column_too(tmp_path: Path) -> None:
    folders = pyarrow.dataset.partitioning(pyarrow.schema([("k", pyarrow.int64())]), flavor="hive")
    table = pyarrow.dataset.dataset(layout(tmp_path, "k", [7, 8]), format="json", partitioning=folders).to_table(
        use_threads=False
    )
    assert table.to_pylist() == [{"id": 0, "k": 7}, {"id": 1, "k": 8}]


@pytest.mark.parametrize("name", ["city", "città"])
def test_duckdb(tmp_path: Path, name: str) -> None:
    files = f"{layout(tmp_path, name)}/*/*.jsonl"
    assert (
        duckdb.sql(f"select id, {name} from read_json('{files}', hive_partitioning = true) order by id").fetchall()
        == EXPECTED
    )


def test_polars(tmp_path: Path) -> None:
    # Polars reads folders' names only for Parquet.
    out = layout(tmp_path, "city")
    for path in out.glob("*/*.jsonl"):
        pyarrow.parquet.write_table(pyarrow.json.read_json(path).select(["id"]), path.with_suffix(".parquet"))
    assert polars.read_parquet(out / "*/*.parquet", hive_partitioning=True).sort("id").rows() == EXPECTED


@pytest.fixture(scope="module")
def spark() -> Iterator[Any]:
    if not os.environ.get("FRAGMENTA_SLOW"):
        pytest.skip("slow")
    sql = pytest.importorskip("pyspark.sql")
    # Java decodes the names of files by the locale.
    os.environ.update(LC_ALL="C.UTF-8", SPARK_LOCAL_IP="127.0.0.1")
    session = sql.SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
    yield session
    session.stop()


@pytest.mark.parametrize("name", ["city", "_city", "città"])
def test_spark(spark: Any, tmp_path: Path, name: str) -> None:
    rows = spark.read.json(str(layout(tmp_path, name))).collect()
    assert sorted((row["id"], row[name]) for row in rows) == EXPECTED
