"""Draws whole scenarios. Each is a function of its seed alone, and no program is asked."""

import copy
import math
from dataclasses import dataclass
from random import Random

from validation import random_fabrics as fabrics
from validation.random_fabrics import Fabric, Section
from validation.random_faults import add_fault, draw_fault, duration
from validation.random_jobs import KINDS, SECONDS_A_HOP, Work

CPU_SECONDS = 1.1  # what a scenario is meant to cost with packets
SIZES = (30e3, 400e6)
MOST_ITERATIONS = 1000
BACKGROUND = ("poisson", "permutation", "incast")


@dataclass
class Draw:
    scenario: Section
    fabric: Fabric
    works: list[Work]  # one for each job; the jobs are the first workloads


def split_hosts(rng: Random, fabric: Fabric) -> list[int]:
    """Each job's ranks: whole servers, of which it has at least two."""
    unit = max(fabric.shape.gpus, 2)
    units = fabric.shape.hosts // unit
    jobs = min(rng.choice([1, 1, 2, 2, 3]), units // 2)
    shares = [2] * jobs
    for _ in range(units - 2 * jobs):
        shares[rng.randrange(jobs)] += 1
    # Most jobs of real clusters have a power of two.
    return [unit * (n if rng.random() < 0.4 else 2 ** int(math.log2(n))) for n in shares]


def draw_job(rng: Random, fabric: Fabric, ranks: int, budget: float) -> tuple[Section, Work]:
    """A job whose size is halved until two iterations fit the budget."""
    kind = rng.choices(list(KINDS), list(KINDS.values()))[0]
    size, seed = math.exp(rng.uniform(*map(math.log, SIZES))), rng.getrandbits(64)
    while True:
        work = Work(fabric, ranks)
        job = kind(Random(seed), work, 1024 * round(size / 1024))
        if 2 * work.cpu_seconds <= budget or size < 2 * SIZES[0]:
            return job, work
        size /= 2


def repeat(jobs: list[Section], works: list[Work], budget: float) -> float:
    """Give the jobs iterations that fill the budget and last about as long; return how long."""
    counts = [2] * len(jobs)
    left = budget - sum(2 * work.cpu_seconds for work in works)
    while fits := [
        i for i, work in enumerate(works) if work.cpu_seconds < left and counts[i] < MOST_ITERATIONS
    ]:
        shortest = min(fits, key=lambda i: counts[i] * works[i].seconds)
        counts[shortest] += 1
        left -= works[shortest].cpu_seconds
    for job, count in zip(jobs, counts, strict=True):
        if job["kind"] == "inference":
            job["requests"] = count * job["prefill"]["instances"]
        else:
            job["iterations"] = count
    return min(count * work.seconds for count, work in zip(counts, works, strict=True))


def placements(fabric: Fabric) -> list[str]:
    return ["packed", "spread", "random", "explicit"] + ["rail_aligned"] * (fabric.shape.gpus > 1)


def place(rng: Random, draw: Draw, placement: str) -> None:
    """An explicit placement shuffles the servers, and leaves each whole."""
    gpus = draw.fabric.shape.gpus
    servers = list(range(draw.fabric.shape.hosts // gpus))
    rng.shuffle(servers)
    hosts = [server * gpus + gpu for server in servers for gpu in range(gpus)]
    for job, work in zip(draw.scenario["workloads"], draw.works, strict=False):
        job["placement"] = placement
        job.pop("hosts", None)
        if placement == "explicit":
            job["hosts"], hosts = hosts[: work.ranks], hosts[work.ranks :]


def draw_background(rng: Random, fabric: Fabric, seconds: float, budget: float) -> Section:
    kind, hosts = rng.choice([*BACKGROUND, "poisson"]), fabric.shape.hosts
    total = budget / SECONDS_A_HOP / fabric.shape.hops * fabric.mtu
    flows: Section = {"kind": kind, "start": duration(seconds * rng.uniform(0, 0.4))}
    if kind == "poisson":
        load = rng.choice([0.1, 0.2, 0.4])
        span = min(seconds, total / (load * hosts * fabric.gbps * 1e9 / 8))
        sizes = [["20KB", 0], ["200KB", 60], ["4MB", 100]]
        return flows | {"load": load, "sizes": sizes, "duration": duration(span)}
    if kind == "incast":
        return flows | {"senders": 7, "size": f"{min(total / 7, 20e6):.0f}B"}
    return flows | {"size": f"{total / hosts:.0f}B"}


def disturb(rng: Random, job: Section, work: Work, seconds: float, is_first: bool) -> None:
    if job["kind"] != "collective" and rng.random() < 0.4:
        job["jitter"] = rng.choice([0.02, 0.05, 0.2])
    if job["kind"] != "collective" and rng.random() < 0.15:
        job["stragglers"] = [{"rank": rng.randrange(work.ranks), "factor": rng.choice([1.3, 2])}]
    if rng.random() < 0.15:
        job["start_jitter"] = duration(work.seconds / 2)
    if not is_first and rng.random() < 0.5:
        job["start"] = duration(seconds * rng.uniform(0, 0.3))


def draw(seed: int) -> Draw:
    rng = Random(seed)
    fabric = fabrics.draw_fabric(rng)
    scenario: Section = {"extends": fabric.presets, "seed": seed + 1}
    scenario["topology"] = fabric.shape.topology
    fabrics.draw_controls(rng, fabric, scenario)
    has_background = rng.random() < 0.15
    budget = CPU_SECONDS * (0.75 if has_background else 1)
    ranks = split_hosts(rng, fabric)
    drawn = [draw_job(rng, fabric, each, budget / len(ranks)) for each in ranks]
    jobs, works = [job for job, _ in drawn], [work for _, work in drawn]
    seconds = repeat(jobs, works, budget)
    for job, work in drawn:
        disturb(rng, job, work, seconds, job is jobs[0])
    scenario["workloads"] = workloads = list(jobs)
    result = Draw(scenario, fabric, works)
    place(rng, result, rng.choice(placements(fabric)))
    if has_background:
        workloads.append(draw_background(rng, fabric, seconds, CPU_SECONDS - budget))
    # A direct network needs the spare classes as virtual channels.
    is_direct = fabric.kind in fabrics.GRIDS + fabrics.GROUPS
    if len(workloads) > 1 and not is_direct and rng.random() < 0.35:
        workloads[-1]["class"] = 4
        schedulers = [{}, {"strict": [4, 7]}, {"weights": [1, 1, 1, 3, 1, 1, 1, 1]}]
        scenario.setdefault("switch", {})["scheduler"] = rng.choice(schedulers)
    if rng.random() < 1 / 3:
        host = rng.choice(jobs[0].get("hosts", range(ranks[0])))
        computes = any(job["kind"] != "collective" for job in jobs)
        add_fault(rng, fabric, scenario, draw_fault(rng, fabric, host, seconds, computes))
    return result


def other_oversubscription(rng: Random, design: Draw) -> str:
    """The uplinks' rate changes and their number stays, so that faults still find their places."""
    rate = f"{design.fabric.gbps * rng.choice([0.25, 0.5, 2]):g}Gbps"
    design.scenario["topology"]["uplink"] = {"rate": rate}
    return f"uplinks of {rate}"


def other_rate(rng: Random, design: Draw) -> str:
    rate = f"{design.fabric.gbps * rng.choice([0.5, 2]):g}Gbps"
    design.scenario["topology"]["link"] = {"rate": rate}
    return f"links of {rate}"


def other_routing(rng: Random, design: Draw) -> str:
    is_adaptive = design.fabric.network in ("ib-400g", "spectrum-x-like-400g")
    now = design.scenario.get("switch", {}).get("routing", "adaptive" if is_adaptive else "ecmp")
    routing = rng.choice([name for name in fabrics.routings(design.fabric.kind) if name != now])
    fabrics.set_routing(design.scenario, design.fabric.network, routing)
    return f"routing {routing}"


def other_transport(rng: Random, design: Draw) -> str:
    """Another network preset at the same rate. The small packets of roce-100g would cost more."""
    scenario, fabric = design.scenario, design.fabric
    network = rng.choice([n for n in fabrics.NETWORKS if n not in (fabric.network, "roce-100g")])
    scenario["extends"] = [*(name for name in fabric.presets if name in fabrics.CLUSTERS), network]
    scenario["topology"]["link"] = {"rate": f"{fabric.gbps}Gbps"}
    for key in ("cc", "paths", "recovery"):
        scenario.get("transport", {}).pop(key, None)
    if routing := scenario.get("switch", {}).get("routing"):
        fabrics.set_routing(scenario, network, routing)
    return network


def other_placement(rng: Random, design: Draw) -> str:
    is_packed = design.scenario["workloads"][0]["placement"] in ("packed", "rail_aligned")
    placement = rng.choice(["spread", "random", "explicit"]) if is_packed else "packed"
    place(rng, design, placement)
    return f"placement {placement}"


def rival(seed: int) -> tuple[Draw, str]:
    """A second design for a seed's workloads, and what differs."""
    rng, design = Random(f"rival {seed}"), copy.deepcopy(draw(seed))
    changes = [other_rate]
    if all(job.get("algorithm") != "sharp" for job in design.scenario["workloads"]):
        changes.append(other_transport)
    if design.fabric.kind != "star":
        changes += [other_routing, other_placement]
    if design.fabric.kind not in ("star", "graph"):
        changes.append(other_oversubscription)
    return design, rng.choice(changes)(rng, design)
