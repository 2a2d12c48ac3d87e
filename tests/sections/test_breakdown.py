"""The error breakdown adds up, and claims no more than the rows support."""

import numpy as np
import pytest
from helpers import audit, errors_table

from reportgen.sections.breakdown.judging import BREAKDOWN_PARTS

FOUR_SETS = errors_table(train=(1000, 30), train_dev=(1000, 40), dev=(1000, 100), test=(1000, 110))
BY_COLUMN = {"column": "split"}


def points(got):
    return {part: round(100 * got(part), 9) for part in BREAKDOWN_PARTS if got.row(part).value is not None}


def test_the_parts_sum_to_the_test_error(unbuilt_charts):
    got = audit(FOUR_SETS, BY_COLUMN, reference={"human_error": 0.01})
    assert points(got) == {
        "unavoidable_error": 1,
        "avoidable_bias": 2,
        "variance": 1,
        "data_mismatch": 6,
        "dev_overfit": 1,
    }
    assert "The largest gap is data mismatch" in got.answer("breakdown")
    assert "not the statistical decomposition of bias and variance" in got.page.text


def test_without_train_dev_variance_and_mismatch_are_one_gap():
    three = FOUR_SETS[FOUR_SETS.split != "train_dev"]
    one_source, separate = audit(three, BY_COLUMN), audit(dict(list(three.groupby("split"))))
    assert points(one_source)["variance"] == points(separate)["variance"] == 7
    assert "overfitting but not room to gain" in one_source.answer("breakdown")
    assert one_source.verdict.more_data == separate.verdict.more_data == "unknown"
    assert "variance and data mismatch, not separable" in separate.answer("breakdown")


def test_no_reference_is_made_up():
    got = audit(FOUR_SETS, BY_COLUMN)
    assert points(got) == {"bias": 3, "variance": 1, "data_mismatch": 6, "dev_overfit": 1}
    assert "not available" in got.row("avoidable_bias").note
    assert got("bayes_error_bound", "") == got.row("error_rate").high


def test_a_negative_part_is_shown_and_explained():
    got = audit(FOUR_SETS, BY_COLUMN, reference={"human_error": 0.05})
    assert (points(got)["avoidable_bias"], sum(points(got).values())) == (-2, 11)
    assert "it beats the reference, so its avoidable bias is negative" in got.answer("breakdown")


def test_a_model_that_memorises_is_promised_nothing():
    got = audit(errors_table(train=(1000, 0), test=(1000, 100)), BY_COLUMN, reference={"human_error": 0.02})
    assert "fits its training rows too closely to tell" in got.answer("breakdown")


@pytest.mark.parametrize("reference", [None, {"human_error": 0.09}])
def test_no_advice_from_a_gap_within_its_noise(reference):
    got = audit(errors_table(train=(50, 5), dev=(50, 6)), BY_COLUMN, reference=reference)
    intervals = [(row.low, row.high) for row in (got.row("breakdown_error", on=name) for name in ("train", "dev"))]
    assert np.round(intervals, 3).tolist() == [[0.043, 0.214], [0.056, 0.238]]
    assert got.verdict.more_data == "unknown"


def test_no_advice_when_prevalences_differ():
    table = errors_table(train=(1000, 20), test=(2000, 400))
    got = audit(table.drop(table.query("split == 'test' and label == 1").index[::2]), BY_COLUMN)
    assert "unknown. The positive class is 50% of train and 33.3% of test" in got.answer("breakdown")


def test_the_threshold_is_half_whatever_the_money_uses():
    got = audit(FOUR_SETS, BY_COLUMN, costs={"fp": 1, "fn": 99}, threshold="bayes")
    assert (got("error_rate"), got("breakdown_error")) == (0.5, 0.11)


def test_raw_scores_use_the_training_threshold_on_every_set():
    rows = "split,label,score\ntrain,1,7\ntrain,0,3\ntrain,1,5\ntest,1,4\ntest,0,2\ntest,1,5\ntest,0,1"
    got = audit(rows, BY_COLUMN)
    assert (got("bias"), got("variance")) == (0, 0.25)


@pytest.mark.parametrize(("loss", "expected"), [("error", 2 / 20), ("balanced_error", 0.5 + 1 / 38), ("cost", 10 / 20)])
def test_other_losses_for_rare_positives(loss, expected):
    table = errors_table(train=(20, 0), test=(20, 0)).assign(
        label=([1] + [0] * 19) * 2, score=([0.01, 0.9] + [0.01] * 18) * 2
    )
    got = audit(table, BY_COLUMN, costs={"fp": 1, "fn": 9}, breakdown={"loss": loss})
    assert got("bias") == pytest.approx(expected)
    assert ("plain error rate says little" in got.answer("breakdown")) == (loss == "error")


def test_ids_in_two_sets_are_counted():
    table = errors_table(train=(10, 1), test=(10, 1)).assign(id=[*range(10), *range(7, 17)])
    assert "train and test share 3 ids" in str(audit(table, BY_COLUMN, id="id").report)
