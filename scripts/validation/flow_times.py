"""The error of the jobs' times, and whether the stated error covers it."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from validation import flow_measures as measures
from validation.engine_runs import Engines
from validation.flow_study import Outcome
from validation.random_scenarios import Draw, draw


@dataclass
class Times(Outcome):
    design: Draw = field(kw_only=True)
    share: float = 0
    errors: list[float] = field(default_factory=list)
    stated: float | None = None
    seconds: tuple[float, float] = (0, 0)  # with packets and with flows

    @property
    def error(self) -> float:
        return max(self.errors, key=abs)


def measure(engines: Engines, seed: int) -> Times:
    design = draw(seed)
    times = Times(seed, measures.description(design), design=design)
    packets = engines.packets(design.scenario)
    if not times.accepts_packets(packets):
        return times
    truths = measures.job_times(design, packets)
    times.share = measures.communication_share(design, packets)
    times.cells["communication"] = f"{times.share:.0%}"
    times.cells["packet_ms"] = ",".join(f"{truth / 1e9:.4g}" for truth in truths)
    flow = engines.flow(design.scenario)
    times.seconds = packets.seconds, flow.seconds
    times.errors = [math.inf] * len(truths)
    if times.accepts_flow(flow):
        ours = measures.job_times(design, flow)
        times.errors = [time / truth - 1 for time, truth in zip(ours, truths, strict=True)]
        times.stated = (flow.summary.get("engine") or {}).get("checked_error")
        times.cells["errors"] = ",".join(f"{error:+.2%}" for error in times.errors)
        times.cells["checked_error"] = "null" if times.stated is None else f"{times.stated:.2%}"
    times.cells |= {"packet_s": f"{packets.seconds:.2f}", "flow_s": f"{flow.seconds:.2f}"}
    return times


def coverage(cases: Sequence[Times]) -> str:
    """A run that states no error covers nothing."""
    covered = sum(case.stated is not None and abs(case.error) <= case.stated for case in cases)
    stated = [case.stated for case in cases if case.stated is not None]
    median = f"median {statistics.median(stated):.2%}" if stated else "never stated"
    return f"covers {measures.count_of(covered, len(cases))}, {median}"


SPLITS: dict[str, Callable[[Times], str]] = {
    "transport": lambda case: case.design.fabric.network,
    "control": lambda case: case.cells["cc"],
    "number of jobs": lambda case: str(len(case.errors)),
    "fault": lambda case: case.cells["faults"].removesuffix("@mid") or "none",
    "communication": lambda case: "over 30%" if case.share > 0.3 else "up to 30%",
}


def report(cases: Sequence[Times]) -> Iterator[str]:
    heavy = sum(case.share > 0.3 for case in cases)
    yield f"Communication over 30% of the time: {measures.count_of(heavy, len(cases))}"
    yield f"Scenarios, by their worst job: {measures.spread([case.error for case in cases], 0.1)}"
    yield f"All jobs: {measures.spread([e for case in cases for e in case.errors], 0.1)}"
    yield f"checked_error: {coverage(cases)}"
    ran = sorted((case for case in cases if not case.failure), key=lambda case: -abs(case.error))
    yield "Worst that ran: " + ", ".join(f"seed {case.seed} {case.error:+.1%}" for case in ran[:10])
    for index, name in enumerate(("Packet", "Flow")):
        seconds = [case.seconds[index] for case in cases]
        mean = statistics.fmean(seconds)
        yield f"{name} runs: mean {mean:.2f} s, from {min(seconds):.2f} to {max(seconds):.2f}"
    for title, key in SPLITS.items():
        yield f"\nBy {title}:"
        for name in sorted({key(case) for case in cases}):
            group = [case for case in cases if key(case) == name]
            errors = measures.spread([case.error for case in group], 0.1)
            yield f"  {name:21}{errors}; checked_error {coverage(group)}"
