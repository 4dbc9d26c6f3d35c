"""Draws a fault that leaves every host reachable."""

from random import Random

from validation.random_fabrics import GRIDS, GROUPS, Fabric, Section

OUTAGES = ("link_down", "link_flap", "switch_down")
LOSSES = ("loss", "bit_errors")


def duration(seconds: float) -> str:
    return f"{max(1, round(seconds * 1e9))}ns"


def draw_fault(rng: Random, fabric: Fabric, host: int, seconds: float, computes: bool) -> Section:
    """`host` is one that a job uses, and `seconds` roughly how long the run lasts."""
    shape = fabric.shape
    kinds = ["degrade", "degrade", "slow_nic", *LOSSES]
    kinds += ["slow_gpu"] * 2 * computes + ["swapped_cables"] * 3 * bool(shape.cables)
    kinds += ["link_down", "link_down", "link_down", "link_flap"] * shape.has_spare_links
    kinds += ["switch_down"] * 3 * bool(shape.spare_switch)
    kind = rng.choice(kinds)
    fault: Section = {"kind": kind}
    if kind == "swapped_cables":
        return fault | {"link": shape.cables[0], "with": shape.cables[1]}
    if kind in ("slow_gpu", "slow_nic"):
        fault["host"] = f"host{host}"
    elif kind == "switch_down":
        fault["switch"] = shape.spare_switch
    else:
        is_inside = kind in OUTAGES or (shape.has_spare_links and rng.random() < 0.7)
        fault |= {"link": "random", "among": "switches" if is_inside else "hosts"}
    if kind in ("degrade", "slow_nic"):
        fault["rate"] = f"{fabric.gbps * rng.choice([0.125, 0.25, 0.5]):g}Gbps"
    elif kind == "slow_gpu":
        fault["factor"] = rng.choice([1.2, 1.5, 3])
    elif kind == "loss":
        fault["probability"] = rng.choice([1e-4, 1e-3, 5e-3])
    elif kind == "bit_errors":
        fault["bit_error_rate"] = rng.choice([1e-9, 1e-8, 1e-7])
    elif kind == "link_flap":
        fault |= {"down": duration(seconds / 20), "up": duration(seconds / 6), "flaps": 3}
    if kind == "link_flap" or rng.random() < 0.5:
        at = seconds * rng.uniform(0.1, 0.6)
        fault["at"] = duration(at)
        if kind != "link_flap" and rng.random() < 0.4:
            fault["until"] = duration(at + seconds * rng.uniform(0.2, 0.5))
    return fault


def add_fault(rng: Random, fabric: Fabric, scenario: Section, fault: Section) -> None:
    """Runs last milliseconds, so recovery is made quick enough not to be all that they show."""
    scenario["faults"] = [fault]
    if fault["kind"] in OUTAGES + LOSSES:
        scenario.setdefault("transport", {})["rto"] = rng.choice(["500us", "1ms"])
        scenario["transport"]["retries"] = 30
    if fault["kind"] in OUTAGES:
        slowest = ["100us"] if fabric.kind in GRIDS + GROUPS else ["200us", "1ms"]
        scenario["reconvergence"] = {"local": "50us", "global": rng.choice(slowest)}
