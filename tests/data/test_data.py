"""Files as people save them, splits, and the features that models are fitted on."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import EIGHT_ROWS, PAYOFFS, Audit, audit, refusal, scored
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import reportgen
from reportgen.runner import prepare
from reportgen.spec.rules import Supplied
from reportgen.vocabulary import load_spec

pytestmark = pytest.mark.quick

SEMICOLONS = EIGHT_ROWS.replace(",", ";")
ACCENTED = EIGHT_ROWS.replace("id,", "numéro du dossier,").replace("\n1,", "\nZoë à Besançon,")
SAVED = {
    "byte-order mark": EIGHT_ROWS.encode("utf-8-sig"),
    "utf-16 with tabs": EIGHT_ROWS.replace(",", "\t").encode("utf-16"),
    "windows-1252": ACCENTED.encode("cp1252"),
    "crlf": EIGHT_ROWS.replace("\n", "\r\n"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "title": "Label\nExported on Friday, by the nightly job\n\n" + EIGHT_ROWS,
    "blank rows": EIGHT_ROWS.replace("\n4", "\n\n,,\n  \n4") + "\n\n",
    "headers and spaces": EIGHT_ROWS.replace("label,score", "Label , SCORE").replace(",", ", "),
    "percentages": "label,score\n1,90%\n1,80%\n0,70%\n1,60%\n0,40%\n1,30%\n0,20%\n0,10%\n",
    "quoted line break": EIGHT_ROWS.replace("\n2,", '\n"two\nlines",'),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_saved_gives_the_clean_result(form):
    assert audit(SAVED[form], **PAYOFFS).report.metrics.equals(audit(EIGHT_ROWS, **PAYOFFS).report.metrics)


def test_parquet_and_frames_give_the_csv_result():
    frame = pd.read_csv(io.StringIO(EIGHT_ROWS)).astype({"label": bool})
    frame.to_parquet("data.parquet")
    expected = audit(EIGHT_ROWS).report.metrics
    assert audit("", datasets={"test": "data.parquet"}).report.metrics.equals(expected)
    assert audit(frame.set_index("id").astype({"label": "category"})).report.metrics.equals(expected)


def test_numbers_are_parsed_exactly():
    scores = np.random.default_rng(0).random(200).tolist()
    got = audit("label,score\n" + "".join(f"{int(score == max(scores))},{score!r}\n" for score in scores))
    assert got("best_threshold") == max(scores)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("", "the file is empty"),
        ("id,label,score\n", "dataset has a header but no rows"),
        (
            "Title\n\n" + EIGHT_ROWS.replace("\n3,0,0.7", '\n\n"3\n",0,high'),
            'data.csv:7: column "score": "high" is not a number',
        ),
        (EIGHT_ROWS.replace("3,0,0.7", "3,0,0,7"), "data.csv:4: this row has 4 cells"),
        (EIGHT_ROWS.replace("0.7", "0.\0"), "data.csv:4: it holds a NUL byte"),
        (EIGHT_ROWS + EIGHT_ROWS, "data.csv:10: this row repeats the header"),
        (EIGHT_ROWS.replace("id,", "score,"), 'column "score" occurs twice'),
        ('label,score,remark\n1,0.9,a\n0,0.8,"b\n0,0.1,c\n1,0.5,d\n', "data.csv:3: a quote is left open"),
    ],
)
def test_a_damaged_file_is_refused_at_its_line(data, expected):
    assert expected in refusal(data)


@pytest.mark.parametrize(("cell", "mark", "cost"), [("1,234", ".", 1234), ("1,234", ",", 1.234), ("1.234", ",", 1234)])
def test_an_ambiguous_number_is_settled_by_a_key(cell, mark, cost):
    data, costs = f"label;score;amount\n1;0;{cell}\n0;1;2\n", {"fn": "amount", "fp": 1}
    assert f'data.csv:2: column "amount": "{cell}" is ambiguous' in refusal(data, costs=costs)
    assert audit(data, costs=costs, dataset={"decimal": mark})("profit", "all_negative") == -cost


def test_dates_in_another_form_need_their_format():
    data = "label,score,day\n1,0.9,03/04/2026\n0,0.8,03/04/2026\n1,0.7,04/04/2026\n"
    keys = {"time": "day", "budget": {"actions": 1, "per": "day"}}
    assert '"03/04/2026" is ambiguous' in refusal(data, **keys)
    assert audit(data, dataset={"date_format": "%d/%m/%Y"}, **keys)("recall_within_budget") == 1


@pytest.fixture
def customers():
    rng, rows = np.random.default_rng(0), 400
    x, plan = rng.normal(size=rows), rng.choice(["basic", "gold", "NA"], rows)
    label = rng.random(rows) < 1 / (1 + np.exp(1 - 2 * x - 2 * (plan == "gold")))
    columns = {"x": x, "plan": plan, "g": rng.integers(0, 80, rows), "week": rng.integers(1, 30, rows)}
    return pd.DataFrame({"id": range(rows), "label": label, "score": rng.random(rows)} | columns)


def split(frame, **keys):
    shares = {"test": 0.25, "train": 0.5, "dev": 0.25}
    spec = {"target": "label", "datasets": {"all": {"split": shares}}, "models": {"m": {"predictions": "score"}}}
    data, *_ = prepare(load_spec(spec | keys, Supplied(frozenset({"all"}))), {"all": frame}, {})
    return [frame.iloc[each.table.positions_in_source] for each in data.sets.values()]


def test_a_split_is_stratified_and_follows_the_seed(customers):
    parts = split(customers)
    assert sorted(pd.concat(parts).id) == list(customers.id)
    assert [len(part) for part in parts] == pytest.approx([200, 100, 100], abs=1)
    assert [part.label.mean() for part in parts] == pytest.approx([customers.label.mean()] * 3, abs=0.01)
    assert parts[0].equals(split(customers)[0])
    assert not parts[0].equals(split(customers, seed=1)[0])


def test_a_split_keeps_groups_whole_and_time_in_order(customers):
    for keys in ({"group": "g"}, {"group": "g", "time": "week"}):
        assert sum(part.g.nunique() for part in split(customers, **keys)) == customers.g.nunique()
    train, dev, test = split(customers, time="week")
    assert train.week.max() < dev.week.min() <= dev.week.max() < test.week.min()


def test_copies_within_a_group_do_not_narrow_the_intervals(customers):
    once, copied = audit(customers, threshold=0.15), audit(pd.concat([customers] * 5), group="id", threshold=0.15)
    for metric in ("accuracy", "roc_auc", "brier", "gain_per_case"):
        assert copied.row(metric).se == pytest.approx(once.row(metric).se, rel=0.06)


HALVES = {"train": 0.5, "test": 0.5}
TREE = {"estimator": "sklearn.tree.DecisionTreeClassifier", "params": {"max_depth": 2}}


def test_the_logistic_baseline_is_the_plain_one(customers):
    train, test = customers[:250], customers[250:]
    got = audit({"train": train, "test": test}, features=["x"])
    plain = make_pipeline(StandardScaler(), LogisticRegression()).fit(train[["x"]], train.label)
    errors = plain.predict_proba(test[["x"]])[:, 1] - test.label
    assert got("brier", "logistic_baseline") == pytest.approx((errors**2).mean())


def test_mixed_features_with_gaps_just_work(customers):
    customers.loc[::7, "x"], customers.loc[::9, "plan"], customers["empty"] = np.nan, None, np.nan
    customers.loc[399, "plan"] = "seen once"
    models = {"m": {"predictions": "score"}, "tree": TREE, "svm": {"estimator": "sklearn.svm.LinearSVC"}}
    got = audit(customers.to_csv(), HALVES, id="id", models=models, features={"exclude": ["g"]})
    assert got.results.setting.features == ("x", "plan", "week", "empty")
    assert min(got("roc_auc", name) for name in ("tree", "svm", "logistic_baseline")) > 0.7
    assert got.results.model("svm").kind == "raw"


def test_stray_columns_of_an_export_feed_no_baseline(customers):
    assert "logistic_baseline" not in audit(customers, HALVES).results.contenders


def test_features_that_would_mislead_are_refused(customers):
    assert "is the target" in refusal(customers, HALVES, features=["x", "Label"])
    customers = customers.astype({"x": object})
    customers.loc[::50, "x"] = "unknown"
    assert '"unknown" is text in a column of numbers' in refusal(customers.to_csv(), HALVES, models={"t": TREE})
    assert audit(customers, HALVES, models={"t": TREE}, features={"categorical": ["x"]}).report.passed


def test_weights_reach_the_fit_or_the_report_says_so(customers):
    models = {"tree": TREE, "knn": {"estimator": "sklearn.neighbors.KNeighborsClassifier"}}
    keys = {"models": models, "features": ["x"], "threshold": 0.5}
    got = audit(customers.assign(w=np.where(customers.label, 1000, 1)), HALVES, weight="w", **keys)
    assert got("share", "logistic_baseline") == 1
    assert "knn: it takes no sample weights" in got.finding("fit_warning")


def test_a_fitted_model_is_fed_by_name_and_read_by_its_own_classes(customers):
    customers["label"] = np.where(customers.label, "churn", "stay")
    model = LogisticRegression().fit(customers[["x", "week"]], customers.label)
    frame = customers.assign(score=model.predict_proba(customers[["x", "week"]])[:, 0]).iloc[:, ::-1]
    frame.to_csv("data.csv")
    spec = {"target": "label", "positive": "churn", "models": {"m": {"predictions": "score"}}}
    from_file = reportgen.run(spec | {"datasets": {"test": Path("data.csv")}}, models={"mine": model})
    for got in map(Audit, (reportgen.run(spec, datasets={"test": frame}, models={"mine": model}), from_file)):
        assert got("log_loss", "mine") == pytest.approx(got("log_loss"), abs=1e-12)
    with pytest.raises(reportgen.Refused, match='model "mine" needs column "week"'):
        reportgen.run(spec, datasets={"test": frame.drop(columns="week")}, models={"mine": model})


@pytest.mark.parametrize(
    ("how", "keys"),
    [({"dev": 0.7, "test": 0.3}, {"group": "customer"}), ({"column": "set"}, {})],
    ids=["group", "column"],
)
def test_a_daily_number_of_actions_needs_whole_days(how, keys):
    rng = np.random.default_rng(0)
    days = pd.date_range("2026-01-01", periods=20).repeat(100)
    frame = scored(2000).assign(day=days, customer=rng.integers(0, 900, 2000), set=rng.choice(["dev", "test"], 2000))
    keys = keys | {"time": "day", "threshold": 0}
    daily = {"budget": {"actions": 10, "per": "day"}}
    for where in (daily, {"scenarios": {"daily": daily}}):
        assert "write it as a share: `{share: 0.1, per: day}`" in refusal(frame, how, **keys, **where)
    assert audit(frame, how, budget={"share": 0.1, "per": "day"}, **keys)("share_within_budget") == pytest.approx(0.1)
    whole_days = audit(frame, {"dev": 0.7, "test": 0.3}, time="day", threshold=0, **daily)
    assert whole_days("share_within_budget") == pytest.approx(0.1)


@pytest.mark.parametrize(("weight", "expected"), [(1e200, "over the limit of 1e+50"), (1e-200, "under the limit")])
def test_a_weight_past_a_limit_is_refused_with_the_limit(weight, expected):
    assert expected in refusal(scored(50).assign(w=weight), weight="w")
