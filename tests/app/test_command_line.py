import json
import re

import pytest
import yaml

FIGURES = {"mean", "p50", "p95", "p99", "max"}


def test_help_and_version(netweave):
    assert re.fullmatch(r"netweave \d+\.\d+\.\d+\n", netweave("--version").stdout)
    for command in ("run", "check", "list"):
        assert command in netweave("--help").stdout
        assert f"Usage: netweave {command}" in netweave(command, "--help").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Usage"),
        ("rnu", "did you mean 'run'"),
        ("run", "missing"),
        ("run absent.yaml", "absent.yaml: cannot be read"),
        ("run scenario.yaml extra", "'extra' is one argument too many"),
        ("run scenario.yaml --thread 2", "did you mean '--threads'"),
        ("run scenario.yaml --threads -1", "--threads"),
        ("run scenario.yaml --seed x", "--seed"),
        ("run scenario.yaml --log-level loud", "use one of"),
        ("run scenario.yaml -o a.h5 -o b.h5", "more than once"),
        ("run scenario.yaml -o a.h5 --set seed", "KEY=VALUE"),
        ("run scenario.yaml -o a.h5 --set transport.mtuu=1KB", "did you mean 'mtu'"),
        ("run scenario.yaml -o a.h5 --set stop.time=5", "needs a unit"),
        ("check scenario.yaml --set workloads.0.dst=99", "99"),
        ("check scenario.yaml --set expect.packets.droped.max=0", "expect.packets.droped"),
        ("run scenario.yaml -o absent/a.h5", "there is no folder"),
        ("run scenario.yaml -o .", "is a folder"),
        ("run scenario.yaml -o scenario.yaml", "is an input"),
        ("list topolgy", "did you mean 'topology'"),
        ("list topology stra", "did you mean 'star'"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(netweave, incast, words, message):
    netweave.write(incast)
    assert message in netweave.refuses(*words.split())


def test_a_misspelt_key_is_given_its_file_and_line(netweave):
    path = netweave.write("topology:\n  kind: star\n  hots: 2\nworkloads: []\n")
    message = netweave.refuses("run", path)
    assert "scenario.yaml:3: topology.hots" in message
    assert "did you mean 'hosts'" in message


def test_a_missing_input_is_named(netweave, incast):
    incast["workloads"] = [{"kind": "flows", "path": "absent.csv"}]
    assert "absent.csv" in netweave.refuses("run", netweave.write(incast), "-o", "a.h5")


def test_summary_has_the_fixed_keys(netweave, incast):
    summary = netweave.run(incast)
    assert {"digest", "sim_time_ps", "wall_s", "peak_rss_bytes"} <= set(summary)
    assert summary["status"] == "complete"
    assert [summary["flows"][key] for key in ("total", "finished", "failed")] == [8, 8, 0]
    assert set(summary["fct_ps"]) == set(summary["slowdown"]) == FIGURES
    packets = {"data_sent", "data_hops", "retransmitted", "dropped", "trimmed", "ecn_marked"}
    assert packets <= set(summary["packets"])
    assert {"pauses", "paused_ps"} <= set(summary["pfc"])
    assert summary["workloads"][0]["flows"]["bytes"] == 16_000_000
    assert [path.name for path in netweave.folder.iterdir()] == ["scenario.yaml"]


def test_a_stop_time_shows_what_is_unfinished(netweave, incast):
    incast["workloads"].append({"kind": "flows", "flows": [{"src": 0, "dst": 1, "size": 1000}]})
    incast["stop"] = {"time": "100us"}
    summary = netweave.run(incast)
    assert (summary["status"], summary["sim_time_ps"]) == ("time_limit", 100_000_000)
    assert (summary["flows"]["unfinished"], summary["flows"]["measured"]) == (8, 1)
    assert summary["workloads"][0]["fct_ps"] == dict.fromkeys(FIGURES)
    assert "leave out 8 flows" in netweave("run", "scenario.yaml").stdout


def test_a_missed_expectation_gives_4_and_still_a_result(netweave, incast):
    incast["expect"] = {"packets.dropped": {"max": 0}, "fct_ps.max": {"max": "1ms"}}
    summary = netweave.run(incast, "-o", "a.h5", code=4)  # 16 MB take 1.28 ms at 100 Gb/s
    assert summary["status"] == "complete"
    assert len(summary["expect_misses"]) == 1
    assert (netweave.folder / "a.h5").exists()
    netweave.run(incast, "--set", "expect.fct_ps.max.max=1s")


def test_any_rate_can_be_expected_with_its_unit(netweave, tiny):
    tiny["topology"]["link"] = {"rate": "100Gbps"}
    tiny["workloads"] = [{"kind": "perftest", "iterations": 100}]
    tiny["expect"] = {"workloads.0.bandwidth_bps.mean": {"min": "50Gbps", "max": "100Gbps"}}
    netweave.run(tiny)
    netweave.run(tiny, "--set", "topology.link.rate=40Gbps", code=4)


def test_work_that_cannot_finish_gives_3_and_a_diagnosis(netweave, incast):
    incast["faults"] = [{"kind": "loss", "link": "all", "probability": 1}]
    summary = netweave.run(incast, code=3)
    assert summary["status"] in {"failed", "stalled"}
    assert summary["diagnosis"]


def test_check_prints_a_scenario_that_runs_the_same(netweave, incast):
    digest = netweave.run(incast)["digest"]
    report = json.loads(netweave("check", "scenario.yaml", "--json").stdout)
    assert report["scenario"]["topology"]["hosts"] == 9
    assert report["derived"]
    assert netweave.run(netweave("check", "scenario.yaml").stdout)["digest"] == digest


def test_digest_depends_on_the_scenario_alone(netweave, incast):
    digest = netweave.run(incast)["digest"]
    same = ["--threads 1", "--threads 2", "--threads 8", "--log-level debug", "--log-level error"]
    for words in [*same, "-o a.h5", "--set telemetry=off", "--set telemetry.interval=1us"]:
        assert netweave.run(incast, *words.split())["digest"] == digest, words
    for words in ["--seed 2", "--set transport.cc=hpcc", "--set transport.cc=none"]:
        assert netweave.run(incast, *words.split())["digest"] != digest, words


def test_key_order_does_not_matter(netweave, incast):
    def reverse(node):
        if isinstance(node, dict):
            return {key: reverse(node[key]) for key in reversed(node)}
        return [reverse(item) for item in node] if isinstance(node, list) else node

    incast |= {"extends": "uec-400g", "transport": {"cc": "nscc", "mtu": 2000, "kind": "uec"}}
    texts = [yaml.safe_dump(each, sort_keys=False) for each in (incast, reverse(incast))]
    assert netweave.run(texts[0])["digest"] == netweave.run(texts[1])["digest"]


def test_list_narrows_to_a_category_and_a_kind(netweave):
    assert "fat_tree" in netweave("list", "topology").stdout
    star = netweave("list", "topology", "star").stdout
    assert "hosts" in star
    assert "fat_tree" not in star
    assert "uec-400g" in netweave("list", "presets").stdout


def test_reference_page_is_current(netweave, root):
    assert (root / "docs/reference.md").read_text() == netweave("list", "--markdown").stdout, (
        "run: build/netweave list --markdown > docs/reference.md"
    )
