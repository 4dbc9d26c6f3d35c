"""`diagnose` beside random traffic or a job, and on flow runs."""

import re
import subprocess
import sys

import h5py
import pytest
from test_diagnose import SIXTEEN, diagnose, findings_of, flows, simulate

UPLINK = ["leaf1", "spine2"]
BOTH_ENGINES = pytest.mark.parametrize("engine", ["packet", "flow"])


def loaded(preset, *workloads, faults=(), sizes="hadoop", load=0.4, **more):
    background = {"kind": "poisson", "load": load, "sizes": sizes, "duration": "2ms"}
    scenario = {"extends": preset, "topology": SIXTEEN, "workloads": [background, *workloads]}
    return scenario | {"faults": list(faults)} | more


def places(findings):
    return [(one["kind"], set(one["where"])) for one in findings]


def rate_in(finding):
    return float(re.search(r"a level ([\d.]+) Gb/s", finding["evidence"])[1])


def test_a_sample_of_random_faults_is_named_and_healthy_runs_are_not_blamed(netweave, root):
    script = root / "scripts/validate_diagnosis.py"
    words = ["--seeds=0-10", "--healthy=0-5", "--program", netweave.path]
    done = subprocess.run([sys.executable, script, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"Right first finding: \d+ of 11\n", done.stdout)
    assert "Healthy runs blamed: 0 of 6" in done.stdout


@BOTH_ENGINES
def test_each_incast_is_found_beside_background_traffic(netweave, engine):
    bursts = [
        {
            "kind": "incast",
            "dst": 4 * nth,
            "senders": 12,
            "size": "200KB",
            "start": f"{400 * nth}us",
        }
        for nth in range(4)
    ]
    found = findings_of(netweave, loaded("roce-100g", *bursts, sizes="websearch", engine=engine))
    assert sorted(one["where"][0] for one in found) == ["host0", "host12", "host4", "host8"]
    assert all("12 hosts began to send 2.4 MB" in one["evidence"] for one in found)


def test_flows_that_all_hosts_begin_to_all_others_are_no_incast(netweave):
    pairs = [(src, dst) for src in range(16) for dst in range(16) if src != dst]
    assert findings_of(netweave, loaded("uec-400g", flows("300KB", *pairs), load=0.2)) == []


@pytest.mark.parametrize("down_us", [1, 50])
@pytest.mark.parametrize("direction", ["both", "forward"])
def test_a_flap_is_counted_and_is_no_lossy_link(netweave, down_us, direction):
    fault = {"kind": "link_flap", "link": UPLINK, "direction": direction, "at": "200us"}
    fault |= {"down": f"{down_us}us", "up": "300us", "flaps": 5}
    (finding,) = findings_of(netweave, loaded("uec-400g", faults=[fault]))
    assert places([finding]) == [("link_flap", set(UPLINK))]
    # What was on the cable at 200 us counts in the interval before.
    assert "5 times, first from 190 us" in finding["evidence"]
    with h5py.File(netweave.folder / "a.h5") as file:
        assert f"lost {file['links/drops_link_down'][:].sum():,} frames" in finding["evidence"]


@pytest.mark.parametrize(
    ("fault", "kind", "where"),
    [
        ({"kind": "link_down", "link": UPLINK}, "link_down", UPLINK),
        ({"kind": "switch_down", "switch": "spine1"}, "link_down", ["spine1"]),
        ({"kind": "loss", "link": UPLINK, "probability": 0.3}, "lossy_link", UPLINK),
        ({"kind": "loss", "link": UPLINK, "probability": 0.003}, "lossy_link", UPLINK),
    ],
)
def test_one_outage_is_told_from_a_spell_of_loss(netweave, fault, kind, where):
    scenario = loaded("uec-400g", faults=[fault | {"at": "500us", "until": "900us"}])
    assert places(findings_of(netweave, scenario)) == [(kind, set(where))]


@BOTH_ENGINES
def test_a_link_that_no_hashed_flow_takes_is_down(netweave, engine):
    scenario = loaded("roce-100g", faults=[{"kind": "link_down", "link": UPLINK}], engine=engine)
    assert places(findings_of(netweave, scenario)) == [("link_down", set(UPLINK))]


def test_links_that_a_polarised_hash_leaves_idle_are_not_down(netweave):
    scenario = loaded("roce-100g", switch={"routing": {"kind": "ecmp", "hash": {"seed": 1}}})
    found = findings_of(netweave, scenario | {"topology": {"kind": "fat_tree", "k": 4}})
    assert {one["kind"] for one in found} == {"ecmp_imbalance"}
    assert [name[:4] for name in found[0]["where"]] == ["spin", "core"]


def test_collisions_of_a_fair_hash_are_a_note(netweave):
    shift = flows("2MB", *((host, (host + 4) % 16) for host in range(16)))
    scenario = {"extends": "roce-100g", "topology": SIXTEEN, "workloads": [shift]}
    verdict = diagnose(netweave, simulate(netweave, scenario))
    assert verdict["findings"] == []
    assert ["flows collided" in note for note in verdict["notes"]] == [True]


@BOTH_ENGINES
def test_two_slow_links_are_measured_though_one_has_no_queue(netweave, engine):
    sender = {"kind": "degrade", "link": ["host9", "leaf2"], "direction": "forward"}
    faults = [{"kind": "slow_nic", "host": 3, "rate": "100Gbps"}, sender | {"rate": "200Gbps"}]
    found = findings_of(netweave, loaded("uec-400g", faults=faults, engine=engine))
    rates = {min(one["where"]): rate_in(one) for one in found if one["kind"] == "degraded_link"}
    assert rates == pytest.approx({"host3": 100, "host9": 200}, rel=0.04)


@pytest.mark.parametrize(
    ("preset", "link", "gbps"),
    [("dgx-h100-ib", ["host3", "scale_up0"], 1000), ("mi300x-roce", ["host3", "host2"], 120)],
)
def test_a_slow_scale_up_link_is_found_where_only_a_gpu_sends(netweave, preset, link, gbps):
    fault = {"kind": "degrade", "link": link, "direction": "forward", "rate": f"{gbps}Gbps"}
    work = {"kind": "collective", "op": "all_reduce", "size": "64MiB", "iterations": 2}
    scenario = {"extends": preset, "topology": {"servers": 1}, "workloads": [work]}
    assert findings_of(netweave, scenario) == []
    (finding,) = findings_of(netweave, scenario | {"faults": [fault]})
    assert (finding["kind"], finding["where"]) == ("degraded_link", link)
    assert rate_in(finding) == pytest.approx(gbps, rel=0.02)


def test_a_flow_run_names_the_slow_link_among_those_that_keep_its_pace(netweave):
    model = {"kind": "llama3_8b", "layers": 2, "vocabulary": 0}
    job = {"kind": "training", "model": model, "parallelism": {"tensor": 8}, "sequence": 8192}
    scenario = {
        "extends": "dgx-h100-ib",
        "engine": "flow",
        "topology": {"servers": 2},
        "workloads": [job],
        "faults": [{"kind": "degrade", "link": ["host11", "scale_up1"], "rate": "1000Gbps"}],
    }
    (finding,) = findings_of(netweave, scenario)
    assert set(finding["where"]) == {"scale_up1", "host11"}
    assert rate_in(finding) == pytest.approx(1000, rel=0.02)


@BOTH_ENGINES
def test_a_job_with_smaller_calls_than_its_neighbour_is_not_slowed_by_a_link(netweave, engine):
    work = {"kind": "collective", "op": "all_gather"}
    small = work | {"size": "1MiB", "iterations": 64, "hosts": list(range(8))}
    large = work | {"size": "64MiB", "hosts": list(range(8, 16))}
    scenario = {"extends": "dgx-h100-ib", "topology": {"servers": 2}, "workloads": [small, large]}
    assert findings_of(netweave, scenario | {"engine": engine}) == []


STREAM = [{"src": 0, "dst": 5, "size": "8KB", "start": f"{2 * nth}us"} for nth in range(900)]


@pytest.mark.parametrize(
    "source",
    [
        {"kind": "flows", "flows": STREAM},
        flows("8MB", (0, 5)) | {"transport": {"cc": {"kind": "fixed", "rate": "30Gbps"}}},
    ],
)
def test_a_source_that_offers_a_level_rate_is_no_slow_link(netweave, source):
    scenario = loaded("roce-100g", source, load=0.3)
    scenario["workloads"][0]["hosts"] = [1, 2, 3, 4, 6, 7, 8, 9, 10, 11]
    assert findings_of(netweave, scenario) == []


def test_what_a_switch_program_drops_is_no_lossy_link(netweave, tiny):
    simulate(netweave, tiny)
    with h5py.File(netweave.folder / "a.h5", "r+") as file:
        for column in ("drops", "drops_program"):
            file["links"][column][:] = 50
    assert diagnose(netweave, "a.h5")["findings"] == []


def test_drops_where_random_flows_meet_are_a_note(netweave):
    scenario = {
        "extends": "roce-100g",
        "topology": SIXTEEN,
        "switch": {"flow_control": "none", "buffer": "1MB"},
        "transport": {"rto": "300us"},
        "workloads": [{"kind": "poisson", "load": 0.4, "sizes": "hadoop", "duration": "2ms"}],
    }
    verdict = diagnose(netweave, simulate(netweave, scenario))
    assert "incast" not in [each["kind"] for each in verdict["findings"]]
    assert any("buffers overflow" in note for note in verdict["notes"])


@pytest.mark.parametrize(
    ("spines", "faults", "kind", "where"),
    [
        (2, [], "oversubscription", None),
        (4, [{"kind": "link_down", "link": ["leaf0", "spine0"]}], "link_down", {"leaf0", "spine0"}),
        (
            4,
            [{"kind": "degrade", "link": ["leaf1", "host5"], "rate": "100Gbps"}],
            "degraded_link",
            {"leaf1", "host5"},
        ),
    ],
)
def test_a_full_scheduled_fabric_is_no_slow_last_hop(netweave, spines, faults, kind, where):
    shift = flows("20MB", *((host, (host + 4) % 16) for host in range(16)))
    scenario = {"extends": "scheduled-400g", "topology": SIXTEEN | {"spines": spines}}
    first, *rest = findings_of(netweave, scenario | {"workloads": [shift], "faults": faults})
    assert first["kind"] == kind
    assert where in (None, set(first["where"]))
    assert "degraded_link" not in [each["kind"] for each in rest]
