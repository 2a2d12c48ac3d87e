"""What acting on the top of each ranking gives, for a spec with no costs to choose a threshold by."""

import numpy as np

from reportgen.measure.eval_set import Measured
from reportgen.results.definitions import HIGHER, Definition
from reportgen.tasks.binary.eval_set import BinarySet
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
    if study.spec.has_money or is_replaced or not sample.labels.smaller_class:
        return
    for model in study.rankers:
        yield from _tops(sample, model)


def _tops(sample: BinarySet, model: str) -> Measured:
    """Each at the first threshold that reaches the share, so that no tie is split."""
    cuts = np.searchsorted(sample.scores[model].tally.acted, np.array(SHARES) * sample.labels.total * (1 - 1e-12))
    # Shares that end in the same tie give one row.
    for cut, share in dict(zip(cuts.tolist(), SHARES, strict=True)).items():
        yield from _top(sample, model, cut, f"top={100 * share:g}%")


def _top(sample: BinarySet, model: str, cut: int, variant: str) -> Measured:
    scores = sample.scores[model]
    threshold = scores.ranking.threshold(cut)
    acted = scores.values >= threshold
    yield sample.threshold_row("top_threshold", model, threshold).model_copy(update={"variant": variant})
    yield sample.row("top_share", float(scores.tally.acted[cut] / scores.total), model, variant=variant)
    yield sample.row("top_precision", scores.proportion(scores.label, acted), model, variant=variant)
    yield sample.row("top_recall", scores.proportion(acted, scores.label), model, variant=variant)
