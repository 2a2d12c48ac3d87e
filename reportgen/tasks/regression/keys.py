"""What the spec of a regression task may say."""

from reportgen.spec.vocabulary import TaskKeys

KEYS = TaskKeys(
    name="regression",
    own_keys=frozenset(
        {
            "models.lower",
            "models.upper",
            "models.level",
            "models.quantile",
            "models.shift",
            "models.offset",
            "reference.noise_variance",
            "reference.truth",
        }
    ),
    outcomes=("over", "under"),
    cost_form="{over: 1, under: 3}",
    constant_baselines=("mean_baseline",),
    other_baselines=("linear_baseline",),
    bytes_per_row=(70, 24),
    money_in_words="what it costs to be one unit too high and too low (`costs`)",
    starter_money=("# costs: {over: 1, under: 3}   # money lost for each unit of error",),
    starter_estimators={
        "boosting": "sklearn.ensemble.HistGradientBoostingRegressor",
        "forest": "sklearn.ensemble.RandomForestRegressor",
    },
)
