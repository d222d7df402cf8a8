"""Makes a report's rows from a run: one for each leak or region, or one for each finding."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from flake8_keras_leaks.findings import NOT_ANALYSED
from flake8_keras_leaks.measure.child.instrument import TRACED
from flake8_keras_leaks.measure.judging.join import NOT_REACHED, Join, LeakSite, Lines
from flake8_keras_leaks.measure.judging.measurement import Measurement
from flake8_keras_leaks.measure.judging.results import results_of
from flake8_keras_leaks.measure.judging.samples import Samples
from flake8_keras_leaks.measure.judging.trend import GROWS, INCONCLUSIVE, TOO_FEW
from flake8_keras_leaks.measure.report.rows import Locate, ReportRow
from flake8_keras_leaks.measure.running.sources import shown_line

if TYPE_CHECKING:  # Without a finding to measure, the linter is never loaded.
    from flake8_keras_leaks.measure.linting import LintedProgram

SitedRows = dict[ReportRow, LeakSite | None]


def rows_of_regions(run: Samples, chosen: Sequence[LeakSite], locate: Locate) -> SitedRows:
    """Return the rows of all regions, or of the `chosen` ones.

    A leak further in is shown too, or the chosen loop would seem to be sound.
    """
    rows: SitedRows = {}
    for each in results_of(run):
        assert each.series
        region, frames = each.series.region, each.stack if each.verdict == GROWS else ()
        concerns = (
            each.series.is_of(s.region) or Lines.of(s.region).are_on(frames) for s in chosen
        )
        is_trivial = region.kind == TRACED and (each.reason == TOO_FEW or not each.ops_per_pass)
        if not is_trivial and (not chosen or any(concerns)):
            rows[ReportRow.of(each, locate)] = LeakSite(region)
    return rows


def rows_of_findings(run: Samples, linted: LintedProgram, locate: Locate) -> SitedRows:
    join = Join(list(filter(None, linted.sites.values())), run)
    rows: SitedRows = {}
    for finding, site in linted.sites.items():
        reason = "not analysed" if finding.code == NOT_ANALYSED else "no loop"
        measured = join.measurement(site) if site else Measurement(INCONCLUSIVE, reason)
        row = ReportRow.of(
            measured, locate, shown_line(linted.documents[finding.path], finding.span)
        )
        rows[replace(row, finding=finding, harm=site.harm if site else row.harm)] = site
    for row in rows:
        row.shared_with = _shared_with(row, rows, join)
    return rows


def fix_for(row: ReportRow, site: LeakSite, titles: Mapping[LeakSite, str]) -> str | None:
    """Return the title of the fix that bears on a row, or None if there is none."""
    for each, title in sorted(titles.items(), key=lambda pair: pair[0] != site):
        is_near = each.region == site.region or Lines.of(each.region).are_on(row.measurement.stack)
        if is_near and row.measurement.reason != NOT_REACHED:
            is_anothers = row.finding and each != site
            return "That of another finding in the same loop" if is_anothers else title
    return None


def add_fixed_run(rows: SitedRows, run: Samples) -> None:
    """Give each row that has a fix its measurement, at its site in the fixed program."""
    join = Join([site for row, site in rows.items() if site and row.finding], run)
    for row, site in rows.items():
        if site and row.fix:
            again, others = join.measurement(site), _shared_with(row, rows, join)
            row.with_fix = replace(row, measurement=again, shared_with=others, fix=None)


def _shared_with(row: ReportRow, rows: SitedRows, join: Join) -> list[ReportRow]:
    leaks = {each: join.leaks(site) for each, site in rows.items() if site and each.finding}
    mine = [leak for leak in leaks.get(row, ()) if leak.verdict == GROWS]
    return [each for each in leaks if each is not row and any(leak in mine for leak in leaks[each])]
