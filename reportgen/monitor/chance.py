"""How far a model is above chance, which any gated model must stay."""

from collections.abc import Iterable
from statistics import median

from reportgen.monitor.history import Night
from reportgen.results.records import Evidence, Metric

# What a model that knows nothing scores. The first of these that a model has is its skill.
AT_CHANCE = {"roc_auc": 0.5, "r2": 0.0, "kappa": 0.0}
# A model is near chance when it has lost this share of its usual lead over it.
LOST = 2 / 3


def skill_of(tonight: Evidence, model: str, dataset: str) -> Metric | None:
    built_in = (metric for metric in AT_CHANCE if metric not in tonight.setting.own_metrics)
    rows = (tonight.get(metric, model, on=dataset) for metric in built_in)
    return next((row for row in rows if row.value is not None), None)


def lead_over_chance(skill: Metric, nights: Iterable[Night]) -> float:
    """The median on these nights, or 0 if none had the figure."""
    leads = [then.number - AT_CHANCE[skill.metric] for night in nights if (then := night.row(skill))]
    return median(leads) if leads else 0.0


def is_near_chance(lead: float, usual_lead: float) -> bool:
    return usual_lead > 0 and lead < (1 - LOST) * usual_lead
