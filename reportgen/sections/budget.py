"""What does the budget allow? For a binary task."""

import altair as alt

from reportgen.numerals import Sentences, percent, plain
from reportgen.render.charts.bars import Origin, gain_plot, reach_axis
from reportgen.render.charts.plot import Chart, extent
from reportgen.results.definitions import BINARY
from reportgen.results.judged import Results
from reportgen.sections.section import Section
from reportgen.verdict.audit import Audit
from reportgen.verdict.decision import Decision
from reportgen.verdict.standing import standings


def answer(audit: Audit) -> Sentences:
    evidence = audit.evidence
    decision = audit.decision_for(audit.subject_as_decided)
    actions = plain(evidence.number("budget_actions"))
    covers = f"The budget covers {actions} {audit.setting.cases}, {percent(evidence.number('budget_share'))} of all"
    if not decision.has_operating_point:
        yield f"{covers}."
        return
    if decision.budget_binds:
        yield f"{covers}, and runs out before the threshold is reached."
    else:
        yield f"{covers}, and does not bind: {audit.name(decision.model)} reaches its threshold first."
    perfect = audit.gain_in_words(audit.get("perfect_gain_within_budget"))
    yield f"A perfect model would gain {perfect} within it."
    if decision.budget_binds:
        yield from _larger_budgets(audit, decision)
    yield from _split_tie(audit, decision)


def _larger_budgets(audit: Audit, decision: Decision) -> Sentences:
    model = decision.model
    extra = audit.get("extra_gain_at_double_budget", model)
    free = audit.get("gain", model)
    if min(extra.number, free.number) >= 0:
        yield (
            f"Twice the budget would add {audit.gain_in_words(extra)}. With no budget, {audit.name(model)} would "
            f"act on {percent(decision.share_without_budget)} and gain {audit.gain_in_words(free)}."
        )
    rivals = [name for name in audit.evidence.contenders if name != model]
    leader = audit.best("gain", rivals)
    if standings(audit.evidence, "gain", model, rivals)[leader] == "worse":
        gain = audit.gain_in_words(audit.get("gain", leader))
        yield f"With no budget {audit.name(leader)} would clearly do better, and gain {gain}."


def _split_tie(audit: Audit, decision: Decision) -> Sentences:
    if not decision.splits_a_tie:
        return
    model = decision.model
    yield "A tie was split at the budget's edge, so the figures are the average over random picks."
    plain_threshold = audit.get("best_unsplit_threshold_within_budget", model)
    if plain_threshold.value is not None:
        profit = audit.value("best_unsplit_profit_within_budget", model)
        yield f"The best plain threshold within it, in hindsight, is {plain_threshold.printed}: profit {profit}."


def budget(results: Results) -> alt.LayerChart:
    """Draws gain against the size of the budget, up to four times the stated one."""
    assert results.setting.budget is not None
    _, furthest = extent(curve.x for curve in results.drawn("budget"))
    wanted = 4 * results.setting.budget.limit
    x = reach_axis(results, "{} that the budget covers", min(furthest, wanted) if wanted else furthest)
    return gain_plot(results, "budget", x, 160, Origin()).lines("budget").chart()


SECTION = Section(
    key="budget",
    question="What does the budget allow?",
    part_of="worth",
    tasks=BINARY,
    has_details=True,
    answer=answer,
    charts={"budget": Chart(budget, "Gain against the size of the budget")},
)
