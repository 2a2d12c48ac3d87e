"""The baselines that look at no features."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reportgen.data.cases import Rows
from reportgen.data.load import Data
from reportgen.models.scores import OutputKind, Predictor
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Floats, repeated, sum_by


def constant_baselines(spec: Spec, data: Data) -> Iterator[Predictor]:
    if spec.task == "binary":
        for name, source, acts in (("all_negative", "acts on no row", 0), ("all_positive", "acts on every row", 1)):
            outputs = {key: repeated(float(acts), len(each.cases)) for key, each in data.scored.items()}
            yield Predictor(name, source, "label", outputs, role="baseline", constant=True, always_acts=bool(acts))
        if "train" in data.sets:
            source = "the training rows' commoner class and share of positives"
            majority = _average(spec, data, "train", "majority_baseline", source)
            yield replace(majority, always_acts=spec.prevalence > 0.5 if spec.prevalence else _mostly_positive(data))
        return
    # Taken from the evaluated rows, a constant is only harder to beat.
    learnt_on = next((name for name in ("train", "dev", data.headline) if name in data.sets), None)
    if learnt_on is None:
        return
    if spec.task == "regression":
        yield _average(spec, data, learnt_on, "mean_baseline", f"the mean of {learnt_on}")
    else:
        choice = "cheapest single answer" if spec.has_money else "commonest class"
        yield _average(spec, data, learnt_on, "majority_baseline", f"the {choice} on {learnt_on}, and its class shares")


def _mostly_positive(data: Data) -> bool:
    train = data.sets["train"].cases
    return train.mean(train.truth) > 0.5


def _average(spec: Spec, data: Data, learnt_on: str, name: str, source: str) -> Predictor:
    def average(rows: Rows) -> Floats:
        if spec.task == "multiclass":
            return sum_by(rows.classes, rows.weight, len(data.target.names)) / rows.total
        return np.array(spec.prevalence or rows.mean(rows.truth))

    learnt, outputs = data.sets[learnt_on].cases, {}
    for key, each in data.scored.items():
        if (fold := each.cases.fold) is None:
            outputs[key] = repeated(average(learnt), len(each.cases))
        else:
            outputs[key] = np.array([average(learnt.rows(fold != k)) for k in range(fold.max() + 1)])[fold]
    kind: OutputKind = "quantity" if spec.task == "regression" else "probability"
    return Predictor(name, source, kind, outputs, role="baseline", constant=True)
