"""The part of a run's time that its figures show."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from netweave.charts import Axis, Floats

UNITS = {"s": 1e12, "ms": 1e9, "µs": 1e6, "ns": 1e3}


def time_unit(ps: float) -> tuple[str, float]:
    return next(((name, size) for name, size in UNITS.items() if ps >= size), ("ns", 1e3))


def readable_time(ps: float) -> str:
    name, size = time_unit(ps)
    return f"{ps / size:.4g} {name}"


def exact_time(ps: int) -> str:
    name, size = time_unit(ps)
    return f"{ps / size:.10g} {name}"


@dataclass
class Clock:
    begin: int
    end: int
    longest: int  # of the runs that are shown together, which so get one unit
    origin: int = 0  # which a short span late in a run needs, or its ticks would all read alike

    def __call__(self, ps: ArrayLike) -> Floats:
        return (np.asarray(ps, dtype=np.float64) - self.origin) / time_unit(self.longest)[1]

    def axis(self) -> Axis:
        begin, end = self([self.begin, self.end])
        since = f" after {exact_time(self.origin)}" * (self.origin > 0)
        return Axis(f"Time{since} ({time_unit(self.longest)[0]})", limits=(begin, end))
