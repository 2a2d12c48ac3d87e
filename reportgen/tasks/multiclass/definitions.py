"""What a multiclass task's spec may say, its core metrics, and what judging and rendering know of it."""

from reportgen.results.definitions import HIGHER, LOWER, MULTICLASS, Definition, TaskFacts
from reportgen.results.records import Evidence, Setting
from reportgen.spec.values import TaskKeys
from reportgen.tasks.metrics import watched_columns

METRICS = {
    "macro_f1": Definition("Macro F1", "score", HIGHER, span="share", paired=True, decides_in=MULTICLASS),
    "confusion": Definition("Rows of a class given an answer", "count", variant="answer"),
    "class_cost": Definition(
        "Cost of an answer to a class", "money_per_case", of_a_set=True, needs="costs", variant="answer"
    ),
    "average_cost_likeliest": Definition(
        "Cost per case with the likeliest class",
        "money_per_case",
        LOWER,
        needs="costs",
        label_without_costs="Errors per case with the likeliest class",
        in_scenarios=True,
        is_net=True,
    ),
}


def _watched(setting: Setting) -> list[str]:
    usual = ["error_rate", "macro_f1", "log_loss"]
    return ["average_cost", *usual] if setting.has_money else usual


def _describe_target(evidence: Evidence) -> str:
    return f"{len(evidence.setting.classes)} classes of {evidence.setting.target}"


FACTS = TaskFacts(
    acts_at_threshold=False,
    predicts_quantity=False,
    also_compared=("macro_f1", "error_rate"),
    slices_judged_by="error_rate",
    appendix_score="macro_f1",
    usual_metrics=("accuracy", "macro_f1", "log_loss"),
    squared_loss_name="Brier score",
    watched=_watched,
    slice_columns=watched_columns,
    describe_target=_describe_target,
)


KEYS = TaskKeys(
    name="multiclass",
    own_keys=frozenset({"breakdown", "models.kind", "models.balance", "reference.human_error", "reference.labelers"}),
    outcomes=(),
    cost_form="a list such as [{actual: high, predicted: low, cost: 9}]",
    constant_baselines=("majority_baseline",),
    other_baselines=("logistic_baseline",),
    bytes_per_row=(70, 36),
    money_in_words="what each kind of mistake costs (`costs`)",
    starter_money=(
        "# costs: [{cost: 1}]        # each mistake; add entries such as {actual: a, predicted: b, cost: 9}",
    ),
    starter_estimators={
        "boosting": "sklearn.ensemble.HistGradientBoostingClassifier",
        "forest": "sklearn.ensemble.RandomForestClassifier",
    },
    score_kinds=("probability", "logit"),
    takes_class_columns=True,
)
