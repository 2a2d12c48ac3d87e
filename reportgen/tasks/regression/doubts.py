"""How unlikely each of a regression's labels is."""

import numpy as np

from reportgen.stats.arrays import Floats

# Three standard deviations of a normal, in median absolute deviations.
FAR_RESIDUAL = 3 * 1.4826
ROWS_PER_BAND = 100
MOST_BANDS = 20


def residual_doubts(predicted: Floats, truth: Floats, known_predicted: Floats, known_truth: Floats) -> Floats | None:
    """One half for a residual that is three robust standard deviations from those of like known predictions.

    Errors usually grow with the prediction, so one spread for all would only doubt the largest rows.
    """
    residual = known_truth - known_predicted
    order = np.argsort(known_predicted, kind="stable")
    bands = np.array_split(order, np.clip(len(order) // ROWS_PER_BAND, 1, MOST_BANDS))
    middles = [np.median(known_predicted[rows]) for rows in bands]
    centres = [np.median(residual[rows]) for rows in bands]
    known = np.abs(residual - np.interp(known_predicted, middles, centres))
    if not known.any():
        return None
    spreads = [np.median(known[rows]) or known.mean() for rows in bands]
    distance = np.abs(truth - predicted - np.interp(predicted, middles, centres))
    far = FAR_RESIDUAL * np.interp(predicted, middles, spreads)
    doubts: Floats = distance**2 / (distance**2 + far**2)
    return doubts
