"""Tables with a known weak segment, or with none, and what a correction truly earns on them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

NUMBERS = ["tenure", "age", "spend", "visits", "calls", "noise_1", "noise_2", "noise_3"]
CATEGORIES = {"plan": ["basic", "plus", "pro"], "region": list("NESW"), "shop": list("abcdefghijkl"), "app": ["y", "n"]}
COLUMNS = [*NUMBERS, *CATEGORIES]
CLASSES = ["A", "B", "C"]
MISS = 5
THRESHOLD = 1 / (1 + MISS)
LOG_ODDS = 2.0


class World(NamedTuple):
    task: str = "binary"
    # 250 groups, each with an effect that the model does not know, and with half the columns constant inside it.
    has_groups: bool = False
    has_weights: bool = False
    is_miscalibrated: bool = False

    @property
    def keys(self) -> dict[str, Any]:
        keys: dict[str, Any] = {"task": self.task, "target": "y", "segments": COLUMNS, "population": 5000}
        keys |= {"group": "group"} if self.has_groups else {}
        keys |= {"weight": "weight"} if self.has_weights else {}
        if self.task == "binary":
            return keys | {
                "models": {"m": {"predictions": "score", "threshold": THRESHOLD}},
                "costs": {"fp": 1, "fn": MISS},
            }
        predictions = "score" if self.task == "regression" else {name: name for name in CLASSES}
        return keys | {"models": {"m": {"predictions": predictions}}}

    def table(self, rng: np.random.Generator, rows: int = 5000, *, is_planted: bool = True) -> pd.DataFrame:
        """The segment is plan = basic and tenure under 11, which is 6% of the rows."""
        group = np.arange(rows) // 20 if self.has_groups else np.arange(rows)
        frame = pd.DataFrame({name: rng.normal(size=rows) for name in NUMBERS})
        frame["tenure"] = rng.integers(0, 60, rows)
        for name, levels in CATEGORIES.items():
            frame[name] = rng.choice(levels, rows)
        shared = ["age", "noise_1", "noise_2", "region", "shop", "app"]
        frame[shared] = frame[shared].iloc[group].to_numpy()
        frame = frame.astype(dict.fromkeys(NUMBERS, float))
        frame["group"] = group
        frame["weight"] = rng.lognormal(0, 0.7, rows) if self.has_weights else 1.0
        frame["inside"] = (frame.plan == "basic") & (frame.tenure < 11) & is_planted
        # In the north the outcome is far harder to tell, though the model is right there too.
        is_hard = (frame.region == "N").to_numpy()
        signal = np.where(is_hard, 0.3, 1.2) * (frame.age + frame.spend).to_numpy()
        unknown = rng.normal(0, 0.7 * self.has_groups, rows)[group] + LOG_ODDS * frame.inside.to_numpy()
        outcomes = {"binary": self._binary, "regression": self._regression, "multiclass": self._multiclass}[self.task]
        return frame.assign(**outcomes(rng, signal, unknown, is_hard))

    def _distorted(self, score: np.ndarray) -> np.ndarray:
        return 1.8 * score + 0.8 if self.is_miscalibrated else score

    def _binary(self, rng, signal, unknown, is_hard):
        linear = signal - np.where(is_hard, 1.2, 2.2)
        return {"y": (rng.random(len(signal)) < expit(linear + unknown)) * 1, "score": expit(self._distorted(linear))}

    def _regression(self, rng, signal, unknown, is_hard):
        """Skewed noise, three times as wide on the hard rows."""
        noise = (rng.gamma(2, size=len(signal)) - 2) * np.where(is_hard, 1.8, 0.6)
        return {"y": signal + unknown + noise, "score": self._distorted(signal)}

    def _multiclass(self, rng, signal, unknown, is_hard):
        linear = np.column_stack([signal, -signal, np.where(is_hard, 0.0, -1.0)])
        chances = softmax(linear + unknown[:, None] * [0, 0, 1], axis=1)
        drawn = (rng.random(len(signal))[:, None] > chances.cumsum(axis=1)).sum(axis=1)
        said = softmax(self._distorted(linear) + np.multiply(self.is_miscalibrated, [0.8, 0, 0]), axis=1)
        return {"y": np.array(CLASSES)[drawn]} | dict(zip(CLASSES, said.T, strict=True))

    def losses(self, frame: pd.DataFrame, correction: np.ndarray | float = 0.0, of_class: str = "") -> np.ndarray:
        if self.task == "regression":
            return np.abs(frame.y - frame.score - correction).to_numpy()
        if self.task == "binary":
            acts = expit(logit(frame.score) + correction) >= THRESHOLD
            return np.where(frame.y == 1, MISS * ~acts, acts)
        logs = np.log(frame[CLASSES].to_numpy()) + np.reshape(correction, (-1, 1)) * np.equal(CLASSES, of_class)
        return (np.array(CLASSES)[logs.argmax(axis=1)] != frame.y).to_numpy() * 1.0


def meeting(frame: pd.DataFrame, conditions: list[Any]) -> np.ndarray:
    inside = np.full(len(frame), True)
    for each in conditions:
        column = frame[each.column]
        low, high = -np.inf if each.low is None else each.low, np.inf if each.high is None else each.high
        holds = column == each.value if each.kind == "category" else column.between(low, high, inclusive="left")
        inside &= holds.to_numpy() != each.is_negated
    return inside


def jaccard(first: np.ndarray, second: np.ndarray) -> float:
    return float((first & second).sum() / (first | second).sum())
