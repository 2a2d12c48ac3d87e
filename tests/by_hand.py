"""Evidence that is written down and not measured, for tests of what is decided from it."""

import datetime
from itertools import permutations

import numpy as np
from helpers import past_runs
from scipy.special import ndtr

from reportgen.catalogue import CATALOGUE
from reportgen.gate_rules import gate_rules
from reportgen.monitor.gates import Gatekeeper, status_of
from reportgen.monitor.history import History
from reportgen.monitor.incidents import incident_of
from reportgen.results.judged import Results
from reportgen.results.records import Acceptance, Evidence, Metric, ModelInfo, Provenance, SetInfo, Setting
from reportgen.spec.rules import Supplied
from reportgen.vocabulary import load_spec

FIRST_DAY = datetime.date(2026, 1, 1)
BASELINES = {"all_negative": False, "all_positive": False, "logistic_baseline": True}


def figure(metric, value, se=None, *, model="m", dataset="test", **place):
    """Return a row of the metrics table. With `se`, it has a normal interval and p-value."""
    noise = {}
    if se:
        noise = {"se": se, "low": value - 1.96 * se, "high": value + 1.96 * se, "p": 2 * ndtr(-abs(value) / se)}
    return Metric(dataset=dataset, model=model, metric=metric, value=value, **noise, **place)


def evidence(figures=(), *, rows=1000, models=("m",), sets=("test",), slices=None, **setting):
    """Return the evidence of a binary audit with these figures. `slices` gives the rows of each, by its name."""
    slices = slices or {}
    counts = [figure(name, rows, model="", dataset=on) for on in sets for name in ("rows", "population")]
    counts += [figure("rows", count, model="", slice=name) for name, count in slices.items()]
    columns = {}
    for name in slices:
        columns.setdefault(name.partition("=")[0], []).append(name)
    plain = {
        "target": "label",
        "task": "binary",
        "classes": ("0", "1"),
        "headline": "test",
        "sets": [_set(name) for name in sets],
        "models": [_model(name) for name in models],
        "slices": columns,
        "lasting_slices": tuple(columns),
        "decide_by": "roc_auc",
        "breakdown_loss": "error",
        "cases": "cases",
        "action": "act on",
        "catalogue": CATALOGUE,
    }
    plain |= dict.fromkeys(["has_money", "per_row_costs", "weighted", "scaled"], False)
    plain |= dict.fromkeys(["currency", "budget", "champion"])
    plain |= dict.fromkeys(["analyses", "notes", "features"], ())
    nothing_else = dict.fromkeys(["curves", "findings", "skipped"], ())
    return Evidence(setting=Setting(**plain | setting), metrics=(*counts, *figures), **nothing_else)


def _set(name):
    return SetInfo(name=name, source=name, file=name, sha256="", encoding=None, unlabelled=0, weightless=0, unscored=0)


def _model(name):
    ranks = BASELINES.get(name, True)
    return ModelInfo(
        name=name,
        role="baseline" if name in BASELINES else "adjusted" if name == "adjusted" else "model",
        source=f"column {name}",
        kind="probability" if ranks else "label",
        threshold_rule="bayes" if ranks else "constant",
        acts_when="score ≥",
        ranks=ranks,
    )


def contest(test, dev=None, *, se=10, also=(), **setting):
    """Return evidence of the models' gains, given by name. Every lead of one over another has this standard error."""
    sets = {"test": test} | ({"dev": dev} if dev else {})
    figures = list(also)
    for on, gains in sets.items():
        figures += [figure("gain", gain, se, model=name, dataset=on) for name, gain in gains.items()]
        figures += [figure("share", 0.5, model=name, dataset=on) for name in gains]
        for model, versus in permutations(gains, 2):
            figures.append(figure("gain", gains[model] - gains[versus], se, model=model, versus=versus, dataset=on))
    return evidence(figures, models=test, sets=sets, has_money=True, decide_by="gain", **setting)


def auc_of(frame, *also):
    """Return evidence of a table's rows and AUC, with DeLong's standard error if it has two positives."""
    score, is_positive = frame.score.to_numpy(), frame.label.to_numpy() == 1
    positives, negatives = np.sort(score[is_positive]), np.sort(score[~is_positive])
    beaten = np.searchsorted(negatives, positives) / len(negatives)
    beating = np.searchsorted(positives, negatives) / len(positives)
    se = None
    if len(positives) > 1:
        se = np.sqrt(beaten.var(ddof=1) / len(positives) + beating.var(ddof=1) / len(negatives))
    figures = [figure("roc_auc", beaten.mean(), se), figure("prevalence", is_positive.mean(), model="")]
    return evidence([*figures, *also], rows=len(frame))


def rows_of(frame, column=None):
    """Return evidence of a table's rows alone, in all and by the values of a column."""
    counts = frame[column].value_counts() if column else {}
    return evidence(rows=len(frame), slices={f"{column}={value}": count for value, count in counts.items()})


def rules_of(gates, models=("m",), **keys):
    spec = {"target": "label", "models": {name: {"predictions": name} for name in models}, "gates": list(gates)}
    return list(gate_rules(load_spec(spec | keys, Supplied(frozenset({"test"}))).spec, "test"))


def judged(series, earlier=(), *, gates=(), accept=None, **keys):
    """Return the earlier nights, and then each new one with its gates, status and incident. It has no verdict."""
    rules = rules_of(gates, **keys)
    provenance = Provenance(spec_file="", spec="", seed=0, versions={})
    found = list(earlier)
    for tonight in series:
        if accept:
            setting = tonight.setting.model_copy(update={"accepted": Acceptance(**accept)})
            tonight = tonight.model_copy(update={"setting": setting})
        date = FIRST_DAY + datetime.timedelta(len(found))
        history = History(tonight, date, "", past_runs(found))
        outcomes = tuple(Gatekeeper(tonight, history).all_gates(rules))
        conclusions = {
            "gates": outcomes,
            "status": status_of(tonight, outcomes),
            "incident": incident_of(tonight, date, outcomes, history),
        }
        measured = {name: getattr(tonight, name) for name in Evidence.model_fields}
        found.append(Results.model_construct(**measured, **conclusions, date=date, provenance=provenance))
    return found
