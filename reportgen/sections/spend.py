"""What budget should we ask for? The best spend at each value of a hit, and a smaller one that risks less."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from math import inf
from typing import Any, cast

from reportgen.decision.amounts import Doubt
from reportgen.measure.eval_set import Measured
from reportgen.measure.refits import Refits
from reportgen.numerals import Option, Sentences, percent, plain, rough
from reportgen.results.definitions import BINARY
from reportgen.results.details import Spend, SpendTable
from reportgen.results.judged import Results
from reportgen.results.records import Evidence, Metric, Skipped
from reportgen.sections.section import Section
from reportgen.spec.schema import Spec
from reportgen.tasks.binary.trials import BinaryTrials, Handled
from reportgen.verdict.audit import Audit

# The smaller spends that are tried, as shares of the best one.
SMALLER = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
# The safer spend is the smallest that keeps the first of these shares of the gain. Failing that, it keeps the second.
KEPT = (0.8, 0.5)
# It must gain at the worst end by this many standard errors, since one of several spends can do so by luck.
STANDARD_ERRORS = 2.0


def measure(refits: Refits) -> Measured:
    trials = cast(BinaryTrials, refits.trials)
    study, doubt = trials.study, trials.of_a_miss
    priced = [model for model in study.deciders if refits.evidence.get("budget_to_ask", model).value is not None]
    rules = {model: study.policies[model].rule for model in priced}
    models = [model for model, rule in rules.items() if not (rule.is_pinned or rule.follows_model)]
    model_of = refits.evidence.setting.model_of
    if study.spec.require:
        yield Skipped(section="spend", reason="The requirement settles how far to act.")
    elif doubt is None or not priced:
        yield Skipped(section="spend", reason="It needs costs that hold the price of an action, and what a hit earns.")
    elif model_of(refits.preference[0]) not in map(model_of, models):
        yield Skipped(section="spend", reason="The leading model's threshold is given, and not chosen here.")
    else:
        yield from (_Spender(trials, model, refits.evidence.get("gain", model)).table(doubt) for model in models)


@dataclass(frozen=True)
class _Spender:
    """What one model gains for a spend."""

    trials: BinaryTrials
    model: str
    own_gain: Metric

    def table(self, doubt: Doubt) -> SpendTable:
        study = self.trials.study
        specs = [study.spec.changed(changes) for changes in doubt.changes]
        best = self._best(doubt, specs)

        def spend(amount: float) -> Spend:
            gains = (self._gain(amount, spec) for spec in specs)
            return Spend(amount=amount, gains=tuple(gains), at_worst=self._gain(amount, self._worst_for(amount)))

        asked = spend(self._cost(best[doubt.stated]))
        smaller = (rough(share * asked.amount) for share in SMALLER)
        safe = [spend(each) for each in smaller if each < asked.amount and self._is_safe(each, best[doubt.stated])]
        return SpendTable(
            model=self.model,
            clause=doubt.clause,
            unit=doubt.unit,
            values=doubt.values,
            stated=doubt.stated,
            best_spends=tuple(map(self._cost, best)),
            best_gains=tuple(map(self._as_printed, best, specs)),
            has_other_ranges=self.trials.weighed != [doubt],
            asked=asked,
            safer=_safer(safe, asked, doubt.stated),
            budgeted=spend(study.budget.total) if study.budget and study.budget.total is not None else None,
        )

    def _best(self, doubt: Doubt, specs: list[Spec]) -> list[Handled]:
        """Gives a run's decisions at each value, except where chance would have them spend less on a dearer hit."""
        trials = self.trials
        runs = [trials.handled(trials.under(changes).headline, self.model, [inf])[0] for changes in doubt.changes]
        further, less_far = partial(max, key=trials.share), partial(min, key=trials.share)
        widest = [further(runs)]
        is_rising = trials.gains(widest, specs[-1]) > trials.gains(widest, specs[0])
        above = accumulate(runs[doubt.stated :], further if is_rising else less_far)
        below = accumulate(runs[doubt.stated :: -1], less_far if is_rising else further)
        return [*reversed(list(below)[1:]), *above]

    def _cost(self, handled: Handled) -> float:
        study = self.trials.study
        return rough(self.trials.share(handled) * study.everyone * _price(study.spec), 12)

    def _bought(self, amount: float, spec: Spec) -> Handled:
        """Gives what the amount buys at this spec's price, down to the audit's threshold."""
        study = self.trials.study
        actions = amount / _price(spec) * (1 + 1e-9)
        (wanted,) = self.trials.handled(study.headline, self.model, [inf])
        limit = inf if self.trials.share(wanted) * study.everyone <= actions else int(actions) / study.everyone
        return self.trials.handled(study.headline, self.model, [limit])[0]

    def _gain(self, amount: float, spec: Spec) -> float:
        return self._as_printed(self._bought(amount, spec), spec)

    def _as_printed(self, handled: Handled, spec: Spec) -> float:
        """Gives a gain to the digits of the model's own, from which no row's amount can be worked out."""
        (exact,) = self.trials.gains([handled], spec)
        return rough(self.trials.figures.rounded(self.own_gain.with_value(exact)), 6)

    def _worst_for(self, amount: float) -> Spec:
        """Gives the spec with each range at the end at which this spend gains least."""
        spec = self.trials.study.spec
        for doubt in self.trials.weighed:
            ends = spec.changed(doubt.changes[0]), spec.changed(doubt.changes[-1])
            spec = min(ends, key=lambda end: self.trials.gains([self._bought(amount, end)], end))
        return spec

    def _is_safe(self, amount: float, asked: Handled) -> bool:
        """Scales the error of the model's own gain, which allows for weights and groups, to this spend at its worst."""
        trials, worst = self.trials, self._worst_for(amount)
        noise = self.own_gain.noise * trials.spread(self._bought(amount, worst), worst)
        return self._gain(amount, worst) * trials.spread(asked, trials.study.spec) > STANDARD_ERRORS * noise


def _price(spec: Spec) -> float:
    assert spec.action_price is not None
    return spec.action_price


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
            f"Spending {_spend(audit, table.asked.amount)} loses {money(-table.asked.at_worst)} "
            f"{_at_worst(table, table.asked)}, "
            "and no smaller spend that keeps half of the gain is shown to avoid a loss there."
        )


def _spend(audit: Audit, amount: float) -> str:
    return audit.figures.value(audit.get("budget_to_ask", audit.subject).with_value(amount))


def _safer_in_words(audit: Audit, table: SpendTable, safer: Spend) -> str:
    money = audit.figures.money
    kept = safer.gains[table.stated] / table.asked.gains[table.stated]
    keeps = f"{percent(rough(kept))} of the gain" if kept < 1 else "all of the gain"
    cases = plain(int(safer.amount / (audit.setting.action_price or 1) + 1e-6))
    return (
        f"A safer ask is {money(safer.amount)}, for the top {cases} {audit.setting.cases}: "
        f"here it keeps {keeps}, and still gains {money(safer.at_worst)} {_at_worst(table, safer)}."
    )


def _at_worst(table: SpendTable, spend: Spend) -> str:
    if table.has_other_ranges:
        return "with every range at its worst end"
    return f"if {table.clause} {table.values[spend.gains.index(min(spend.gains))]}{table.unit}"


def options(audit: Audit) -> Iterator[Option]:
    table = table_of(audit.evidence, audit.verdict.option)
    if audit.setting.asks_for_a_budget and table and table.safer and table.model == audit.verdict.option:
        yield Option(_safer_in_words(audit, table, table.safer), inf)


def view(results: Results) -> dict[str, Any]:
    rankers = (name for name in results.verdict.leaderboard if results.model(name).ranks)
    table = table_of(results, next(rankers))
    assert table is not None
    spends = {"the best if as stated": table.asked, "safer": table.safer, "the budget": table.budgeted}
    return {"table": table, "spends": {name: each for name, each in spends.items() if each}}


SECTION = Section(
    key="spend",
    question="What budget should we ask for?",
    part_of="worth",
    tasks=BINARY,
    applies=lambda setting: setting.action_price is not None and "budget_to_ask" not in setting.own_metrics,
    refit=measure,
    answer=answer,
    options=options,
    view=view,
)
