"""What judging and rendering know of a binary task."""

from reportgen.numerals import percent
from reportgen.results.figures import Figures
from reportgen.results.prices import regrets
from reportgen.results.records import Evidence, Setting
from reportgen.results.task_facts import Column, TaskFacts

PROBABILITY_LOSSES = ("brier", "log_loss")


def _watched(setting: Setting) -> list[str]:
    first = setting.budgeted("gain_per_case") if setting.has_money or setting.budget else "error_rate"
    rates = dict.fromkeys(["precision", "recall", *setting.required])
    return [first, "roc_auc", *map(setting.budgeted, rates), *(["share_reviewed"] if setting.review else [])]


def _slice_columns(setting: Setting) -> list[Column]:
    metric, heading = ("gain", "Gain") if setting.has_money else ("error_rate", "Error rate")
    return [
        ("prevalence", "Positive"),
        ("roc_auc", "AUC"),
        (setting.budgeted("share"), "Acts on"),
        *([("share_reviewed", "Reviewed")] if setting.review else []),
        (setting.budgeted("recall"), "Recall"),
        (setting.budgeted(metric), heading),
    ]


def _redundant_baselines(setting: Setting) -> tuple[str, ...]:
    """The majority decides as `all_negative` or `all_positive` does, so it competes only as a probability."""
    if setting.decide_by == "precision_at_budget":
        # Whoever spends the whole budget without a model acts at random.
        return ("all_negative", "majority_baseline")
    return () if setting.decide_by in PROBABILITY_LOSSES else ("majority_baseline",)


def _describe_target(evidence: Evidence) -> str:
    setting = evidence.setting
    prevalence = evidence.get("prevalence")
    stated = " as stated" if "stated" in prevalence.facts else ""
    return f"{percent(prevalence.number)} positive{stated} ({setting.target} = {setting.classes[1]})"


def _describe_terms(evidence: Evidence) -> list[str]:
    figures = Figures(evidence.setting)
    budget = evidence.setting.budget
    terms = []
    if evidence.setting.has_money:
        regret = regrets(evidence)
        terms.append(f"miss {figures.money(regret.miss)}")
        terms.append(f"false alarm {figures.money(regret.false_alarm)}")
    if budget is None:
        return [*terms, "no budget"]
    period = " a day" if budget.per_day else ""
    terms.append(f"budget {budget.printed_limit}{period}")
    if budget.per_action:
        terms.append(f"at {figures.money(budget.per_action)} an action")
    return terms


FACTS = TaskFacts(
    acts_at_threshold=True,
    predicts_quantity=False,
    also_compared=("roc_auc",),
    # Unlike cost or error rate, AUC does not follow a slice's share of positives.
    slices_judged_by="roc_auc",
    appendix_score="roc_auc",
    usual_metrics=("roc_auc", "recall", "gain"),
    squared_loss_name="Brier score",
    watched=_watched,
    slice_columns=_slice_columns,
    redundant_baselines=_redundant_baselines,
    describe_target=_describe_target,
    describe_terms=_describe_terms,
)
