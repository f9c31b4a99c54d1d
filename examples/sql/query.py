"""Run an SQL file on the tables of `passtat export`, with DuckDB or Spark."""

import argparse
import json
from pathlib import Path

Rows = list[dict[str, object]]


def on_duckdb(tables: list[Path], sql: str) -> Rows:
    import duckdb

    database = duckdb.connect()
    for table in tables:
        # Exports with other labels have other columns.
        database.read_parquet(f"{table}/*.parquet", union_by_name=True).create_view(table.name)
    result = database.sql(sql)
    return [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]


def on_spark(tables: list[Path], sql: str) -> Rows:
    from pyspark.sql import SparkSession  # type: ignore[import-not-found, unused-ignore]

    spark = SparkSession.builder.master("local").getOrCreate()
    for table in tables:
        spark.read.option("mergeSchema", "true").parquet(str(table)).createTempView(table.name)
    return [row.asDict() for row in spark.sql(sql).collect()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path)
    parser.add_argument("sql", type=Path)
    parser.add_argument("--spark", action="store_true", help="use Spark in local mode")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    tables = [path for path in arguments.export.glob("[a-z]*") if path.is_dir()]
    rows = (on_spark if arguments.spark else on_duckdb)(tables, arguments.sql.read_text())
    if arguments.json:
        print(json.dumps(rows))
    elif rows:
        print(*rows[0], sep="\t")
        for row in rows:
            print(*row.values(), sep="\t")


if __name__ == "__main__":
    main()
