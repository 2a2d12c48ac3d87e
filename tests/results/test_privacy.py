"""What is published singles out no row, and gives no row's amount or target away."""

import json
import re
from itertools import combinations

import numpy as np
import pandas as pd
import parts
import pytest
from helpers import audit, refusal, scored

from reportgen.measure.conditions import rows_meeting

pytestmark = pytest.mark.usefixtures("no_charts")


def numbers_in(part):
    """Every stored number, and every step between neighbours in a list of them."""
    if isinstance(part, dict):
        for value in part.values():
            yield from numbers_in(value)
    elif isinstance(part, list):
        if part and all(isinstance(each, int | float) for each in part):
            yield from np.diff(np.clip(part, -1e300, 1e300))
        for each in part:
            yield from numbers_in(each)
    elif isinstance(part, int | float):
        yield part


def readable(got, secrets):
    """The secrets that results.json holds, as numbers or in the panel's text, to six digits."""
    stored = json.loads(got.report._tables["results.json"])
    in_page = [float(each.replace(",", "")) for each in re.findall(r"\d[\d,]*\.?\d*", json.dumps(stored.get("panel")))]
    published = {f"{abs(number):.6g}" for number in numbers_in([stored, in_page])}
    return [secret for secret in secrets if f"{abs(secret):.6g}" in published]


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"threshold": "tuned"},
        {"threshold": "tuned", "split": {"dev": 0.5, "test": 0.5}, "budget": {"share": 0.2}},
        {"time": "day", "budget": {"actions": 3, "per": "day"}},
        {"slices": ["shop"]},
    ],
)
def test_no_amount_can_be_read(unbuilt_charts, keys):
    rng = np.random.default_rng(0)
    frame = scored(800).assign(amount=rng.lognormal(8, 1, 800).round(2), shop=rng.integers(0, 40, 800).astype(str))
    frame["shop"] = "shop " + frame.shop
    frame["day"] = rng.choice(pd.date_range("2026-01-01", periods=9), 800)
    got = audit(frame, costs={"fn": "amount", "fp": 500}, **keys)
    assert got.results.panel is not None
    assert readable(got, frame.amount[frame.label == 1]) == []


def test_the_panel_shows_no_gain_that_few_rows_make_up_and_none_to_the_dollar(unbuilt_charts):
    frame = scored(200).assign(amount=np.random.default_rng(1).integers(1000, 9000, 200))
    panel = audit(frame, costs={"fn": "amount", "fp": 2000}).results.panel
    # A row without a threshold acts at random, so its gain is an average over all the rows.
    cells = [cell for by_limit in panel.cells for each in by_limit for cell in each if panel.rows[cell[0]][-1]]
    caught = [float(panel.rows[row][panel.headings.index("Caught")]) for row, _ in cells]
    assert {gain for (_, gain), hits in zip(cells, caught, strict=True) if 0 < hits < 5} == {"–"}
    assert all(gain in ("–", "0") or gain.endswith("00") for _, gain in cells)


def test_no_target_can_be_read(unbuilt_charts):
    rng = np.random.default_rng(0)
    price = rng.lognormal(12, 0.5, 900).round(0) + 0.5
    predicted = price * rng.lognormal(0, 0.2, 900)
    # Among thousands of numbers a few match by chance, but only a leak follows a row when its price moves.
    rows = []
    for prices in (price, price + rng.integers(10, 90, 900)):
        frame = pd.DataFrame({"label": prices, "score": predicted})
        got = audit(frame, {"dev": 0.4, "test": 0.6}, task="regression", costs={"over": 1, "under": 2})
        assert got.results.drawn("observed")
        rows.append(np.isin(prices, readable(got, prices)))
    assert not np.any(rows[0] & rows[1])


def salaries(teams, seed=0):
    rng = np.random.default_rng(seed)
    team = np.repeat(list(teams), list(teams.values()))
    label = rng.lognormal(11, 0.3, len(team)).round(2)
    return pd.DataFrame({"label": label, "score": label * rng.lognormal(0, 0.1, len(team)), "team": team})


def sizes(got):
    return {row.slice: row.value for row in got.results.metrics if row.metric == "rows" and row.slice}


@pytest.mark.parametrize(
    ("teams", "published"),
    [
        ({"a": 30, "b": 20, "founder": 1}, {"team=a": 30, "team=b (and others)": 21}),
        ({"a": 30, "b": 20, "c": 3, "founder": 2}, {"team=a": 30, "team=b": 20, "team=(other)": 5}),
        ({"a": 30, "founder": 1}, {}),
    ],
)
def test_small_slices_are_pooled(teams, published):
    got = audit(salaries(teams), task="regression", slices=["team"])
    assert sizes(got) == published
    assert "founder" not in got.report._html + str(got.report._tables)
    assert "under 5 rows" in got.finding("pooled_slices" if published else "no_slices")


def test_a_lone_salary_is_not_drawn():
    rows = salaries({"a": 60})
    rows.loc[0, ["label", "score"]] = 900_000, 700_000
    got = audit(rows, task="regression")
    assert (len(got.curve("observed")[1]), max(got.curve("observed")[1]) < 200_000) == (59, True)
    assert max(got.curve("residual_histogram")[0]) < 100_000


@pytest.mark.parametrize("keys", [{"id": "person"}, {}])
def test_one_person_in_five_repeats_is_one_row(keys):
    once = salaries({"a": 30, "b": 20, "founder": 1}).assign(person=range(51))
    got = audit(pd.concat([once] * 5), task="regression", slices=["team"], **keys)
    assert sizes(got) == {"team=a": 150, "team=b (and others)": 105}
    assert "founder" not in str(got.report._tables)


def test_a_gate_follows_its_slice_into_the_pool():
    gates = [{"metric": "mae", "slice": "team=B", "max": 1e9}]
    (gate,) = audit(salaries({"a": 30, "b": 20, "founder": 1}), task="regression", gates=gates).gates
    assert gate.startswith("passed")


def test_a_streamed_table_pools_its_small_slices():
    rows = salaries({"a": 30, "b": 20, "c": 25, "founder": 1})
    keys = {"task": "regression", "slices": ["team"], "models": {"m": {"predictions": "score"}}}
    got = parts.streamed(parts.saved(rows, [40]), keys, sample_rows=20)
    assert sizes(got) == {"team=a": 30, "team=c": 25, "team=b (and others)": 21}
    assert "founder" not in str(got.report._tables)


def test_a_column_that_names_rows_is_no_slice():
    rows = scored(60).assign(email=[f"user{n}@example.com" for n in range(60)])
    for slices in (["email"], [["label", "email"]]):
        assert '"email" names single rows' in refusal(rows[:12], slices=slices)
    assert "names single rows" in refusal(rows.assign(name=rows.email.str.replace("@", " ")), slices=["name"])


def random_audit(seed):
    """Rare values, a column within another, rare and nearly universal tags, a weak segment, and a near twin."""
    rng = np.random.default_rng(seed)
    size = int(rng.choice([40, 150, 700]))

    def skewed(prefix, levels):
        return np.char.add(prefix, rng.choice(levels, size, p=rng.dirichlet(np.full(levels, 0.5))).astype(str))

    city = skewed("c", 9)
    rows = pd.DataFrame({"city": city, "region": np.where(city < "c4", "north", "south"), "plan": skewed("p", 4)})
    rows["title"] = rows.region.where(rng.random(size) > 2 / size, "none")
    rows["rare"], rows["common"] = rng.random(size) < 5 / size, rng.random(size) > 4 / size
    rows["twin"] = (rows.region == "north") ^ (rng.random(size) < 3 / size)
    signal = rng.normal(size=size)
    outcome = signal + 3 * (rows.city == rows.city.mode()[0]) + rng.normal(0, 0.5, size)
    is_binary = seed % 2
    rows["label"] = outcome > outcome.median() if is_binary else outcome
    rows["score"] = signal
    rows["rival"] = np.where(rng.random(size) < rng.choice([6, 30]) / size, -signal, signal)
    slicings = ["city", "region", "plan", "title", ["region", "plan"], ["city", "plan"]]
    keys = {
        "task": "binary" if is_binary else "regression",
        "slices": [slicings[each] for each in rng.permutation(6)[: rng.integers(1, 6)]],
        "tags": ["rare", "common", "twin"],
        "segments": ["city", "plan"],
        "models": {"m": {"predictions": "score"}, "rival": {"predictions": "rival"}},
        "champion": "m",
    }
    return rows, audit(rows, **keys, **({"threshold": 0.0} if is_binary else {}))


def published_groups(rows, got):
    """By column, the rows of each group whose figures are exact. They are worked out from the names alone."""
    families = {"all": {"": np.ones(len(rows), bool)}}
    for column, names in got.results.setting.slices.items():
        of_row = rows[column.split(" & ")].apply(lambda row: " & ".join(f"{k}={v}" for k, v in row.items()), axis=1)
        is_pooled = ~of_row.isin(names).to_numpy()
        families[column] = {name: is_pooled if "other" in name else (of_row == name).to_numpy() for name in names}
    for name in sizes(got):
        if name.startswith("tag="):
            families[name] = {name: rows[name.removeprefix("tag=")].to_numpy()}
    table = got.report._sources.study.data.sets["test"].table
    for each in got.results.segments:
        if "rounded" not in got.row("rows", "", within=each.slice).facts:
            families[each.slice] = {each.slice: rows_meeting(table, each.conditions)}
    return families


def can_be_worked_out(groups):
    """Tries every set of under five rows: whether some sum of the groups, with any signs, is of those rows alone."""
    cells, sizes = np.unique(np.array(groups).T, axis=0, return_counts=True)
    unknown = np.eye(len(cells)) - cells @ np.linalg.pinv(cells * 1.0)
    small = np.flatnonzero(sizes < 5)
    sets = (list(each) for n in range(1, 5) for each in combinations(small[sizes[small] <= 5 - n], n))
    return any(np.linalg.eigvalsh(unknown[np.ix_(each, each)])[0] < 1e-9 for each in sets if sizes[each].sum() < 5)


def test_columns_that_add_up_to_all_but_one_row_are_not_all_shown():
    rows = salaries({"phone": 20, "web": 20, "shop": 20, "none": 1})
    rows = rows.join(pd.get_dummies(rows.team).astype(int))
    assert len(sizes(audit(rows, task="regression", slices=["phone", "web", "shop"]))) == 4


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(6, 24))])
def test_no_published_group_has_under_five_rows_or_leaves_so_few(seed):
    rows, got = random_audit(seed)
    families = published_groups(rows, got)
    for name, size in sizes(got).items():
        found = [groups[name].sum() for groups in families.values() if name in groups]
        assert size >= 5
        assert found == [size] or name.startswith("segment=")
    assert not can_be_worked_out([group for groups in families.values() for group in groups.values()])
    swapped = [row.value for row in got.results.metrics if row.metric in ("swapped_in", "swapped_out")]
    assert not any(0 < each < 5 for each in swapped)


def test_a_rounded_amount_is_not_the_total_less_the_other_slices():
    rng = np.random.default_rng(0)
    rows = scored(600).assign(amount=rng.lognormal(8, 1, 600).round(2), shop=np.repeat(["a", "b", "c"], 200))
    rows.loc[:199, "label"] = (np.arange(200) == 0) * 1
    rows.loc[:199, "score"] = (np.arange(200) == 0) * 0.99
    got = audit(rows, costs={"fn": "amount", "fp": 500}, threshold=0.3, slices=["shop"])
    left = got("gain") - got("gain", within="shop=b") - got("gain", within="shop=c")
    assert abs(left - rows.amount[0]) > 1
