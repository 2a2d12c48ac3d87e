"""How far a model is above chance, which any gated model must stay."""

from statistics import median

from reportgen.monitor.usual import Track
from reportgen.results.records import Evidence, Metric

# What a model that knows nothing scores. The first of these that a model has is its skill.
AT_CHANCE = {"roc_auc": 0.5, "r2": 0.0, "kappa": 0.0}
# A model is near chance when it has lost this share of its usual lead over it.
LOST = 2 / 3


def skill_of(evidence: Evidence, model: str, dataset: str) -> Metric | None:
    built_in = (metric for metric in AT_CHANCE if metric not in evidence.setting.own_metrics)
    rows = (evidence.get(metric, model, on=dataset) for metric in built_in)
    return next((row for row in rows if row.value is not None), None)


def drop_to_chance(track: Track) -> float | None:
    """The drop in the skill of the track's model that leaves it near chance. None if it was never above that."""
    skill = skill_of(track.history.tonight, track.row.model, track.row.dataset)
    earlier = [then.number for point in track.usual_points if skill and (then := point.night.row(skill))]
    if skill is None or not earlier:
        return None
    lead = median(earlier) - AT_CHANCE[skill.metric]
    return LOST * lead if lead > 0 else None


def has_lost_its_skill(track: Track) -> bool:
    skill = skill_of(track.history.tonight, track.row.model, track.row.dataset)
    drop = drop_to_chance(track)
    if skill is None or drop is None:
        return False
    return skill.number - AT_CHANCE[skill.metric] < drop / LOST - drop
