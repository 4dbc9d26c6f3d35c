"""`netweave export --format parquet`: a table of one result, or of all runs of a sweep."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from netweave.arguments import Arguments
from netweave.dataset import Sweep
from netweave.errors import InputError
from netweave.output import staged
from netweave.result import Result


def _frames(source: Path, table: str) -> Iterator[pd.DataFrame]:
    if not source.is_dir():
        rows = Result(source).table(table)
        yield rows.reset_index(drop=rows.index.name is None)
    elif table == "summary":
        yield Sweep(source).summary
    else:
        yield from Sweep(source).tables(table)


def _parts(source: Path, table: str) -> Iterator[pa.Table]:
    return (pa.Table.from_pandas(each, preserve_index=False) for each in _frames(source, table))


def _write(source: Path, table: str, schema: pa.Schema, path: Path) -> list[pa.Field]:
    """Stops at a run that has columns beyond `schema`, and returns them."""
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for part in _parts(source, table):
            if not part.num_rows:
                continue
            if further := [field for field in part.schema if field.name not in schema.names]:
                return further
            for field in schema:
                if field.name not in part.schema.names:
                    part = part.append_column(field, pa.nulls(part.num_rows, field.type))
            writer.write_table(part.select(schema.names).cast(schema))
    return []


def export(source: Path, table: str, output: Path) -> None:
    """Holds one run's table in memory at a time. A column that a run lacks is null there."""
    with staged(output) as temporary:
        # An empty column of text may have no type, so a table with rows gives the schema.
        schema = None
        for part in _parts(source, table):
            schema = part.schema
            if part.num_rows:
                break
        if schema is None:
            raise InputError(f"{source}: no run has a result file; see its summary.csv")
        # Runs of different versions may share a folder, and later ones have more columns.
        while further := _write(source, table, schema, temporary):
            schema = pa.schema([*schema, *further], schema.metadata)


def main(arguments: Arguments) -> None:
    table = arguments.get("table", "flows")
    export(Path(arguments.get("operand")), table, Path(arguments.get("output")))
