"""Tracks, slices and counters in Perfetto's native format."""

import heapq
from collections.abc import Iterable, Mapping
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import (
    TracePacket,
    TrackDescriptor,
    TrackEvent,
)
from perfetto.trace_builder.proto_builder import StreamingTraceProtoBuilder

from netweave.errors import InputError

PS_PER_NS = 1000
MOST_BYTES = 200_000_000  # a trace grows several times in the viewer, whose tab gets about 2 GB
SEQUENCE = 1  # any number but 0, for the one writer

Track = tuple[str, ...]  # its name, after those of its parents


class Slice(NamedTuple):
    start_ps: int
    end_ps: int
    name: str
    details: Mapping[str, object] = {}


class Trace:
    """Shows what falls between two times, and cuts slices at them. A track appears on first use."""

    def __init__(self, file: IO[bytes], begin_ps: int, end_ps: int) -> None:
        self.file, self.begin_ps, self.end_ps = file, begin_ps, end_ps
        self.builder = StreamingTraceProtoBuilder(file)
        self.uuids: dict[tuple[Track, int], int] = {}

    def write(self, **fields: Any) -> None:
        self.builder.write_packet(TracePacket(trusted_packet_sequence_id=SEQUENCE, **fields))
        if self.file.tell() > MOST_BYTES:
            raise InputError(
                f"the trace is over {MOST_BYTES // 10**6} MB, which is too much for Perfetto's"
                " viewer; narrow it with --from, --to, --job or --rank"
            )

    def uuid(self, track: Track, sibling: int = 0, unit: str | None = None) -> int:
        if (track, sibling) not in self.uuids:
            parent = self.uuid(track[:-1]) if len(track) > 1 else None
            uuid = self.uuids[track, sibling] = len(self.uuids) + 1
            descriptor = TrackDescriptor(
                uuid=uuid,
                parent_uuid=parent,
                name=track[-1],
                child_ordering=TrackDescriptor.EXPLICIT,  # or "rank 10" comes before "rank 2"
                sibling_order_rank=uuid,
                counter=None if unit is None else {"unit_name": unit},
            )
            self.write(track_descriptor=descriptor)
        return self.uuids[track, sibling]

    def event(self, time_ps: int, **fields: Any) -> None:
        self.write(timestamp=int(time_ps) // PS_PER_NS, track_event=fields)

    def slices(self, track: Track, slices: Iterable[Slice]) -> None:
        """Slices of one track must nest, so those that overlap go in siblings of the same name."""
        siblings: list[tuple[int, int]] = []  # when each is free, and its number
        for start, end, name, details in sorted(slices, key=lambda each: each[:2]):
            if start > self.end_ps or end < self.begin_ps or start < end == self.begin_ps:
                continue
            start, end = max(start, self.begin_ps), min(end, self.end_ps)
            sibling = (
                heapq.heappop(siblings)[1]
                if siblings and siblings[0][0] <= start
                else len(siblings)
            )
            heapq.heappush(siblings, (end, sibling))
            uuid = self.uuid(track, sibling)
            notes = [
                {"name": key, "string_value" if isinstance(value, str) else "int_value": value}
                for key, value in details.items()
            ]
            begin = TrackEvent.TYPE_SLICE_BEGIN
            self.event(start, type=begin, track_uuid=uuid, name=name, debug_annotations=notes)
            self.event(end, type=TrackEvent.TYPE_SLICE_END, track_uuid=uuid)

    def instant(self, track: Track, time_ps: int, name: str) -> None:
        if self.begin_ps <= time_ps <= self.end_ps:
            self.event(
                time_ps, type=TrackEvent.TYPE_INSTANT, track_uuid=self.uuid(track), name=name
            )

    def counter(
        self, track: Track, unit: str, times_ps: NDArray[Any], values: NDArray[Any]
    ) -> None:
        """Each value holds until the next time. A counter that stays at zero is left out."""
        first = max(0, int(np.searchsorted(times_ps, self.begin_ps, "right")) - 1)
        shown = np.s_[first : np.searchsorted(times_ps, self.end_ps, "right")]
        times_ps, values = np.maximum(times_ps[shown], self.begin_ps), values[shown]
        if values.any():
            common = {"type": TrackEvent.TYPE_COUNTER, "track_uuid": self.uuid(track, unit=unit)}
            for index in np.flatnonzero(np.diff(values, prepend=np.nan)):
                self.event(times_ps[index], double_counter_value=values[index], **common)
