"""What judging and rendering know of a regression."""

from reportgen.numerals import plain
from reportgen.results.figures import Figures
from reportgen.results.records import Evidence, Setting
from reportgen.results.task_facts import TaskFacts
from reportgen.tasks.columns import watched_columns


def _watched(setting: Setting) -> list[str]:
    usual = ["rmse", setting.slices_judged_by, "r2"]
    return [setting.shifted("average_cost"), *usual] if setting.has_money else usual


def _describe_target(evidence: Evidence) -> str:
    return f"{evidence.setting.target} averaging {plain(evidence.number('target_mean'))}"


def _describe_terms(evidence: Evidence) -> list[str]:
    if not evidence.setting.has_money:
        return []
    figures = Figures(evidence.setting)
    return [f"over {figures.value(evidence.get('cost_over'))}", f"under {figures.value(evidence.get('cost_under'))}"]


FACTS = TaskFacts(
    acts_at_threshold=False,
    predicts_quantity=True,
    also_compared=("rmse", "mae"),
    slices_judged_by="mae",
    appendix_score="r2",
    usual_metrics=("rmse", "mae", "r2"),
    squared_loss_name="Mean squared error",
    watched=_watched,
    slice_columns=watched_columns,
    describe_target=_describe_target,
    describe_terms=_describe_terms,
)
