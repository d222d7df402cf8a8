"""The results of a whole run, from those of each of its processes."""

from __future__ import annotations

from dataclasses import replace

from flake8_keras_leaks.measure.child.instrument_all import SCRIPT
from flake8_keras_leaks.measure.child.meter import FLAT
from flake8_keras_leaks.measure.watch.attribution import Judge, Result
from flake8_keras_leaks.measure.watch.samples import Samples


def results_of(samples: Samples) -> list[Result]:
    """Return the results of a run: leaks first, the largest at the top.

    A region that ran in several processes gets the results of the worst one.
    """
    judged = {
        series: results
        for process in samples.processes.values()
        for series, results in Judge(process, samples.threshold).results().items()
    }
    results = []
    for by_process in samples.by_region().values():
        pid, worst = min(
            by_process.items(), key=lambda each: (judged[each[1]][0].rank, -each[1].passes)
        )
        passes = {pid: series.passes for pid, series in by_process.items()}
        found, total = judged[worst], sum(passes.values())
        if samples.one_pass_each(passes):
            found = [Result(worst, FLAT, 0)] if worst.region.kind != SCRIPT else []
        elif max(passes.values()) == 1:
            continue
        in_worker = samples.main_process not in (None, pid)
        results += [
            replace(each, passes=total, processes=len(passes), in_worker=in_worker)
            for each in found
        ]
    return sorted(results, key=lambda each: (each.rank, each.series.path, each.series.region.line))
