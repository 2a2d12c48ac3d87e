"""How unlikely each of a regression's labels is."""

import numpy as np

from reportgen.stats.arrays import Floats

# Three standard deviations of a normal, in median absolute deviations.
FAR_RESIDUAL = 3 * 1.4826
ROWS_PER_BAND = 100
MOST_BANDS = 20


def residual_doubts(predicted: Floats, truth: Floats) -> Floats | None:
    """One half for a residual that is three robust standard deviations from those of like predictions.

    Errors usually grow with the prediction, so one spread for all would only doubt the largest rows.
    """
    residual = truth - predicted
    bands = np.array_split(np.argsort(predicted, kind="stable"), np.clip(len(truth) // ROWS_PER_BAND, 1, MOST_BANDS))
    middles = [np.median(predicted[rows]) for rows in bands]
    distance = np.abs(residual - np.interp(predicted, middles, [np.median(residual[rows]) for rows in bands]))
    if not distance.any():
        return None
    spreads = [np.median(distance[rows]) or distance.mean() for rows in bands]
    far = FAR_RESIDUAL * np.interp(predicted, middles, spreads)
    doubts: Floats = distance**2 / (distance**2 + far**2)
    return doubts
