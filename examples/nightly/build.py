"""Simulates a month of scored customers, and audits each night into a site."""

import argparse
import datetime
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from reportgen.cli import app

LAST_NIGHT = datetime.date(2026, 3, 31)
ROWS, DELAY = 5000, datetime.timedelta(7)
# One export never arrives. Later, a broken feed spoils the production model in the north.
LOST, BROKEN_FROM = datetime.date(2026, 3, 11), datetime.date(2026, 3, 20)


def customers(day: datetime.date) -> pd.DataFrame:
    rng = np.random.default_rng(day.toordinal())
    region = rng.choice(["north", "south", "east", "west"], ROWS, p=[0.35, 0.25, 0.2, 0.2])
    tenure, calls, mood = rng.gamma(2, 14, ROWS).round(), rng.poisson(1.5, ROWS), rng.normal(size=ROWS)
    known = -2.6 - 0.02 * tenure + 0.3 * calls
    fed = np.where((region == "north") & (day >= BROKEN_FROM), rng.normal(size=ROWS), mood)
    forecast = 30 + 0.4 * tenure
    return pd.DataFrame(
        {
            "customer": [f"{day:%m%d}-{number}" for number in range(ROWS)],
            "day": day,
            "region": region,
            "tenure": tenure,
            "calls": calls,
            "p_production": expit(known + 1.6 * fed).round(4),
            "p_candidate": expit(known + 1.45 * (mood + 0.3 * rng.normal(size=ROWS))).round(4),
            "spend_forecast": forecast.round(2),
            "churned": rng.binomial(1, expit(known + 1.6 * mood)),
            "spend": (forecast + rng.normal(0, 10, ROWS)).round(2),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("reports/nightly"), help="the site goes to OUT/site")
    parser.add_argument("--nights", type=int, default=31)
    parser.add_argument("--format", default="html,pdf")
    options = parser.parse_args()
    (data := options.out / "data").mkdir(parents=True, exist_ok=True)
    specs = [shutil.copy(path, options.out) for path in sorted(Path(__file__).parent.glob("*.yaml"))]
    customers(datetime.date(2026, 1, 15)).to_csv(data / "validation.csv", index=False)
    for night in (LAST_NIGHT - datetime.timedelta(ago) for ago in reversed(range(options.nights))):
        customers(night - DELAY).to_csv(data / f"{night - DELAY}.csv", index=False)
        if night != LOST:
            customers(night).drop(columns=["churned", "spend"]).to_csv(data / f"{night}.csv", index=False)
        arguments = ["--date", night, "--format", options.format, "--out", options.out, "--site", options.out / "site"]
        with suppress(SystemExit):
            app(["run", *map(str, specs + arguments)])
    print(f"Open {options.out / 'site' / 'index.html'}")


if __name__ == "__main__":
    main()
