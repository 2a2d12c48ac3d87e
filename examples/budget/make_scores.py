"""Writes scores.csv: artificial customers, scored by two calibrated models that see different signals.

`broad` sees a weak signal in every responder. `sharp` sees a strong one, in only two responders out of five.
"""

from pathlib import Path

import numpy as np
import pandas as pd

ROWS, RESPONSE_RATE = 10_000, 0.2
WEAK, STRONG, VISIBLE = 1.3, 3.2, 0.4

rng = np.random.default_rng(0)
responded = rng.random(ROWS) < RESPONSE_RATE
broad = rng.normal(WEAK * responded)
sharp = rng.normal(STRONG * (responded & (rng.random(ROWS) < VISIBLE)))


def probability(signal: np.ndarray, shift: float, visible: float) -> np.ndarray:
    likelihood_ratio = visible * np.exp(shift * signal - shift**2 / 2) + 1 - visible
    odds = likelihood_ratio * RESPONSE_RATE / (1 - RESPONSE_RATE)
    return (odds / (1 + odds)).round(5)


pd.DataFrame(
    {
        "set": np.where(np.arange(ROWS) < 0.4 * ROWS, "dev", "test"),
        "responded": responded.astype(int),
        "p_broad": probability(broad, WEAK, 1),
        "p_sharp": probability(sharp, STRONG, VISIBLE),
    }
).to_csv(Path(__file__).with_name("scores.csv"), index=False)
