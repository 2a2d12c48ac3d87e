"""The fairness review, and the gates on how groups are treated."""

import numpy as np
import pandas as pd
import pytest
from helpers import audit, night, refusal
from scipy.special import expit, ndtr
from scipy.stats import binomtest

FOUR_FIFTHS = [{"metric": "impact_ratio", "min": 0.8}]
COSTS = {"costs": {"fp": 1, "fn": 1}}


def people(rows=4000, shift=0.6, seed=0):
    """The score of women is `shift` higher, on the scale of log-odds. `even` is a score that ignores that."""
    rng = np.random.default_rng(seed)
    is_female = rng.random(rows) < 0.4
    signal = rng.normal(size=rows)
    return pd.DataFrame(
        {
            "sex": np.where(is_female, "female", "male"),
            "age": rng.integers(18, 80, rows),
            "label": (rng.random(rows) < expit(3 * (signal + shift * is_female))) * 1,
            "score": expit(signal + shift * is_female),
            "even": expit(signal + rng.normal(size=rows)),
            "w": rng.choice([0.5, 1, 4], rows),
        }
    )


def decided(**groups):
    """Groups given as name=(rows, acted on), with labels that have nothing to do with the decision."""
    rows = [(name, (n < acted) * 0.8 + 0.1, n % 2) for name, (size, acted) in groups.items() for n in range(size)]
    return pd.DataFrame(rows, columns=["sex", "score", "label"])


def review(favourable="leave", reference="male", **keys):
    fairness = {"attributes": {"sex": {"reference": reference}}, "favourable": favourable}
    return {"fairness": fairness, "threshold": 0.5} | keys


def ratio(got, model="m", versus=""):
    return got.row("impact_ratio", model, versus, within="sex=female")


def by_sex(frame, favoured):
    shares = favoured.groupby(frame.sex).mean()
    return shares.female / shares.male


def warned(got):
    return [each.code for each in got.results.findings if each.code.startswith("fairness")]


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("favourable", ["act", "leave"])
def test_the_figures_equal_fairlearns(favourable, weight):
    fairlearn = pytest.importorskip("fairlearn.metrics")
    frame = people(1500)
    got = audit(frame, **review(favourable, weight=weight))
    acts = favourable == "act"
    metrics = {
        "favourable_share": fairlearn.selection_rate,
        "wrongly_denied": fairlearn.false_negative_rate,
        "wrongly_favoured": fairlearn.false_positive_rate,
    }
    expected = fairlearn.MetricFrame(
        metrics=metrics,
        y_true=(frame.label == acts) * 1,
        y_pred=((frame.score >= 0.5) == acts) * 1,
        sensitive_features=frame.sex,
        sample_params={name: {"sample_weight": frame.w} for name in metrics} if weight else None,
    ).by_group
    for sex, figures in expected.iterrows():
        within = f"sex={sex}"
        assert [got(name, within=within) for name in metrics] == pytest.approx(list(figures))
        assert got("impact_ratio", within=within) == pytest.approx(
            figures.favourable_share / expected.favourable_share.male
        )
    gap = expected.wrongly_denied.female - expected.wrongly_denied.male
    assert got("wrongly_denied_gap", within="sex=female") == pytest.approx(gap)


def test_the_interval_of_a_ratio_follows_from_scipys_wilson_intervals():
    row = ratio(audit(decided(female=(34, 7), male=(34, 1)), **review("act")))
    first, second = (binomtest(hits, 34).proportion_ci(method="wilson") for hits in (7, 1))
    p, q = 7 / 34, 1 / 34
    assert p - row.low * q == pytest.approx(np.hypot(p - first.low, row.low * (second.high - q)))
    assert row.high * q - p == pytest.approx(np.hypot(first.high - p, row.high * (q - second.low)))


def test_a_ratio_of_declines_does_not_pass_while_that_of_approvals_fails(no_charts):
    # The counts of a lender who approves 33.8% of one group and 17.5% of the other.
    frame = decided(male=(1951, 1292), female=(722, 596))
    keys = {"slices": ["sex"], "analyses": ["validation"], "threshold": 0.5}
    got = audit(frame, **keys, gates=[{"metric": "selection_rate_ratio", "min": 0.8}])
    assert got("selection_rate_ratio", variant="sex") == pytest.approx(0.802, abs=5e-4)
    assert got.gates[0].startswith("pending")
    assert "left alone is 0.517" in got.gates[0]
    assert "four fifths" not in got.page.text

    got = audit(frame, **review(gates=FOUR_FIFTHS))
    assert got.gates == ["failed: Impact ratio of m in sex=female is 0.517, below the minimum of 0.8."]
    page_one = got.page.html.partition('id="end-of-summary"')[0]
    assert "0.517" in got.finding("fairness_shortfall")
    assert "clearly under four fifths" in page_one


def test_few_declines_that_differ_are_no_shortfall_in_approvals(no_charts):
    frame = decided(male=(3000, 90), female=(3000, 210))
    assert "four fifths" not in audit(frame, slices=["sex"], analyses=["validation"], threshold=0.5).page.text
    got = audit(frame, **review(gates=FOUR_FIFTHS))
    assert (got.gates[0].split(":")[0], warned(got)) == ("passed", [])
    assert "sex=female gets clearly over four fifths" in got.answer("fairness")


def test_a_ratio_of_shares_acted_on_passes_when_both_sides_do():
    gates = [{"metric": "selection_rate_ratio", "min": 0.8}]
    got = audit(decided(male=(100, 50), female=(100, 48)), slices=["sex"], threshold=0.5, gates=gates)
    assert got.gates[0].startswith("passed")


@pytest.mark.parametrize(
    ("frame", "keys", "reason"),
    [
        (decided(male=(40, 10), female=(20, 6)), {}, "the rows cannot tell"),
        (people(shift=0), {"threshold": "auto"}, "no costs or threshold"),
    ],
)
def test_no_group_passes_unless_that_is_shown(frame, keys, reason, no_charts):
    got = audit(frame, **review(gates=FOUR_FIFTHS, **keys))
    assert ratio(got).value > 0.8
    assert got.gates[0].startswith("pending")
    assert reason in got.gates[0]
    assert reason in got.answer("fairness")
    assert "clearly over" not in got.page.text


def test_a_shortfall_that_is_surely_there_and_probably_large_is_a_warning():
    got = audit(decided(male=(300, 120), female=(200, 112)), **review())
    assert ratio(got).value < 0.8 < ratio(got).high < 1
    assert "probably under four fifths" in got.finding("fairness_shortfall")


@pytest.mark.parametrize("declined", [200, 300])
def test_a_reference_that_falls_short_itself_is_a_warning(declined):
    got = audit(decided(male=(300, declined), female=(300, 60)), **review())
    assert "the reference itself" in got.finding("fairness_shortfall")


def test_unequal_errors_are_a_warning_even_where_the_shares_are_equal():
    frame = people(shift=0)
    frame["label"] = frame.label.where(frame.sex == "male", np.arange(len(frame)) % 2)
    assert warned(audit(frame, **review())) == ["fairness_errors"]


def test_a_switch_that_makes_it_worse_is_a_warning_and_one_that_is_not_advised_is_none(no_charts):
    models = {"m": {"predictions": "score"}, "old": {"predictions": "even"}}
    frame = people(shift=0.2, rows=8000)
    got = audit(frame, **review(models=models, champion="old", **COSTS))
    change = ratio(got, "m", "old")
    assert change.value == pytest.approx(by_sex(frame, frame.score < 0.5) - by_sex(frame, frame.even < 0.5))
    assert (got.verdict.model, change.high < 0) == ("m", True)
    assert "Switching to m would make it worse for sex=female" in got.finding("fairness_worsens")

    frame["old"] = np.where(frame.sex == "female", 0.9, frame.even)
    models = {"m": {"predictions": "score"}, "old": {"predictions": "old"}}
    frame["score"] = people(shift=0, rows=8000).score
    kept = audit(frame, **review(models=models, champion="m", **COSTS))
    assert (kept.verdict.model, ratio(kept, "old").value) == ("m", 0)
    assert "fairness_shortfall" not in warned(kept)
    assert "not chosen" in kept.page.text


def test_a_gate_rules_out_the_model_that_falls_short():
    models = {"m": {"predictions": "score"}, "fair": {"predictions": "even"}}
    assert audit(people(), **review(models=models, gates=FOUR_FIFTHS, **COSTS)).verdict.model == "fair"


@pytest.mark.parametrize("keys", [COSTS, {"threshold": "auto"}])
def test_the_decision_is_that_within_the_budget(keys):
    frame = people(1000)
    got = audit(frame, **review("act", budget={"share": 0.1}, **keys))
    assert ratio(got).value == pytest.approx(by_sex(frame, frame.score.rank(ascending=False) <= 100))


def test_the_decision_is_that_after_review():
    frame = people(1000)
    models = {"m": {"predictions": "score", "threshold": 0.7, "threshold_review": 0.3}}
    got = audit(frame, **review("act", models=models, review={"cost": 0.1, "error_rate": 0.1}, **COSTS))
    acted = (frame.score >= 0.7).astype(float).mask(frame.score.between(0.3, 0.7), 0.1 + 0.8 * frame.label)
    assert ratio(got).value == pytest.approx(by_sex(frame, acted))


def test_those_who_were_declined_count_though_they_have_no_label():
    frame = people()
    frame["label"] = frame.label.where(frame.score < 0.5)
    got = audit(frame, **review(gates=FOUR_FIFTHS))
    assert ratio(got).value == pytest.approx(by_sex(frame, frame.score < 0.5))
    assert got.gates[0].startswith("failed")


def test_labelled_rows_that_are_not_typical_pass_nothing_by_themselves():
    frame = people()
    frame["label"] = frame.label.where(frame.score < 0.5)
    got = audit(frame, **review(gates=FOUR_FIFTHS, prevalence=0.3))
    assert ratio(got).value == 1
    assert got.gates[0].startswith("pending")
    assert "the labelled rows are not typical" in got.answer("fairness")


def test_a_night_without_labels_has_its_ratios_and_its_warning(no_charts):
    frame = people().assign(label=np.nan)
    got = night(frame, 0, **review(gates=FOUR_FIFTHS, label_delay="30d"))
    assert ratio(got).value == pytest.approx(by_sex(frame, frame.score < 0.5))
    assert got.gates[0].startswith("failed")
    assert got.finding("fairness_shortfall") in got.page.text
    assert "Wrongly denied" not in got.page.text


@pytest.mark.parametrize("key", ["group", "id"])
def test_copies_of_a_person_count_once(key):
    frame = people(600).assign(person=np.arange(600))
    once = ratio(audit(frame, **review()))
    copied = ratio(audit(pd.concat([frame] * 5), **review(**{key: "person"})))
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high), abs=0.003)


@pytest.mark.long
def test_the_interval_covers_the_true_ratio():
    truth = ndtr(-0.6) / 0.5
    rows = [ratio(audit(people(300, seed=seed), **review(weight="w"))) for seed in range(100)]
    assert 90 <= sum(row.low <= truth <= row.high for row in rows) <= 99


def test_an_attribute_is_cut_as_a_slice_is():
    frame = people(1000)
    fairness = {"attributes": {"Age": {"edges": 25, "reference": "25 and over"}}, "favourable": "leave"}
    got = audit(frame, fairness=fairness, threshold=0.5, slices=["age"])
    shares = (frame.score < 0.5).groupby(frame.age < 25).mean()
    assert got("impact_ratio", within="age=under 25") == pytest.approx(shares[True] / shares[False])
    assert "cuts age in another way" in refusal(frame, fairness=fairness, slices=[{"column": "age", "bins": 3}])


def test_a_reference_that_goes_missing_costs_a_later_night_only_its_comparison():
    first = night(people(500), 0, **review(gates=FOUR_FIFTHS))
    got = night(people(500).replace("male", "M"), 1, [first.results], **review(gates=FOUR_FIFTHS))
    assert '"M" and "female"' in got.finding("no_reference")
    assert {gate.outcome for gate in got.results.gates if gate.rule.metric == "impact_ratio"} == {"pending"}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (
            review(reference="man"),
            'fairness.attributes.sex: "man" is not a group of sex, which has "female" and "male"',
        ),
        ({"fairness": {"attributes": {"sex": "male"}}}, "favourable"),
        (
            {"fairness": {"attributes": {"age": {"reference": "x", "edges": [3, 2]}}, "favourable": "act"}},
            "do not rise",
        ),
        ({"fairness": review()["fairness"], "task": "regression"}, "`fairness` does not apply to a regression task"),
        ({"gates": FOUR_FIFTHS}, "impact_ratio needs a fairness review"),
        (review(gates=[FOUR_FIFTHS[0] | {"slice": "age"}]), "only for the attributes"),
        (review(report={"metrics": ["impact_ratio"]}), "no one value for each model"),
        (review(metrics={"impact_ratio": "sklearn.metrics.roc_auc_score"}), "choose another name"),
    ],
)
def test_what_cannot_be_reviewed_is_refused(keys, words):
    assert words in refusal(people(100), **keys)


def test_an_attribute_stays_a_feature_and_that_is_said():
    frame = people(300)[["sex", "age", "label"]]
    keys = review(models={"m": {"estimator": "sklearn.linear_model.LogisticRegression"}})
    split = {"train": 0.5, "test": 0.5}
    got = audit(frame, split, **keys)
    assert "sex" in got.results.setting.features
    assert '"sex"' in got.finding("attribute_as_feature")
    assert not audit(frame, split, features={"exclude": ["sex"]}, **keys).finding("attribute_as_feature")


@pytest.mark.parametrize(
    ("column", "slices", "gated", "rows"),
    [
        ("sex", [], "SEX=Female", [30]),
        ("sex", [], "sex=MA\u0301LE", [70]),
        ("a=b", ["a=b"], "a=b=Female", [30]),
        ("a=b", ["a=b"], "a=b", [30, 70]),
        ("age>=65", [], "age>=65=female", [30]),
        ("age>=65", [], "age>=65", [30, 70]),
    ],
)
def test_a_gate_finds_its_slice_however_it_is_written(column, slices, gated, rows):
    frame = decided(female=(30, 10), **{"m\u00e1le": (70, 10)}).rename(columns={"sex": column})
    got = audit(frame, slices=slices, gates=[{"metric": "rows", "slice": gated, "min": 20}])
    judged = [(gate.outcome, gate.rule.row_in(got.results).value) for gate in got.results.gates]
    assert judged == [("passed", each) for each in rows]


def test_a_reference_that_took_in_a_few_rows_is_still_the_reference(no_charts):
    got = audit(decided(female=(300, 200), male=(100, 10), unsaid=(2, 0)), **review())
    assert ratio(got).value == pytest.approx((100 / 300) / (92 / 102))
    assert "unsaid" not in got.page.html + got.report.metrics.to_csv()


@pytest.mark.parametrize("others", [{"unsaid": (3, 0), "x": (50, 9)}, {}])
def test_a_reference_that_is_too_small_to_publish_passes_nothing(others):
    got = audit(decided(female=(300, 20), male=(3, 1), **others), **review(gates=FOUR_FIFTHS))
    assert "was not compared" in got.finding("no_reference")
    assert got.results.gates
    assert "passed" not in {gate.outcome for gate in got.results.gates}


def test_rows_without_labels_join_their_group_however_they_spell_it():
    frame = people(1000)
    expected = by_sex(frame, frame.score < 0.5)
    is_declined = frame.score >= 0.5
    frame = frame.assign(label=frame.label.mask(is_declined), sex=frame.sex.mask(is_declined, frame.sex.str.upper()))
    assert ratio(audit(frame, **review())).value == pytest.approx(expected)


def test_groups_are_pooled_by_all_their_rows_and_each_row_is_in_one():
    frame = decided(male=(300, 100), female=(200, 3), rare=(3, 0), shut_out=(42, 40))
    frame["label"] = frame.label.mask(frame.score > 0.5)
    got = audit(frame, **review())
    shares = {row.slice: row.value for row in got.results.metrics if row.metric == "favourable_share"}
    assert shares == pytest.approx({"sex=male": 2 / 3, "sex=female": 0.985, "sex=shut_out (and others)": 5 / 45})
    assert "sex=shut_out" in got.finding("fairness_shortfall")


def test_a_group_with_hardly_any_labels_or_a_near_twin_column_is_still_reviewed():
    rng = np.random.default_rng(0)
    is_woman = np.arange(2000) % 2 == 0
    rows = pd.DataFrame({"sex": np.where(is_woman, "f", "m"), "score": rng.random(2000) - 0.3 * is_woman})
    rows["title"] = np.where(is_woman ^ (rows.index < 2), "Ms", "Mr")
    rows["label"] = pd.Series(rng.integers(0, 2, 2000)).mask(is_woman & (rows.index > 5))
    fairness = {"attributes": {"sex": "m"}, "favourable": "act"}
    got = audit(rows, threshold=0.5, slices=["title"], fairness=fairness)
    shares = (rows.score >= 0.5).groupby(rows.sex).mean()
    assert got("impact_ratio", within="sex=f") == pytest.approx(shares["f"] / shares["m"])
    assert got.row("wrongly_denied", within="sex=f").value is None
    assert "clearly under four fifths" in got.finding("fairness_shortfall")
