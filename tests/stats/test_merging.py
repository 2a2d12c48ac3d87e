"""Each summary of parts equals that of the whole, by a plain calculation."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.stats.arrays import merged
from reportgen.stats.bins import Bins, quantile_edges
from reportgen.stats.intervals import LargestTerms, Tails

ROWS = 600
cuts = st.sets(st.integers(1, ROWS - 1), max_size=6).map(lambda cuts: np.split(np.arange(ROWS), sorted(cuts)))
seeds = st.integers(0, 1000).map(np.random.default_rng)


@given(cuts, seeds)
def test_the_largest_terms_give_the_tails_of_all(parts, rng):
    terms = rng.standard_t(1.5, ROWS)
    assert reduce(merged, (LargestTerms.of(terms[rows], ROWS) for rows in parts)).tails == pytest.approx(
        Tails.of(terms)
    )


@given(seeds, st.sampled_from([1e-300, 1e-9, 1, 1e300]), st.sampled_from([1, 9]))
def test_bins_are_those_of_a_search(rng, scale, power):
    values = np.append(rng.normal(size=ROWS) ** power * scale / 1e6, [np.inf, -np.inf, 0])
    edges = np.unique(rng.choice(values[:ROWS], 200))
    assert Bins(edges).of(values).tolist() == np.searchsorted(edges, values, "right").tolist()


@given(seeds, st.sampled_from([np.float32, np.float64]), st.sampled_from([-1, 1]), st.sampled_from([2, 9]))
def test_skewed_and_tied_scores_get_the_bins_of_a_search(rng, kind, sign, decimals):
    values = (sign * rng.lognormal(0, 3, 5000)).round(decimals).astype(kind)
    edges = quantile_edges(values[:2000], 400)
    assert Bins(edges).of(values).tolist() == np.searchsorted(edges, values, "right").tolist()
