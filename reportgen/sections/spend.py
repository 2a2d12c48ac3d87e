"""What budget should we ask for? The best spend at each value of a hit, and a smaller one that risks less."""

from collections.abc import Iterator
from math import inf
from typing import Any, cast

from reportgen.decision.amounts import Doubt
from reportgen.measure.eval_set import Measured
from reportgen.measure.refits import Refits
from reportgen.numerals import Option, Sentences, percent, rough
from reportgen.results.definitions import BINARY
from reportgen.results.details import Spend, SpendTable
from reportgen.results.judged import Results
from reportgen.results.records import Evidence, Skipped
from reportgen.sections.section import Section
from reportgen.spec.schema import Spec
from reportgen.tasks.binary.trials import BinaryTrials, Handled
from reportgen.verdict.audit import Audit

# The smaller spends that are tried, as shares of the best one.
SMALLER = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
# The safer spend is the smallest that keeps the first of these shares of the gain. Failing that, it keeps the second.
KEPT = (0.8, 0.5)
# It must gain at the worst end by this many standard errors, since one of several spends can do so by luck.
MARGIN = 2.0


def measure(refits: Refits) -> Measured:
    trials = cast(BinaryTrials, refits.trials)
    study, doubt = trials.study, trials.of_a_miss
    priced = [model for model in study.deciders if refits.evidence.get("budget_to_ask", model).value is not None]
    models = [model for model in priced if study.policies[model].rule.is_chosen_here]
    if study.spec.require:
        yield Skipped(section="spend", reason="The requirement settles how far to act.")
    elif doubt is None or not priced:
        yield Skipped(section="spend", reason="It needs costs that hold the price of an action, and what a hit earns.")
    elif not models:
        yield Skipped(section="spend", reason="It needs a model whose threshold is chosen here.")
    else:
        yield from (_table(trials, refits.evidence, model, doubt) for model in models)


def _table(trials: BinaryTrials, evidence: Evidence, model: str, doubt: Doubt) -> SpendTable:
    study = trials.study
    price = study.spec.action_price
    assert price is not None
    at_stake = [doubt, *(each for each in trials.weighed if each != doubt)]
    specs = [study.spec.changed(changes) for changes in doubt.changes]

    def gain(handled: Handled, spec: Spec) -> float:
        """Gives it to the digits of the model's own gain, from which no row's amount can be worked out."""
        (exact,) = trials.gains([handled], spec)
        return rough(trials.figures.rounded(evidence.get("gain", model).with_value(exact)), 6)

    def cost_of(handled: Handled) -> float:
        return rough(trials.share(handled) * study.everyone * price, 12)

    def spend(amount: float, handled: Handled) -> Spend:
        at_worst = gain(handled, trials.at_worst(handled, at_stake))
        return Spend(amount=amount, gains=tuple(gain(handled, spec) for spec in specs), at_worst=at_worst)

    best = [trials.handled(trials.under(changes).headline, model, [inf])[0] for changes in doubt.changes]

    def is_safe(handled: Handled) -> bool:
        """Scales the error of the model's own gain, which allows for weights and groups, to this spend at its worst."""
        worst = trials.at_worst(handled, at_stake)
        noise = evidence.get("gain", model).noise * trials.spread(handled, worst)
        return gain(handled, worst) * trials.spread(best[doubt.stated], study.spec) > MARGIN * noise

    asked = spend(cost_of(best[doubt.stated]), best[doubt.stated])
    amounts = [each for each in (rough(share * asked.amount) for share in SMALLER) if price <= each < asked.amount]
    limits = [int(amount / price + 1e-9) / study.everyone for amount in amounts]
    smaller = zip(amounts, trials.handled(study.headline, model, limits) if amounts else [], strict=True)
    (within_budget,) = trials.handled(study.headline, model)
    return SpendTable(
        model=model,
        clause=doubt.clause,
        unit=doubt.unit,
        values=doubt.values,
        stated=doubt.stated,
        best_spends=tuple(map(cost_of, best)),
        best_gains=tuple(map(gain, best, specs)),
        asked=asked,
        safer=_safer([spend(amount, each) for amount, each in smaller if is_safe(each)], asked, doubt.stated),
        budgeted=spend(study.budget.total, within_budget) if study.budget and study.budget.total is not None else None,
    )


def _safer(safe: list[Spend], asked: Spend, stated: int) -> Spend | None:
    whole = asked.gains[stated]
    most, enough = ([each for each in safe if each.gains[stated] > kept * whole > 0] for kept in KEPT)
    return most[0] if most else max(enough, key=lambda each: each.gains[stated], default=None)


def table_of(evidence: Evidence, option: str) -> SpendTable | None:
    """Gives the option's table. A champion that keeps its threshold has that of its adjustment."""
    names = [option, *([evidence.setting.adjusted] if option == evidence.setting.champion else [])]
    return next((table for name in names for table in evidence.spends if table.model == name), None)


def answer(audit: Audit) -> Sentences:
    table = table_of(audit.evidence, audit.subject_as_decided)
    if table is None or audit.verdict.model is None:
        return
    money = audit.figures.money

    def at(place: int) -> str:
        return f"{_spend(audit, table.best_spends[place])} at {table.values[place]}"

    stated = f"{table.clause} {table.values[table.stated]}{table.unit}"
    yield f"The best spend with {audit.name(table.model)} is {_spend(audit, table.asked.amount)} if {stated}."
    yield f"It is {at(0)}, and {at(-1)}."
    if table.safer:
        yield _safer_in_words(audit, table, table.safer)
    elif table.asked.at_worst < 0:
        yield (
            f"At the worst end it loses {money(-table.asked.at_worst)}, "
            "and no smaller spend that keeps half of the gain is shown to avoid a loss there."
        )


def _spend(audit: Audit, amount: float) -> str:
    return audit.figures.value(audit.get("budget_to_ask", audit.subject).with_value(amount))


def _safer_in_words(audit: Audit, table: SpendTable, safer: Spend) -> str:
    money = audit.figures.money
    kept = safer.gains[table.stated] / table.asked.gains[table.stated]
    keeps = f"{percent(rough(kept))} of the gain" if kept < 1 else "all of the gain"
    has_other_ranges = safer.at_worst < min(safer.gains)
    worst = min(range(len(table.values)), key=safer.gains.__getitem__)
    where = "at the worst end" if has_other_ranges else f"if {table.clause} {table.values[worst]}{table.unit}"
    return (
        f"A safer ask is {money(safer.amount)}: on these {audit.setting.cases} it keeps {keeps}, "
        f"and still gains {money(safer.at_worst)} {where}."
    )


def options(audit: Audit) -> Iterator[Option]:
    table = table_of(audit.evidence, audit.verdict.option)
    if audit.setting.asks_for_a_budget and table and table.safer and table.model == audit.verdict.option:
        yield Option(_safer_in_words(audit, table, table.safer), inf)


def view(results: Results) -> dict[str, Any]:
    rankers = (name for name in results.verdict.leaderboard if results.model(name).ranks)
    table = table_of(results, next(rankers))
    assert table is not None
    spends = {"The best": table.asked, "Safer": table.safer, "The budget": table.budgeted}
    return {"table": table, "spends": {name: each for name, each in spends.items() if each}}


SECTION = Section(
    key="spend",
    question="What budget should we ask for?",
    part_of="worth",
    tasks=BINARY,
    applies=lambda setting: setting.action_price is not None,
    refit=measure,
    answer=answer,
    options=options,
    view=view,
)
