"""Each summary of parts equals that of the whole, by a plain calculation."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.stats.binning import Glimpse, bins_of
from reportgen.stats.merging import merged
from reportgen.stats.moments import Moments
from reportgen.stats.tails import Tails, Terms

ROWS = 600
cuts = st.sets(st.integers(1, ROWS - 1), max_size=6).map(lambda cuts: np.split(np.arange(ROWS), sorted(cuts)))
seeds = st.integers(0, 1000).map(np.random.default_rng)


@given(cuts, seeds)
def test_moments_give_the_mean_and_its_error_far_from_zero(parts, rng):
    values, weight = 1e6 + rng.normal(size=ROWS), rng.pareto(2, ROWS) + 0.1
    moments = reduce(merged, (Moments.of(values[rows].__getitem__, weight[rows]) for rows in parts))
    mean = np.average(values, weights=weight)
    error = np.sqrt(np.square(weight * (values - mean)).sum() * ROWS / (ROWS - 1)) / weight.sum()
    assert (moments.mean, moments.standard_error(ROWS)) == pytest.approx((mean, error), rel=1e-8)


@given(cuts, seeds)
def test_the_largest_terms_give_the_tails_of_all(parts, rng):
    terms = rng.standard_t(1.5, ROWS)
    assert reduce(merged, (Terms.of(terms[rows], ROWS) for rows in parts)).tails == pytest.approx(Tails.of(terms))


@given(cuts, seeds, st.sampled_from([1, 8]))
def test_edges_do_not_depend_on_the_cut(parts, rng, digits):
    values, lots = rng.random(ROWS).round(digits), rng.integers(0, 300, ROWS)
    edges = reduce(merged, (Glimpse.of(values[rows], lots[rows], 40) for rows in parts)).edges
    assert edges.tolist() == Glimpse.of(values, lots, 40).edges.tolist()
    assert (edges.tolist() == np.unique(values).tolist()) == (digits == 1)


@given(seeds, st.sampled_from([1e-300, 1e-9, 1, 1e300]), st.sampled_from([1, 9]))
def test_bins_are_those_of_a_search(rng, scale, power):
    values = np.append(rng.normal(size=ROWS) ** power * scale / 1e6, [np.inf, -np.inf, 0])
    edges = np.unique(rng.choice(values[:ROWS], 200))
    assert bins_of(values, edges).tolist() == np.searchsorted(edges, values, "right").tolist()
