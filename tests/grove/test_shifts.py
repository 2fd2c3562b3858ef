import numpy as np
import pytest

from textgrove.grove.shifts import find_steps


def steps(counts, bunching=1):
    counts = np.array(counts)
    return find_steps(counts, counts.sum(0), np.full(len(counts), bunching))


def test_a_step_a_spike_and_a_steady_topic():
    step, spike, steady = [20] * 6 + [80] * 6, [10] * 3 + [90] + [10] * 8, [30] * 12
    found = find_steps(np.array([step, spike, steady]), np.full(12, 500), np.ones(3))
    assert found == [[6], [3, 4], []]


def test_one_or_two_periods():
    assert steps([[5], [9]]) == steps(np.zeros((2, 0))) == [[], []]
    assert steps([[10, 60], [90, 40]]) == [[1], [1]]
    assert steps([[10, 60], [90, 40]], bunching=10) == [[], []]


@pytest.mark.parametrize("periods", [3, 12, 40])
@pytest.mark.parametrize("concentration", [1e6, 300, 60])
def test_steady_topics_are_rarely_marked_however_they_scatter(periods, concentration):
    rng, shares = np.random.default_rng(0), 1 / np.arange(2, 14)
    alarms = 0
    for _ in range(100):
        mixes = rng.dirichlet(concentration * shares / shares.sum(), periods)
        alarms += any(steps(rng.multinomial(rng.integers(100, 400, periods), mixes).T))
    assert alarms <= (15 if concentration == 60 else 5)  # At 60, five times the binomial variance.


def test_a_gradual_rise_is_found():
    rng, found = np.random.default_rng(0), 0
    rising = np.linspace(0.05, 0.2, 16)
    mixes = np.column_stack([rising, *[(1 - rising) / 9] * 9])
    for _ in range(50):
        found += bool(steps(rng.multinomial(150, mixes).T)[0])
    assert found >= 40
