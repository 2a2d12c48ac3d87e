"""scikit-learn's metrics with SciPy's bootstrap at 200 draws, overall and by slice. It draws no charts."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import bootstrap
from sklearn import metrics


def measured(label: np.ndarray, score: np.ndarray) -> list[float]:
    acts, top = score >= 0.1, np.argsort(-score)[: int(0.08 * len(score))]
    of_scores = (metrics.roc_auc_score, metrics.average_precision_score, metrics.brier_score_loss, metrics.log_loss)
    gains = np.where(label, 45, -5)
    return [
        *(each(label, score) for each in of_scores),
        metrics.f1_score(label, acts),
        gains[acts].sum(),
        gains[top].sum(),
    ]


frame, table = pd.read_parquet(sys.argv[1]), {}
for part, rows in [("all", frame), *frame.groupby("segment")]:
    for name in ("m0", "m1", "m2"):
        columns = rows.label.to_numpy(), rows[name].to_numpy()
        draws = bootstrap(columns, measured, paired=True, vectorized=False, n_resamples=200, method="percentile", rng=0)
        table[part, name] = [*measured(*columns), *np.ravel(draws.confidence_interval)]
Path("by_hand.html").write_text(pd.DataFrame(table).T.to_html(), encoding="utf-8")
