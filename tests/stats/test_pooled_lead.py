"""A challenger's lead over many nights."""

import numpy as np
import pytest
from scipy.stats import ttest_1samp

from reportgen.stats.nights import pooled_lead


def test_whole_nights_that_vary_give_students_interval():
    leads = np.random.default_rng(0).normal(1, 3, 20)
    found = pooled_lead(leads, np.full(20, 0.1), np.ones(20))
    assert (found.low, found.high) == pytest.approx(tuple(ttest_1samp(leads, 0).confidence_interval()))


def test_nights_that_agree_by_luck_do_not_beat_their_sampling_error():
    assert not pooled_lead(np.ones(4), np.ones(4), np.ones(4)).is_clear
    assert pooled_lead(np.ones(2), np.zeros(2), np.ones(2)) is None


@pytest.mark.parametrize("window", [1, 7])
def test_an_equal_challenger_is_rarely_clear_and_the_interval_covers(window):
    rng = np.random.default_rng(window)
    found = []
    for _ in range(2000):
        leads = np.convolve(rng.standard_t(5, 30 + window), np.ones(window), "valid")
        # The stored errors know only sampling, which is half of the days' variance.
        found.append(pooled_lead(leads, np.full(31, np.sqrt(window * 5 / 6)), np.full(31, 1 / window)))
    assert np.mean([each.is_clear for each in found]) <= 0.01
    assert np.mean([each.low <= 0 <= each.high for each in found]) >= 0.93
