"""The present run of failing nights: when it began, what it has cost, and which slices explain it."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice, takewhile
from math import sqrt

import numpy as np

from reportgen.monitor.history import History, Night
from reportgen.results.judged import Gate, Incident, SlicePart
from reportgen.sections.health.losses import Losses, Totals, loss_metric
from reportgen.stats.arrays import Floats
from reportgen.stats.nights import change_point, mix_and_within
from reportgen.verdict.audit import Audit

# A slice explains a fall when it is this many standard errors worse than on its usual nights.
CLEARLY_WORSE = 3.0
MOST_SLICES = 5
MOST_DATED = 10


def of(audit: Audit) -> Incident | None:
    models = [gate.rule.model for gate in audit.gates if gate.outcome == "failed"]
    if not models:
        return None
    in_use = audit.setting.model_in_use
    model = in_use if in_use is not None and in_use in models else models[0]
    history = audit.history
    if history is None:
        return Incident(since=audit.context.date, rows_since=audit.context.date, slices=(), model=model)
    judged = (night for night in history.nights() if night.results.has_labels or _has_failed(night, model))
    failing = list(takewhile(lambda night: _has_failed(night, model), judged))
    since = failing[-1].date if failing else history.date
    # Only as early as every failed figure shows, since one of them may have had a bad night by chance.
    failed = [each for each in audit.gates if each.outcome == "failed" and each.rule.model == model]
    began = max(_began(audit, history, each, since) for each in failed[:MOST_DATED])
    incident = Incident(since=since, rows_since=began, slices=(), model=model, began=began)
    fall = _Fall.since(began, audit, history, model)
    return incident if fall is None else fall.explaining(incident)


def _has_failed(night: Night, model: str) -> bool:
    name = night.name_of(model)
    return any(gate.outcome == "failed" and gate.rule.model == name for gate in night.results.gates)


def _began(audit: Audit, history: History, gate: Gate, since: datetime.date) -> datetime.date:
    row = gate.rule.row_in(audit.evidence)
    better = audit.setting.define(row.metric).better
    if row.value is None or not better:
        return since
    during = list(takewhile(lambda point: point.night.date >= since, history.points(row)))
    before = list(islice(history.points(row), len(during), len(during) + history.span))
    oldest_first = [*reversed(before), *reversed(during)]
    values = np.array([*(point.row.number for point in oldest_first), row.value]) * better
    place = change_point(values, latest=len(before))
    return since if place == len(before) else oldest_first[place].night.date


@dataclass(frozen=True)
class _Fall:
    """The nights of an incident, tonight first, and the usual nights before it."""

    audit: Audit
    during: list[Losses]
    usual: list[Losses]

    @classmethod
    def since(cls, began: datetime.date, audit: Audit, history: History, model: str) -> "_Fall | None":
        row = audit.get(loss_metric(audit.evidence), model)
        if not model or row.value is None:
            return None
        during = [Losses(audit.evidence, model, audit.evidence)]
        usual: list[Losses] = []
        for night, _ in history.points(row):
            losses = Losses(night.results, night.name_of(model), audit.evidence, (history.date - night.date).days)
            if night.date < began and not _has_failed(night, model):
                usual.append(losses)
            # Only windows that do not overlap, so that each day counts once.
            elif night.date >= began and losses.days_ago % audit.setting.window == 0:
                during.append(losses)
            if len(usual) == history.span:
                break
        return cls(audit, during, usual) if usual else None

    def explaining(self, incident: Incident) -> Incident:
        setting = self.audit.setting
        costs = _beyond_usual(self._totals(self.during, ""), self._totals(self.usual, ""))
        slices = self._worse_slices()
        columns = [column for column in setting.lasting_slices if setting.slices.get(column)]
        column = next((each for each in columns if slices and slices[0] in setting.slices[each]), None)
        column = column or next(iter(columns), None)
        fields = {
            "slices": tuple(slices),
            "nights": len(self.during),
            "cost_tonight": float(costs[0]) / setting.window,
            "cost_so_far": float(costs.sum()),
            "parts": self._parts(column) if column else (),
        }
        return incident.model_copy(update=fields)

    def _totals(self, nights: Sequence[Losses], within: str) -> Totals:
        """By night and class."""
        return Totals(*np.array([each.of(within) for each in nights]).transpose(1, 0, 2))

    def _worse_slices(self) -> list[str]:
        """Those that lose clearly more than they used to, or score clearly worse."""
        setting = self.audit.setting
        costs = {}
        for name in chain(*(setting.slices.get(column, ()) for column in setting.lasting_slices)):
            during = self._totals(self.during, name)
            usual = self._totals(self.usual, name)
            if not usual.cases.any():
                continue
            extra = _beyond_usual(during, usual)
            z = _z(extra, during.variance.sum(axis=1), _beyond_usual(usual, usual))
            if max(z, self._z_of_score(name)) > CLEARLY_WORSE:
                costs[name] = float(extra.sum())
        return sorted(costs, key=lambda name: -costs[name])[:MOST_SLICES]

    def _z_of_score(self, within: str) -> float:
        setting = self.audit.setting
        metric = setting.facts.slices_judged_by

        def scores(nights: Sequence[Losses]) -> Floats:
            rows = (each.night.get(metric, each.model, within=within) for each in nights)
            return np.array([(row.value, row.noise) for row in rows if row.value is not None]).reshape(-1, 2).T

        values, errors = scores(self.during)
        usual, _ = scores(self.usual)
        if not len(values) or not len(usual):
            return 0.0
        return _z((usual.mean() - values) * setting.define(metric).better, errors**2, usual)

    def _parts(self, column: str) -> tuple[SlicePart, ...]:
        nights = (*self.during, *self.usual)
        names = list(dict.fromkeys(name for each in nights for name in each.night.setting.slices.get(column, ())))
        # Nights from before the column was sliced count for nothing here.
        during = np.array([np.sum(self._totals(self.during, name), axis=1) for name in names])
        usual = np.array([np.sum(self._totals(self.usual, name), axis=1) for name in names])
        classes = range(during.shape[2])
        by_class = [mix_and_within(during[:, 0, k], during[:, 1, k], usual[:, 0, k], usual[:, 1, k]) for k in classes]
        mix, within = np.sum(by_class, axis=0)
        parts = (SlicePart(slice=name, mix=mix[k], within=within[k]) for k, name in enumerate(names))
        return tuple(sorted(parts, key=lambda part: -part.mix - part.within)) if usual.any() else ()


def _beyond_usual(nights: Totals, usual: Totals) -> Floats:
    """Each night's loss, less what the usual loss a case would give on its cases."""
    cases = usual.cases.sum(axis=0)
    is_known = cases > 0
    rates = usual.loss.sum(axis=0)[is_known] / cases[is_known]
    beyond: Floats = nights.loss[:, is_known].sum(axis=1) - nights.cases[:, is_known] @ rates
    return beyond


def _z(falls: Floats, sampling_variances: Floats, usual: Floats) -> float:
    """Of the mean fall, against the larger of the sampling noise and the spread of the usual nights."""
    variance = max(float(sampling_variances.mean()), float(usual.var(ddof=1)) if len(usual) > 1 else 0.0)
    se = sqrt(variance * (1 / len(falls) + 1 / len(usual)))
    return float(falls.mean() / se) if se else 0.0
