"""Rebalancing the training rows against simply moving the threshold."""

from dataclasses import replace
from functools import partial
from itertools import chain
from typing import get_args

from reportgen.measure.eval_set import Measured
from reportgen.measure.passes import summarise
from reportgen.measure.refits import Refits, failed
from reportgen.models.fitting import train_predictor
from reportgen.models.lineup import Lineup, align
from reportgen.models.scores import Predictor
from reportgen.results.records import Curve, Metric, Skipped
from reportgen.sections.calibration import measure as calibration
from reportgen.sections.imbalance.terms import AT_DEFAULT, BALANCES, UNBALANCED, WAY_OF_VARIANT
from reportgen.spec.models import Balance, Model
from reportgen.tasks.binary import decisions, scores
from reportgen.tasks.binary.study import BinaryStudy
from reportgen.tasks.binary.task import TASK

SECTION = "imbalance"
SHOWN = {"roc_auc": "imbalance_auc", "brier": "imbalance_brier", "calibration_bias": "imbalance_bias"}


def measure(refits: Refits) -> Measured:
    study, spec = refits.study, refits.study.spec
    if not isinstance(study, BinaryStudy):
        yield Skipped(section=SECTION, reason="It compares thresholds, so it is for binary tasks.")
        return
    if not (models := (yield from refits.refittable(SECTION))):
        return
    model = refits.own_first(models)
    ways: dict[str, Balance | None] = {UNBALANCED: None} | {each: each for each in get_args(Balance)}
    calls = [
        partial(train_predictor, name, replace(refits.recipe(model), balance=way), Model(balance=way), spec, study.data)
        for name, way in ways.items()
    ]
    lineup = Lineup()
    for name, result in zip(ways, refits.workers.run("Imbalance", calls), strict=True):
        if isinstance(result, Predictor):
            usual = 0.0 if result.kind == "raw" else 0.5
            lineup.add(result)
            lineup.add(replace(result, name=name + AT_DEFAULT, options=Model(balance=ways[name], threshold=usual)))
        elif name == UNBALANCED:
            raise result
        else:
            yield failed(SECTION, f"{model} with {name}", result)
    lineup.add(study.lineup.predictors["all_positive"])
    # A number in the spec was meant for the model as it is, not for its rebalanced copies.
    moving = spec if isinstance(spec.threshold, str) else spec.model_copy(update={"threshold": "auto"})
    of_ways = study.varied(spec=moving, lineup=align(spec, study.data, lineup))
    yield from _compared(summarise(of_ways, [*TASK.summaries, calibration.TOTALS]), model)


def _compared(ways: BinaryStudy, model: str) -> Measured:
    """Each way is measured as a model of its own, and reported as a variant of the real one."""
    gain = "gain_within_budget" if ways.spec.budget else "gain"
    # By a row's metric and what it is compared with.
    at_default = {(gain, ""): "imbalance_gain", (gain, UNBALANCED): "imbalance_lead"}
    when_moved = at_default | {(metric, ""): name for metric, name in SHOWN.items()}
    for record in chain(scores.measure(ways), decisions.measure(ways), calibration.measure(ways)):
        if not isinstance(record, Metric | Curve) or record.model not in WAY_OF_VARIANT:
            continue
        is_moved = record.model in BALANCES
        if isinstance(record, Curve):
            if record.kind == "reliability" and is_moved:
                yield record.model_copy(update={"kind": "imbalance_reliability", "model": model, "label": record.model})
        elif record.dataset == ways.headline.name:
            names = when_moved if is_moved else at_default
            if name := names.get((record.metric, record.versus)):
                yield record.model_copy(update={"metric": name, "model": model, "versus": "", "variant": record.model})
