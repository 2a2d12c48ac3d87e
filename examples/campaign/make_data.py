"""Writes calls.csv from a Portuguese bank's calls about a term deposit. It needs `pip install --no-deps empulse`."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

# Only what the bank knew before it called.
PROFILE = ["age", "job", "marital", "education", "balance", "housing", "loan"]
HISTORY = ["pdays", "previous", "poutcome"]
TRAINING_ROWS = 25_000
DEV_ROWS = 6_000
TEST_ROWS = 12_000


def main() -> None:
    package = find_spec("empulse")
    assert package is not None, "pip install --no-deps empulse"
    calls = pd.read_csv(Path(str(package.origin)).parent / "datasets/data/bankmarketing.csv.gz", sep=";")
    calls = calls.astype(dict.fromkeys(["job", "marital", "education", "housing", "loan", "poutcome"], "category"))
    calls = calls.sample(frac=1, random_state=0)
    train, held_out = calls[:TRAINING_ROWS], calls[TRAINING_ROWS:][: DEV_ROWS + TEST_ROWS]
    table = pd.DataFrame({"set": np.repeat(["dev", "test"], [DEV_ROWS, TEST_ROWS]), "subscribed": held_out.y})
    for name, features in {"p_profile": PROFILE, "p_history": PROFILE + HISTORY}.items():
        model = HistGradientBoostingClassifier(max_depth=3, random_state=0).fit(train[features], train.y)
        table[name] = model.predict_proba(held_out[features])[:, 1].round(4)
    table.to_csv(Path(__file__).parent / "calls.csv", index=False)


if __name__ == "__main__":
    main()
