"""How far the decision holds if an amount is not what the spec says.

Only values that were tried are spoken of. Between two of them, a new run's threshold can be lucky.
"""

from math import ceil

from reportgen.numerals import Sentences, listed, magnitude, rough
from reportgen.results.details import Payoff, Sensitivity, Trial, TriedAmount
from reportgen.results.records import Metric
from reportgen.verdict.audit import Audit
from reportgen.verdict.standing import reference_for

# Another action does better when it adds this share of what a model gains, beyond any lead at the stated amounts.
NOTABLE = 0.1
# Readers take a bound for the values between those that were tried too, so it gets this share of that gain on top.
MARGIN = 0.05


def sensitivities(audit: Audit) -> tuple[Sensitivity, ...]:
    """Gives the verdict's record at each amount, starting with the one that is most worth pinning down."""
    if audit.verdict.model is None:
        return ()

    def at_stake(each: Sensitivity) -> tuple[float, float]:
        """Knowing an amount is worth what the right action would add, on average over its values."""
        added = [trial.shortfall - each.trials[each.stated].shortfall for trial in each.trials if not trial.holds]
        leads = [trial.lead for trial in each.trials]
        return sum(added) / len(each.trials), max(leads) - min(leads)

    found = (_sensitivity(audit, amount) for amount in audit.evidence.tried)
    return tuple(sorted(found, key=at_stake, reverse=True))


def _sensitivity(audit: Audit, amount: TriedAmount) -> Sensitivity:
    verdict = audit.verdict
    allowed = [name for name in verdict.leaderboard if name == verdict.option or not verdict.hurdle(name)]
    constants = [name for name in audit.evidence.contenders if not audit.evidence.model(name).ranks]

    def best_of(payoffs: dict[str, Payoff]) -> str:
        meeting = [name for name in allowed if payoffs[name].meets_requirement]
        return max(meeting or [verdict.option], key=lambda name: rough(payoffs[name].chosen, 11))

    def shortfall(payoffs: dict[str, Payoff]) -> float:
        best, ours = payoffs[best_of(payoffs)].chosen, payoffs[verdict.option].kept
        return best - ours if best - ours > 1e-9 * abs(best) else 0.0

    def gain_of_a_model(payoffs: dict[str, Payoff]) -> float:
        return abs(payoffs[best_of(payoffs)].chosen - max((payoffs[name].chosen for name in constants), default=0))

    stated = amount.payoffs[amount.stated]

    def trial(value: str, payoffs: dict[str, Payoff]) -> Trial:
        best = best_of(payoffs)
        notable = NOTABLE * max(gain_of_a_model(stated), gain_of_a_model(payoffs))
        return Trial(
            value=value,
            lead=_as_printed(audit, _lead(audit, payoffs)),
            best=best,
            share=payoffs[best].share,
            shortfall=_rounded_up(shortfall(payoffs)),
            holds=shortfall(payoffs) <= shortfall(stated) + notable,
        )

    trials = tuple(map(trial, amount.values, amount.payoffs))
    holding = [payoffs for payoffs, each in zip(amount.payoffs, trials, strict=True) if each.holds]
    at_most = _rounded_up(max(shortfall(each) + MARGIN * gain_of_a_model(each) for each in holding))
    return Sensitivity(clause=amount.clause, unit=amount.unit, stated=amount.stated, trials=trials, at_most=at_most)


def _versus(audit: Audit) -> str:
    return reference_for(audit.evidence, audit.verdict)


def _lead(audit: Audit, payoffs: dict[str, Payoff]) -> float:
    return payoffs[audit.verdict.option].kept - payoffs[_versus(audit)].kept


def _lead_row(audit: Audit) -> Metric:
    """Gives page one's worth, to whose digits a lead at another amount is written."""
    return audit.advantage(audit.setting.money_metric, audit.verdict.option, _versus(audit))


def _as_printed(audit: Audit, lead: float) -> float:
    """Rounds a lead, so that no row's own amount can be worked out from two of them."""
    return rough(audit.figures.rounded(_lead_row(audit).with_value(lead)), 6)


def _rounded_up(amount: float) -> float:
    """Rounds up to two digits, so that "at most" stays true.

    >>> _rounded_up(1201.0), _rounded_up(1200.0)
    (1300.0, 1200.0)
    """
    step = 10.0 ** (magnitude(amount) - 1)
    return rough(ceil(amount / step - 1e-9) * step)


def lead_at_worst(audit: Audit) -> float:
    """Gives the lead with every amount at its worst. Money is linear in each, so their effects add up."""
    by_amount = [[_lead(audit, each) for each in amount.payoffs] for amount in audit.evidence.tried]
    stated = by_amount[0][audit.evidence.tried[0].stated]
    return _as_printed(audit, stated + sum(min(leads) - stated for leads in by_amount))


# In words.


def in_brief(audit: Audit) -> Sentences:
    """Says what the decision earns at the worst end, and where another is better."""
    found = sensitivities(audit)
    if not found:
        return
    first, *others = found
    if others:
        worth = _in_words(audit, lead_at_worst(audit))
        yield f"With every range at its worst end, this is {worth} than {_than(audit)}."
    else:
        yield at_the_ends(audit, first)
    if not all(trial.holds for trial in first.trials):
        yield where_it_fails(audit, first)
    elif others:
        yield f"At the values tried, one range at a time, {_at_most(audit, *found)}."
    else:
        yield where_it_holds(audit, first)
    if others:
        yield f"Pin down first what {first.clause}."


def at_the_ends(audit: Audit, sensitivity: Sensitivity) -> str:
    worst, other = sorted((sensitivity.trials[0], sensitivity.trials[-1]), key=lambda trial: trial.lead)
    stated = sensitivity.trials[sensitivity.stated]
    instead = "" if worst == stated else f" and not {stated.value}"
    return (
        f"If {sensitivity.clause} {worst.value}{sensitivity.unit or instead}, this is {_in_words(audit, worst.lead)} "
        f"than {_than(audit)}; at {other.value}, {_in_words(audit, other.lead)}."
    )


def _than(audit: Audit) -> str:
    """Names a rule without a model, since another such rule may be the best one at other amounts."""
    versus = _versus(audit)
    is_rule = versus != audit.setting.today and not audit.evidence.model(versus).ranks
    return audit.name(versus) if is_rule else audit.as_with(versus)


def _in_words(audit: Audit, lead: float) -> str:
    size = audit.figures.size(_lead_row(audit).with_value(lead))
    return f"{size} better" if lead > 0 else f"{size} worse" if lead else "no better"


def where_it_fails(audit: Audit, sensitivity: Sensitivity) -> str:
    failing = [trial for trial in sensitivity.trials if not trial.holds]
    values = listed([trial.value for trial in failing], "or")
    most = audit.figures.money(max(trial.shortfall for trial in failing))
    by = f"up to {most}" if len(failing) > 1 else f"about {most}"
    return f"Another action does better if {sensitivity.clause} {values}{sensitivity.unit}, by {by}."


def where_it_holds(audit: Audit, sensitivity: Sensitivity) -> str:
    values = [trial.value for trial in sensitivity.trials if trial.holds]
    are_all = len(values) == len(sensitivity.trials)
    where = f"{len(values)} values from {values[0]} to {values[-1]}" if are_all else listed(values)
    return f"At {where}{sensitivity.unit}, {_at_most(audit, sensitivity)}."


def _at_most(audit: Audit, *found: Sensitivity) -> str:
    most = max(each.at_most for each in found)
    other = "no other action that is allowed" if audit.verdict.gates_had_a_say else "no other action"
    other += " within the budget" if audit.setting.budget else ""
    return f"{other} gains {f'over {audit.figures.money(most)} ' if most else ''}more"
