"""A regression's errors, and the mean of a loss of them."""

from collections.abc import Callable
from dataclasses import replace
from math import sqrt
from typing import Any

import numpy as np

from reportgen.measure.sample import Sample
from reportgen.measure.spread import Scored
from reportgen.stats.arrays import Floats
from reportgen.stats.intervals import Estimate, on_log_scale


def errors_of(model: str, part: Sample) -> Floats:
    return part.outputs[model] - part.cases.truth


def mean_loss(sample: Sample, losses_of: Callable[[Any], Floats]) -> Scored:
    scored, tails = sample.both(lambda: sample.mean(losses_of), lambda: sample.tails(losses_of))
    return scored._replace(interval=lambda value, se: tails.widen(on_log_scale(value, se)))


def rmse(sample: Sample, model: str) -> Scored:
    squared = mean_loss(sample, lambda part: np.square(errors_of(model, part)))
    root = sqrt(squared.value)
    slope = 2 * root or 1

    def interval(value: float, se: float) -> Estimate:
        estimate = squared.interval(squared.value, se * slope)
        assert estimate.low is not None
        assert estimate.high is not None
        return replace(estimate, value=value, low=sqrt(estimate.low), high=sqrt(estimate.high), se=se)

    return Scored(root, lambda part: squared.influence(part) / slope, interval, squared.se and squared.se / slope)
