"""Counts, distances, bisection and cost against closed forms."""

import itertools
import json
import math
import random

import pytest

GBPS = 10**9
RATE = 100 * GBPS


def scenario(topology, **more):
    flows = [{"src": 0, "dst": 1, "size": 1000}]
    return {"topology": topology, "workloads": [{"kind": "flows", "flows": flows}], **more}


def check(netweave, topology, *words, **more):
    path = netweave.write(scenario(topology, **more))
    return json.loads(netweave("check", path, "--json", *words).stdout)


def assert_facts(netweave, topology, **expected):
    fabric = check(netweave, topology)["fabric"]
    assert {key: fabric[key] for key in expected} == pytest.approx(expected)


def leaf_spine(leaves, hosts_per_leaf, spines, **more):
    sizes = {"leaves": leaves, "hosts_per_leaf": hosts_per_leaf, "spines": spines}
    return {"kind": "leaf_spine", **sizes, **more}


@pytest.mark.parametrize("hosts", [2, 7, 200])
def test_star(netweave, hosts):
    assert_facts(
        netweave,
        {"kind": "star", "hosts": hosts},
        hosts=hosts,
        switches=1,
        switch_ports=hosts,
        nic_ports=hosts,
        cables=hosts,
        optics=0,
        diameter=2,
        mean_hops=2,
        bisection_bps=hosts // 2 * RATE,
        bisection_accuracy="exact",
        oversubscription=1,
    )


@pytest.mark.parametrize(
    ("leaves", "down", "spines", "parallel"),
    [(2, 4, 4, 1), (4, 8, 2, 2), (70, 8, 2, 1), (6, 2, 5, 1)],
)
def test_leaf_spine(netweave, leaves, down, spines, parallel):
    hosts, up = leaves * down, spines * parallel
    assert_facts(
        netweave,
        leaf_spine(leaves, down, spines, parallel_links=parallel),
        switches=leaves + spines,
        switch_ports=hosts + 2 * leaves * up,
        copper_cables=hosts,
        optical_cables=leaves * up,
        optics=2 * leaves * up,
        diameter=4,
        mean_hops=(2 * (down - 1) + 4 * (hosts - down)) / (hosts - 1),
        bisection_bps=leaves // 2 * min(up, down) * RATE,
        bisection_accuracy="exact",
        oversubscription=max(1, down / up),
    )


def test_a_halving_that_splits_a_leaf_is_only_a_bound(netweave):
    # One leaf's 2 uplinks, and 2 hosts of the middle leaf.
    assert_facts(
        netweave,
        leaf_spine(3, 4, 2),
        bisection_bps=4 * RATE,
        bisection_accuracy="upper_bound",
        oversubscription=2,
    )


@pytest.mark.parametrize(
    ("k", "thin", "core_thin"), [(4, 1, 1), (6, 1, 1), (16, 1, 1), (8, 2, 1), (8, 2, 4)]
)
def test_fat_tree(netweave, k, thin, core_thin):
    hosts, leaf, pod = k**3 // 4, k // 2, k**2 // 4
    assert_facts(
        netweave,
        {"kind": "fat_tree", "k": k, "oversubscription": thin, "core_oversubscription": core_thin},
        hosts=hosts,
        switches=2 * pod + 2 * pod // thin + pod // thin // core_thin,
        cables=hosts + hosts // thin + hosts // thin // core_thin,
        diameter=6,
        mean_hops=(2 * (leaf - 1) + 4 * (pod - leaf) + 6 * (hosts - pod)) / (hosts - 1),
        hops_accuracy="exact",
        bisection_bps=hosts / 2 / thin / core_thin * RATE,
        bisection_accuracy="exact",
        oversubscription=thin * core_thin,
    )


@pytest.mark.parametrize(("servers", "thin"), [(64, 1), (256, 1), (128, 2), (128, 4)])
@pytest.mark.parametrize(
    ("topology", "nics", "ports"),
    [
        ({"kind": "rail"}, 8, 1),
        ({"kind": "rail", "server": {"nics": 2}}, 2, 1),
        ({"kind": "multi_plane", "planes": 4}, 8, 4),
    ],
)
def test_two_tiers_of_rails(netweave, topology, nics, ports, servers, thin):
    hosts, down, leaf = 8 * servers, servers * nics * ports, 32 * 8 // nics
    assert_facts(
        netweave,
        topology | {"servers": servers, "oversubscription": thin},
        hosts=hosts,
        switches=down / 32 + down / thin / 64,
        nic_ports=down,
        cables=down + down / thin,
        diameter=4,
        mean_hops=(2 * (leaf - 1) + 4 * (hosts - leaf)) / (hosts - 1),
        bisection_bps=down / 2 / thin * RATE,
        bisection_accuracy="exact",
        oversubscription=thin,
    )


@pytest.mark.parametrize("key", ["server.nics", "server.gpus", "rails"])
def test_rails_that_do_not_divide_the_nics_are_blamed_on_the_users_key(netweave, tiny, key):
    path = netweave.write(tiny | {"extends": "gb200-nvl72", "topology": {"servers": 2}})
    change = f"topology.{key}={5 if key == 'rails' else 2}"
    message = netweave.refuses("check", path, "--set", change)
    assert message.startswith(f"error: --set {change}: topology.{key}: ")
    assert "topology.rails" in message


def test_one_unit_of_rails_is_narrowest_between_its_rails(netweave):
    topology = {"kind": "rail", "servers": 32, "oversubscription": 4}
    assert_facts(netweave, topology, bisection_bps=256 / 2 / 4 * RATE)


@pytest.mark.parametrize(("servers", "thin"), [(32, 1), (128, 1), (64, 2)])
def test_three_tiers_of_rails(netweave, servers, thin):
    hosts = 8 * servers
    assert_facts(
        netweave,
        {"kind": "rail", "servers": servers, "radix": 16, "core_oversubscription": thin},
        switches=2 * hosts / 8 + hosts / thin / 16,
        cables=2 * hosts + hosts / thin,
        diameter=6,
        mean_hops=(2 * 7 + 4 * 56 + 6 * (hosts - 64)) / (hosts - 1),
        bisection_bps=hosts / 2 / thin * RATE,
        bisection_accuracy="exact",
        oversubscription=thin,
    )


@pytest.mark.parametrize("servers", [64, 128])
def test_dual_tor(netweave, servers):
    ports = 2 * 8 * servers
    assert_facts(
        netweave,
        {"kind": "dual_tor", "servers": servers},
        switches=ports / 32 + ports / 64,
        cables=2 * ports,
        diameter=4,
        bisection_bps=ports / 2 * RATE,
        bisection_accuracy="exact",
    )


@pytest.mark.parametrize(("servers", "tiers"), [(2, 1), (16, 1), (128, 2)])
def test_rail_only(netweave, servers, tiers):
    hosts = 8 * servers
    along_a_rail = 2 * (servers - 1) if tiers == 1 else 2 * 31 + 4 * (servers - 32)
    assert_facts(
        netweave,
        {"kind": "rail_only", "servers": servers},
        switches=8 if tiers == 1 else hosts / 32 + hosts / 64,
        nic_ports=hosts,
        cables=hosts * tiers,
        diameter=2 * tiers + 2,
        mean_hops=(8 * along_a_rail + 2 * 7 * servers) / (hosts - 1),
        bisection_bps=hosts / 2 * RATE,
    )


def test_scale_up_fabrics_are_not_counted(netweave):
    plain, served = (
        check(netweave, leaf_spine(4, 8, 4, **more)) for more in ({}, {"server": {"gpus": 4}})
    )
    assert (served["fabric"], served["cost"]) == (plain["fabric"], plain["cost"])


@pytest.mark.parametrize("dims", [[8], [4, 8], [6, 10, 4], [24, 24, 24]])
def test_torus(netweave, dims):
    routers = math.prod(dims)
    assert_facts(
        netweave,
        {"kind": "torus", "dims": dims},
        switches=routers,
        cables=routers * (1 + len(dims)),
        diameter=2 + sum(dims) // 2,
        mean_hops=2 + sum(dims) / 4 * routers / (routers - 1),
        hops_accuracy="sampled" if routers > 10_000 else "exact",
        bisection_bps=2 * routers / max(dims) * RATE,
        bisection_accuracy="upper_bound",
        oversubscription=max(dims) / 4,
    )


@pytest.mark.parametrize("dims", [[6], [4, 6], [8, 2, 4]])
def test_hyperx(netweave, dims):
    routers, hosts = math.prod(dims), 4 * math.prod(dims)
    assert_facts(
        netweave,
        {"kind": "hyperx", "dims": dims, "hosts_per_router": 4},
        switches=routers,
        cables=hosts + routers * sum(size - 1 for size in dims) / 2,
        diameter=2 + len(dims),
        mean_hops=2 + sum(1 - 1 / size for size in dims) * hosts / (hosts - 1),
        bisection_bps=routers * min(dims) / 4 * RATE,
    )


@pytest.mark.parametrize(("a", "h"), [(3, 1), (7, 1), (5, 3)])
def test_dragonfly(netweave, a, h):
    groups = a * h + 1
    assert_facts(
        netweave,
        {"kind": "dragonfly", "routers_per_group": a, "global_links": h, "hosts_per_router": 4},
        hosts=4 * a * groups,
        switches=a * groups,
        optical_cables=groups * math.comb(a, 2) + math.comb(groups, 2),
        diameter=5,
        bisection_bps=groups**2 / 4 * RATE,
    )


@pytest.mark.parametrize(("size", "h"), [(3, 1), (7, 1), (5, 3)])
def test_dragonfly_plus(netweave, size, h):
    groups, group = size * h + 1, size**2
    hosts = groups * group
    assert_facts(
        netweave,
        {"kind": "dragonfly_plus", "leaves_per_group": size, "global_links": h},
        hosts=hosts,
        switches=2 * size * groups,
        optical_cables=hosts + math.comb(groups, 2),
        diameter=5,
        mean_hops=(2 * (size - 1) + 4 * (group - size) + 5 * (hosts - group)) / (hosts - 1),
        bisection_bps=groups**2 / 4 * RATE,
    )


@pytest.mark.parametrize("k", [6, 10, 14])
def test_fat_tree_pods(netweave, k):
    half, pods = k // 2, k // 2 + 1
    assert_facts(
        netweave,
        {"kind": "fat_tree_pods", "k": k},
        hosts=pods * half**2,
        switches=pods * k,
        optical_cables=pods * half**2 + half * math.comb(pods, 2),
        diameter=5,
        bisection_bps=half * pods**2 / 4 * RATE,
    )


def host_distances(links, source):
    distance, queue = {source: 0}, [source]
    for node in queue:
        if node == source or node.startswith("switch"):
            for other in [b for pair in links for a, b in (pair, pair[::-1]) if a == node]:
                if other not in distance:
                    distance[other] = distance[node] + 1
                    queue.append(other)
    return [hops for node, hops in distance.items() if node.startswith("host") and hops]


@pytest.mark.parametrize("seed", range(25))
def test_random_graphs_agree_with_brute_force(netweave, seed):
    draw = random.Random(seed)
    hosts = [f"host{i}" for i in range(6)]
    switches = [f"switch{i}" for i in range(draw.randint(1, 4))]
    links = [[host, switches[0] if host < "host2" else draw.choice(switches)] for host in hosts]
    links += [draw.sample(hosts + 3 * switches, 2) for _ in range(draw.randint(0, 8))]
    links = [pair for pair in links if pair[0] != pair[1]]
    topology = {"kind": "graph", "hosts": 6, "switches": len(switches), "links": links}
    fabric = check(netweave, topology)["fabric"]

    hops = [one for host in hosts for one in host_distances(links, host)]
    assert fabric["diameter"] == max(hops)
    assert fabric["mean_hops"] == pytest.approx(sum(hops) / len(hops))
    assert fabric["connected_share"] == pytest.approx(len(hops) / 30)

    def narrowest(half):
        sides = (
            {*half, *some}
            for count in range(len(switches) + 1)
            for some in itertools.combinations(switches, count)
        )
        return RATE * min(sum((a in side) != (b in side) for a, b in links) for side in sides)

    assert fabric["bisection_bps"] == narrowest(hosts[:3])
    if fabric["bisection_accuracy"] == "exact":
        assert fabric["bisection_bps"] == min(map(narrowest, itertools.combinations(hosts, 3)))


def test_cost_adds_up_from_the_catalogue(netweave):
    topology = leaf_spine(2, 4, 2, link={"rate": "400Gbps", "length": "2m"})
    topology["uplink"] = {"length": "30m", "medium": "lpo"}
    prices = {
        "years": 3,
        "price_per_kwh": 0.2,
        "pue": 1.5,
        "maintenance": 0.1,
        "fibre_price": 5,
        "fibre_price_per_metre": 2,
        "switch_port": {"400Gbps": {"price": 1000, "watts": 20}},
        "nic_port": {"0.4Tbps": {"price": 2000, "watts": 30}},
        "copper": {"400 Gb/s": {"price": 100, "watts": 1}},
        "lpo": {"400Gbps": {"price": 300, "watts": 4}},
    }
    parts = {"switches": 16 * 1000, "nics": 8 * 2000, "cables": 800 + 4 * 65, "optics": 8 * 300}
    purchase, watts = sum(parts.values()), 16 * 20 + 8 * 30 + 8 + 8 * 4
    energy = watts * 1.5 * 24 * 365 * 3 / 1000 * 0.2
    total = 1.3 * purchase + energy
    cost = check(netweave, topology, cost=prices)["cost"]
    assert sum(tier["switches"] for tier in cost.pop("tiers").values()) == parts["switches"]
    assert cost == pytest.approx(
        parts
        | {"purchase": purchase, "power_w": watts, "years": 3, "energy": energy, "total": total}
        | {"maintenance": 0.3 * purchase, "circuit_switches": 0}
        | {"purchase_per_gbps": purchase / 800, "total_per_gbps": total / 800}
    )


@pytest.mark.parametrize(("gbps", "price"), [(25, 25), (150, 200), (3200, 2000)])
def test_unlisted_rates_are_interpolated(netweave, gbps, price):
    listed = {"100Gbps": {"price": 100}, "200Gbps": {"price": 300}, "1600Gbps": {"price": 1000}}
    star = {"kind": "star", "hosts": 2, "link": {"rate": f"{gbps}Gbps"}}
    assert check(netweave, star, cost={"nic_port": listed})["cost"]["nics"] == 2 * price


def test_the_manual_lists_the_built_in_catalogue(netweave, root):
    lines = (root / "docs/fabrics.md").read_text().split("| Price, watts |")[1].splitlines()
    rates = lines[0].replace("|", " ").split()
    for line in lines[2:8]:
        name, *cells = line.strip("| ").split(" | ")
        name = name.split("`")[1]
        medium = "auto" if name.endswith("port") else name
        for rate, cell in zip(rates, cells, strict=True):
            star = {"kind": "star", "hosts": 2, "link": {"rate": rate, "medium": medium}}
            used = check(netweave, star)["derived"][f"cost.{name}.{rate}"]
            assert used.endswith(" at {} and {} W each".format(*cell.split(", ")))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("cost.dsp=400", "entries by rate"),
        ("cost.dsp.price=400", "400Gbps: {price"),
        ("cost.dsp.400G.price=1", "unit of rate"),
        ("cost.dsp.400Gbps.prize=1", "did you mean 'price'"),
        ("cost.dsp.400Gbps.price=-1", "from 0"),
        ("cost.dsp={400Gbps: {price: 1}, 50GB/s: {price: 2}}", "two spellings"),
    ],
)
def test_bad_prices_are_refused(netweave, incast, change, message):
    assert message in netweave.refuses("check", netweave.write(incast), "--set", change)


def test_a_run_reports_the_same_facts_and_expect_bounds_them(netweave):
    topology = leaf_spine(2, 4, 2)
    checked = check(netweave, topology)
    summary = netweave.run(scenario(topology, expect={"fabric.bisection_bps": {"min": "200Gbps"}}))
    assert (summary["fabric"], summary["cost"]) == (checked["fabric"], checked["cost"])
    netweave.run(scenario(topology, expect={"fabric.bisection_bps": {"min": "201Gbps"}}), code=4)
    assert (
        "200 Gb/s each way, oversubscription 2:1" in netweave("run", "scenario.yaml", code=4).stdout
    )


def test_a_rail_whose_servers_fit_one_switch_has_one(netweave):
    scenario = {
        "topology": {"kind": "rail_only", "servers": 16, "radix": 16},
        "workloads": [{"kind": "permutation", "size": 1}],
    }
    tiers = json.loads(netweave("check", netweave.write(scenario), "--json").stdout)["derived"]
    assert tiers["topology.tiers"] == "1"
