"""Which passes are inspected depends on the clock, so these samples are written out."""

import pytest

from flake8_keras_leaks.measure.child.counters import Totals
from flake8_keras_leaks.measure.judging.candidates import candidate_causes
from flake8_keras_leaks.measure.judging.samples import FilledContainer, Inspected, Sample, Series
from tests.measure.support import MIB

KEY = "loop 1 4 0 main.py"


@pytest.mark.parametrize(("passes", "cause"), [(1, "container"), (4, "unknown")])
def test_a_container_is_cleared_only_by_enough_passes_without_an_item(passes, cause):
    filled = FilledContainer("kept", 1, (("main.py", 4),), MIB, "arrays", None, False, False)
    inspections = {8: Inspected(4, MIB, [filled], {}), 32: Inspected(passes, MIB, [], {})}
    samples = [
        Sample({KEY: n}, n * MIB // 4, (), [], False, Totals(), inspections.get(n))
        for n in range(1, 33)
    ]
    first = next(candidate_causes(Series(KEY, "main.py", "<module>", 32, samples), 3, MIB // 4))
    assert first.cause.name == cause
