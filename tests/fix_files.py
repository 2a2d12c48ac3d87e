"""The small files that the cases of `test_named_fixes.py` read. Each is written only for a case that names it."""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path
from unittest import mock

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

ROWS = 120
ANIMALS = np.array(["ant", "bee", "cat"])
FILES = {}


def writes(*names):
    """Registers a function that writes these files. It is given the name that the case uses."""

    def register(function):
        FILES.update(dict.fromkeys(names, function))
        return function

    return register


@cache
def table(rows=ROWS):
    """A label and a fair model's predictions for each task, and the same in each form that a user might have."""
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, rows))
    row = np.arange(rows)
    label = (2 * x + noise > 0) * 1
    score = expit(3 * x)
    number = np.digitize(x + 0.3 * noise, [-0.45, 0.45])
    logits = np.column_stack([-4 * x, np.full(rows, 1.8), 4 * x])
    chances = softmax(logits, axis=1)
    exposure = rng.uniform(5, 15, rows)
    days = pd.Timestamp("2026-01-01") + pd.to_timedelta(row % 10, "D")
    columns = {"id": row, "x": x, "z": z, "set": np.where(row % 2, "test", "train"), "day": days.strftime("%Y-%m-%d")}
    columns |= {
        "part": np.where(row % 2, "test", "val"),
        "halves": np.where(row < 60, "dev", "test"),
        "region": np.where(row % 3, "east", "west"),
    }
    columns |= {"slashed": days.strftime("%d/%m/%Y"), "odd_day": days.strftime("%Yd%j")}
    columns |= {"packed": np.where(row % 2, "01022026", "28012026"), "code": np.where(row, row.astype(str), "A")}
    columns |= {"label": label, "word": np.where(label, "churn", "stay"), "score": score, "logit": 3 * x}
    columns |= {"low": 1 - score, "sharp": score**8, "answer": (x > 0) * 1, "sure": np.maximum(score, 1 - score)}
    columns |= {"gappy": np.where(row, score, np.nan)}
    columns |= {"rare": (x + 0.5 * noise > 1.4) * 1, "after": label, "amount": exposure * 10}
    columns |= {"animal": ANIMALS[number], "number": number, "guess": ANIMALS[chances.argmax(axis=1)]}
    columns |= {"refusing": np.where(row % 9, columns["guess"], "Cannot tell"), "blank": np.full(rows, np.nan)}
    columns |= {"silent": np.where(row % 9, columns["guess"], "")}
    columns |= {"guess_number": chances.argmax(axis=1), "turned": 2 - chances.argmax(axis=1)}
    columns |= {f"p{k}": chances[:, k] for k in range(3)} | {f"l{k}": logits[:, k] for k in range(3)}
    columns |= {f"half{k}": chances[:, k] / 2 for k in range(3)}
    columns |= {"list": [str(each) for each in chances.tolist()]}
    columns |= {"record": [str(dict(zip("012", each, strict=True))).replace("'", '"') for each in chances.tolist()]}
    columns |= {"best": [f'{{"label": "{ANIMALS[each.argmax()]}", "score": {each.max()}}}' for each in chances]}
    mean = exposure * np.exp(0.3 * x)
    columns |= {"count": rng.poisson(mean), "mean": mean, "log_mean": np.log(mean), "exposure": exposure}
    columns |= {"under": mean - 9, "over": mean + 9, "huge": 1000 * exposure}
    columns |= {"shop": row // 10 + 1, "cutoff": np.full(rows, "2025-12-31")}
    return pd.DataFrame(columns)


def plain():
    return table()[["label", "score"]]


def _as_text(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def _stacked(column):
    """Two scores for each id. `place` numbers the rows of each half, which are in opposite orders."""
    first = table()[["id", "label", "score"]].assign(**{column: "a"})
    second = first.assign(score=table().sharp, **{column: "b"})[::-1]
    return pd.concat([half.assign(place=range(ROWS)) for half in (first, second)])


def _with_positives_first():
    """Of the last days' rows, only the positives have their labels yet."""
    frame = table(600)[["label", "score", "day"]]
    return frame.assign(label=frame.label.mask((frame.day > "2026-01-06") & (frame.label == 0)))


# Each gives a file's text, its bytes or a table.
CONTENTS = {
    "data.csv": table,
    "more.csv": lambda: table(600)[["label", "sharp"]],
    "plain.csv": plain,
    "tag.csv": lambda: plain().assign(tag=table().region),
    "answers.csv": lambda: table()[["label", "x", "after", "answer"]],
    "labels.csv": lambda: table()[["id", "label"]],
    "ids.csv": lambda: table()[["id", "label"]][::-1],
    "amounts.csv": lambda: table()[["label", "x", "amount"]],
    "renamed.csv": lambda: table()[["label", "sure", "answer"]].rename(columns={"answer": "said"}),
    "waiting.csv": _with_positives_first,
    "latin_at_the_end.csv": lambda: (_as_text(plain().assign(town="a" * 20_000)) + "1,0.9,côté\n").encode("cp1252"),
    "no_z.csv": lambda: table()[["label", "x"]],
    "scores.csv": lambda: table()[["id", "score"]],
    "dated_scores.csv": lambda: table()[["id", "score", "day"]],
    "long.csv": lambda: _stacked("model"),
    "channels.csv": lambda: _stacked("channel"),
    "twice.csv": lambda: pd.concat([table()[["id", "label", "score"]]] * 2),
    "thrice.csv": lambda: pd.concat([table()[["id", "label", "score"]]] * 3),
    "regions.csv": lambda: table()[["label", "x", "region"]],
    "bare.csv": lambda: _as_text(plain(), header=False),
    "joined.csv": lambda: _as_text(plain()) * 2,
    "parts": plain,
    "piped.csv": lambda: _as_text(plain().assign(**{"a,b,c,d": "x,y"}), sep="~"),
    "quote.csv": lambda: _as_text(plain().assign(note="a")).replace(",a\n", ',"a\n', 1),
    "quotes.csv": lambda: _as_text(plain().assign(note="a")).replace(",a\n", ',"a\n', 2),
    "wide.csv": lambda: _as_text(plain()).encode("utf-16-le"),
    "latin.csv": lambda: _as_text(plain().assign(town="Besançon à côté")).encode("cp1252"),
    "marks.csv": lambda: plain().assign(score=[f"{1 + each:.3f}".replace(".", ",") for each in plain().score]),
    "total.csv": lambda: (
        _as_text(table()[["region", "count", "mean"]]) + f"Total,{table()['count'].sum()},{table()['mean'].sum()}\n"
    ),
    "many.csv": lambda: pd.concat([table(1100)[["label", "x"]].assign(score=n / 10) for n in range(6)]),
    "tagged.csv": lambda: table(600)[["label", "score"]].assign(
        tag=[f"a{n % 5}/b{n % 7}/c{n % 8}" for n in range(600)]
    ),
}


@writes(*CONTENTS)
def _text_file(name):
    content = CONTENTS[name]()
    text = _as_text(content) if isinstance(content, pd.DataFrame) else content
    path = Path(name) if "." in name else Path(name, "first.csv")
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)


@writes("data.parquet")
def _parquet(name):
    plain().assign(at=pd.to_datetime(table().day, utc=True)).to_parquet(name)


@writes("sheets.xlsx", "hidden.xlsx")
def _workbook(name):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(name, engine="openpyxl") as book:
        (plain() if name == "sheets.xlsx" else pd.DataFrame()).to_excel(book, sheet_name="May", index=False)
        plain().to_excel(book, sheet_name="June", index=False)
        book.sheets["June"].sheet_state = "visible" if name == "sheets.xlsx" else "hidden"


@writes("FIXES_DATABASE")
def _database(_):
    pytest.importorskip("sqlalchemy")
    with closing(sqlite3.connect("data.db")) as database:
        plain().to_sql("scores", database, index=False, if_exists="replace")


class Unnamed:
    """A model that gives probabilities, and does not say of which classes."""

    feature_names_in_ = np.array(["x"])

    def predict_proba(self, frame):
        return np.column_stack([expit(-3 * frame.x), expit(3 * frame.x)])


class ByName(LogisticRegression):
    """An estimator that picks its column from a DataFrame."""

    def fit(self, frame, target):
        return super().fit(frame[["x"]], target)


class Sampler(BaseEstimator):
    """A step of a pipeline that may change the rows, as those of imbalanced-learn do."""

    def fit(self, features, target):
        return self

    def transform(self, features):
        return features

    def fit_resample(self, features, target):
        return features, target


def _fitted(estimator, target):
    return estimator.fit(table()[["x"]], target)


PICKLES = {
    "logistic.joblib": lambda: _fitted(LogisticRegression(), table().label),
    "backwards.joblib": lambda: _fitted(LogisticRegression(), 1 - table().label),
    "margins.joblib": lambda: _fitted(LinearSVC(), table().label),
    "animals.joblib": lambda: _fitted(LogisticRegression(), table().number),
    "array.joblib": lambda: LogisticRegression().fit(table()[["x"]].to_numpy(), table().label),
    "forest.joblib": lambda: IsolationForest(n_estimators=10, random_state=0).fit(table().query("x < 0")[["x"]]),
    "unnamed.joblib": Unnamed,
}


@writes(*PICKLES)
def _pickle(name):
    joblib.dump(PICKLES[name](), name)


@writes("old.joblib")
def _old_pickle(name):
    with mock.patch("sklearn.base.__version__", "1.0.2"):
        joblib.dump(PICKLES["logistic.joblib"](), name)


def _save_booster(name, objective, features, target, **options):
    lightgbm = pytest.importorskip("lightgbm")
    parameters = {"objective": objective, "verbose": -1, "min_data_in_leaf": 5, "num_leaves": 4, "num_threads": 1}
    lightgbm.train(parameters, lightgbm.Dataset(features, target, **options), 20).save_model(name)


@writes("words.txt")
def _booster_of_words(name):
    """Scikit-learn's interface numbers the classes by the alphabet, so this model's 1 is "stay"."""
    _save_booster(name, "binary", table()[["x"]], table().word == "stay")


@writes("poisson.txt")
def _booster_with_an_offset(name):
    _save_booster(name, "poisson", table()[["x"]], table()["count"], init_score=np.log(table().exposure))


@writes("categories.txt")
def _booster_with_a_category(name):
    """Either of two columns could be the one whose categories it stores."""
    features = table()[["x", "after", "answer"]].astype({"answer": "category"})
    _save_booster(name, "binary", features, table().label, categorical_feature=[])
