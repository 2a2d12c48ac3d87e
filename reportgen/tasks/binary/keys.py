"""What the spec of a binary task may say."""

from reportgen.spec.vocabulary import TaskKeys

KEYS = TaskKeys(
    name="binary",
    own_keys=frozenset(
        {
            "positive",
            "benefits",
            "budget",
            "require",
            "review",
            "fairness",
            "threshold",
            "prevalence",
            "breakdown",
            "models.of",
            "models.kind",
            "models.direction",
            "models.offset",
            "models.balance",
            "models.threshold",
            "models.threshold_review",
            "models.threshold_overflow",
            "models.rank_by",
            "reference.human_error",
            "reference.labelers",
            "reference.truth",
        }
    ),
    outcomes=("tp", "fp", "fn", "tn"),
    cost_form="amounts for tp, fp, fn or tn",
    constant_baselines=("all_negative", "all_positive"),
    other_baselines=("logistic_baseline", "majority_baseline"),
    bytes_per_row=(25, 16),
    money_in_words="what acting costs (`costs`) and what a hit earns (`benefits`)",
    starter_money=(
        "# costs: {tp: 5, fp: 5}     # money lost in each outcome: here, acting on a case costs 5",
        "# benefits: {tp: 50}        # money gained",
        "# budget: {share: 0.08}     # the most cases that can be acted on",
    ),
    starter_estimators={
        "boosting": "sklearn.ensemble.HistGradientBoostingClassifier",
        "forest": "sklearn.ensemble.RandomForestClassifier",
    },
    score_kinds=("probability", "logit", "raw", "label"),
    # Of two probabilities one is enough, but two logits mean something only together.
    takes_logit_pair=True,
    without_budget={
        "gain_within_budget": "gain",
        "gain_per_case_within_budget": "gain_per_case",
        "profit_within_budget": "profit",
        "precision_within_budget": "precision",
        "recall_within_budget": "recall",
        "specificity_within_budget": "specificity",
        "false_positive_rate_within_budget": "false_positive_rate",
        "profit_at_budget": "profit",
        "precision_at_budget": "roc_auc",
    },
)
