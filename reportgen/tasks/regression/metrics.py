"""The core metrics of a regression."""

from dataclasses import replace

from reportgen.results.definitions import HIGHER, LOWER, REGRESSION, Definition, Unit


def _error(label: str, unit: Unit) -> Definition:
    return Definition(label, unit, LOWER, paired=True, decides_in=REGRESSION, keeps_capital=True, moves_with_shift=True)


METRICS = {
    "target_mean": Definition("Mean of the target", "quantity", of_a_set=True),
    "rmse": _error("RMSE", "quantity"),
    "mae": _error("MAE", "quantity"),
    "mape": _error("MAPE", "rate"),
    "wape": _error("WAPE", "rate"),
    "r2": replace(_error("R²", "score"), better=HIGHER),
    "pinball_loss": replace(_error("Pinball loss", "quantity"), keeps_capital=False),
    "quantile_coverage": Definition("Outcomes at or under the prediction", "rate", span="share", moves_with_shift=True),
    "mean_error": Definition("Mean error", "quantity", moves_with_shift=True),
    "rmse_in_half": Definition("RMSE in half of the rows", "quantity", LOWER, variant="half"),
    "cost_over": Definition(
        "Cost of a unit too high", "money_per_case", of_a_set=True, needs="costs", is_exact=True, in_scenarios=True
    ),
    "cost_under": Definition(
        "Cost of a unit too low", "money_per_case", of_a_set=True, needs="costs", is_exact=True, in_scenarios=True
    ),
    "average_cost_shifted": Definition(
        "Cost per case after the shift",
        "money_per_case",
        LOWER,
        paired=True,
        decides_in=REGRESSION,
        needs="costs",
        in_scenarios=True,
    ),
    "profit_shifted": Definition("Profit after the shift", "money", HIGHER, paired=True, needs="costs"),
    "cheapest_shift": Definition("Cheapest shift", "quantity", needs="costs"),
    "gain_from_shift": Definition(
        "Gain from the shift",
        "money",
        HIGHER,
        needs="costs",
        label_without_costs="Errors avoided from the shift",
        in_scenarios=True,
    ),
}
