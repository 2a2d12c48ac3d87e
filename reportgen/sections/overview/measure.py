"""What acting on the top of each ranking gives, for a spec with no costs to choose a threshold by."""

from functools import partial

import numpy as np

from reportgen.measure.sample import Measured
from reportgen.results.definitions import HIGHER, Definition
from reportgen.tasks.binary.sample import BinarySample
from reportgen.tasks.binary.study import BinaryStudy

SHARES = (0.01, 0.05, 0.1, 0.2, 0.5)
METRICS = {
    "top_threshold": Definition("Threshold of the top rows", "threshold", variant="size"),
    "top_share": Definition("Share in the top rows", "rate", span="share", variant="size"),
    "top_precision": Definition("Precision of the top rows", "rate", HIGHER, span="share", variant="size"),
    "top_recall": Definition("Recall of the top rows", "rate", HIGHER, span="share", variant="size"),
}


def measure(study: BinaryStudy) -> Measured:
    sample = study.headline
    is_replaced = not study.spec.metrics.keys().isdisjoint(METRICS)
    if study.spec.has_money or is_replaced or not sample.cases.smaller_class:
        return
    yield from sample.gathered(partial(_tops, sample), study.rankers)


def _tops(sample: BinarySample, model: str) -> Measured:
    """Each at the first threshold that reaches the share, so that no tie is split."""
    cuts = np.searchsorted(sample.scores[model].tally.acted, np.array(SHARES) * sample.cases.total * (1 - 1e-12))
    # Shares that end in the same tie give one row.
    shares = dict(zip(cuts.tolist(), SHARES, strict=True))
    return sample.gathered(lambda cut: _top(sample, model, cut, f"top={100 * shares[cut]:g}%"), shares)


def _top(sample: BinarySample, model: str, cut: int, variant: str) -> Measured:
    scores = sample.scores[model]
    cases = scores.cases
    threshold = scores.ranking.threshold(cut)
    acted = scores.values >= threshold
    yield sample.threshold_row("top_threshold", model, threshold).model_copy(update={"variant": variant})
    yield sample.row("top_share", float(scores.tally.acted[cut] / cases.total), model, variant=variant)
    yield sample.row("top_precision", cases.proportion(cases.label, acted), model, variant=variant)
    yield sample.row("top_recall", cases.proportion(acted, cases.label), model, variant=variant)
