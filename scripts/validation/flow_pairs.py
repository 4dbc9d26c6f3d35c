"""Whether both engines pick the same of two designs, by the sum of the jobs' times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from validation import flow_measures as measures
from validation.engine_runs import Engines, Run
from validation.flow_study import Outcome
from validation.random_scenarios import Draw, draw, rival

APART = 1.1


@dataclass
class Pair(Outcome):
    is_apart: bool = False
    agrees: bool = False


def ratio(designs: Sequence[Draw], runs: Sequence[Run]) -> float:
    """The second design's time over the first's."""
    first, second = (sum(measures.job_times(*both)) for both in zip(designs, runs, strict=True))
    return second / first


def measure(engines: Engines, seed: int) -> Pair:
    other, change = rival(seed)
    designs = [draw(seed), other]
    pair = Pair(seed, measures.description(designs[0]) | {"rival": change.replace(" ", "_")})
    packets = [engines.packets(design.scenario) for design in designs]
    if not all(map(pair.accepts_packets, packets)):
        return pair
    truth = ratio(designs, packets)
    pair.cells["packet_ratio"] = f"{truth:.3f}"
    pair.is_apart = max(truth, 1 / truth) > APART
    if pair.is_apart:
        flows = [engines.flow(design.scenario) for design in designs]
        if all(map(pair.accepts_flow, flows)):
            ours = ratio(designs, flows)
            pair.agrees = (ours - 1) * (truth - 1) > 0
            pair.cells |= {
                "flow_ratio": f"{ours:.3f}",
                "winner": "same" if pair.agrees else "OTHER",
            }
    return pair


def report(pairs: Sequence[Pair]) -> Iterator[str]:
    apart = [pair for pair in pairs if pair.is_apart]
    yield f"Pairs that packets put over 10% apart: {measures.count_of(len(apart), len(pairs))}"
    yield f"The same winner: {measures.count_of(sum(pair.agrees for pair in apart), len(apart))}"
    if wrong := [str(pair.seed) for pair in apart if not pair.agrees]:
        yield f"Not the same: seeds {','.join(wrong)}"
