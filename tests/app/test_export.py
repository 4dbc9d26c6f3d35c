import csv

import h5py
import pytest


def table(netweave, name):
    return list(csv.DictReader(netweave("export", "r.h5", "--table", name).stdout.splitlines(True)))


def test_every_table_matches_the_file(netweave, incast):
    netweave.run(incast, "-o", "r.h5")
    with h5py.File(netweave.folder / "r.h5") as file:
        for name, group in file.items():
            if not isinstance(group, h5py.Group) or name == "telemetry":
                continue
            rows = table(netweave, name)
            for key, column in group.items():
                assert len(rows) == len(column)
                if column.dtype == "int64":
                    assert [int(row[key]) for row in rows] == list(column[:])
        series, telemetry = table(netweave, "telemetry"), file["telemetry"]
        assert [int(row["tx_bytes"]) for row in series] == list(telemetry["tx_bytes"][:].flat)
        places = [(time, link) for time in telemetry["time_ps"] for link in range(18)]
        assert [(int(row["time_ps"]), int(row["link"])) for row in series] == places
    assert {row["status"] for row in table(netweave, "flows")} == {"finished"}


@pytest.mark.parametrize(
    ("name", "cell"), [('a,"b"\nü', 'a,"b"\nü'), ("=1+1", "'=1+1"), ("@x", "'@x"), ("-a", "'-a")]
)
def test_text_stays_text(netweave, incast, name, cell):
    incast["workloads"][0]["name"] = name
    netweave.run(incast, "-o", "r.h5")
    assert table(netweave, "workloads")[0]["name"] == cell


def test_fct_lines_follow_hpcc(netweave, incast):
    flows = "3\n1 258 3 200 1000 2.001\n1 258 3 100 1000 2\n2 0 3 100 1000 3\n"
    (netweave.folder / "flow.txt").write_text(flows)
    incast["topology"]["hosts"] = 300
    incast["workloads"] = [{"kind": "flows", "format": "hpcc", "path": "flow.txt"}]
    netweave.run(incast | {"stop": {"time": "2.5s"}}, "-o", "r.h5")
    (netweave.folder / "flow.txt").unlink()
    done = netweave("export", "r.h5", "--format", "hpcc-fct", "-o", "fct.txt")
    assert "1 of 3" in done.stderr
    # 4 us and twice 1108 B at 100 Gb/s; the standalone time is 4160 ns and 1048 B.
    assert (netweave.folder / "fct.txt").read_text().splitlines() == [
        "0b000101 0b010201 10001 100 1000 2000000000 4177 4243",
        "0b000101 0b010201 10000 200 1000 2001000000 4177 4243",
    ]


def test_pfc_lines_name_the_paused_hosts(netweave, incast):
    words = ["--set", "transport.cc=none", "--set", "switch.buffer=2MiB", "-o", "r.h5"]
    pauses = netweave.run(incast, *words)["pfc"]["pauses"]
    output = netweave("export", "r.h5", "--format", "hpcc-pfc").stdout
    lines = [tuple(map(int, line.split())) for line in output.splitlines()]
    assert sum(line[4] for line in lines) == pauses == len(lines) / 2
    assert {line[1:4] for line in lines} == {(host, 0, 1) for host in range(1, 9)}


def test_refusals(netweave, incast):
    netweave.run(incast, "-o", "r.h5")
    (netweave.folder / "cut.h5").write_bytes((netweave.folder / "r.h5").read_bytes()[:5000])
    (netweave.folder / "old.csv").write_text("mine")
    assert "'links'" in netweave.refuses("export", "r.h5", "--table", "link", "-o", "old.csv")
    assert "cut.h5" in netweave.refuses("export", "cut.h5", "-o", "old.csv")
    assert (netweave.folder / "old.csv").read_text() == "mine"
    assert "no such file" in netweave.refuses("export", "gone.h5")
    assert "--format" in netweave.refuses("export", "r.h5", "-o", "fct.txt")
    assert "is an input" in netweave.refuses("export", "r.h5", "--format=csv", "-o", "r.h5")
