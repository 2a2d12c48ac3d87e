"""Two Gaussian classes, for which every metric's true value can be computed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import integrate, optimize, special, stats

from reportgen.catalogue import CATALOGUE
from reportgen.measure.passes import summarise
from reportgen.models.lineup import Lineup, align, line_up
from reportgen.models.workers import Workers
from reportgen.runner import prepare
from reportgen.spec.rules import Supplied
from reportgen.summary.batches import Batches
from reportgen.tasks.registry import TASKS
from reportgen.vocabulary import load_spec


@dataclass(frozen=True)
class World:
    """A model's signal is N(0, 1) for negatives and N(shift, 1) for positives. Its score is the true posterior."""

    auc: float
    prevalence: float
    rows: int

    @property
    def shift(self):
        return np.sqrt(2) * special.ndtri(self.auc)

    def probability(self, signal):
        return special.expit(special.logit(self.prevalence) + self.shift * signal - self.shift**2 / 2)

    def signal(self, probability):
        return (special.logit(probability) - special.logit(self.prevalence) + self.shift**2 / 2) / self.shift

    def sample(self, rng, group_size=1):
        """Labels, and two equally good models with correlated noise. A group shares its label and half its noise."""
        group = np.arange(self.rows) // group_size
        label = (rng.random(self.rows) < self.prevalence)[group]
        shared, first, second = rng.normal(size=(3, self.rows)) * np.sqrt(0.5)
        signal = self.shift * label + shared[group]
        scores = {"a": self.probability(signal + first), "b": self.probability(signal + second)}
        return pd.DataFrame({"y": label, "group": group, **scores})

    def cells(self, cut):
        """The shares tp, fp, fn and tn when acting on signals above `cut`."""
        tp, fp = self.prevalence * special.ndtr(self.shift - cut), (1 - self.prevalence) * special.ndtr(-cut)
        return tp, fp, self.prevalence - tp, 1 - self.prevalence - fp

    def cut_for_share(self, share):
        return optimize.brentq(lambda cut: sum(self.cells(cut)[:2]) - share, -10, 15)

    def expected(self, of_positive, of_negative):
        def integrand(x):
            positive = self.prevalence * stats.norm.pdf(x - self.shift) * of_positive(x)
            return positive + (1 - self.prevalence) * stats.norm.pdf(x) * of_negative(x)

        return integrate.quad(integrand, -7, 9)[0]

    def truth(self, threshold, miss, share):
        """With a false alarm costing 1, a miss `miss`, and a budget for `share` of the rows."""
        tp, fp, fn, tn = self.cells(self.signal(threshold))
        within = self.cells(max(self.signal(threshold), self.cut_for_share(share)))
        p = self.probability
        return {
            "roc_auc": self.auc,
            "average_precision": self.expected(lambda x: self.cells(x)[0] / sum(self.cells(x)[:2]), lambda x: 0)
            / self.prevalence,
            "brier": self.expected(lambda x: (1 - p(x)) ** 2, lambda x: p(x) ** 2),
            "log_loss": self.expected(lambda x: -np.log(p(x)), lambda x: -np.log1p(-p(x))),
            "accuracy": tp + tn,
            "precision": tp / (tp + fp),
            "recall": tp / (tp + fn),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
            "average_cost": fp + miss * fn,
            "gain_per_case": miss * tp - fp,
            "gain_per_case_within_budget": miss * within[0] - within[1],
            "precision_within_budget": within[0] / (within[0] + within[1]),
            "recall_within_budget": within[0] / self.prevalence,
        }


def gaussians(world, seed=0):
    rng = np.random.default_rng(seed)
    label = (rng.random(world.rows) < world.prevalence) * 1
    return pd.DataFrame({"x": rng.normal(world.shift * label), "z": rng.normal(size=world.rows), "label": label})


def study_of(frame, baselines=True, summaries=(), **keys):
    """The product's own steps up to measuring, so that a simulation pays only for the measures it reads."""
    spec = {"target": "y", "models": {name: {"predictions": name} for name in "ab"}} | keys
    loaded = load_spec(spec, Supplied(frozenset({"test"})))
    data, built, *_ = prepare(loaded, {"test": frame}, {})
    task = TASKS[loaded.spec.task]
    lineup = line_up(loaded, data, built, task.study.baselines, Workers(1))
    if not baselines:
        lineup = align(loaded.spec, data, Lineup({name: lineup.predictors[name] for name in spec["models"]}))
    return summarise(
        task.study(Batches(loaded.spec, data, lineup, Workers(1)), CATALOGUE), [*task.summaries, *summaries]
    )
