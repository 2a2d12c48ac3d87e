"""Writes payments.csv and tonight.csv: artificial card payments, scored by two models.

Both models see one signal of fraud, and the newer one sees a second. Weekends have fewer payments than weekdays.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

FRAUD_RATE = 0.025
FIRST_SIGNAL = 2.3
SECOND_SIGNAL = 1.5
DAYS = pd.date_range("2026-03-02", periods=29)

rng = np.random.default_rng(0)
day = DAYS.repeat(rng.poisson(np.where(DAYS.day_of_week < 5, 900, 600)))
fraud = rng.random(len(day)) < FRAUD_RATE


def evidence(strength: float) -> np.ndarray:
    """The log of a normal signal's likelihood ratio."""
    return strength * rng.normal(strength * fraud) - strength**2 / 2


older = logit(FRAUD_RATE) + evidence(FIRST_SIGNAL)
newer = older + evidence(SECOND_SIGNAL)
payments = pd.DataFrame(
    {
        "payment": np.arange(100_001, 100_001 + len(day)),
        "day": day,
        "channel": rng.choice(["shop", "web", "phone"], len(day), p=[0.5, 0.4, 0.1]),
        "fraud": fraud.astype(int),
        "p_older": expit(older).round(5),
        "p_newer": expit(newer).round(5),
    }
)
is_tonight = day == DAYS[-1]
folder = Path(__file__).parent
payments[~is_tonight].to_csv(folder / "payments.csv", index=False)
payments[is_tonight].assign(fraud="").to_csv(folder / "tonight.csv", index=False)
