"""Turns the recorded passes into one verdict for each site."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

from flake8_keras_leaks.findings import Harm
from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.child.attribution import Usage
from flake8_keras_leaks.measure.child.meter import FLAT, GROWS, INCONCLUSIVE
from flake8_keras_leaks.measure.confirm.plan import WHILE_TRACING, Plan
from flake8_keras_leaks.measure.confirm.recording import Pass, Recording
from flake8_keras_leaks.measure.verdict import Verdict

NOT_REACHED, ONLY_EAGER = "not reached", "never traced"
KEPT_OP = 1024  # An op that stays in a graph, or a stage in a pipeline, holds more than this.
LARGE_CONSTANT = 1024 * 1024
UNEXPLAINED = 0.2  # The part of a pass's growth that may belong to no site, when sites share it.


def judge(plan: Plan, recording: Recording) -> dict[int, Verdict]:
    verdicts = {site: _verdict(site, plan, recording) for site in plan.sites}
    # Loops that ran at the same time. One that is flat when the other's growth is added is clear.
    for site, verdict in verdicts.items():
        processes = recording.passes(plan.region_of[site])
        passes = [each for process in processes for each in process[meter.SHORTEST_WARM_UP :]]
        mixed = {region for each in passes for region in each.mixed}
        others = {other for other in plan.sites if plan.region_of[other] in mixed}
        if verdict.keeps_memory and others:
            shared_with = tuple(sorted({*others, *verdict.shared_with}))
            verdicts[site] = replace(verdict, shared_with=shared_with)
    return verdicts


def _verdict(site: int, plan: Plan, recording: Recording) -> Verdict:
    """Return a site's verdict, which is the worst of those in the processes that ran it."""
    region, harm = plan.region_of[site], plan.sites[site].harm
    if recording.processes_for_one_pass(site) and harm is not Harm.CONSTANT:
        return Verdict(FLAT, bytes_per_pass=0)
    processes = [
        [each for each in passes if site in each.hit] for passes in recording.passes(region)
    ]
    verdicts = [_in_one_process(site, plan, recording, passes) for passes in processes if passes]
    if not verdicts:
        eager = harm in WHILE_TRACING and region in recording.ran_eagerly
        return Verdict(INCONCLUSIVE, ONLY_EAGER if eager else NOT_REACHED)
    return min(verdicts, key=lambda each: (meter.VERDICTS.index(each.verdict), -len(each.curve)))


def _in_one_process(site: int, plan: Plan, recording: Recording, passes: list[Pass]) -> Verdict:
    harm = plan.sites[site].harm
    # Without a statement of its own, as in a comprehension, a site stands for the whole pass.
    owner = plan.owner_of[site]
    own = [each.by_owner.get(owner, each.usage) for each in passes]
    if harm is Harm.CONSTANT:
        size = max(usage.constant_bytes for usage in own)
        large = size >= LARGE_CONSTANT
        return Verdict(GROWS if large else FLAT, None, size, keeps_memory=large, curve=(size,))
    # A crash leaves half a pass alive. Exceptions that recur, as in pruned trials, are routine.
    if passes[-1].raised and not any(each.raised for each in passes[:-1]):
        passes, own = passes[:-1], own[:-1]
    warm_up = meter.warm_up(len(passes))
    measured, own = passes[warm_up:], own[warm_up:]
    if len(measured) < meter.MIN_PASSES:
        return Verdict(INCONCLUSIVE, meter.TOO_FEW)

    ops = statistics.median_low(usage.ops for usage in own)
    traces = statistics.median_low(usage.traces for usage in own)
    adds_ops = harm in (Harm.SESSION_OPS, Harm.UNROLLING) and ops > 0
    datasets = statistics.median_low(each.usage.live_datasets for each in measured)
    adds_stages = harm is Harm.DATASETS and datasets > 0
    limit = recording.threshold
    if (adds_ops or adds_stages) and recording.coarse_gauge is None:
        limit = KEPT_OP
    garbage = statistics.median_low(each.usage.garbage for each in measured)
    verdict = replace(_memory(site, plan, measured, limit), garbage_per_pass=garbage)
    if harm is Harm.RETRACING:
        return replace(_grows(verdict) if traces else verdict, traces_per_pass=traces)
    if harm is Harm.UNROLLING:
        return replace(_grows(verdict) if ops else verdict, ops_per_pass=ops)
    return replace(verdict, ops_per_pass=ops) if harm is Harm.SESSION_OPS else verdict


def _grows(verdict: Verdict) -> Verdict:
    return replace(verdict, verdict=GROWS, reason=None)


def _memory(site: int, plan: Plan, passes: Sequence[Pass], limit: int) -> Verdict:
    curve = tuple(accumulate(each.usage.kept for each in passes))
    verdict = replace(_trend(_evened_out(passes), limit), curve=curve)
    neighbours = {other for each in passes for other in each.hit} - {site}
    if verdict.verdict != GROWS or not neighbours:
        return verdict
    owner = plan.owner_of[site]
    if _adds_up(passes, max(limit, UNEXPLAINED * (verdict.bytes_per_pass or 0))):
        verdict = _trend((_share(each, owner) for each in passes), limit)
        neighbours = {other for other in neighbours if plan.owner_of[other] == owner}
    return replace(verdict, shared_with=tuple(sorted(neighbours)) if verdict.keeps_memory else ())


def _evened_out(passes: Sequence[Pass]) -> list[int]:
    """Return the bytes that each pass kept, or their mean for each if threads share the region.

    With threads, one pass's end can find the growth of two, and the next none.
    """
    steps, threads = [each.usage.kept for each in passes], max(each.threads for each in passes)
    if threads == 1:
        return steps
    rounds = max(len(steps) // threads, 1) * threads
    return [round(statistics.mean(steps[:rounds]))] * len(steps)


def _adds_up(passes: Sequence[Pass], margin: float) -> bool:
    """Whether the owners' statements explain the growth, and none frees what another made."""
    owners = {owner for each in passes for owner in each.by_owner}
    rests = (each.usage.kept - sum(_share(each, owner) for owner in owners) for each in passes)
    shares = (statistics.median(_share(each, owner) for each in passes) for owner in owners)
    return (
        all(each.split for each in passes)
        and abs(statistics.median(rests)) < margin
        and all(share > -margin for share in shares)
    )


def _share(one_pass: Pass, owner: int) -> int:
    return one_pass.by_owner.get(owner, Usage()).kept


def _trend(steps: Iterable[int], limit: int) -> Verdict:
    curve = tuple(accumulate(steps))
    verdict, figure, reason = meter.growth((0, *curve), limit, warm_up=1)
    return Verdict(verdict, reason, figure, keeps_memory=verdict == GROWS, curve=curve)
