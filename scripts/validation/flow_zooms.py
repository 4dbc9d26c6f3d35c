"""A zoom's queues, pauses and marks beside the same span of a packet run."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import h5py

from validation import flow_measures as measures
from validation.engine_runs import Engines
from validation.flow_study import Outcome
from validation.random_fabrics import ROCE, Section
from validation.random_scenarios import draw

US = 1_000_000  # ps
ROWS = 20
SPANS = (2000 * US, 1000 * US, 400 * US, 200 * US)
CONGESTED_BYTES = 64_000  # the least peak queue of a span that counts
PAUSING = [*ROCE, "spectrum-x-like-400g"]
FIGURES = ("peak_queue", "mean_queue", "paused_ps", "marks")


@dataclass
class Zoom(Outcome):
    errors: dict[str, float] = field(default_factory=dict)


def read_span(start: int, end: int, result: Path) -> dict[str, float]:
    """The fabric's figures, or none if a row of the span is unknown."""
    with h5py.File(result) as file:
        telemetry = file["telemetry"]
        starts, ends = telemetry["start_ps"][:], telemetry["time_ps"][:]
        # An idle time is one long row, which may reach beyond the span.
        lengths = ends.clip(start, end) - starts.clip(start, end)
        links = file["links/scale_up"][:][telemetry["link"][:]] == 0
        queues, paused, marks = (
            telemetry[name][:][lengths > 0][:, links]
            for name in ("max_queue_bytes", "paused_ps", "ecn_marks")
        )
    if queues.size == 0 or min(queues.min(), paused.min(), marks.min()) < 0:
        return {}
    mean = (queues.max(axis=1) * (lengths[lengths > 0] / (end - start))).sum()
    figures = (queues.max(), mean, paused.sum(), marks.sum())
    return dict(zip(FIGURES, map(float, figures), strict=True))


def zoomed(engines: Engines, seed: int) -> tuple[Section, int, int] | str:
    """The scenario with telemetry, and a span in the middle of its run; or why it has none."""
    design = draw(seed)
    scenario = design.scenario
    # The presets' buffers are so deep that they hardly ever pause, so most of them are cut down.
    if design.fabric.network in PAUSING and seed % 3:
        scenario.setdefault("switch", {})["threshold"] = {"kind": "static", "limit": "100KB"}
    whole = engines.packets(scenario)
    if not whole.is_complete:
        return f"packets {whole.problem}"
    if whole.summary["links"]["max_queue_bytes"] < CONGESTED_BYTES:
        return "not congested"
    time = whole.summary["sim_time_ps"]
    span = next((span for span in SPANS if 3 * span <= time), None)
    if span is None:
        return "too short"
    interval = span // ROWS
    start = (time - span) // 2 // interval * interval
    return scenario | {"telemetry": {"interval": f"{interval}ps"}}, start, start + span


def engine_of(start: int, end: int) -> str:
    return f"{{kind: flow, zoom: {{from: {start // US}us, until: {end // US}us}}}}"


def measure(engines: Engines, seed: int) -> Zoom:
    zoom = Zoom(seed, measures.description(draw(seed)))
    chosen = zoomed(engines, seed)
    if isinstance(chosen, str):
        zoom.left_out = chosen
        return zoom
    scenario, start, end = chosen
    zoom.cells["span_us"] = f"{start // US}-{end // US}"
    read = partial(read_span, start, end)
    # Packets need not run far beyond the span. Its end also makes the cache's key depend on it.
    packets = engines.packets(scenario | {"stop": {"time": f"{end + (end - start) // 2}ps"}}, read)
    if packets.status != "time_limit" and not zoom.accepts_packets(packets):
        return zoom
    if packets.figures.get("peak_queue", 0) < CONGESTED_BYTES:
        zoom.left_out = "not congested in the span"
        return zoom
    flow = engines.flow(scenario, engine_of(start, end), read)
    if zoom.accepts_flow(flow) and not flow.figures:
        zoom.failure = "the span's telemetry is missing or holds -1"
    for name, truth in packets.figures.items():
        ours = flow.figures.get(name, math.inf if truth else 0)
        zoom.cells[name] = f"{ours:.4g}/{truth:.4g}"
        # A figure that is 0 in both is no evidence.
        if ours or truth:
            zoom.errors[name] = ours / truth - 1 if truth and not zoom.failure else math.inf
    return zoom


def report(zooms: Sequence[Zoom]) -> Iterator[str]:
    for name in FIGURES:
        errors = [zoom.errors[name] for zoom in zooms if name in zoom.errors]
        yield f"{name}: {measures.spread(errors, 0.2)}"
    worst = [max(map(abs, zoom.errors.values())) for zoom in zooms]
    yield f"A zoom's worst figure: {measures.spread(worst, 0.2)}"
