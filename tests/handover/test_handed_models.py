"""A handed-over model gives the report's scores outside reportgen, or says why it cannot be opened."""

import re
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, Audit
from sparing import only_sections

import reportgen
from reportgen.models.saved import loading

MODULE = """\
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder


def filled(frame):
    return frame.fillna(0)


def build():
    one_hot = OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((one_hot, ["region"]), (FunctionTransformer(filled), ["x"]))
    return make_pipeline(columns, LogisticRegression())
"""
ESTIMATORS = {"encoded here": "sklearn.linear_model.LogisticRegression", "own pipeline": "our_model.build"}
FILE = "reports/audit/handoff/m.joblib"


def handed_over(cells, estimator):
    """The report's rows. The outcome depends on which of the `cells` is in the row's region."""
    rng = np.random.default_rng(0)
    place = rng.integers(len(cells), size=300)
    x = rng.normal(size=300).round(2)
    label = (place % 2 * 3 + place / 2 + x + rng.normal(size=300) > 2) * 1
    # R writes a gap among numbers as NA.
    lines = [f"{cells[each]},{'NA' if row % 17 == 0 else x[row]},{label[row]}" for row, each in enumerate(place)]
    Path("new.csv").write_text("\n".join(["Region,x,label", *lines]), encoding="utf-8")
    Path("our_model.py").write_text(MODULE, encoding="utf-8")
    Path("audit.yaml").write_text(
        "target: label\ndatasets: {all: {path: new.csv, split: {train: 0.5, test: 0.5}}}\nchampion: m\n"
        f"features: {{include: [region, x], categorical: [region]}}\nmodels: {{m: {{estimator: {estimator}}}}}\n",
        encoding="utf-8",
    )
    report = reportgen.run("audit.yaml", jobs=1)
    report.save("reports", formats=[], handoff=True)
    assert report.verdict.model == "m"
    return report.rows


def by_the_manual():
    manual = (ROOT / "docs/deciding.md").read_text(encoding="utf-8")
    recipe = re.search(r"```python\n(import joblib.*?)```", manual, re.DOTALL)[1]
    names = {}
    exec(recipe.replace("forest.joblib", "m.joblib"), names)
    return names["scores"]


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    ("cells", "survives_pandas"),
    [
        (["EU", "NA", "AS"], True),
        pytest.param(["Gold", "None"], True, marks=pytest.mark.long),
        (["408", "415", "415.0", ""], True),
        pytest.param(["yes", "no", "Yes", " no"], True, marks=pytest.mark.long),
        pytest.param(["TRUE", "FALSE", ""], True, marks=pytest.mark.long),
        pytest.param(["1", "NA", "2"], True, marks=pytest.mark.long),
        (["EU", "NA", "None", ""], False),
        pytest.param(["7", "007", "8"], False, marks=pytest.mark.long),
    ],
    ids=str,
)
@only_sections()
def test_every_category_is_scored_as_in_the_report(cells, survives_pandas, estimator):
    rows = handed_over(cells, ESTIMATORS[estimator])
    own = pytest.approx(rows.score.to_numpy(), abs=1e-9)
    assert by_the_manual()[rows.row - 1] == own
    if survives_pandas:
        assert joblib.load(FILE).predict_proba(pd.read_csv("new.csv"))[rows.row - 1, 1] == own
    assert reportgen.run("reports/audit/handoff/audit.yaml", jobs=1).rows.score.to_numpy() == own


def test_the_handed_over_spec_still_sees_a_new_category():
    handed_over(["EU", "NA", "AS"], ESTIMATORS["encoded here"])
    Path("new.csv").write_text(Path("new.csv").read_text().replace("AS,", "Asia,"))
    again = Audit(reportgen.run("reports/audit/handoff/audit.yaml", jobs=1))
    assert 'never seen, such as "Asia"' in again.finding("unseen_categories")


@only_sections()
def test_own_code_is_refused_on_another_python_before_it_is_rebuilt(monkeypatch):
    monkeypatch.setattr(loading, "THIS_PYTHON", "3.8")
    handed_over(["EU", "AS"], ESTIMATORS["encoded here"])
    assert joblib.load(FILE).classes_.tolist() == [0, 1]

    handed_over(["EU", "AS"], ESTIMATORS["own pipeline"])
    monkeypatch.setattr("cloudpickle.cloudpickle._builtin_type", lambda _: pytest.fail("code was rebuilt"))
    cause = f"compiled by Python 3.8, and this is Python 3.{sys.version_info.minor}"
    with pytest.raises(ImportError, match=cause):
        joblib.load(FILE)
    with pytest.raises(
        reportgen.Refused, match=rf"models.m.file: cannot load m.joblib: .*{cause}\s+Fix: use Python 3.8"
    ):
        reportgen.run("reports/audit/handoff/audit.yaml", jobs=1)
