"""`where` keeps some of a dataset's rows, or finds a model's rows in a long table."""

import datetime
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import Audit, audit, refusal, scored
from sklearn.metrics import brier_score_loss, roc_auc_score

import reportgen
from reportgen.data.opening import open_tables
from reportgen.data.sizing import obstacles
from reportgen.errors import Problems
from reportgen.spec.rules import Supplied
from reportgen.vocabulary import load_spec

pytestmark = pytest.mark.quick

GAMES = "label,league,score\n1.0,North,0.9\n0,north ,0.2\n0.5,North,0.5\n1,NORTH,0.4\n0,North,0.6\n1,South,0.1\n"
DECIDED = {"label": [0, 1], "league": "north"}
MODELS = {name: {"predictions": "p", "where": {"model": name}} for name in ("glm", "forest")}
LONG = {"id": "id", "models": MODELS}


def long_table(repeats=1, cases=60, names=("glm", "forest", "knn")):
    """A row for each case, repeat and model, in no order."""
    rng = np.random.default_rng(0)
    base = scored(cases, prevalence=0.4).assign(id=range(cases), region=rng.choice(["east", "west"], cases))
    parts = [
        base.assign(model=name, repeat=repeat, p=(base.score + rng.random(cases) * noise) / (1 + noise))
        for noise, name in enumerate(names, 1)
        for repeat in range(repeats)
    ]
    return pd.concat(parts).drop(columns="score").sample(frac=1, random_state=0).reset_index(drop=True)


def assert_each_model_has_its_own_figures(got, frame):
    for name in MODELS:
        own = frame[frame.model == name]
        assert got("roc_auc", name) == pytest.approx(roc_auc_score(own.label, own.p))
        assert got("brier", name) == pytest.approx(brier_score_loss(own.label, own.p))
        assert got("rows", "") == len(own)


@pytest.mark.parametrize("source", ["csv", "parquet", "jsonl", "frame"])
def test_a_dataset_keeps_the_rows_that_match_as_labels_do(source, no_charts):
    Path("games.csv").write_text(GAMES)
    frame = pd.read_csv("games.csv")
    frame.to_parquet("games.parquet")
    frame.to_json("games.jsonl", orient="records", lines=True)
    keys = {} if source == "frame" else {"path": f"games.{source}"}
    got = audit({"test": frame}, datasets={"test": {"where": DECIDED}}) if source == "frame" else None
    got = got or audit("", datasets={"test": keys | {"where": DECIDED}})
    assert (got("rows", ""), got("roc_auc")) == (4, 0.75)
    assert "Left out of test: 2 of 6 rows. Only those where label is 0 or 1 and league is north count." in got.page.text


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"leage": "north"}, 'where.leage: column "leage" is not in data.csv\n  Fix: did you mean "league"?'),
        ({"league": ["North", "Suth"]}, 'has "Suth" in column "league"\n  Fix: did you mean "South"?'),
        ({"league": "south", "label": 0}, "no row of data.csv has all of these values at once"),
    ],
)
def test_a_where_that_cannot_be_meant_is_refused(where, expected):
    message = refusal(GAMES, dataset={"where": where})
    assert expected in message
    assert message.count("Fix:") == 1


def test_a_frame_is_handed_over_with_its_where():
    Path("games.csv").write_text(GAMES)
    got = audit({"test": pd.read_csv("games.csv")}, datasets={"test": {"where": DECIDED}})
    folder = got.report.save("out", formats=[], handoff=True)
    assert Audit(reportgen.run(folder / "handoff/audit.yaml", jobs=1))("rows", "") == 4


def test_a_day_may_lack_one_of_several_values():
    Path("2026-03-01.csv").write_text(GAMES)
    dataset = {"path": "{date}.csv", "where": {"label": [0, 1], "league": ["north", "west"]}}
    spec = {"target": "label", "datasets": {"test": dataset}, "models": {"m": {"predictions": "score"}}}
    got = Audit(reportgen.run(spec, date=datetime.date(2026, 3, 1), jobs=1))
    assert got("rows", "") == 4
    assert 'No row of test has "west"' in got.finding("absent_value")


@pytest.mark.parametrize("repeats", [1, 3])
def test_each_model_of_a_long_table_has_its_own_rows(repeats):
    frame = long_table(repeats)
    got = audit(frame.to_csv(index=False), slices=["region"], **LONG)
    assert_each_model_has_its_own_figures(got, frame)
    east = frame.query("model == 'forest' and region == 'east'")
    assert got("roc_auc", "forest", within="region=east") == pytest.approx(roc_auc_score(east.label, east.p))
    assert (
        got.finding("other_models") == f"Left out of test: {60 * repeats} rows of models that the spec does not name."
    )


@pytest.mark.parametrize("in_own_file", [False, True])
def test_a_repeat_is_matched_with_the_same_repeat(in_own_file):
    frame = long_table(3)
    frame.to_csv("long.csv", index=False)
    models = {name: keys | ({"path": "long.csv"} if in_own_file else {}) for name, keys in MODELS.items()}
    dataset = {"path": "long.csv"} | ({"where": {"model": "knn"}} if in_own_file else {})
    loaded = load_spec({"target": "label", "id": "id", "datasets": {"test": dataset}, "models": models}, Supplied())
    (table,) = open_tables(loaded, {}, Problems()).values()
    keys = list(zip(table.text("id").astype(int), table.text("repeat").astype(int), strict=True))
    wide = frame.pivot(index=["id", "repeat"], columns="model", values="p").loc[keys]
    assert len(table) == 180
    for name, model in loaded.spec.models.items():
        assert table.text(model.in_table("p")).astype(float).tolist() == wide[name].tolist()


def test_an_id_may_have_several_outcomes_if_every_model_has_them():
    frame = long_table().assign(id=lambda rows: rows.id // 4)
    assert_each_model_has_its_own_figures(audit(frame, **LONG), frame)


def test_a_long_table_may_be_a_models_own_file():
    frame = long_table()
    frame.to_csv("long.csv", index=False)
    labels = frame.query("model == 'knn'")[["id", "label"]]
    models = {name: keys | {"path": "long.csv"} for name, keys in MODELS.items()}
    assert_each_model_has_its_own_figures(audit(labels, id="id", models=models), frame)
    assert "for the same id in long.csv" in refusal(labels.assign(label=1 - labels.label), id="id", models=models)
    pooled = {"m": {"predictions": "p", "path": "long.csv"}}
    assert "several models would be pooled" in refusal(pd.concat([labels] * 3), id="id", models=pooled)
    long_table(2).to_csv("long.csv", index=False)
    assert "appears twice in predictions" in refusal(labels, id="id", models=models)


@pytest.mark.parametrize("repeats", [1, 2])
@pytest.mark.parametrize(("column", "other"), [("label", {0: 1, 1: 0}), ("region", {"east": "west", "west": "east"})])
def test_the_rows_of_a_case_must_agree(column, other, repeats):
    frame = long_table(repeats)
    row = frame.query("model == 'forest' and id == 7").index[0]
    frame.loc[row, column] = other[frame.loc[row, column]]
    message = refusal(frame.to_csv(index=False), slices=["region"], **LONG)
    assert f'column "{column}": the rows of id "7" differ' in message
    assert f"data.csv:{row + 2}:" in message or f"at line {row + 2}\n" in message


@pytest.mark.parametrize("lacking", ["model == 'forest'", "model != 'knn'"])
def test_a_case_that_a_model_lacks_has_no_prediction(lacking):
    frame = long_table().query(f"not ({lacking} and id < 5)")
    assert "5 of 60 labelled rows have no prediction" in refusal(frame, **LONG)
    assert_each_model_has_its_own_figures(audit(frame, missing_predictions="drop", **LONG), frame.query("id >= 5"))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"where": {"model": "forrest"}}, 'has "forrest" in column "model"\n  Fix: did you mean "forest"?'),
        ({"where": {"modl": "forest"}}, 'models.forest.where.modl: column "modl" is not in data.csv'),
        ({"predictions": "pp"}, 'models.forest.predictions: column "pp" is not in data.csv'),
    ],
)
def test_a_model_that_is_not_in_the_table_is_refused(keys, expected):
    models = MODELS | {"forest": MODELS["forest"] | keys}
    message = refusal(long_table().to_csv(index=False), id="id", models=models)
    assert expected in message
    assert message.count("Fix:") == 1


@pytest.mark.parametrize("cells", [["0.0001", "0.5"], ["1e-04", "5.0E-01"], ["0,0001", "0,5"]])
def test_a_tuning_parameter_matches_however_its_number_is_written(cells):
    frame = long_table(names=MODELS)
    frame["penalty"] = frame.model.map(dict(zip(MODELS, cells, strict=True)))
    models = {
        name: {"predictions": "p", "where": {"penalty": value}} for name, value in [("glm", 1e-4), ("forest", 0.5)]
    }
    assert_each_model_has_its_own_figures(audit(frame, id="id", models=models), frame)


def test_a_training_set_need_not_be_long_and_no_output_is_a_feature():
    train = scored(80).rename(columns={"score": "x"}).assign(id=range(100, 180))
    frame = long_table().drop(columns=["region", "repeat"]).assign(x=lambda rows: rows.id % 7)
    got = audit({"train": train, "test": frame}, features={"exclude": []}, **LONG)
    assert_each_model_has_its_own_figures(got, frame)
    assert got.results.setting.features == ("x",)


@pytest.mark.parametrize(
    ("column", "values"),
    [("model", ["glm", "forest"]), ("variant", ["old", "new"]), ("mtry", [2, 8]), ("model", [1, 2])],
)
def test_several_models_are_not_pooled_and_the_fix_runs(column, values):
    frame = long_table(2, names=values).rename(columns={"model": column})
    message = refusal(frame, id="id", models={"m": {"predictions": "p"}})
    assert f'each case has a row for each value of "{column}"' in message
    where = json.loads(re.search(r"`where: (.*?)`", message)[1])
    own = frame[frame[column].astype(str) == where[column]]
    got = audit(frame, id="id", models={"m": {"predictions": "p", "where": where}})
    assert got("roc_auc") == pytest.approx(roc_auc_score(own.label, own.p))


def test_nor_are_they_pooled_without_an_id():
    frame = long_table().sort_values(["model", "id"]).drop(columns="id")
    assert '`where: {"model": "forest"}`' in refusal(frame, models={"m": {"predictions": "p"}})
    assert_each_model_has_its_own_figures(audit(frame, models=MODELS), frame)


def test_a_where_that_leaves_several_candidates_is_refused():
    frame = pd.concat([long_table().assign(depth=4), long_table().assign(depth=9, p=lambda rows: rows.p**2)])
    assert '`where: {"model": ["glm"], "depth": "4"}`' in refusal(frame, **LONG)


@pytest.mark.parametrize(
    ("column", "values", "keys"),
    [
        ("draw", [1, 2, 3], {}),
        ("seed", [7, 42], {}),
        ("id2", ["Repeat2", "Repeat5"], {}),
        ("as_of", ["2026-01-01", "2026-02-01"], {}),
        ("channel", ["web", "shop"], {"slices": ["channel"]}),
    ],
)
def test_repeats_times_and_slices_are_no_models(column, values, keys):
    frame = long_table(names=values).rename(columns={"model": column})
    assert audit(frame, id="id", models={"m": {"predictions": "p"}}, **keys)("rows", "") == len(frame)


def test_rows_with_outcomes_of_their_own_are_no_models():
    offers = scored(600, prevalence=0.05).assign(id=np.arange(600) // 2, model=["coupe", "van"] * 300)
    assert audit(offers, id="id")("rows", "") == 600


def test_only_the_where_of_a_model_keeps_a_table_from_being_streamed():
    long_table().to_parquet("long.parquet")
    spec = {"target": "label", "datasets": {"test": {"path": "long.parquet", "where": {"repeat": 0}}}} | LONG
    places = [problem.place for problem in obstacles(load_spec(spec, Supplied()))]
    assert places == ["models.glm.where", "models.forest.where"]


@pytest.mark.parametrize(("positives", "keys"), [(0, {}), (2, {}), (30, {"group": "id"})])
def test_a_panel_is_not_taken_for_several_models(positives, keys):
    frame = long_table(names=["left", "right"]).assign(label=lambda rows: (rows.id < positives) * 1)
    keys = {"task": "binary", "id": "id", "models": {"m": {"predictions": "p"}}} | keys
    assert audit(frame.rename(columns={"model": "view"}), **keys)("rows", "") == len(frame)
    assert "several models would be pooled" in refusal(frame, **keys)


def test_a_rare_outcome_in_a_large_table_still_shows_its_models():
    frame = long_table(cases=20_000, names=["old", "new"]).rename(columns={"model": "variant"})
    frame["label"] = frame.id.isin(np.random.default_rng(0).choice(20_000, 10)) * 1
    assert "several models would be pooled" in refusal(frame, id="id", models={"m": {"predictions": "p"}})
