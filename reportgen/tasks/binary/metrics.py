"""The core metrics of a binary task."""

from reportgen.results.definitions import BINARY, HIGHER, LOWER, Definition

METRICS = {
    "positives": Definition("Positive rows", "count", of_a_set=True),
    "days": Definition("Days", "count", of_a_set=True, needs="budget"),
    "days_in_totals": Definition("Days that the totals cover", "count", of_a_set=True, needs="budget"),
    "bayes_threshold": Definition("Bayes threshold", "score", of_a_set=True),
    "cost_tp": Definition(
        "Net cost of a true positive", "money_per_case", of_a_set=True, is_exact=True, in_scenarios=True
    ),
    "cost_fp": Definition(
        "Net cost of a false positive", "money_per_case", of_a_set=True, is_exact=True, in_scenarios=True
    ),
    "cost_fn": Definition(
        "Net cost of a false negative", "money_per_case", of_a_set=True, is_exact=True, in_scenarios=True
    ),
    "cost_tn": Definition(
        "Net cost of a true negative", "money_per_case", of_a_set=True, is_exact=True, in_scenarios=True
    ),
    "miss_to_false_alarm": Definition("Regret of a miss over that of a false alarm", "ratio", of_a_set=True),
    "budget_actions": Definition("Actions in the budget", "count", of_a_set=True, needs="budget", in_scenarios=True),
    "budget_share": Definition(
        "Share that the budget covers", "rate", span="share", of_a_set=True, needs="budget", in_scenarios=True
    ),
    "average_precision": Definition(
        "Average precision",
        "score",
        HIGHER,
        span="share",
        of_positives=True,
        paired=True,
        of_scores=True,
        decides_in=BINARY,
    ),
    "gini": Definition("Gini", "score", HIGHER, paired=True, of_scores=True, decides_in=BINARY, keeps_capital=True),
    "ks": Definition(
        "KS",
        "score",
        HIGHER,
        span="share",
        paired=True,
        of_scores=True,
        decides_in=BINARY,
        keeps_capital=True,
        in_slices_on_request=True,
    ),
    "tp": Definition("True positives", "count", HIGHER),
    "fp": Definition("False positives", "count", LOWER),
    "fn": Definition("False negatives", "count", LOWER),
    "tn": Definition("True negatives", "count", HIGHER),
    "specificity": Definition("Specificity", "rate", HIGHER, span="share", paired=True, decides_in=BINARY),
    "mcc": Definition("MCC", "score", HIGHER, paired=True, decides_in=BINARY, keeps_capital=True, ignores_budget=True),
    "gain": Definition(
        "Gain", "money", HIGHER, paired=True, decides_in=BINARY, label_without_costs="Errors avoided", in_scenarios=True
    ),
    "gain_per_case": Definition(
        "Gain per case",
        "money_per_case",
        HIGHER,
        paired=True,
        decides_in=BINARY,
        label_without_costs="Errors avoided per case",
        in_scenarios=True,
    ),
    "share": Definition("Share acted on", "rate", span="share", in_scenarios=True),
    "threshold": Definition("Threshold", "threshold", in_scenarios=True),
    "false_positive_rate": Definition(
        "False positive rate", "rate", LOWER, span="share", paired=True, decides_in=BINARY
    ),
    "share_reviewed": Definition("Share reviewed", "rate", span="share", needs="review", in_scenarios=True),
    "share_unreviewed": Definition("Share acted on without review", "rate", span="share", needs="review"),
    "threshold_review": Definition("Threshold of review", "threshold", needs="review", in_scenarios=True),
    "threshold_overflow": Definition("Threshold when review is full", "threshold", needs="review"),
    "threshold_within_capacity": Definition("Threshold within the capacity", "threshold", needs="review"),
    "threshold_review_within_capacity": Definition(
        "Threshold of review within the capacity", "threshold", needs="review"
    ),
    "requirement_shown": Definition("Requirement met when chosen", "count", needs="require", variant="requirement"),
    "best_profit": Definition("Best profit in hindsight", "money", HIGHER),
    "best_gain": Definition("Best gain in hindsight", "money", HIGHER),
    "perfect_gain": Definition(
        "Gain of a perfect model", "money", of_a_set=True, label_without_costs="Errors avoided of a perfect model"
    ),
    "profit_within_budget": Definition(
        "Profit within the budget", "money", HIGHER, paired=True, decides_in=BINARY, needs="budget", in_scenarios=True
    ),
    "gain_within_budget": Definition(
        "Gain within the budget",
        "money",
        HIGHER,
        paired=True,
        decides_in=BINARY,
        needs="budget",
        label_without_costs="Errors avoided within the budget",
        in_scenarios=True,
    ),
    "gain_per_case_within_budget": Definition(
        "Gain per case within the budget",
        "money_per_case",
        HIGHER,
        paired=True,
        decides_in=BINARY,
        needs="budget",
        label_without_costs="Errors avoided per case within the budget",
        in_scenarios=True,
    ),
    "share_within_budget": Definition(
        "Share acted on within the budget", "rate", span="share", needs="budget", in_scenarios=True
    ),
    "threshold_within_budget": Definition(
        "Threshold within the budget", "threshold", needs="budget", in_scenarios=True
    ),
    "precision_within_budget": Definition(
        "Precision within the budget",
        "rate",
        HIGHER,
        span="share",
        of_positives=True,
        paired=True,
        decides_in=BINARY,
        needs="budget",
        in_scenarios=True,
    ),
    "recall_within_budget": Definition(
        "Recall within the budget",
        "rate",
        HIGHER,
        span="share",
        of_positives=True,
        paired=True,
        decides_in=BINARY,
        needs="budget",
        in_scenarios=True,
    ),
    "false_positive_rate_within_budget": Definition(
        "False positive rate within the budget",
        "rate",
        LOWER,
        span="share",
        paired=True,
        decides_in=BINARY,
        needs="budget",
    ),
    "specificity_within_budget": Definition(
        "Specificity within the budget", "rate", HIGHER, span="share", paired=True, decides_in=BINARY, needs="budget"
    ),
    "error_rate_within_budget": Definition("Error rate within the budget", "rate", LOWER, span="share", needs="budget"),
    "tp_within_budget": Definition("True positives within the budget", "count", HIGHER, needs="budget"),
    "fp_within_budget": Definition("False positives within the budget", "count", LOWER, needs="budget"),
    "fn_within_budget": Definition("False negatives within the budget", "count", LOWER, needs="budget"),
    "tn_within_budget": Definition("True negatives within the budget", "count", HIGHER, needs="budget"),
    "pooled_gain": Definition(
        "Gain on all held-out rows", "money", HIGHER, label_without_costs="Errors avoided on all held-out rows"
    ),
    "best_profit_within_budget": Definition(
        "Best profit in hindsight within the budget", "money", HIGHER, needs="budget"
    ),
    "best_gain_within_budget": Definition("Best gain in hindsight within the budget", "money", HIGHER, needs="budget"),
    "perfect_gain_within_budget": Definition(
        "Gain of a perfect model within the budget",
        "money",
        of_a_set=True,
        needs="budget",
        label_without_costs="Errors avoided of a perfect model within the budget",
    ),
    "profit_at_budget": Definition(
        "Profit if all the budget is spent",
        "money",
        HIGHER,
        paired=True,
        decides_in=BINARY,
        needs="budget",
        in_scenarios=True,
    ),
    "precision_at_budget": Definition(
        "Precision if all the budget is spent",
        "rate",
        HIGHER,
        span="share",
        paired=True,
        of_scores=True,
        decides_in=BINARY,
        needs="budget",
        in_scenarios=True,
    ),
    "extra_gain_at_double_budget": Definition("Extra gain from twice the budget", "money", needs="budget"),
    "best_unsplit_profit_within_budget": Definition(
        "Best profit within the budget, no tie split", "money", HIGHER, needs="budget"
    ),
    "best_unsplit_threshold_within_budget": Definition("Its threshold", "threshold", needs="budget"),
    "min_average_cost": Definition("Lowest cost per case in hindsight", "money_per_case", LOWER),
    "best_share": Definition("Best share in hindsight", "rate", span="share"),
    "best_threshold": Definition("Best threshold in hindsight", "threshold"),
    "threshold_bayes": Definition("Bayes threshold on the model's scale", "threshold", in_scenarios=True),
    "threshold_tuned": Definition("Threshold tuned on dev", "threshold", in_scenarios=True),
    "average_cost_bayes": Definition(
        "Cost per case at the Bayes threshold",
        "money_per_case",
        LOWER,
        label_without_costs="Errors per case at the Bayes threshold",
        in_scenarios=True,
    ),
    "average_cost_tuned": Definition(
        "Cost per case at the tuned threshold",
        "money_per_case",
        LOWER,
        label_without_costs="Errors per case at the tuned threshold",
        in_scenarios=True,
    ),
    "miscalibration_cost": Definition("Cost of miscalibration", "money", LOWER),
}
