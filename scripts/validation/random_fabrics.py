"""Draws a small fabric: its presets, topology, routing and transport."""

import math
from dataclasses import dataclass, field
from random import Random
from typing import Any

Section = dict[str, Any]
# Each cluster preset with the network that it extends.
CLUSTERS = {
    "dgx-a100-ib": "ib-400g",
    "dgx-h100-ib": "ib-400g",
    "dgx-h100-roce": "roce-400g",
    "gb200-nvl72": "ib-400g",
}
ROCE = ["roce-100g", "roce-400g"]
SPRAYED = ["uec-400g", "htsim-400g", "mrc-like-400g"]
NETWORKS = [*ROCE, *SPRAYED, "ib-400g", "spectrum-x-like-400g", "falcon-like-400g"]
RAILS = ["rail", "rail_only", "dual_tor", "multi_plane"]
GRIDS = ["torus", "hyperx"]
GROUPS = ["dragonfly", "dragonfly_plus", "fat_tree_pods"]
REORDERING = {"adaptive", "flowlet", "valiant", "ugal", "progressive", "pod_adaptive"}


@dataclass
class Shape:
    """A topology, with the facts that jobs and faults need."""

    topology: Section
    hosts: int
    hops: float  # roughly, between two hosts
    gpus: int = 1  # of a server
    has_spare_links: bool = True  # so that a link between switches may fail
    spare_switch: str | None = None
    cables: list[list[str]] = field(default_factory=list)  # two that may be swapped


@dataclass
class Fabric:
    presets: list[str]
    network: str
    gbps: int
    shape: Shape

    @property
    def kind(self) -> str:
        return str(self.shape.topology["kind"])

    @property
    def mtu(self) -> int:
        return 1000 if self.network == "roce-100g" else 4096


def rails(rng: Random, kind: str, gpus: int) -> Shape:
    servers = rng.choice([n for n in (2, 4, 4, 6, 8, 8, 8, 16) if 8 <= n * gpus <= 64])
    lanes = gpus if kind == "rail_only" else rng.choice([gpus, gpus, gpus // 2, 1])
    per_leaf = rng.choice([n for n in (1, 2, 2, 4, 4) if servers % n == 0])
    down, leaves = per_leaf * gpus // lanes, lanes * servers // per_leaf
    ratio = rng.choice([n for n in (1, 1, 2, 4) if n <= down])
    topology: Section = {"kind": kind, "servers": servers, "server": {"gpus": gpus}}
    topology |= {"servers_per_leaf": per_leaf, "oversubscription": ratio}
    if kind == "rail_only":
        return Shape(topology, servers * gpus, 5, gpus, per_leaf < servers and down > ratio)
    radix = max(2 * down, leaves * (2 if kind == "dual_tor" else 1), 8)
    topology |= {"rails": lanes, "radix": radix + radix % 2}
    shape = Shape(topology, servers * gpus, 3.5, gpus, leaves > 1 and down > ratio)
    if kind == "rail" and servers % (2 * per_leaf) == 0 and rng.random() < 0.3:
        topology |= {"tiers": 3, "servers_per_pod": servers // 2}
        topology["core_oversubscription"] = rng.choice([1, 2, 4])
        shape.hops, shape.has_spare_links = 4.5, False
    elif shape.has_spare_links and leaves * down // ratio > radix:
        shape.spare_switch = "spine0"
    if kind == "rail" and lanes == gpus:
        shape.cables = [["host0", "leaf0"], ["host1", "leaf1"]]
    return shape


def leaf_spine(rng: Random) -> Shape:
    leaves, down = rng.choice([2, 4, 4, 6, 8]), rng.choice([4, 8])
    spines = down // rng.choice([1, 2, 2, 4])
    topology = {"kind": "leaf_spine", "leaves": leaves, "hosts_per_leaf": down, "spines": spines}
    cables = [["host0", "leaf0"], [f"host{down + 1}", "leaf1"]]
    spare = "spine0" if spines > 1 else None
    return Shape(topology, leaves * down, 3.3, 1, spines > 1, spare, cables)


def fat_tree(rng: Random) -> Shape:
    k, ratio = rng.choice([4, 6]), rng.choice([None, "oversubscription", "core_oversubscription"])
    topology = {"kind": "fat_tree", "k": k} | ({ratio: k // 2} if ratio else {})
    cables = [["host0", "leaf0"], [f"host{k}", "leaf2"]]
    has_spares = ratio != "oversubscription"
    return Shape(topology, k**3 // 4, 4.5, 1, has_spares, "spine0" if has_spares else None, cables)


def graph(rng: Random) -> Shape:
    """Two tiers whose leaves have unequal numbers of hosts and uplinks."""
    counts = [rng.choice([4, 6, 8]) for _ in range(rng.choice([2, 3, 4]))]
    homes = [leaf for leaf, count in enumerate(counts) for _ in range(count)]
    links: list[Any] = [[f"host{host}", f"leaf{leaf}"] for host, leaf in enumerate(homes)]
    links += [
        {"between": [f"leaf{leaf}", f"spine{spine}"], "count": rng.choice([1, 2, 3])}
        for leaf in range(len(counts))
        for spine in range(2)
    ]
    switches = {"leaf": len(counts), "spine": 2}
    topology = {"kind": "graph", "hosts": len(homes), "switches": switches, "links": links}
    return Shape(topology, len(homes), 3.3, spare_switch="spine0")


def direct(rng: Random, kind: str) -> Shape:
    topology: Section = {"kind": kind}
    if kind in GRIDS:
        dims, each = rng.choice([[4, 2], [4, 4], [3, 4], [2, 2, 2]]), rng.choice([1, 2, 4])
        topology |= {"dims": dims, "hosts_per_router": each}
        return Shape(topology, math.prod(dims) * each, 3.5)
    groups = rng.choice([3, 4, 5])
    if kind == "dragonfly":
        each = rng.choice([1, 2, 3])
        topology |= {"routers_per_group": 4, "hosts_per_router": each, "groups": groups}
        return Shape(topology, 4 * each * groups, 4.5)
    if kind == "dragonfly_plus":
        each = rng.choice([2, 4])
        topology |= {"leaves_per_group": 2, "hosts_per_leaf": each, "groups": groups}
        return Shape(topology, 2 * each * groups, 4.5)
    k = rng.choice([4, 6])
    topology |= {"k": k, "pods": k // 2 + 1}
    return Shape(topology, (k // 2 + 1) * k * k // 4, 4.5)


def draw_shape(rng: Random) -> Shape:
    kinds = ["star", "graph", *GRIDS, *GROUPS, *["leaf_spine"] * 5, *["fat_tree"] * 3, "rail"]
    kind = rng.choice(kinds)
    if kind == "star":
        hosts = rng.choice([8, 16, 24, 32])
        return Shape({"kind": kind, "hosts": hosts}, hosts, 2, has_spare_links=False)
    if kind == "rail":
        return rails(rng, kind, 4)
    if kind in GRIDS + GROUPS:
        return direct(rng, kind)
    return {"graph": graph, "leaf_spine": leaf_spine, "fat_tree": fat_tree}[kind](rng)


def draw_fabric(rng: Random) -> Fabric:
    network = rng.choice([*NETWORKS, "roce-400g"])
    if rng.random() < 0.55:
        return Fabric([network], network, 100 if network == "roce-100g" else 400, draw_shape(rng))
    cluster = rng.choice([*CLUSTERS, "dgx-h100-roce"])
    # A rack of 72 is too large here, so its preset gets smaller servers.
    gpus = rng.choice([8, 16]) if cluster == "gb200-nvl72" else 8
    shape = rails(rng, rng.choice([*RAILS, "rail", "rail"]), gpus)
    if rng.random() < 0.3:
        return Fabric([cluster, network], network, 100 if network == "roce-100g" else 400, shape)
    return Fabric([cluster], CLUSTERS[cluster], 200 if cluster == "dgx-a100-ib" else 400, shape)


def routings(kind: str) -> list[str]:
    """Those that fit a kind of topology."""
    if kind in GRIDS:
        return ["dimension_order", "adaptive", "shortest"]
    if kind == "fat_tree_pods":
        return ["pod_adaptive", "minimal"]
    if kind in GROUPS:
        return ["minimal", "valiant", "ugal", "progressive"]
    return ["ecmp", "weighted_ecmp", "flowlet", "adaptive"]


def set_routing(scenario: Section, network: str, routing: str) -> None:
    scenario.setdefault("switch", {})["routing"] = routing
    if routing in REORDERING and network in ROCE:
        recovery = {"kind": "selective", "loss_detection": "timer"}
        scenario.setdefault("transport", {})["recovery"] = recovery


def draw_controls(rng: Random, fabric: Fabric, scenario: Section) -> None:
    """Now and then replace the presets' routing, congestion control or choice of paths."""
    if fabric.kind in GRIDS + GROUPS or rng.random() < 0.3:
        set_routing(scenario, fabric.network, rng.choice(routings(fabric.kind)))
    controls: list[str] = []
    paths: list[str] = []
    if fabric.network in ROCE:
        controls, paths = ["dcqcn_paper", "dctcp", "hpcc", "timely", "none", "fixed"], ["qps"]
    elif fabric.network in SPRAYED:
        controls, paths = ["rccc", "nscc_rccc", "swift"], ["reps", "bitmap", "mixed", "single"]
    for key, choices, chance in (("cc", controls, 0.45), ("paths", paths, 0.25)):
        if choices and rng.random() < chance:
            scenario.setdefault("transport", {})[key] = rng.choice(choices)
