import pytest


def test_receiver_credit_fills_an_oversubscribed_fabric(netweave):
    flows = [{"src": host, "dst": (host + 16) % 64, "size": "2MB"} for host in range(64)]
    summary = netweave.run(
        {
            "extends": "uec-400g",
            "topology": {"kind": "leaf_spine", "leaves": 4, "hosts_per_leaf": 16, "spines": 4},
            "transport": {"cc": "rccc"},
            "workloads": [{"kind": "flows", "flows": flows}],
        }
    )
    # Four flows share each uplink, and a receiver grants at least 0.9 of that share.
    at_full_rate = 4 * 2e6 * (4160 / 4096) * 20
    assert 1 <= summary["fct_ps"]["max"] / at_full_rate <= 1.25


@pytest.mark.parametrize(("scales", "limit"), [(False, 400_000), (True, 100_000)])
def test_a_slow_link_can_take_its_queue_limit_along(netweave, scales, limit):
    fault = {"kind": "degrade", "link": ["switch0", "host0"], "rate": "100Gbps"}
    summary = netweave.run(
        {
            "extends": "uec-400g",
            "topology": {"kind": "star", "hosts": 2},
            "switch": {"threshold": {"limit": "8us"}},
            "transport": {"cc": "none"},
            "workloads": [{"kind": "flows", "flows": [{"src": 1, "dst": 0, "size": "1MB"}]}],
            "faults": [fault | {"scale_thresholds": scales}],
        }
    )
    assert summary["links"]["max_queue_bytes"] == pytest.approx(limit, abs=4160)
