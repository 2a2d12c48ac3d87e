"""Summaries of batches, once merged, give what a plain calculation on all the rows does."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.data.cases import BinaryLabels
from reportgen.stats.arrays import merged
from reportgen.stats.bins import Bins, quantile_edges
from reportgen.summary import sums
from reportgen.summary.counts import Cells, Count, Counts, Cuts, Grid, Histogram
from reportgen.summary.rows import ScoredRows, Sizes
from reportgen.summary.sums import Sums

ROWS = 600
GROUPS = 40
cuts = st.sets(st.integers(1, ROWS - 1), max_size=6).map(lambda cuts: np.split(np.arange(ROWS), sorted(cuts)))
seeds = st.integers(0, 1000).map(np.random.default_rng)


def some_rows(rng, *, grouped=False, fixed_shares=False):
    score = rng.random(ROWS)
    group = rng.permutation(ROWS) % GROUPS if grouped else None
    cases = BinaryLabels(
        (rng.random(ROWS) < score) * 1.0, rng.pareto(2, ROWS) + 0.1, {}, group, fixed_shares=fixed_shares
    )
    return ScoredRows(
        cases=cases,
        spec=None,
        classes=2,
        is_whole=False,
        source=None,
        source_outputs={"m": score},
        kept=slice(None),
        unit_counts=(GROUPS,) * grouped,
    )


def over(rows, batches, summarise):
    return reduce(merged, (summarise(rows.take(batch)) for batch in batches))


def error_by_hand(cases, influence):
    if cases.fixed_shares:
        for label in (cases.label, ~cases.label):
            influence = influence - label * cases.weight * influence[label].sum() / cases.weight[label].sum()
    return np.linalg.norm(influence if cases.group is None else np.bincount(cases.group, influence))


@given(cuts, seeds, st.booleans(), st.booleans())
def test_a_mean_far_from_zero_has_the_error_of_its_rows(batches, rng, grouped, fixed_shares):
    rows = some_rows(rng, grouped=grouped, fixed_shares=fixed_shares)
    mean = over(rows, batches, lambda batch: Sums.of(batch, {"x": 1e6 + batch.output("m")})).mean("x")
    values, weight = 1e6 + rows.output("m"), rows.cases.weight
    expected = np.average(values, weights=weight)
    influence = weight * (values - expected) / weight.sum() * np.sqrt(ROWS / (ROWS - 1))
    assert (mean.value, mean.se) == pytest.approx((expected, error_by_hand(rows.cases, influence)), rel=1e-7)


@given(cuts, seeds, st.booleans(), st.booleans(), st.sampled_from([0, 2**21]))
def test_a_ratio_between_categories_has_the_error_of_the_delta_method(batches, rng, grouped, fixed_shares, dense_cells):
    rows = some_rows(rng, grouped=grouped, fixed_shares=fixed_shares)

    def summarise(batch):
        return Sums.of(batch, {"x": batch.cases.truth}, by=((batch.output("m") * 3).astype(int), 3))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sums, "MOST_DENSE_CELLS", dense_cells)
        found = over(rows, batches, summarise)
    ratio = found.total("x", 1) / (found.total("x", 1) + found.total("x", 2))
    terms, third = rows.cases.truth * rows.cases.weight, (rows.output("m") * 3).astype(int)
    above, below = terms * (third == 1), terms * (third > 0)
    expected = above.sum() / below.sum()
    error = error_by_hand(rows.cases, (above - expected * below) / below.sum())
    assert (ratio.value, ratio.se, found.count(1)) == pytest.approx((expected, error, (third == 1).sum()))


def test_two_nearly_equal_models_keep_their_tiny_difference_and_two_equal_ones_have_none():
    rows = some_rows(np.random.default_rng(0))
    score = rows.output("m")
    found = Sums.of(rows, {"a": score, "near": score + 1e-9 * rows.cases.truth, "same": score, "gap": rows.cases.truth})
    assert (found.mean("near") - found.mean("a")).se == pytest.approx(1e-9 * found.mean("gap").se, rel=1e-4)
    assert (found.mean("same") - found.mean("a")).se == 0


@given(cuts, seeds, st.booleans())
def test_cells_give_the_share_and_the_interval_of_their_rows(batches, rng, grouped):
    rows = some_rows(rng, grouped=grouped)
    cells = over(rows, batches, lambda batch: Cells.of(batch, batch.output("m") > 0.7, 2)).counts
    by_row = Counts.of_rows(rows.cases, rows.output("m") > 0.7)
    found, expected = (each.proportion(each.label, each.values > 0) for each in (cells, by_row))
    assert (found.value, found.low, found.high) == pytest.approx((expected.value, expected.low, expected.high))


@given(cuts, seeds)
def test_a_refined_bin_is_cut_exactly_and_every_row_finds_its_entry(batches, rng):
    rows = some_rows(rng)
    score, weight = rows.output("m"), rows.cases.weight
    count = Count(lambda batch: batch.output("m"))
    empty = Histogram(count, Grid.of(count, rows, Bins(quantile_edges(score[:100], 20)), Sizes.of(rows)), False)
    binned = empty.filled(over(rows, batches, empty.summarise))
    threshold = float(np.median(score))
    cells = binned.unrefined([Cuts(np.array([threshold]))])
    counts = binned.with_refined(cells, over(rows, batches, binned.refiner(cells))).counts
    assert len(counts) < ROWS / 2
    assert counts.weight[counts.acts(threshold)].sum() == pytest.approx(weight[score >= threshold].sum())
    places = counts.places(rows)
    assert np.array_equal(counts.acts(threshold)[places], score >= threshold)
    assert np.array_equal(counts.label[places], rows.cases.label)


@given(cuts, seeds, st.sampled_from([1, 1e-3, 1e-7]))
def test_the_lead_of_a_near_twin_has_the_error_of_its_rows(batches, rng, gap):
    rows = some_rows(rng)
    score, weight = rows.output("m"), rows.cases.weight

    def of_twins(batch):
        own = batch.output("m")
        return Sums.of(batch, {"m": own, "twin": own + gap * np.sin(50 * own)})

    found = over(rows, batches, of_twins)
    lead = gap * np.sin(50 * score)
    influence = weight * (lead - np.average(lead, weights=weight)) / weight.sum() * np.sqrt(ROWS / (ROWS - 1))
    assert (found.mean("twin") - found.mean("m")).se == pytest.approx(np.linalg.norm(influence), rel=1e-7)


@given(seeds)
def test_where_not_all_fit_the_bins_that_blur_an_auc_most_are_refined(rng):
    rows = some_rows(rng)
    score = rows.output("m")
    # One bin's rows carry nearly all the weight.
    is_heavy = (score >= 0.5) & (score < 0.6)
    rows.cases.weight[:] = np.where(is_heavy, 1e4, 1)
    count = Count(lambda batch: batch.output("m"), gives_auc=True)
    empty = Histogram(count, Grid.of(count, rows, Bins(np.arange(1, 10) / 10), Sizes.of(rows)), False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("reportgen.summary.counts.MOST_REFINED_ROWS", is_heavy.sum())
        assert np.flatnonzero(empty.filled(empty.summarise(rows)).unrefined([])).tolist() == [5]
