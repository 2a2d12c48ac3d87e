"""What the spec of a multiclass task may say."""

from reportgen.spec.vocabulary import TaskKeys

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
