"""What the what-if panel needs to redo a binary audit's decisions under other costs, budgets and thresholds."""

from typing import Literal

from reportgen.results.record import Record


class Term(Record):
    """One amount of the spec: `times`, or `times` a column whose `mean` is over the class that pays it."""

    side: Literal["costs", "benefits"]
    outcome: Literal["tp", "fp", "fn", "tn"]
    times: float
    column: str = ""
    # Those that the column is multiplied by.
    other_columns: tuple[str, ...] = ()
    mean: float = 1.0

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column, *self.other_columns)


class RunningTotals(Record):
    """Running totals down a ranking, from acting on nobody. `amounts` follow the terms that have a column."""

    # The lowest score taken at each rung but the first. Empty where they are those of the model's first part.
    scores: tuple[float, ...]
    tp: tuple[int | float, ...]
    fp: tuple[int | float, ...]
    amounts: tuple[tuple[float, ...], ...] = ()


class Calibration(Record):
    """Rising scores and their log-odds of a positive, joined by straight lines."""

    scores: tuple[float, ...]
    log_odds: tuple[float, ...]


class PanelModel(Record):
    """A model. Each of `parts` is a fold of the headline set, or all of it, with its own `tuning` rows."""

    name: str
    rule: str
    # None acts on nobody. Thresholds and scores are turned by `sign`, so that higher means "act".
    threshold: float | None
    sign: int
    logit: bool
    prior_shift: float
    parts: tuple[RunningTotals, ...]
    tuning: tuple[RunningTotals, ...]
    # By part: the map that its threshold is read from. Where there is none, it is the cheapest on `tuning`.
    maps: tuple[Calibration | None, ...] = ()
    # The most by which tp, fp and each amount can be off: over all the parts, and in each of `tuning`.
    slack: tuple[float, ...]
    tuning_slack: tuple[tuple[float, ...], ...] = ()
    # Where the budget cannot be read off the ranking: what each of the preset budgets reaches.
    afforded: tuple[RunningTotals, ...] = ()
    # Where the panel holds the decisions fixed: their totals, in the last rung, and what their reviews cost.
    held: RunningTotals | None = None
    review_price: float = 0.0


class Explorer(Record):
    terms: tuple[Term, ...]
    models: tuple[PanelModel, ...]
    # The spec's own key for the budget, its value, and the values on offer if they are preset.
    budget_key: Literal["total", "actions", "share"]
    budget: float | None
    presets: tuple[float, ...]
    per_action: float | None
    per_day: bool
    population: float
    # False when a ranking depends on the costs.
    costs_vary: bool
    # Whether the spec names a metric that needs a budget, so that the panel may not offer to remove it.
    needs_budget: bool = False
    # Whether every case keeps its audited action, so that only the prices can be changed.
    holds_decisions: bool = False
    # Format 1's one bound for all models, from which their `slack` is worked out.
    coarseness: float | None = None
