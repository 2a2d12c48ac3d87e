"""The pages of the manual, their code blocks, and made-up files under the names that they use."""

import datetime
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from helpers import ROOT, scored

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^ *```(\w+)( recipe)?\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
ROWS = 900
TABLES = ["scores.csv", "customers.csv", "march.csv", "april.csv", "new.csv"]
MODULES = {
    "ours.py": "def loss(labels, scores):\n    return abs(labels - scores).mean()\n",
    "my_models.py": "from sklearn.tree import DecisionTreeClassifier\n\n"
    "def build(depth):\n    return DecisionTreeClassifier(max_depth=depth)\n",
    "logo.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><rect width="9" height="9"/></svg>',
}


class Block(NamedTuple):
    language: str
    text: str


def blocks(page):
    """In order, without the recipes. A command on audit.yaml inside a sentence counts as a block."""
    text = page.read_text("utf-8")
    found = [(each.start(), Block(each[1], each[3])) for each in FENCED.finditer(text) if not each[2]]
    found += [(each.start(), Block("sh", each[1])) for each in re.finditer(r"`(reportgen \w+ audit\.yaml.*?)`", text)]
    return [block for _, block in sorted(found)]


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def customers(seed, day):
    rng = np.random.default_rng(seed)
    frame = scored(ROWS, seed=seed, prevalence=0.3).rename(columns={"label": "churned"})
    is_flagged = frame.score > 0.5
    size = rng.normal(50, 10, ROWS)
    tier = rng.choice(["low", "high", "mid"], ROWS)
    return frame.assign(
        customer_id=np.arange(ROWS) + seed * ROWS,
        day=day.isoformat(),
        p_churn=frame.score,
        build=np.resize(["b1", "b2"], ROWS),
        confidence=np.maximum(frame.score, 1 - frame.score),
        predicted_label=is_flagged * 1,
        answer=np.where(is_flagged, "POSITIVE", "NEGATIVE"),
        was_called=(is_flagged & (rng.random(ROWS) < 0.5)) * 1,
        size=size + rng.normal(size=ROWS),
        mean=size,
        q05=size - 1.7,
        q95=size + 1.7,
        tier=tier,
        p_tier=np.where(rng.random(ROWS) < 0.8, tier, "mid"),
        minutes=np.log(frame.score) + rng.normal(size=ROWS),
        **{name: rng.integers(1, 90, ROWS) for name in ("amount", "age", "calls", "hour", "humidity")},
        **{name: rng.choice(["a", "b"], ROWS) for name in ("region", "plan", "carrier", "dest", "tags")},
        own_answer=np.where(rng.random(ROWS) < frame.score**0.1, tier, "mid"),
        own_confidence=frame.score**0.1,
        vendor_answer=np.where(rng.random(ROWS) < 0.95, tier, "Cannot tell"),
        sure=rng.uniform(0.5, 1, ROWS),
    )


def sales():
    store, day = np.divmod(np.arange(ROWS), 90)
    mean = 10.0 + 20 * store
    frame = pd.DataFrame({"store": store, "day": np.datetime64("2026-01-01") + day, "ahead": 1, "mean": mean})
    frame["sold"] = np.random.default_rng(0).poisson(mean)
    return frame.assign(set=np.array(["train", "dev", "test"])[day // 30], plan=mean + 9, q10=mean - 6, q80=mean + 4)


def write_files():
    first = datetime.date(2026, 2, 22)
    for number, name in enumerate(TABLES):
        frame = customers(number, first)
        frame.assign(day=np.repeat(pd.date_range(first, periods=30), ROWS // 30)).to_csv(name, index=False)
    customers(0, first).assign(churned=None).to_csv("tonight.csv", index=False)
    customers(0, first)[["churned", "score"]].to_csv("predictions.csv", index=False)
    pd.concat(map(pd.read_csv, TABLES)).to_csv("vendor.csv", index=False)
    pd.concat(customers(0, first).assign(model=name) for name in ("glm", "forest")).to_csv("long.csv", index=False)
    pd.read_csv("march.csv").to_csv("rival_dev.csv", index=False)
    pd.read_csv("april.csv")[["customer_id", "score"]].to_excel("rival_test.xlsx", index=False)
    customers(2, first).to_parquet("scored.parquet")
    with closing(sqlite3.connect("warehouse.db")) as database:
        customers(3, first).to_sql("scored", database, index_label="id")
    customers(0, first).drop(columns="churned").to_csv("unlabelled.csv", index=False)
    Path("outcomes").mkdir()
    customers(0, first).query("churned == 1")[["customer_id", "churned"]].to_parquet("outcomes/all.parquet")
    sales().to_csv("sales.csv", index=False)
    Path("scored").mkdir()
    days = [first + datetime.timedelta(number) for number in range(11)]
    days += [datetime.date.today() - datetime.timedelta(number) for number in (0, 7)]
    for number, day in enumerate(days):
        customers(number, day).to_parquet(f"scored/{day}.parquet")
    for name, text in MODULES.items():
        Path(name).write_text(text, encoding="utf-8")
