"""Which of a result's rows go on which track."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from netweave.errors import InputError
from netweave.perfetto.trace import Slice, Trace, Track
from netweave.result import Result
from netweave.tables import reading

CELLS_AT_ONCE = 4_000_000


class Tracks:
    def __init__(self, result: Result, trace: Trace, ranks: Sequence[range] | None) -> None:
        self.result, self.trace, self.ranks = result, trace, ranks
        self.names = list(result.nodes["name"])
        self.ends = result.links[["src", "dst", "port"]].to_numpy()
        self.by_rank = {
            name: result.table(name) for name in ("ranks", "timeline") if name in result.tables
        }

    def wanted(self, numbers: pd.Series) -> pd.Series:
        keep = pd.Series(self.ranks is None, numbers.index)
        for some in self.ranks or []:
            keep |= numbers.between(some.start, some.stop - 1)
        return keep

    def slices(self, rows: pd.DataFrame, names: Any, details: Sequence[str]) -> Iterator[Slice]:
        """What never finished lasts to the end of the run."""
        rows = rows.assign(shown_name=names)[rows["start_ps"].between(0, self.trace.end_ps)]
        for row in rows.to_dict("records"):
            done = row["finish_ps"] >= 0
            end = row["finish_ps"] if done else self.result.summary["sim_time_ps"]
            name = row["shown_name"] + " (unfinished)" * (not done)
            known = {key: row[key] for key in details if row.get(key) is not None}
            yield Slice(row["start_ps"], end, name, known)

    def job(self, workload: int) -> set[int]:
        """Gives the hosts of the chosen ranks."""
        result, trace = self.result, self.trace
        job = (str(result.workloads["name"][workload]),)
        steps, calls, flows = (
            table[table["workload"] == workload]
            for table in (result.steps, result.collectives, result.flows)
        )
        hosts = self.rank_tracks(job, workload)
        if hosts is None:
            ends = pd.concat([flows["src"], flows["dst"]])
            hosts = set(ends[self.wanted(ends)])
        if not hosts:
            return hosts
        trace.slices(
            (*job, "steps"), self.slices(steps, [f"step {n}" for n in range(len(steps))], [])
        )
        details = ["bytes", "ranks", "algorithm", "protocol", "channels"]
        trace.slices((*job, "collectives"), self.slices(calls, calls["op"].astype(str), details))

        flows = flows[flows["src"].isin(hosts) | flows["dst"].isin(hosts)].assign(
            flow=lambda of: of.index
        )
        for src, sent in flows.groupby("src"):
            names = [f"to {self.names[dst]}" for dst in sent["dst"]]
            details = ["flow", "bytes", "status", "retransmitted", "timeouts"]
            trace.slices(
                (*job, "flows", self.names[int(str(src))]), self.slices(sent, names, details)
            )
        for flow, samples in result.probes[result.probes["flow"].isin(flows.index)].groupby("flow"):
            for name, unit in (("rate_bps", "bit/s"), ("window_bytes", "B"), ("rtt_ps", "ps")):
                known = samples[samples[name] >= 0]
                track = (*job, "probes", f"flow {flow}", name.rpartition("_")[0])
                trace.counter(track, unit, known["time_ps"].to_numpy(), known[name].to_numpy())
        return hosts

    def rank_tracks(self, job: Track, workload: int) -> set[int] | None:
        """Gives the hosts of the chosen ranks, or None for a workload that has no ranks."""
        own = {name: rows[rows["workload"] == workload] for name, rows in self.by_rank.items()}
        if not any(map(len, own.values())):
            return None
        hosts = set()
        for table, rows in own.items():
            for _, spans in rows[self.wanted(rows["rank"])].groupby("rank"):
                rank, host = spans[["rank", "host"]].iloc[0]
                hosts.add(host)
                track = (*job, f"rank {rank} on {self.names[host]}")
                if table == "ranks":
                    names = "step " + spans["step"].astype(str)
                    self.trace.slices(
                        (*track, "steps"), self.slices(spans, names, ["compute_ps", "wait_ps"])
                    )
                    continue
                for stream, tasks in spans.groupby("stream"):
                    title = "tasks" if stream == -1 else f"stream {stream}"
                    details = ["kind", "parallelism", "bytes", "step"]
                    self.trace.slices((*track, title), self.slices(tasks, tasks["name"], details))
        return hosts

    def link_track(self, link: int) -> Track:
        src, dst, port = self.ends[link]
        return ("links", self.names[src], f"port {port} to {self.names[dst]}")

    def counters(self, links: set[int]) -> None:
        of_packets = {("queue", "B"): "max_queue_bytes", ("drops", "packets"): "drops"}
        rate = {("rate", "Gb/s"): "tx_bytes"}
        if self.result.engine != "flow":
            self.counters_over(links, rate | of_packets)
            return
        self.counters_over(links, rate)
        if zoom := self.result.zoom_ps:
            self.trace.slices(("zoom",), [Slice(*zoom, "packets")])
            # A counter cannot have a gap, so its name says where it holds.
            named = {(f"{name} in the zoom", unit): of for (name, unit), of in of_packets.items()}
            zoomed = np.flatnonzero(self.result.links["drops"].notna())
            self.counters_over(links & set(zoomed.tolist()), named, zoom)

    def counters_over(
        self,
        links: set[int],
        arrays: dict[tuple[str, str], str],
        span: tuple[int, int] | None = None,
    ) -> None:
        """`arrays` has the telemetry's name for each track and unit."""
        with reading(self.result.path, "a result with whole telemetry") as file:
            series = file["telemetry"]
            starts, ends, columns = (series[name][()] for name in ("start_ps", "time_ps", "link"))
            is_shown = (ends > self.trace.begin_ps) & (starts <= self.trace.end_ps)
            if span:
                is_shown &= (starts >= span[0]) & (ends <= span[1])
            rows = np.flatnonzero(is_shown)
            if not rows.size:
                return
            times = np.append(starts[rows], ends[rows[-1]])
            lengths = np.maximum(np.diff(times), 1)[:, None]
            step = max(1, CELLS_AT_ONCE // len(rows))
            for first in range(0, len(columns), step):
                block = np.s_[rows[0] : rows[-1] + 1, first : first + step]
                kinds = {
                    kind: series[of][block] * 8e3 / lengths
                    if of == "tx_bytes"
                    else series[of][block]
                    for kind, of in arrays.items()
                }
                for index, link in enumerate(columns[first : first + step]):
                    for (name, unit), cells in kinds.items() if link in links else ():
                        values = np.append(cells[:, index], 0)
                        self.trace.counter((*self.link_track(link), name), unit, times, values)

    def events(self, links: set[int]) -> None:
        """A fault is shown wherever it is, since it may explain what any rank sees."""
        paused: dict[tuple[int, int], list[Slice]] = {}
        # A pause may begin before a zoom or outlast it, and is shown only within it.
        first, last = self.result.zoom_ps or (0, self.result.summary["sim_time_ps"])
        columns = self.result.events[["time_ps", "kind", "link", "traffic_class"]]
        for time, kind, link, priority in columns.itertuples(index=False):
            if kind not in ("pause", "resume"):
                where = " " + " ".join(self.link_track(link)[1:]) if link >= 0 else ""
                self.trace.instant(("faults",), time, kind + where)
            elif link in links:
                spans = paused.setdefault((link, priority), [])
                if kind == "resume" and not spans:
                    spans.append(Slice(first, last, "paused"))
                if spans and spans[-1].end_ps == last:
                    spans[-1] = spans[-1]._replace(end_ps=time)
                if kind == "pause":
                    spans.append(Slice(time, last, "paused"))
        for (link, priority), spans in paused.items():
            self.trace.slices((*self.link_track(link), f"PFC class {priority}"), spans)

    def write(self, workloads: Sequence[int]) -> None:
        hosts = list(set().union(*map(self.job, workloads)))
        if self.ranks and not hosts:
            raise InputError("--rank: no chosen job has any of these ranks")
        # Counters are not kept by job, so a job gets all links but those of other hosts.
        own = np.isin(self.ends[:, :2], hosts).any(axis=1)
        is_host = (self.result.nodes["kind"] == "host").to_numpy()
        between_switches = ~is_host[self.ends[:, :2]].any(axis=1)
        links = set(np.flatnonzero(own if self.ranks else own | between_switches).tolist())
        self.counters(links)
        self.events(links)
