"""The results of a whole run, from those of each process and each kind of memory."""

from __future__ import annotations

from collections.abc import Callable

from flake8_keras_leaks.measure.child.instrument import SCRIPT, TRACED, RegionKey
from flake8_keras_leaks.measure.judging.attribution import Judge
from flake8_keras_leaks.measure.judging.measurement import Growth, Measurement
from flake8_keras_leaks.measure.judging.samples import DEVICE, HOST, Sample, Samples, Series
from flake8_keras_leaks.measure.judging.trend import (
    FEWEST_PASSES,
    FLAT,
    INCONCLUSIVE,
    TOO_FEW,
    UNROLLED,
    trend_of,
    typical_rate,
)


def results_of(samples: Samples) -> list[Measurement]:
    """Return the results of a run: leaks first, the largest at the top.

    A region that ran in several processes gets the results of the worst one.
    """
    judged = {pid: _in_one_process(samples, pid) for pid in samples.processes[HOST]}
    results = []
    for key, by_process in sorted(samples.by_region().items(), key=_place):
        pid = min(by_process, key=lambda pid: (judged[pid][key][0].rank, -by_process[pid].passes))
        found, worst = judged[pid][key], by_process[pid]
        if samples.one_pass_each(by_process) and worst.region.kind != SCRIPT:
            found = [Measurement(FLAT, None, Growth(0), series=worst)]
        elif all(series.passes == 1 for series in by_process.values()):
            continue
        passes = sum(series.passes for series in by_process.values())
        in_worker = bool(samples.main_processes) and pid not in samples.main_processes
        results += [
            each._replace(passes=passes, processes=len(by_process), in_worker=in_worker)
            for each in found
        ]
    return sorted(results, key=lambda each: each.rank)


def _place(region: tuple[str, object]) -> tuple[str, int]:
    key = RegionKey.parse(region[0])
    return key.origin, key.line


def _in_one_process(samples: Samples, pid: int) -> dict[str, list[Measurement]]:
    host, device = _of_one_memory(samples, pid, HOST), _of_one_memory(samples, pid, DEVICE)
    return {key: _side_by_side(each, device.get(key, [])) for key, each in host.items()}


def _of_one_memory(samples: Samples, pid: int, memory: str) -> dict[str, list[Measurement]]:
    process = samples.processes[memory][pid]
    if memory == DEVICE and not any(each.samples[-1].level for each in process.series.values()):
        return {}
    # A device's counters are exact wherever they are read.
    budget = samples.budget._replace(is_coarse=samples.budget.is_coarse and memory == HOST)
    judged = Judge(process, budget).results()
    for series in process.series.values():
        if series.region.kind == TRACED:  # Its ops stay for as long as their graph is wanted.
            reason = TOO_FEW if series.passes < FEWEST_PASSES else UNROLLED
            growth = Growth.of(trend_of(series.points(), budget).slope)
            judged[series] = [Measurement(INCONCLUSIVE, reason, growth, series=series)]
    return {
        series.key: [_with_counts(each._replace(memory=memory), series) for each in found]
        for series, found in judged.items()
    }


def _with_counts(result: Measurement, series: Series) -> Measurement:
    def per_pass(total: Callable[[Sample], int]) -> int:
        return typical_rate([(each.passes[series.key], total(each)) for each in series.samples])

    # What the program collects by itself in each pass does not pile up.
    collects = per_pass(lambda each: each.totals.collections)
    garbage = 0 if collects else per_pass(lambda each: each.garbage)
    growth = result.growth._replace(garbage_per_pass=garbage)
    if not series.samples[-1].totals.ops:  # Nothing has been traced, so these do not apply.
        return result._replace(growth=growth)
    return result._replace(
        growth=growth,
        ops_per_pass=per_pass(lambda each: each.totals.ops),
        traces_per_pass=per_pass(lambda each: each.totals.traces),
    )


def _side_by_side(host: list[Measurement], device: list[Measurement]) -> list[Measurement]:
    """Return a region's results for both kinds of memory, with one for a leak that has both."""
    if not device:
        return host
    both = []
    for mine, others in ((host, device), (device, host)):
        for each in mine:
            alike = (o for o in others if not o.candidate or o.statement == each.statement)
            both.append(each._replace(beside=next((o.growth for o in alike), Growth(0))))
    both.sort(key=_doubt)
    worst: dict[object, Measurement] = {}
    for each in (each for each in both if each.candidate or each is both[0]):
        worst.setdefault((each.statement, each.cause), each)
    return list(worst.values())


def _doubt(result: Measurement) -> tuple[bool, tuple[float, int]]:
    """Return a key by which the worst sorts first. Flat comes last, as it needs both to be."""
    return result.verdict == FLAT, result.rank
