"""What was measured about one leak, one region or one finding. Every report is made from these."""

from __future__ import annotations

from typing import NamedTuple

from flake8_keras_leaks.measure.child.counters import Stack
from flake8_keras_leaks.measure.judging.candidates import CandidateCause
from flake8_keras_leaks.measure.judging.causes import Cause
from flake8_keras_leaks.measure.judging.samples import HOST, Series
from flake8_keras_leaks.measure.judging.trend import FLAT, GROWS, VERDICTS, Slope, after_warm_up


class Growth(NamedTuple):
    """Holds the bytes that a pass keeps of one kind of memory, and the ends of their interval."""

    bytes_per_pass: int | None = None
    low: int | None = None  # None for a region whose levels are those of another's growth.
    high: int | None = None
    garbage_per_pass: int | None = None  # Bytes that wait for the collector in a normal run.

    @classmethod
    def of(cls, slope: Slope | None) -> Growth:
        return cls(slope.value, slope.low, slope.high) if slope else cls()

    def scaled_to(self, size: int) -> Growth:
        part = size / self.bytes_per_pass if self.bytes_per_pass else 0
        low, high = (each and round(each * part) for each in (self.low, self.high))
        return self._replace(bytes_per_pass=size, low=low, high=high)


class Measurement(NamedTuple):
    verdict: str
    reason: str | None = None  # Why it is inconclusive.
    growth: Growth = Growth()
    memory: str = HOST  # The kind that the verdict, the growth, the series and the cause are about.
    beside: Growth | None = None  # Of the other kind, if the program uses a device.
    series: Series | None = None
    candidate: CandidateCause | None = None
    is_unexplained: bool = False  # Whether it rose too much to pass, though it has no verdict.
    projects: bool = True  # False if only a count grows, or if the bytes are held once.
    ops_per_pass: int | None = None
    traces_per_pass: int | None = None
    passes: int = 0  # In all processes together.
    processes: int = 1
    in_worker: bool = False

    @property
    def size(self) -> int:
        return self.growth.bytes_per_pass or 0

    @property
    def host(self) -> Growth:
        return (self.growth if self.memory == HOST else self.beside) or Growth()

    @property
    def device(self) -> Growth | None:
        return self.beside if self.memory == HOST else self.growth

    @property
    def keeps_memory(self) -> bool:
        return self.verdict == GROWS and self.projects

    @property
    def rank(self) -> tuple[float, int]:
        """Return a key by which the worst sorts first."""
        place = 0.5 if self.is_unexplained else VERDICTS.index(self.verdict)
        return place, -self.size if self.verdict == GROWS else 0

    @property
    def cause(self) -> Cause | None:
        return self.candidate.cause if self.candidate else None

    @property
    def stack(self) -> Stack:
        return self.candidate.stack if self.candidate else ()

    @property
    def chain(self) -> Stack:
        """Return the stack from the region's own statement down to the one that keeps memory."""
        series, stack = self.series, self.stack
        inside = [index for index, frame in enumerate(stack) if series and series.contains(*frame)]
        return stack[inside[0] :] if inside else stack[-1:]

    @property
    def statement(self) -> tuple[str, int] | None:
        if not (self.candidate and self.chain):
            return None
        return self.chain[0 if self.candidate.attributed_to_caller else -1]

    @property
    def curve(self) -> list[tuple[int, int]]:
        """Return each sampled pass since the warm-up, with the bytes kept by then."""
        if not self.series or (self.verdict == FLAT and self.growth.high is None):
            return []
        points = self.series.points()
        (first_pass, first_level), *rest = points[after_warm_up(points) :]
        return [(passes - first_pass, level - first_level) for passes, level in rest]
