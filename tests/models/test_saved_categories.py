"""Every kind of saved model gives its own predictions, however the table stores its categories."""

import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import audit, cli, refusal, write
from saving import as_mlflow, as_onnx, own_file, pickled, scored_by
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder

lightgbm = pytest.importorskip("lightgbm")
xgboost = pytest.importorskip("xgboost")

CATEGORIES = ["zone", "plan"]
FEATURES = ["zone", "day mins", "plan"]


def customers(rows=240):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"zone": rng.choice([7, 408, 415, 1000], rows), "day mins": rng.normal(size=rows).round(2)})
    frame["plan"] = pd.Series(rng.choice(["Gold", "basic", "plus"], rows), dtype=object)
    signal = frame["day mins"] + 2 * frame.zone.isin([7, 415]) + 2 * (frame.plan == "basic") + rng.normal(size=rows)
    return frame.assign(label=(signal > 1.7) * 1)


TRAIN = customers()
# It lacks each column's first category, so codes that are counted from these rows are wrong. A hive folder sorts it.
TEST = TRAIN[(TRAIN.zone != 7) & (TRAIN.plan != "Gold")].sort_values("zone", key=lambda zone: zone.astype(str))


def coded(frame, kind):
    return frame.assign(zone=frame.zone.map(kind).astype(object if kind is str else kind))


def native(frame):
    return frame[FEATURES].astype(dict.fromkeys(CATEGORIES, "category"))


def encoded(encoder):
    columns = make_column_transformer((encoder, CATEGORIES), remainder="passthrough")
    return make_pipeline(columns, LogisticRegression())


def light(**params):
    small = {"min_data_per_group": 1, "cat_smooth": 1, "min_child_samples": 5}
    return lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1, **small | params)


def extreme():
    return xgboost.XGBClassifier(n_estimators=5, max_depth=3, n_jobs=1, enable_categorical=True)


BASES = {
    "one_hot": lambda: encoded(OneHotEncoder(handle_unknown="ignore")),
    "ordinal": lambda: encoded(OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)),
    "histogram": lambda: HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=5),
    "lightgbm": light,
    "xgboost": extreme,
}
WRAPPERS = {
    "alone": lambda model: model,
    "pipeline": lambda model: make_pipeline("passthrough", model),
    "search": lambda model: GridSearchCV(model, {}, cv=[(np.arange(120), np.arange(120, 240))]),
    "calibrated": lambda model: CalibratedClassifierCV(model, cv=2),
    "fixed": lambda model: FixedThresholdClassifier(model, threshold=0.6),
    "tuned": lambda model: TunedThresholdClassifierCV(model, cv=0.5, thresholds=3, random_state=0),
    "voting": lambda model: VotingClassifier([("a", model), ("b", BASES["one_hot"]())], voting="soft"),
}


def zoo(codes, folder):
    """The spec's entry of each saved model, and its own scores of the test rows."""
    train = coded(TRAIN, codes)
    x = native(train)
    entries, scores, bases = {}, {}, {}

    def add(name, entry, model):
        entries[name] = entry
        scores[name] = model.predict_proba(x.loc[TEST.index])[:, 1]

    for base, build in BASES.items():
        for wrapper, wrap in WRAPPERS.items():
            name = f"{base}_{wrapper}"
            model = wrap(build()).fit(x, train.label)
            add(name, pickled(model, folder / f"{name}.pkl"), model)
            bases.setdefault(base, model)
    one_hot, lgbm, xgb = bases["one_hot"], bases["lightgbm"], bases["xgboost"]
    add("lightgbm_booster", pickled(lgbm.booster_, folder / "lightgbm.pkl"), lgbm)
    add("xgboost_booster", pickled(xgb.get_booster(), folder / "xgboost.pkl"), xgb)
    add("lightgbm_txt", own_file(lgbm.booster_, folder / "m.txt"), lgbm)
    add("xgboost_ubj", own_file(xgb, folder / "m.ubj"), xgb)
    add("xgboost_json", own_file(xgb.get_booster(), folder / "m.json"), xgb)
    pytest.importorskip("skops.io").dump(one_hot, folder / "m.skops")
    add("skops", {"file": str(folder / "m.skops"), "trust": True}, one_hot)
    example = train[FEATURES][:1].astype({"day mins": "float32"})
    for base in ("one_hot", "ordinal"):
        add(f"onnx_{base}", as_onnx(bases[base], example, folder / f"{base}.onnx"), bases[base])
    by_pickle = {"serialization_format": "cloudpickle"}
    add("mlflow_sklearn", as_mlflow("sklearn", one_hot, folder / "sklearn", **by_pickle), one_hot)
    add("mlflow_xgboost", as_mlflow("xgboost", xgb, folder / "xgboost"), xgb)
    add("mlflow_lightgbm", as_mlflow("lightgbm", lgbm.booster_, folder / "lightgbm"), lgbm)
    return entries, scores


def stored(frame, storage):
    frame = frame.iloc[:, ::-1]
    if storage == "csv":
        frame.to_csv("data.csv", index=False)
        return "data.csv"
    if storage == "frame":
        return frame
    if storage == "categorical frame":
        return frame.astype(dict.fromkeys(CATEGORIES, "category"))
    if storage == "hive":
        frame.to_parquet("hive", index=False, partition_cols=["zone"])
        return "hive"
    frame.to_parquet("data.parquet", index=False)
    return "data.parquet"


# Each with the type of its codes, and the spec's `features.categorical`.
STORAGES = [
    ("csv", int, []),
    ("hive", int, []),
    ("parquet", float, CATEGORIES),
    ("parquet", str, []),
    ("frame", str, CATEGORIES),
    ("categorical frame", int, []),
]


@pytest.mark.long
@pytest.mark.parametrize("fitted_on", [int, str])
def test_every_model_gives_its_own_scores_from_every_storage(fitted_on, tmp_path):
    entries, scores = zoo(fitted_on, tmp_path)
    faults = []
    for storage, codes, listed in STORAGES:
        got = scored_by(entries, stored(coded(TEST, codes), storage), features={"categorical": listed})
        for name, own in scores.items():
            if np.abs(got[name].outputs["test"] - own).max() > 1e-6 or got[name].caveats:
                faults.append((name, storage, codes))
    assert faults == []


def as_categories(frame):
    return frame.astype(dict.fromkeys(CATEGORIES, "category"))


def with_square(frame):
    return frame.assign(square=frame["day mins"] ** 2).iloc[:, ::-1]


def banded(frame):
    return frame.assign(zone=np.where(frame.zone > 410, "far", "near"))


def nested_models():
    keep = make_column_transformer(("passthrough", FEATURES[::-1])).set_output(transform="pandas")
    filled = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    x = native(coded(TRAIN, str))
    plain = coded(TRAIN, str)[FEATURES]
    ordered = x.assign(zone=x.zone.cat.as_ordered())
    yield make_pipeline(keep, light()), x
    yield make_pipeline(FunctionTransformer(as_categories), extreme()), plain
    yield make_pipeline(FunctionTransformer(with_square), light()), x
    yield make_pipeline(FunctionTransformer(banded), BASES["one_hot"]()), TRAIN[FEATURES]
    yield encoded(filled), plain
    yield StackingClassifier([("a", light()), ("b", extreme())], cv=2), x
    yield CalibratedClassifierCV(FrozenEstimator(light().fit(x, TRAIN.label)), cv=2), x
    yield light(), ordered
    yield light(), x.assign(zone=TRAIN.zone)
    yield extreme(), x.assign(zone=TRAIN.zone.astype("int16").astype("category"))


def test_categories_are_followed_through_a_models_steps():
    fitted, scores = {}, {}
    for number, (model, x) in enumerate(nested_models()):
        fitted[f"m{number}"] = model.fit(x, TRAIN.label)
        scores[f"m{number}"] = model.predict_proba(x)[TEST.index, 1]
    got = scored_by({}, stored(TEST, "csv"), fitted)
    for name, own in scores.items():
        assert got[name].outputs["test"] == pytest.approx(own, abs=1e-6), name


def test_lightgbm_tells_plain_codes_from_pandas_categories():
    x = native(TRAIN).assign(zone=TRAIN.zone // 400)
    model = light().fit(x, TRAIN.label, categorical_feature=CATEGORIES)
    data = coded(TEST.assign(zone=TEST.zone // 400), str)
    got = scored_by({"m": own_file(model.booster_, "m.txt")}, data, features={"categorical": CATEGORIES})
    assert got["m"].outputs["test"] == pytest.approx(model.predict_proba(x)[TEST.index, 1], abs=1e-6)


def test_columns_that_lightgbm_leaves_in_doubt_are_settled_by_the_spec():
    x = pd.DataFrame({"a": (TRAIN.plan == "basic") * 1, "b": pd.Categorical(TRAIN.zone // 410 % 2, [1, 0], True)})
    model = light().fit(x, TRAIN.label)
    data = x.astype(int).assign(label=TRAIN.label)
    assert "`features.categorical`" in refusal(data, models={"m": pickled(model)})
    got = scored_by({"m": pickled(model)}, data, features={"categorical": ["b"]})
    assert got["m"].outputs["test"] == pytest.approx(model.predict_proba(x)[:, 1], abs=1e-6)


@pytest.mark.parametrize("base", BASES)
def test_gaps_are_gaps_and_unseen_categories_are_counted(base):
    gappy = TRAIN.assign(zone=TRAIN.zone.astype("Int64").mask(TRAIN.index % 9 == 0))
    x = native(gappy.astype({"zone": float})).assign(zone=pd.Categorical(gappy.zone, [7, 408, 415, 1000]))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = BASES["one_hot" if base == "ordinal" else base]().fit(x, TRAIN.label)
    data = gappy.copy()
    data.loc[:5, "plan"] = "trial"
    data.loc[6, "plan"] = "ada@example.com"
    got = scored_by({"m": pickled(model)}, stored(data, "csv"))["m"]
    own = model.predict_proba(x.assign(plan=x.plan.mask(x.index < 7)))[:, 1]
    assert got.outputs["test"] == pytest.approx(own, abs=1e-6)
    (caveat,) = got.caveats
    assert caveat.text.startswith(
        'In 7 of 240 rows of test, column "plan" holds a category that m has never seen, such as "trial".'
    )


def test_unseen_categories_of_an_onnx_model_reach_the_report():
    x = TRAIN[FEATURES].astype({"day mins": "float32"})
    saved = as_onnx(BASES["one_hot"]().fit(x, TRAIN.label), x[:1])
    got = audit(TRAIN.replace({"zone": {7: 8}}), models={"m": saved})
    assert f'Warning: In {(TRAIN.zone == 7).sum()} of 240 rows of test, column "zone"' in str(got.report)


def test_a_model_that_stores_no_categories_is_refused():
    codes = native(TRAIN).apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    message = refusal(TRAIN, models={"m": pickled(light().fit(codes, TRAIN.label, categorical_feature=CATEGORIES))})
    assert 'is not a number, and model "m" stores no categories' in message
    rows = xgboost.DMatrix(codes.to_numpy(), TRAIN.label, feature_names=FEATURES, feature_types=["c", "q", "c"])
    saved = own_file(xgboost.train({"objective": "binary:logistic"}, rows, 1), "m.ubj")
    assert 'takes "zone" as a category, but stores no categories' in refusal(TRAIN, models={"m": saved})


@pytest.mark.parametrize("path", ["m.ubj", "m.json"])
def test_xgboost_keeps_its_categories_after_early_stopping(path):
    x, y = native(TRAIN), TRAIN.label
    model = extreme().set_params(n_estimators=50, early_stopping_rounds=3, learning_rate=1)
    model.fit(x[:160], y[:160], eval_set=[(x[160:], y[160:])], verbose=0)
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    got = scored_by({"m": own_file(model, path)}, stored(TEST, "csv"))["m"]
    assert got.outputs["test"] == pytest.approx(model.predict_proba(x)[TEST.index, 1], abs=1e-6)


def test_xgboost_categories_outside_ascii_are_right_or_refused():
    data = TRAIN.replace({"plan": {"Gold": "Été", "basic": "básico"}})
    model = extreme().fit(native(data), data.label)
    got = scored_by({"m": pickled(model)}, data)["m"]
    assert got.outputs["test"] == pytest.approx(model.predict_proba(native(data))[:, 1], abs=1e-6)
    assert "outside ASCII" in refusal(data[data.plan != "básico"], models={"m": pickled(model)})


@pytest.mark.parametrize(("column", "cell"), [("plan", "ada@example.com"), ("day mins", np.nan)])
def test_check_meets_the_late_row_on_which_a_model_fails(column, cell):
    pickled(encoded(OneHotEncoder()).fit(TRAIN[FEATURES], TRAIN.label))
    data = TRAIN.copy()
    data.loc[230, column] = cell
    spec = "target: label\ndatasets: {test: data.csv}\nmodels: {m: {file: m.joblib, trust: true}}"
    result = cli("check", write(spec, data.to_csv(index=False)))
    assert result.exit_code == 2
    assert "models.m: it cannot score the data: ValueError" in result.stderr
    assert "ada@" not in result.stderr
    assert audit(data, models={"m": {"file": "m.joblib", "trust": True}}).finding("model_failed")
