"""From about a thousand nodes on, threads share the work before and after a run."""

import json

import pytest

LARGE = {
    "extends": "ib-400g",
    "topology": {"kind": "fat_tree", "k": 16},
    "workloads": [{"kind": "permutation", "size": "20KB"}],
}


def test_threads_write_the_same_file(netweave):
    for threads in (1, 3):
        summary = netweave.run(LARGE, f"--threads={threads}", "-o", f"{threads}.h5")
        assert summary["fabric"]["bisection_bps"] == 512 * 400e9
    assert (netweave.folder / "1.h5").read_bytes() == (netweave.folder / "3.h5").read_bytes()


@pytest.mark.parametrize("threads", [1, 3])
def test_too_few_credits_are_refused_on_any_threads(netweave, threads):
    (netweave.folder / "large.yaml").write_text(json.dumps(LARGE))
    words = ("--set=switch.flow_control.credits=1KB", f"--threads={threads}")
    assert "must hold at least one packet" in netweave("run", "large.yaml", *words, code=2).stderr
