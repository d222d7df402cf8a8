"""The judge, on series whose true growth is known."""

from collections import Counter

from flake8_keras_leaks.measure.judging.trend import FLAT, GROWS, Budget, trend_of
from tests.measure.synthetic import series

SERIES = 4000

# KiB after each trial of examples/churn/search.py with release(), on TensorFlow 2.19. Each width
# that is new fills a cache, and there are only seven.
SEARCH = """
    659 758 1366 2117 2201 2203 2978 3211 3310 3416 3505 3622 3558 4180 4276 4318 4332 4941 4954
    5046 5111 5112 5123 5087 5172 5195 5146 5158 5165 5178 5214 5183 5268 5241 5231 5262 5296
"""
SAMPLED = [*range(1, 13), 14, 16, 18, 20, 23, 26, 29, 33, 37]


def search_with_a_leak_of(kib):
    levels = [int(each) for each in SEARCH.split()]
    return [(passes, (levels[passes - 1] + kib * passes) * 1024) for passes in SAMPLED]


def test_a_cache_that_fills_late_is_not_taken_for_a_leak():
    assert trend_of(search_with_a_leak_of(0), Budget()).verdict != GROWS


def test_a_leak_beside_such_a_cache_still_grows():
    trend = trend_of(search_with_a_leak_of(30), Budget())
    assert trend.verdict == GROWS
    assert trend.bytes_per_pass >= 30 * 1024


def verdicts(leaks):
    return Counter(trend_of(series(n, leaks).points, Budget()).verdict for n in range(SERIES))


def test_a_leak_is_called_flat_at_most_once_in_a_thousand():
    found = verdicts(leaks=True)
    assert found[FLAT] <= SERIES / 1000
    assert found[GROWS] > 0.75 * SERIES  # To be always in doubt would never be wrong.


def test_bounded_memory_is_said_to_grow_at_most_once_in_a_hundred():
    found = verdicts(leaks=False)
    assert found[GROWS] <= SERIES / 100
    assert found[FLAT] > 0.75 * SERIES
