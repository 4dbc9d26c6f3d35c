"""`netweave export --format dataset`: a sweep as Parquet tables to train a model on."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from netweave import requests, splits
from netweave.arguments import Arguments
from netweave.dataset import Sweep
from netweave.errors import InputError
from netweave.interruption import exit_if_interrupted
from netweave.program import SOUND
from netweave.result import Result

MANIFEST = "dataset.json"
GROUP_ROWS = 1 << 20  # many small runs share a row group, which compresses and reads far better


def _tables(result: Result) -> Iterator[tuple[str, pd.DataFrame]]:
    if "flow_events" not in result.tables:
        raise InputError(
            f"{result.path}: the run kept nothing to learn from; sweep again with --set learning=on"
        )
    ports = result.table("ports").set_index("link")
    ports = ports.astype({name: "Int64" for name in ports if ports[name].dtype.kind == "i"})
    # No one value is true of a setting that changed during the run.
    changes = result.table("port_changes")
    settings = changes.set_index("link").drop(columns="time_ps")
    has_changed = settings.ne(ports.loc[settings.index, settings.columns]).groupby("link").any()
    ports = ports.mask(
        has_changed.reindex(index=ports.index, columns=ports.columns, fill_value=False)
    )
    links = result.links.join(ports)
    seconds = max(result.summary["sim_time_ps"], 1) / 1e12
    links["utilisation"] = links["tx_bytes"] * 8.0 / links["rate_bps"] / seconds
    yield "nodes", result.nodes.reset_index()
    yield "links", links.reset_index(names="link")
    yield "flows", result.flows.join(result.table("flow_delays")).reset_index()
    yield "flow_events", result.table("flow_events").reset_index()
    first = result.table("ports").assign(time_ps=0)[changes.columns]
    yield "port_settings", pd.concat([first, changes], ignore_index=True)
    for name in ("remaining", "paths", "path_queues"):
        yield name, result.table(name)


class _Writer:
    """One table of one split."""

    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self._file = pq.ParquetWriter(path, schema, compression="zstd")
        self._waiting: list[pa.Table] = []
        self._written = self.rows = 0

    def add(self, part: pa.Table) -> None:
        self._waiting.append(part)
        self.rows += part.num_rows
        if self.rows - self._written >= GROUP_ROWS:
            self.flush()

    def flush(self) -> None:
        if self.rows > self._written:
            self._file.write_table(pa.concat_tables(self._waiting))
        self._waiting, self._written = [], self.rows

    def close(self) -> None:
        self._file.close()


def _write(sweep: Sweep, runs: pd.DataFrame, folder: Path) -> dict[str, dict[str, int]]:
    """Holds one run's tables at a time. Returns the rows of each table, by split."""
    schemas: dict[str, pa.Schema] = {}
    writers: dict[tuple[str, str], _Writer] = {}
    scenarios = []
    for split in splits.SPLITS:
        (folder / split).mkdir()
    with ExitStack() as stack:
        for run_id, split in zip(runs["run"], runs["split"], strict=True):
            exit_if_interrupted()
            result = sweep.result(run_id)
            scenarios.append(result.scenario_yaml)
            for name, frame in _tables(result):
                frame.attrs = {}
                part = pa.Table.from_pandas(
                    frame, schemas.get(name), preserve_index=False, nthreads=1
                )
                ids = pa.DictionaryArray.from_arrays(
                    pa.repeat(pa.scalar(0, "int32"), len(frame)), [run_id]
                )
                is_first = name not in schemas
                schemas.setdefault(name, part.schema)
                part = part.add_column(0, "run", ids)
                for each in splits.SPLITS if is_first else ():
                    writer = _Writer(folder / each / f"{name}.parquet", part.schema)
                    writers[each, name] = stack.enter_context(closing(writer))
                writers[split, name].add(part)
        for writer in writers.values():
            writer.flush()
    rows: dict[str, dict[str, int]] = {}
    runs = runs.assign(scenario=scenarios)
    runs.attrs = {}
    for split in splits.SPLITS:
        own = runs[runs["split"] == split]
        own.to_parquet(folder / split / "runs.parquet", index=False, compression="zstd")
        rows[split] = {"runs": len(own)} | {name: writers[split, name].rows for name in schemas}
    return rows


def _quantities(sweep: Sweep) -> dict[str, pd.Series]:
    """The parameters that are written with units throughout, as the numbers that a model needs."""
    labels = sweep.labels
    return {
        str(name): numbers
        for name, numbers in sweep.magnitudes.items()
        if not pd.api.types.is_numeric_dtype(sweep.summary[str(name)])
        and (numbers.notna() | (labels[str(name)] == "")).all()
    }


def _hashes(folder: Path) -> dict[str, str]:
    hashes = {}
    for path in sorted(folder.rglob("*")):
        if path.is_symlink():
            hashes[str(path.relative_to(folder))] = ""
        elif path.is_file() and path != folder / MANIFEST:
            digest = hashlib.sha256()
            with path.open("rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
            hashes[str(path.relative_to(folder))] = digest.hexdigest()
    return hashes


def _require_replaceable(folder: Path) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    try:
        listed = json.loads((folder / MANIFEST).read_bytes())["files"]
        is_ours = _hashes(folder).items() <= listed.items()
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        is_ours = False
    if not is_ours:
        raise InputError(
            f"{folder}: is neither empty nor a dataset as netweave wrote it, and would be lost; "
            "name a new folder"
        )


def _warn_of_gaps(sweep: Sweep, runs: pd.DataFrame, shares: Sequence[float]) -> Iterator[str]:
    if lacking := sweep.summary["id"].nunique() - len(runs):
        yield f"{lacking} runs have no result, and are left out"
    if unsound := (~runs["status"].isin(SOUND)).sum():
        yield f"{unsound} runs stalled or failed; runs.parquet has each run's status"
    if cut := runs["warnings"].str.contains("learning.most_rows").sum():
        yield f"{cut} runs reached learning.most_rows, so 'remaining' lacks their later events"
    for split, share in zip(splits.SPLITS, shares, strict=True):
        if share > 0 and split not in set(runs["split"]):
            groups = runs["group"].nunique()
            yield f"the split '{split}' got none of the {groups} groups of runs; sweep more points"


def export(
    source: Path,
    output: Path,
    shares: Sequence[float],
    by: Sequence[str],
    warn: Callable[[str], object],
) -> dict[str, Any]:
    if source.is_file():
        raise InputError(f"{source}: is one file; a dataset needs the folder of a sweep")
    sweep = Sweep(source)
    output = output.resolve()
    _require_replaceable(output)
    dealt = splits.assign(sweep, shares, by)
    if dealt.empty:
        raise InputError(f"{source}: no run has a result file; see its summary.csv")
    quantities = _quantities(sweep)
    summary = sweep.summary.copy().assign(**quantities).loc[dealt.index]
    parts = [summary["id"].to_frame("run"), dealt, summary.drop(columns="id")]
    runs = pd.concat(parts, axis="columns").copy()  # which joins its hundreds of blocks
    try:
        with tempfile.TemporaryDirectory(prefix=f".{output.name}-", dir=output.parent) as work:
            (fresh := Path(work) / "new").mkdir()
            manifest = {
                "format_version": 1,
                "shares": dict(zip(splits.SPLITS, shares, strict=True)),
                "by": list(by),
                "parameters": sweep.parameters,
                "units": {name: sweep.magnitudes.attrs["units"][name] for name in quantities},
                "rows": _write(sweep, runs, fresh),
                "files": _hashes(fresh),
            }
            (fresh / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")
            _require_replaceable(output)
            exit_if_interrupted()
            if output.exists():
                output.rename(Path(work) / "old")
            fresh.rename(output)
    except OSError as error:
        raise InputError(f"{output}: cannot be written: {error.strerror or error}") from error
    for text in _warn_of_gaps(sweep, runs, shares):
        warn(text)
    return manifest


def main(arguments: Arguments) -> None:
    try:
        given = arguments.values("shares")
        shares = [float(word) for word in given[0].split(",")] if given else splits.SHARES
    except ValueError:
        shares = []
    output = Path(arguments.get("output"))
    manifest = export(
        Path(arguments.get("operand")),
        output,
        shares,
        arguments.values("by"),
        lambda text: requests.ask("warning", text),
    )
    counts = ", ".join(f"{split} {rows['runs']}" for split, rows in manifest["rows"].items())
    requests.ask("info", f"wrote {output}, with these runs: {counts}")
