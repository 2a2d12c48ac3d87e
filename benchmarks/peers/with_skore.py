"""skore's comparison report: its metrics, its HTML and three plots. It has no intervals, costs or slices."""

import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import skore
from sklearn.base import BaseEstimator, ClassifierMixin


class Column(ClassifierMixin, BaseEstimator):
    """skore takes estimators, not scores."""

    def __init__(self, name: str = "m0") -> None:
        self.name = name

    def fit(self, *_: object) -> "Column":
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return np.column_stack([1 - X[self.name], X[self.name]])

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return (X[self.name].to_numpy() >= 0.5).astype(int)


matplotlib.use("Agg")
frame, names = pd.read_parquet(sys.argv[1]), ["m0", "m1", "m2"]
report = skore.evaluate(
    {name: Column(name).fit() for name in names}, frame[names], frame.label, splitter="prefit", pos_label=1
)
print(report.metrics.summarize().frame())
Path("skore.html").write_text(report._repr_html_(), encoding="utf-8")
for display in (report.metrics.roc(), report.metrics.precision_recall(), report.metrics.confusion_matrix()):
    display.plot().savefig("skore.png")
