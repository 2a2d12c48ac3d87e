"""How far the decision holds if an amount is not what the spec says.

Only values that were tried are spoken of. Between two of them, a new run's threshold can be lucky.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil

from reportgen.numerals import Sentences, magnitude, plain, rough
from reportgen.results.details import Payoff, Sensitivity, Trial, TriedAmount
from reportgen.results.judged import LEAST_SHARE
from reportgen.results.records import Metric
from reportgen.verdict.audit import Audit
from reportgen.verdict.standing import best_without_a_model, reference_for

# Luck moves the lead of a close rival, or of another threshold. It must grow by this share of what a model gains.
BEYOND_LUCK = 0.1
# Readers take a bound for the values between those that were tried too, so it gets this share of that gain on top.
IN_BETWEEN = 0.05

Payoffs = dict[str, Payoff]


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
    stated = amount.payoffs[amount.stated]
    fails = [_fails(audit, payoffs, stated) for payoffs in amount.payoffs]

    def trial(place: int, payoffs: Payoffs) -> Trial:
        best = _best(audit, payoffs)
        start, end = sorted((place, amount.stated))
        return Trial(
            value=amount.values[place],
            lead=_as_printed(audit, _lead(audit, payoffs)),
            best=best,
            share=payoffs[best].share,
            shortfall=_rounded_up(_ahead_by(audit, payoffs, best)),
            # The decision is not said to hold again beyond a value at which it fails.
            holds=not any(fails[start : end + 1]),
        )

    trials = tuple(trial(*each) for each in enumerate(amount.payoffs))
    holding = [payoffs for payoffs, each in zip(amount.payoffs, trials, strict=True) if each.holds]
    moves_a_threshold = any(each.share and each.chosen != each.kept for one in amount.payoffs for each in one.values())
    margin = IN_BETWEEN if moves_a_threshold else 0
    losses = (_ahead_by(audit, each, _best(audit, each)) + margin * _gain_of_a_model(audit, each) for each in holding)
    return Sensitivity(
        clause=amount.clause,
        unit=amount.unit,
        stated=amount.stated,
        trials=trials,
        at_most=_rounded_up(max(losses)),
        break_even=_break_even(audit, amount),
    )


def _open_options(audit: Audit, payoffs: Payoffs) -> list[str]:
    verdict = audit.verdict
    allowed = (name for name in verdict.leaderboard if name == verdict.option or not verdict.hurdle(name))
    return [name for name in allowed if payoffs[name].meets_requirement] or [verdict.option]


def _best(audit: Audit, payoffs: Payoffs) -> str:
    return max(_open_options(audit, payoffs), key=lambda name: rough(payoffs[name].chosen, 11))


def _ahead_by(audit: Audit, payoffs: Payoffs, option: str) -> float:
    """Gives how much more the option gains than the verdict's decisions, once it is set up for these amounts."""
    theirs, ours = payoffs[option].chosen, payoffs[audit.verdict.option].kept
    return theirs - ours if theirs - ours > 1e-9 * abs(theirs) else 0.0


def _gain_of_a_model(audit: Audit, payoffs: Payoffs) -> float:
    constants = (name for name in audit.evidence.contenders if not audit.evidence.model(name).ranks)
    return abs(payoffs[_best(audit, payoffs)].chosen - max((payoffs[name].chosen for name in constants), default=0))


def _fails(audit: Audit, payoffs: Payoffs, stated: Payoffs) -> bool:
    """Says whether the decision's worth has turned into a loss, or another action has drawn notably ahead."""
    model_of = audit.setting.model_of
    gain = max(_gain_of_a_model(audit, stated), _gain_of_a_model(audit, payoffs))

    def draws_ahead(option: str) -> bool:
        added = _ahead_by(audit, payoffs, option) - _ahead_by(audit, stated, option)
        if option == _versus(audit) and _lead(audit, payoffs) < 0 <= _lead(audit, stated):
            return added > 0
        is_close = model_of(option) == model_of(audit.verdict.option) or audit.standing(option) == "too_close_to_call"
        return added > (BEYOND_LUCK if is_close else LEAST_SHARE) * gain

    return any(map(draws_ahead, _open_options(audit, payoffs)))


def _break_even(audit: Audit, amount: TriedAmount) -> str:
    leads = [_lead(audit, payoffs) for payoffs in amount.payoffs]
    if leads[amount.stated] <= 0:
        return ""
    for (low, at_low), (high, at_high) in pairwise(zip(amount.numbers, leads, strict=True)):
        if (at_low < 0) != (at_high < 0):
            value = rough(low + (high - low) * at_low / (at_low - at_high), 3)
            return plain(value) if amount.unit else audit.figures.money(value)
    return ""


def _versus(audit: Audit) -> str:
    return reference_for(audit.evidence, audit.verdict)


def _lead(audit: Audit, payoffs: Payoffs, versus: str = "") -> float:
    return payoffs[audit.verdict.option].kept - payoffs[versus or _versus(audit)].kept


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


def _lead_at_worst(audit: Audit, versus: str) -> float:
    """Gives the lead over an option, with every amount at the value at which that lead is least."""
    leads = ([_lead(audit, payoffs, versus) for payoffs in amount.payoffs] for amount in audit.evidence.tried)
    places = [each.index(min(each)) for each in leads]
    kept_at = audit.context.kept_at
    assert kept_at is not None
    return _as_printed(audit, kept_at(places, audit.verdict.option) - kept_at(places, versus))


# In words.


def in_brief(audit: Audit) -> Sentences:
    """Says what the decision earns at the worst end, and where another is better."""
    found = sensitivities(audit)
    if not found:
        return
    first, *others = found
    versus = _versus(audit)
    at_worst = _lead_at_worst(audit, versus)
    if others:
        yield f"With every range at its worst end, this is {_in_words(audit, at_worst)} than {_than(audit, versus)}."
    else:
        yield from at_the_ends(audit, first)
    rule = "all_negative" if audit.setting.facts.acts_at_threshold else best_without_a_model(audit.evidence)
    if rule != versus and not audit.verdict.hurdle(rule) and (against_the_rule := _lead_at_worst(audit, rule)) < 0:
        yield f"The decision can also be {_in_words(audit, against_the_rule)} than {_than(audit, rule)}."
    if not all(trial.holds for trial in first.trials):
        yield where_it_fails(audit, first)
    elif not others:
        yield where_it_holds(audit, first)
    elif at_worst >= 0:
        yield f"At the values tried, one range at a time, {_at_most(audit, found)}."
    if others:
        yield f"Pin down first what {first.clause}."


def at_the_ends(audit: Audit, sensitivity: Sensitivity) -> Sentences:
    if not any(trial.lead for trial in sensitivity.trials):
        return
    worst, other = sorted((sensitivity.trials[0], sensitivity.trials[-1]), key=lambda trial: trial.lead)
    stated = sensitivity.trials[sensitivity.stated]
    instead = "" if worst == stated else f" and not {stated.value}"
    times = " times" if sensitivity.unit else ""
    if sensitivity.break_even:
        rest = f"it breaks even at about {sensitivity.break_even}{times}"
    else:
        rest = f"at {other.value}{times}, {_in_words(audit, other.lead)}"
    yield (
        f"If {sensitivity.clause} {worst.value}{sensitivity.unit or instead}, this is {_in_words(audit, worst.lead)} "
        f"than {_than(audit, _versus(audit))}; {rest}."
    )


def _than(audit: Audit, versus: str) -> str:
    """Names a rule without a model, since another such rule may be the best one at other amounts."""
    is_rule = versus != audit.setting.today and not audit.evidence.model(versus).ranks
    return audit.name(versus) if is_rule else audit.as_with(versus)


def _in_words(audit: Audit, lead: float) -> str:
    size = audit.figures.size(_lead_row(audit).with_value(lead))
    return f"{size} better" if lead > 0 else f"{size} worse" if lead else "no better"


def where_it_fails(audit: Audit, sensitivity: Sensitivity) -> str:
    """Names the nearest value on each side at which the decision fails."""
    trials, stated = sensitivity.trials, sensitivity.stated
    below = [f"as little as {trial.value}" for trial in trials[:stated] if not trial.holds]
    above = [f"as much as {trial.value}" for trial in trials[stated:] if not trial.holds]
    values = " or ".join(below[-1:] + above[:1])
    failing = [trial for trial in trials if not trial.holds]
    worst = max(failing, key=lambda trial: trial.shortfall)
    by = f"by about {audit.figures.money(worst.shortfall)}"
    if failing[1:]:
        by += f" at {worst.value}{' times' if sensitivity.unit else ''}"
    return f"Another action does better if {sensitivity.clause} {values}{sensitivity.unit}: {by}."


def where_it_holds(audit: Audit, sensitivity: Sensitivity) -> str:
    values = [trial.value for trial in sensitivity.trials if trial.holds]
    where = f"{len(values)} values from {values[0]} to {values[-1]}{sensitivity.unit}"
    return f"At {where}, {_at_most(audit, [sensitivity])}."


def _at_most(audit: Audit, found: Sequence[Sensitivity]) -> str:
    most = max(each.at_most for each in found)
    return f"deciding again would gain {f'at most {audit.figures.money(most)}' if most else 'no'} more"
