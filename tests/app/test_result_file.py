import csv
import hashlib
import json

import h5py
import numpy as np
import pytest
import xarray as xr

from netweave import Result

COLUMNS = {
    "nodes": "name kind",
    "links": "src dst port rate_bps delay_ps tx_bytes drops trims ecn_marks pauses paused_ps "
    "max_queue_bytes",
    "flows": "src dst workload bytes start_ps delivered_ps finish_ps ideal_ps status",
    "collectives": "workload op ranks bytes start_ps finish_ps",
    "steps": "workload start_ps finish_ps",
    "events": "time_ps kind link",
    "telemetry": "start_ps time_ps link tx_bytes max_queue_bytes ecn_marks drops paused_ps",
}


@pytest.fixture
def busy(incast):
    """Has marks, pauses, drops and a collective."""
    incast["switch"] = {"buffer": "2MiB"}
    incast["workloads"].append({"kind": "collective", "op": "all_reduce", "size": "1MiB"})
    incast["faults"] = [{"kind": "loss", "link": ["host8", "switch0"], "probability": 0.01}]
    return incast


@pytest.mark.parametrize("engine", ["h5netcdf", "netcdf4"])
@pytest.mark.parametrize("telemetry", ["on", "off"])
@pytest.mark.parametrize("scenario", ["incast", "busy"])
def test_opens_in_xarray(netweave, request, scenario, telemetry, engine):
    netweave.run(request.getfixturevalue(scenario), "-o", "a.h5", "--set", f"telemetry={telemetry}")
    with xr.open_datatree(netweave.folder / "a.h5", engine=engine) as tree:
        tree.load()
        for group, names in COLUMNS.items():
            assert set(names.split()) <= set(tree[group].variables)
            assert len(tree[group].sizes) == (2 if group == "telemetry" else 1)
        sent = tree["telemetry"]["tx_bytes"]
        assert (sent.dims, sent.dtype) == (("time_ps", "link"), np.int64)
        assert (sent.size > 0) == (telemetry == "on")
        assert tree["flows"]["finish_ps"].dtype == np.int64
        assert tree["nodes"]["name"].values[0] == "host0"


@pytest.mark.parametrize("second", [32_768 - 20_000, 50_000])
def test_a_long_table_of_calls_is_small_and_its_text_reads_as_ever(netweave, second):
    calls = {"all_reduce": 20_000, "all_gather": second, "broadcast": 3}
    job = {"kind": "collective", "size": "8B", "network": "ideal", "hosts": [0, 1]}
    jobs = [job | {"op": op, "iterations": count} for op, count in calls.items()]
    netweave.run({"topology": {"kind": "star", "hosts": 2}, "workloads": jobs}, "-o", "a.h5")
    path = netweave.folder / "a.h5"
    ops = [op for op, count in calls.items() for _ in range(count)]
    with h5py.File(path) as file:
        assert list(file["collectives/op"].asstr()[:]) == ops
        assert set(file["collectives/protocol"].asstr()[:]) == {""}
        assert list(file["collectives/collective"][:]) == list(range(len(ops)))
        assert file["collectives/op"].id.get_storage_size() < len(ops)
    for engine in ("h5netcdf", "netcdf4"):
        with xr.open_dataset(path, group="collectives", engine=engine) as table:
            assert list(table["op"].values) == ops
    exported = netweave("export", "a.h5", "--table", "collectives").stdout
    assert [row["op"] for row in csv.DictReader(exported.splitlines())] == ops
    assert list(Result(path).collectives["op"]) == ops


def test_the_hdf5_library_sees_the_scales_from_both_sides(netweave, incast):
    netweave.run(incast, "-o", "a.h5")
    with h5py.File(netweave.folder / "a.h5") as file:
        for column, scale, dimension in (
            ("links/drops", "links/link", 0),
            ("steps/start_ps", "steps/step", 0),
            ("telemetry/drops", "telemetry/time_ps", 0),
            ("telemetry/drops", "telemetry/link", 1),
        ):
            assert h5py.h5ds.is_attached(file[column].id, file[scale].id, dimension)


def test_every_dataset_describes_itself_and_agrees_with_the_summary(netweave, busy):
    summary = netweave.run(busy, "-o", "a.h5", "--seed", "7")

    def check(name, item):
        if isinstance(item, h5py.Dataset):
            assert {"units", "long_name"} <= set(item.attrs), name
            assert "_FillValue" not in item.attrs, name

    with h5py.File(netweave.folder / "a.h5") as file:
        file.visititems(check)
        root = {"format_version": 1, "status": "complete", "seed": 7, "digest": summary["digest"]}
        assert {key: file.attrs[key] for key in root} == root
        assert json.loads(file["summary"][()])["fct_ps"] == summary["fct_ps"]
        assert file["links/drops"][:].sum() == sum(summary["drops"].values()) > 0
        for cause, count in summary["drops"].items():
            assert file[f"links/drops_{cause}"][:].sum() == count
        kind = file["events/kind"]
        pause = kind.attrs["flag_values"][kind.attrs["flag_meanings"].split().index("pause")]
        assert (kind[:] == pause).sum() == summary["pfc"]["pauses"] > 0
        assert list(file["collectives/op"].asstr()) == ["all_reduce"]
        assert list(file["collectives/workload"]) == [1]


@pytest.mark.parametrize("interval", ["auto", "200ns"])
def test_telemetry_adds_up_to_the_link_totals(netweave, busy, interval):
    netweave.run(busy, "-o", "a.h5", "--set", f"telemetry.interval={interval}")
    with h5py.File(netweave.folder / "a.h5") as file:
        series, totals = file["telemetry"], file["links"]
        for name in ("tx_bytes", "ecn_marks", "drops", "paused_ps"):
            assert totals[name][:].any(), name
            assert np.array_equal(series[name][:].sum(axis=0), totals[name]), name
        assert np.array_equal(series["max_queue_bytes"][:].max(axis=0), totals["max_queue_bytes"])
        assert np.array_equal(series["start_ps"][1:], series["time_ps"][:-1])


def test_equal_runs_give_equal_bytes(netweave, busy):
    for threads in (1, 2):
        netweave.run(busy, "-o", f"{threads}.h5", "--threads", threads)
    assert (netweave.folder / "1.h5").read_bytes() == (netweave.folder / "2.h5").read_bytes()


def test_stored_scenario_reruns_from_another_folder(netweave, incast):
    flows = netweave.folder / "données 1.csv"
    flows.write_text("src,dst,size,start\n1,2,300KB,1us\n")
    incast["name"] = "null: #1"
    incast["workloads"].append({"kind": "flows", "path": flows.name, "transport": {"cc": "hpcc"}})
    summary = netweave.run(incast, "-o", "a.h5", "--seed", "5")
    elsewhere = netweave.folder / "elsewhere"
    elsewhere.mkdir()
    with h5py.File(netweave.folder / "a.h5") as file:
        (elsewhere / "again.yaml").write_bytes(file["scenario"][()])
        assert list(file["inputs/path"].asstr()) == [str(flows.resolve())]
        assert file["inputs/sha256"].asstr()[0] == hashlib.sha256(flows.read_bytes()).hexdigest()
    again = netweave.run(elsewhere / "again.yaml", cwd=elsewhere)
    assert (again["digest"], again["name"]) == (summary["digest"], "null: #1")
