"""Rotating circuits, against the closed forms of their duty cycle."""

import itertools
import json

import pytest

import netweave as nw

US = 1_000_000
MTU, WIRE, DELAY = 4000, 4096, US
PACKET = WIRE * 8 * 10  # picoseconds at 100 Gb/s
ENDLESS = "100GB"
REORDERED = {"recovery": {"kind": "selective", "loss_detection": "timer"}}


def rotor(racks, flows, uplinks=1, routing="ecmp", size=ENDLESS, **circuits):
    """One host in each rack, whose link outruns the circuits."""
    return {
        "extends": "roce-100g",
        "topology": {
            "kind": "rotor",
            "racks": racks,
            "hosts_per_rack": 1,
            "uplinks": uplinks,
            "link": {"rate": "400Gbps"},
            "circuits": {"link": {"rate": "100Gbps"}} | circuits,
        },
        "switch": {"routing": routing},
        "transport": {"cc": "none", "mtu": MTU, "header": WIRE - MTU}
        | (REORDERED if routing == "two_hop" else {}),
        "workloads": [
            {"kind": "flows", "flows": [{"src": a, "dst": b, "size": size} for a, b in flows]}
        ],
    }


def shift(racks):
    return [(rack, (rack + 1) % racks) for rack in range(racks)]


def uniform(racks):
    return list(itertools.permutations(range(racks), 2))


def in_a_slot(slot=100, dark=10):
    """The payload of the whole packets that arrive while a circuit is lit."""
    return ((slot - dark) * US - DELAY) // PACKET * MTU


def delivered(netweave, scenario, microseconds):
    summary = netweave.run(scenario | {"stop": {"time": f"{microseconds}us"}})
    assert summary["packets"]["dropped"] == 0
    return summary["flows"]["delivered_bytes"]


def in_a_cycle(netweave, scenario, cycle):
    """What is delivered once the queues have filled."""
    return (
        delivered(netweave, scenario, 30 * cycle) - delivered(netweave, scenario, 15 * cycle)
    ) / 15


@pytest.mark.parametrize(("slot", "dark"), [(100, 10), (200, 20), (50, 25), (20, 3)])
@pytest.mark.parametrize("control", ["pfc", "credit"])
def test_throughput_is_that_of_the_duty_cycle(netweave, slot, dark, control):
    scenario = rotor(4, [(0, 1)], slot=f"{slot}us", dark=f"{dark}us")
    scenario["switch"]["flow_control"] = control
    # The last packet of a slot is at its host within 2 us.
    assert delivered(netweave, scenario, 5 * 3 * slot + 2) == 5 * in_a_slot(slot, dark)


@pytest.mark.parametrize("staggered", [False, True])
@pytest.mark.parametrize("racks", [7, 8])
def test_each_two_racks_meet_once_in_a_cycle_and_a_port_has_one_circuit(racks, staggered):
    result = nw.run(rotor(racks, [(0, 1)], uplinks=3, size="1KB", staggered=staggered))
    rows = result.table("circuits").join(result.links[["src", "dst"]], on="link")
    assert sorted(zip(rows.src - racks, rows.dst - racks, strict=True)) == uniform(racks)
    assert set(rows.period_ps) == {300 * US}
    assert set(rows.lit_ps - rows.set_ps) == {10 * US}
    assert set(rows.until_ps - rows.set_ps) == {100 * US}
    assert list(rows.set_ps % (100 * US)) == list(rows.optical_port * staggered * 100 * US // 3)
    assert not rows.duplicated(["src", "optical_port", "set_ps"]).any()


SLOW = {"kind": "degrade", "link": "all", "among": "switches", "rate": "10Gbps"}
REPLAYED = {"kind": "loss", "link": "all", "among": "switches", "probability": 0.05}


@pytest.mark.filterwarnings("ignore:.*PFC can fire before ECN")
@pytest.mark.parametrize("faults", [[], [SLOW], [REPLAYED]])
def test_no_frame_crosses_a_dark_circuit(faults):
    scenario = rotor(6, shift(6), routing="two_hop", size="2MB", slot="30us", dark="7us")
    scenario["switch"] = {
        "routing": {"kind": "two_hop", "threshold": 0, "bias": 0},
        "threshold": {"alpha": 0.0001},  # so that leaves pause each other
        "link_retry": 4 * (REPLAYED in faults),
    }
    result = nw.run(scenario | {"faults": faults, "packet_trace": "on"})
    assert (result.summary["status"], result.summary["packets"]["dropped"]) == ("complete", 0)
    frames = result.table("packets").merge(result.table("circuits"), on="link")
    assert set(frames.kind) >= ({"data", "ack"} if SLOW in faults else {"data", "ack", "pfc"})
    # Times within the slot, which follow from the keys alone.
    start = frames.time_ps % (30 * US)
    arrival = start + frames.bytes * 8 * (100 if SLOW in faults else 10) + DELAY
    assert start.min() == 7 * US
    assert arrival.max() <= 30 * US
    assert (frames.time_ps % (150 * US) - start == frames.set_ps).all()


SHARES = pytest.mark.parametrize(
    ("traffic", "routing", "circuits"),
    [
        # How many of a rack's seven circuits its own data gets, end to end.
        (uniform, "ecmp", 7),
        (uniform, "two_hop", 7),
        (shift, "ecmp", 1),
        (shift, "two_hop", 1 + 6 / 2),
    ],
)


@SHARES
def test_uniform_and_permutation_traffic_get_their_known_shares(
    netweave, traffic, routing, circuits
):
    scenario = rotor(8, traffic(8), routing=routing, slot="40us", dark="4us")
    share = in_a_cycle(netweave, scenario, 7 * 40) / 8 / in_a_slot(40, 4)
    # Acknowledgements take up to 1.6% of a circuit.
    assert share == pytest.approx(circuits, rel=0.03)


@SHARES
def test_the_flow_engine_gives_the_same_shares(netweave, traffic, routing, circuits):
    flows = traffic(8)
    scenario = rotor(8, flows, routing=routing, size=10**9, slot="40us", dark="4us")
    cycles = len(flows) / 8 * 10**9 / circuits / in_a_slot(40, 4)
    fluid = netweave.run(scenario | {"engine": {"kind": "flow", "trials": "off"}})
    assert fluid["sim_time_ps"] == pytest.approx(cycles * 7 * 40 * US, rel=0.1)
    tried = netweave.run(scenario | {"engine": "flow"})
    assert tried["sim_time_ps"] == pytest.approx(cycles * 7 * 40 * US, rel=0.1)


def test_the_flow_engine_lets_detours_move_to_the_circuits_that_have_room(netweave):
    scenario = rotor(12, shift(12), 3, "two_hop", "100MB", slot="40us", dark="4us")
    packets, fluid = (netweave.run(scenario | {"engine": each}) for each in ("packet", "flow"))
    assert fluid["sim_time_ps"] == pytest.approx(packets["sim_time_ps"], rel=0.03)


@pytest.mark.parametrize("racks", [5, 13, 80])
def test_the_flow_engine_spreads_detours_over_all_other_racks(racks):
    scenario = rotor(racks, shift(racks), routing="two_hop", size=10**9, slot="40us", dark="4us")
    result = nw.run(scenario | {"engine": {"kind": "flow", "trials": "off"}})
    circuits = result.table("circuits").join(result.links[["src", "dst", "tx_bytes"]], on="link")
    # Those between neighbours also carry the direct share, or the acknowledgements.
    others = circuits[~((circuits.dst - circuits.src) % racks).isin([1, racks - 1])]
    assert others.tx_bytes.max() == pytest.approx(others.tx_bytes.min(), rel=1e-4)


def test_a_failed_rotor_switch_takes_its_matchings_and_traffic_goes_round(netweave):
    scenario = rotor(8, uniform(8), uplinks=4, size="1MB")
    scenario["faults"] = [{"kind": "optical_port_down", "switch": "all", "port": 1}]
    result = nw.run(scenario)
    assert result.summary["status"] == "complete"
    rows = result.table("circuits").join(result.links.tx_bytes, on="link")
    assert list(rows.tx_bytes == 0) == list(rows.optical_port == 1)
    # Two of the seven matchings are lost, and their pairs take two circuits.
    assert result.summary["packets"]["data_hops"] == 8 * 250 * (5 * 3 + 2 * 4)


def test_a_rotor_is_priced_by_its_ports_and_measured_by_its_mean_rates(netweave):
    scenario = rotor(8, [(0, 1)], uplinks=2, size="1KB")
    free = netweave.run(scenario | {"cost": {"circuit_port_price": 0, "circuit_port_watts": 0}})
    summary = netweave.run(scenario)
    fabric, cost = summary["fabric"], summary["cost"]
    assert (fabric["circuit_ports"], fabric["optics"], fabric["switch_ports"]) == (16, 16, 24)
    assert cost["circuit_switches"] == cost["purchase"] - free["cost"]["purchase"] == 16 * 500
    assert cost["power_w"] - free["cost"]["power_w"] == 16 * 0.5
    assert fabric["bisection_bps"] == pytest.approx(4 * 4 * 100e9 * 89 / 400)


@pytest.mark.parametrize(
    ("circuits", "message"),
    [
        ({"dark": "100us"}, "leaves nothing of a slot of 100us"),
        ({"dark": "98.9us"}, "a packet may need"),
        ({"kind": "slices"}, "needs the topology optical_torus"),
        ({"link": {"medium": "copper"}}, "needs optics"),
    ],
)
def test_circuits_that_cannot_work_are_refused(netweave, circuits, message):
    assert message in netweave.refuses("check", netweave.write(rotor(4, [(0, 1)], **circuits)))


def test_the_latency_budget_has_the_mean_wait_for_a_circuit(netweave):
    path = netweave.write(rotor(4, shift(4), size=1))
    latency = json.loads(netweave("check", path, "--json").stdout)["latency"]
    cycle = 300 * US
    closed = cycle - (90 * US - DELAY)
    assert latency["scheduling_ps"] == pytest.approx(closed / cycle * closed / 2)


@pytest.mark.parametrize("interval", ["10us", "600us"])
def test_diagnose_blames_the_rotation_and_no_cable(netweave, interval):
    scenario = rotor(4, shift(4), size="40MB") | {"telemetry": {"interval": interval}}
    netweave("run", netweave.write(scenario), "-o", "rotor.h5")
    kinds = {
        finding["kind"]
        for finding in json.loads(netweave("diagnose", "rotor.h5", "--json").stdout)["findings"]
    }
    assert "dark_circuit" in kinds
    assert not kinds & {"degraded_link", "link_down", "link_flap", "oversubscription"}
