"""Makes a report's rows from a run: one for each leak or region, or one for each finding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from flake8_keras_leaks.findings import NOT_ANALYSED
from flake8_keras_leaks.measure.child.instrument import TRACED
from flake8_keras_leaks.measure.judging.join import Join, Lines, Site
from flake8_keras_leaks.measure.judging.measurement import Measurement
from flake8_keras_leaks.measure.judging.results import results_of
from flake8_keras_leaks.measure.judging.samples import Samples
from flake8_keras_leaks.measure.judging.trend import GROWS, INCONCLUSIVE, TOO_FEW
from flake8_keras_leaks.measure.report.rows import Locate, Row
from flake8_keras_leaks.measure.running.sources import shown_line

if TYPE_CHECKING:  # Without a finding to measure, the linter is never loaded.
    from flake8_keras_leaks.measure.linting import LintedProgram

SitedRows = dict[Row, Site | None]


def rows_of_regions(run: Samples, chosen: Sequence[Site], locate: Locate) -> SitedRows:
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
            rows[Row.of(each, locate)] = Site(region)
    return rows


def rows_of_findings(run: Samples, linted: LintedProgram, locate: Locate) -> SitedRows:
    join = Join(list(filter(None, linted.sites)), run)
    rows: SitedRows = {}
    for finding, site in zip(linted.findings, linted.sites, strict=True):
        reason = "not analysed" if finding.code == NOT_ANALYSED else "no loop"
        measured = join.measurement(site) if site else Measurement(INCONCLUSIVE, reason)
        row = Row.of(measured, locate, shown_line(linted.documents[finding.path], finding.span))
        rows[replace(row, finding=finding, harm=site.harm if site else row.harm)] = site
    for row in rows:
        row.shared_with = _shared_with(row, rows, join)
    return rows


def fix_for(row: Row, site: Site | None, fixes: Sequence[tuple[Site, str]]) -> str | None:
    """Return the title of the fix that bears on a row, or None if there is none."""
    own = [title for each, title in fixes if each == site]
    near = [
        title
        for each, title in fixes
        if (site and each.region == site.region)
        or Lines.of(each.region).are_on(row.measurement.stack)
    ]
    if row.finding and near and not own:
        return "That of another finding in the same loop"
    return next(iter(own or near), None)


def add_fixed_run(rows: SitedRows, run: Samples) -> None:
    """Give each row that has a fix its measurement, at its site in the fixed program."""
    join = Join([site for row, site in rows.items() if site and row.finding], run)
    for row, site in rows.items():
        if site and row.fix:
            shared_with = _shared_with(row, rows, join)
            row.with_fix = Row(
                join.measurement(site),
                row.place,
                finding=row.finding,
                harm=row.harm,
                shared_with=shared_with,
            )


def _shared_with(row: Row, rows: SitedRows, join: Join) -> list[Row]:
    leaks = {each: join.leaks(site) for each, site in rows.items() if site and each.finding}
    mine = [leak for leak in leaks.get(row, ()) if leak.verdict == GROWS]
    return [each for each in leaks if each is not row and any(leak in mine for leak in leaks[each])]
