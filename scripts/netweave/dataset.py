"""A sweep's folder."""

import json
import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from netweave import requests, stats
from netweave.errors import InputError
from netweave.program import SOUND, StrPath
from netweave.result import Result
from netweave.tables import NEWEST_FORMAT, read_table, reading

EQUAL_REPEATS = (
    "at some points every seed gave the same run, so their repeats give no confidence interval; "
    "a workload's start_jitter makes them differ"
)


def _label(value: object) -> str:
    # Integers with a gap among them are stored as floats.
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


class Sweep:
    """Opening reads the manifest alone, and a run's file is read only when it is asked for."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path).absolute()
        file = self.path / "manifest.json"
        requests.note_inputs([file, self.path / "summary.csv", self.path / "summary.h5"])
        try:
            self.manifest: dict[str, Any] = json.loads(file.read_bytes())
            if self.manifest["format_version"] > NEWEST_FORMAT:
                raise InputError(f"{self.path}: is from a newer netweave; open it with that one")
            # The swept paths and variables, which are columns of the summary.
            self.parameters: list[str] = list(self.manifest["parameters"])
            self._is_shared = len(self.manifest["sweeps"]) > 1
        except (OSError, ValueError, KeyError, TypeError) as error:
            message = f"is not a folder that 'netweave sweep -o' has finished: {error}"
            raise InputError(f"{self.path}: {message}") from error

    def __repr__(self) -> str:
        return f"<netweave.Sweep {self.path}: {', '.join(self.parameters)}>"

    def __len__(self) -> int:
        return len(self.summary)

    def _read(self, name: str) -> pd.DataFrame:
        with reading(self.path / "summary.h5", "a whole summary of 'netweave sweep'") as file:
            return read_table(file[name])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per run: `id`, `status`, `digest`, `repeat`, `seed`, the parameters as they were
        written, and the values of `run --json` under their dotted names. A lacking value is NaN.
        """
        return self._read("runs")

    @cached_property
    def magnitudes(self) -> pd.DataFrame:
        """For axes: the parameters that are numbers or quantities, as floats in bytes, ps or bit/s.

        The rows are those of `summary`, and `attrs["units"]` names each column's unit.
        """
        return self._read("magnitudes")

    @property
    def _factors(self) -> list[str]:
        """Sweeps that share the folder may differ in what is no parameter."""
        return ["sweep"] * self._is_shared + self.parameters

    @property
    def labels(self) -> pd.DataFrame:
        """The parameters as text, led by `sweep` in a shared folder. A lacking value is empty."""
        values = self.summary[self._factors].astype(object)
        return values.where(values.notna(), "").map(_label)

    @property
    def equal_repeats(self) -> pd.Series:
        """By row of `summary`: whether its point has several seeds, which all gave one digest."""
        runs = self._with_files(None).groupby("point")
        # In older folders the digest leaves out compute, which the run's length shows.
        counts = runs[["id", "digest", "sim_time_ps"]].transform("nunique")
        alike = (counts["id"] > 1) & (counts["digest"] == 1) & (counts["sim_time_ps"] == 1)
        return alike.reindex(self.summary.index, fill_value=False)

    def result(self, run_id: str) -> Result:
        return Result(self.path / "runs" / f"{run_id}.h5")

    def results(self, runs: pd.DataFrame | None = None) -> Iterator[Result]:
        """Of all runs that have a result file, or of those among some rows of `summary`."""
        for run_id in self._with_files(runs)["id"]:
            yield self.result(run_id)

    def _with_files(self, runs: pd.DataFrame | None) -> pd.DataFrame:
        runs = self.summary if runs is None else runs
        return runs[runs["digest"] != ""]

    def tables(
        self, name: str, columns: Sequence[str] | None = None, runs: pd.DataFrame | None = None
    ) -> Iterator[pd.DataFrame]:
        """A table of each run in turn, led by the run's `id`, `repeat`, `seed` and parameters."""
        labels = list(dict.fromkeys(["id", "repeat", "seed", *self._factors]))
        chosen = self._with_files(runs)[labels]
        known: set[str] = set()
        for number, run_id in enumerate(chosen["id"]):
            result = self.result(run_id)
            known.update(result.tables)
            if name not in result.tables:  # only some workloads write it
                continue
            table = result.table(name, columns)
            table = table.reset_index(drop=table.index.name is None)
            lead = chosen.iloc[[number] * len(table)].reset_index(drop=True)
            lead = lead.rename(columns={each: f"run.{each}" for each in labels if each in table})
            yield pd.concat([lead, table], axis="columns")
        if known and name not in known:
            names = ", ".join(sorted(known))
            raise InputError(f"{self.path}: no run has a table '{name}'; use one of: {names}")

    def table(
        self, name: str, columns: Sequence[str] | None = None, runs: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """All of `tables` as one."""
        parts = list(self.tables(name, columns, runs))
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()

    def mean(
        self, metric: str, by: Sequence[str] | None = None, confidence: float = 0.95
    ) -> pd.DataFrame:
        """`netweave.mean_interval` over the repeats of each point, or over the groups of `by`.

        A run that stalled, failed or did not end counts as `missing`: its figures leave out the
        slowest work. `unfinished` sums the unfinished and failed flows of the group's runs.
        Repeats that all gave the same run count once towards the interval, with a warning.
        """
        if by is None:
            by = [name for name in self._factors if name != "seed"]
        # A run with several rows in a group is still one sample.
        grouped = [name for name in by if name in self.summary]
        runs = self.summary.drop_duplicates(["id", *grouped]).copy()
        if metric in runs:
            runs[metric] = runs[metric].where(runs["status"].isin(SOUND))
        means = stats.mean_interval(runs, metric, by, confidence)
        copies = self.equal_repeats[runs.index] & runs.duplicated(["point", metric, *by])
        if copies.any():
            warnings.warn(EQUAL_REPEATS, stacklevel=2)
            once = runs.assign(**{metric: runs[metric].mask(copies)})
            interval = stats.mean_interval(once, metric, by, confidence)
            half = interval["high"] - interval["mean"]
            means = means.assign(low=means["mean"] - half, high=means["mean"] + half)
        left = runs.reindex(columns=["flows.unfinished", "flows.failed"]).sum(axis=1)
        keys = [runs[name] for name in by] or [pd.Series(0, runs.index)]
        sums = left.groupby(keys, sort=False, dropna=False, observed=True).sum()
        return means.assign(unfinished=sums.to_numpy(dtype=int))
