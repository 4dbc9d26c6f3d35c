"""Reads the tables of netweave's HDF5 files."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from netweave import requests
from netweave.errors import InputError

NEWEST_FORMAT = 1
# Some shared file systems have no locks, and a finished file needs none. HDF5 refuses to open a
# file twice in a process with different locking, but only through the same driver, so we leave the
# default one to the user's own xarray and h5py.
DRIVER = "stdio"
DRIVER_OPTIONS = {"locking": False}
# How HDF5 stores a variable-length string.
HEAP_ID = np.dtype([("length", "<u4"), ("heap", "<u8"), ("index", "<u4")])
MOST_SHARED_TEXTS = 1000
# The attribute that gives the value of a flow run's unknown cells.
UNKNOWN = "_FillValue"


@contextmanager
def reading(path: Path, what: str) -> Iterator[h5py.File]:
    """The open file. What a damaged or foreign one raises becomes an InputError."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    requests.note_inputs([path])
    try:
        with h5py.File(path, driver=DRIVER, **DRIVER_OPTIONS) as file:
            if file.attrs["format_version"] > NEWEST_FORMAT:
                raise InputError(f"{path}: is from a newer netweave; open it with that one")
            yield file
    except (OSError, KeyError) as error:
        raise InputError(f"{path}: is not {what}: {error}") from error


def _shared_text(column: h5py.Dataset, text: str) -> Any:
    """A long column stores each of its few texts once, so it is enough to decode one row of each.

    None for a column that is stored in another way.
    """
    filters = column.id.get_create_plist().get_nfilters()
    if column.dtype != object or column.compression != "gzip" or filters != 1 or not len(column):
        return None
    places = []
    for start in range(0, len(column), column.chunks[0]):
        is_raw, stored = column.id.read_direct_chunk((start,))
        try:
            ids = np.frombuffer(stored if is_raw else zlib.decompress(stored), HEAP_ID)
        except (zlib.error, ValueError):
            return None
        places.append(ids["heap"] << np.uint64(16) | ids["index"])
    codes, distinct = pd.factorize(np.concatenate(places)[: len(column)])
    if len(distinct) > MOST_SHARED_TEXTS:
        return None
    rows = np.empty(len(distinct), np.int64)
    rows[codes] = np.arange(len(codes))
    texts = [column.asstr(errors="replace")[row] for row in rows]
    return pd.Series(texts, dtype=text).array.take(codes)


def _values(column: h5py.Dataset, text: str) -> Any:
    if "flag_meanings" in column.attrs:
        return pd.Categorical.from_codes(column[:], column.attrs["flag_meanings"].split())
    if h5py.check_string_dtype(column.dtype):
        if (shared := _shared_text(column, text)) is not None:
            return shared
        return pd.Series(column.asstr(errors="replace")[:], dtype=text).array
    values = column[:]
    if UNKNOWN in column.attrs and values.dtype.kind == "i":
        return pd.arrays.IntegerArray(values, values == column.attrs[UNKNOWN])
    return values


def read_table(
    group: h5py.Group, columns: Sequence[str] | None = None, text: str = "str"
) -> pd.DataFrame:
    """Indexed by row number, with codes as words. attrs holds `units` and `long_name` by column.

    `text` is the dtype of columns of text.
    """
    stored = dict(group.items())
    scale = next(name for name, column in stored.items() if column.is_scale)
    index = pd.RangeIndex(len(stored.pop(scale)), name=scale)
    if missing := [name for name in columns or () if name not in stored]:
        known = ", ".join(stored)
        raise InputError(f"{group.name} has no column '{missing[0]}'; use one of: {known}")
    chosen = stored if columns is None else {name: stored[name] for name in columns}
    values = {name: _values(column, text) for name, column in chosen.items()}
    table = pd.DataFrame(values, index=index, copy=False)
    for label in ("units", "long_name"):
        table.attrs[label] = {name: column.attrs[label] for name, column in chosen.items()}
    return table
