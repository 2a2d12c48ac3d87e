"""The verdict in words: what the decision is worth, what to beware of, and what to do next."""

from collections.abc import Iterator

from reportgen.monitor.gates import Gatekeeper
from reportgen.numerals import Option, Sentences, count, percent, plain
from reportgen.results.judged import LEAST_SHARE
from reportgen.results.records import Finding
from reportgen.verdict.audit import Audit
from reportgen.verdict.pick import can_decide
from reportgen.verdict.remarks import how_near, required_in_words
from reportgen.verdict.standing import ranked
from reportgen.verdict.wording import Suspicion, TaskWording, Warnings

# The headline and its explanation.


# Rows without a label are mentioned when there is more than one for this many with a label.
LABELLED_PER_UNLABELLED = 20
# A chance is given to the nearest multiple of this.
CHANCE_STEP = 0.05
EVEN = 0.5


def headline(audit: Audit, wording: TaskWording) -> str:
    champion = audit.setting.champion
    if audit.verdict.model is not None:
        return wording.headline(audit)
    if can_decide(audit.evidence):
        return f"No decision: nothing is shown to meet {required_in_words(audit)}."
    if champion is None:
        return "No decision: no model could be scored."
    return f"No decision: the model in use, {champion}, could not be scored."


def explanation(audit: Audit, wording: TaskWording) -> Sentences:
    if audit.verdict.model is None and can_decide(audit.evidence):
        yield from how_near(audit)
        return
    if audit.verdict.model is None:
        yield "Change nothing on this report. The figures below are for what did run, and recommend none of it."
        return
    metric = audit.setting.decide_by
    model = audit.decision.model
    yield from wording.worth(audit)
    if metric not in wording.spoken_metrics(audit):
        yield f"Models are ranked by {audit.in_words(metric)}: {audit.full(metric, model)} for {audit.name(model)}."
    yield from _gates(audit)
    yield from _against_runner_up(audit, wording)
    if audit.verdict.nights > 1:
        yield f"The choice rests on {audit.verdict.nights} nights, and these figures are the last one's."
    yield from _against_today(audit)
    yield from _without_a_new_model(audit)
    yield from _what_rides_on_it(audit)
    yield from wording.alternatives(audit)
    yield from _missing_labels(audit)
    yield from _treated(audit)


def in_doubt(audit: Audit, wording: TaskWording, suspicion: Suspicion) -> Sentences:
    """Yields the sentences that replace the explanation when the result is suspect."""
    yield suspicion.text
    yield "Until that is settled, do not act on the figures below."
    if suspicion.may_stand:
        advice = headline(audit, wording)
        yield f"If you find nothing wrong, {advice[0].lower()}{advice[1:]}"


def _gates(audit: Audit) -> Sentences:
    verdict = audit.verdict
    if verdict.nothing_passes:
        yield "Nothing passes every gate, so this is the choice without them."
        return
    model = audit.decision.model
    order = ranked(audit.evidence, audit.setting.decide_by, [model, *verdict.failing_gates])
    before = order[: order.index(model)]
    ahead = [name for name in before if audit.advantage(audit.setting.decide_by, name, model).value]
    if not audit.setting.has_money and audit.setting.required:
        # A constant wins on the rate that is left free only by giving up on the required one.
        ahead = [name for name in ahead if audit.evidence.model(name).ranks]
    if ahead:
        margin = _margin(audit, ahead[0], model)
        yield f"{audit.label(ahead[0])} would do better by {margin}, but {verdict.hurdle(ahead[0])}."
        gate = Gatekeeper(audit.evidence).failing(audit.context.gates, [ahead[0], model]).get(ahead[0])
        if gate and all(each.text != gate.text for each in audit.gates):
            yield gate.text
    champion = audit.setting.today
    if champion in verdict.failing_gates and champion not in ahead[:1]:
        lead = audit.advantage(audit.setting.decide_by, model, champion)
        behind = f", and is behind by {_margin(audit, model, champion)}" if lead.value and lead.value > 0 else ""
        yield f"The model in use, {audit.name(champion)}, {verdict.hurdle(champion)}{behind}."


def _against_runner_up(audit: Audit, wording: TaskWording) -> Sentences:
    metric = audit.setting.decide_by
    verdict = audit.verdict
    decision = audit.decision
    rival = verdict.runner_up
    if rival is None:
        if not verdict.failing_gates:
            yield f"It cannot be compared with another: their {audit.in_words(metric)} is undefined."
        return
    is_last_resort = audit.setting.required and decision.uses_model and not audit.evidence.model(rival).ranks
    if (is_last_resort or wording.has_given_lead_over(audit, rival)) and audit.standing(rival) == "better":
        return
    lead = audit.advantage(metric, decision.model, rival)
    if "same_decisions" in lead.facts:
        if not decision.treats_all_alike:
            yield f"{audit.label(rival)} makes the same decision on every row."
    elif lead.value is None:
        yield f"It cannot be compared with {audit.name(rival)}: {audit.in_words(metric)} is undefined."
    elif audit.standing(rival) == "better":
        role = "model in use" if rival == audit.setting.today else "runner-up"
        who = audit.label(decision.model) if verdict.failing_gates else "It"
        yield f"{who} clearly beats the {role}, {audit.name(rival)}, by {_margin(audit, decision.model, rival)}."
    elif lead.value >= 0:
        yield _narrowly_ahead(audit, rival)
    else:
        margin = _margin(audit, rival, decision.model)
        yield f"On {audit.setting.headline}, {audit.name(rival)} is ahead by {margin}{_why_not_taken(audit, rival)}."
    if verdict.outcome == "dev_and_test_disagree":
        yield f"Another model did better on dev, but {audit.setting.headline} differs from it and so decides alone."


def _narrowly_ahead(audit: Audit, rival: str) -> str:
    model = audit.decision.model
    margin = _margin(audit, model, rival)
    if rival == audit.setting.today:
        return f"It is likely to beat the model in use, {audit.name(rival)}, which it leads by {margin}."
    if rival == audit.setting.adjusted and audit.verdict.action == "switch":
        return f"It is likely to beat {audit.name(rival)}, which it leads by {margin}."
    if audit.evidence.model(rival).ranks:
        return f"{audit.label(rival)} would serve about as well: it trails by only {margin}.{_also_close(audit)}"
    return f"Its lead over {audit.name(rival)}, {margin}, could be chance."


def _also_close(audit: Audit) -> str:
    verdict = audit.verdict
    # The champion has a sentence of its own.
    spoken_of = (verdict.runner_up, audit.setting.champion, *verdict.failing_gates)
    others = [name for name in audit.evidence.rankers if name not in spoken_of]
    close = [name for name in others if audit.standing(name) == "too_close_to_call"]
    return f" So would {audit.names(close)}." if close else ""


def _why_not_taken(audit: Audit, rival: str) -> str:
    verdict = audit.verdict
    if audit.history and audit.history.runs and verdict.close_call is None:
        return ", which is too little evidence to change the advice"
    if verdict.option == verdict.picked and audit.standing(rival) != "worse":
        how = "the second sample, dev, counted too" if verdict.used_dev else "the luck of single rows smoothed out"
        return f", which is within chance: with {how}, {audit.name(verdict.option)} does better"
    if audit.advantage(audit.setting.decide_by, rival, verdict.option).number <= verdict.least_lead:
        return f", which is under the {percent(LEAST_SHARE)} of the gain that would make it worth the trouble"
    if verdict.keeps_champion:
        with_dev = ", together with dev," if verdict.used_dev else ""
        return f", which{with_dev} is too little evidence to make the change"
    return f", but on all the evidence it does not add the {percent(LEAST_SHARE)} that would be worth the trouble"


def _margin(audit: Audit, leader: str, other: str) -> str:
    metric = audit.setting.decide_by
    lead = audit.advantage(metric, leader, other)
    unit = audit.figures.unit(metric)
    margin = audit.figures.full(lead)
    if unit == "money_per_case":
        return f"{margin} a case"
    needs_name = unit in ("quantity", "score") or (unit == "rate" and bool(audit.setting.required))
    return f"{margin} in {audit.in_words(metric)}" if needs_name else margin


def _against_today(audit: Audit) -> Sentences:
    verdict = audit.verdict
    today = audit.setting.today
    if today is None or today in (verdict.option, verdict.runner_up, *verdict.failing_gates):
        return
    if audit.advantage(audit.setting.decide_by, verdict.option, today).value is not None:
        margin = _margin(audit, verdict.option, today)
        yield f"{audit.label(verdict.option)} leads the model in use, {audit.name(today)}, by {margin}."


def _without_a_new_model(audit: Audit) -> Sentences:
    """Splits the lead of a switch into what adjusting the champion would give, and what the model adds."""
    setting = audit.setting
    verdict = audit.verdict
    adjusted = setting.adjusted
    is_open = adjusted in verdict.leaderboard and adjusted not in verdict.failing_gates
    if verdict.action != "switch" or not (is_open and setting.has_money and setting.today and adjusted):
        return
    adjusting = audit.advantage(setting.money_metric, adjusted, setting.today)
    switching = audit.advantage(setting.money_metric, verdict.option, adjusted)
    if min(adjusting.number, switching.number) > 0:
        what = "threshold" if setting.facts.acts_at_threshold else "shift"
        yield (
            f"Of its lead over today, a new {what} for the model in use would give {audit.figures.value(adjusting)}, "
            f"and {audit.name(verdict.option)} adds {audit.figures.value(switching)}."
        )


def _what_rides_on_it(audit: Audit) -> Sentences:
    call = audit.verdict.close_call
    if call is None:
        return
    metric = audit.setting.decide_by
    chance = min(max(round(call.chance / CHANCE_STEP) * CHANCE_STEP, CHANCE_STEP), 1 - CHANCE_STEP)
    text = f"The chance that no other option is notably better is about {percent(chance)}"
    if call.chance < EVEN:
        # So low a figure is too gloomy, since it ignores how often models are all but equal.
        text = "Another option may well be better"
    unit = audit.figures.unit(metric)
    if not audit.setting.has_money or unit not in ("money", "money_per_case") or not call.cost:
        yield f"{text}."
        return
    cost = call.cost * (audit.evidence.number("population") if unit == "money_per_case" else 1)
    yield f"{text}, and the expected loss from a wrong choice is about {audit.figures.money(float(f'{cost:.2g}'))}."


def _missing_labels(audit: Audit) -> Sentences:
    rows = audit.evidence.number("rows")
    waiting = audit.evidence.number("unlabelled_rows")
    if waiting > rows / LABELLED_PER_UNLABELLED:
        share = ", and take their part of the budget" if audit.setting.budget else ""
        yield f"The figures are from the {plain(rows)} labelled rows; {plain(waiting)} more have no label yet{share}."


def _treated(audit: Audit) -> Sentences:
    if treated := audit.setting.set_named(audit.setting.headline).treated:
        yield (
            f"Untreated rows with the same scores stand in for {count(treated, 'treated row')}, "
            "which assumes that they were held out at random."
        )


# Warnings that follow from the numbers.


# A lead of this many standard errors stays clear even if its interval is half as wide again.
SAFE_LEAD = 3.0


def findings(audit: Audit, wording: TaskWording) -> Iterator[Finding]:
    yield from (each.finding for each in wording.suspicions(audit))
    warnings: Warnings = {
        **wording.warnings(),
        "beaten_by_baseline": _beaten_by_baseline,
        "unbounded_interval": _unbounded,
        "thin_data": _thin_data,
    }
    for code, check in warnings.items():
        for text in check(audit):
            yield Finding(level="warning", code=code, text=text)
    for model in audit.setting.models:
        if model.kind == "raw" and not model.is_twin:
            text = f"The scores of {audit.name(model.name)} are read as raw scores, not probabilities."
            yield Finding(level="note", code="raw_scores", text=text)


def _beaten_by_baseline(audit: Audit) -> Sentences:
    """Warns when the verdict takes a baseline because none of the user's models gains more."""
    verdict = audit.verdict
    setting = audit.setting
    if verdict.model is None or audit.decision.info.role != "baseline" or setting.budget_buys_nothing:
        return
    own = [name for name in verdict.leaderboard if audit.evidence.model(name).role in ("model", "as_it_runs")]
    leads = {name: audit.advantage(setting.decide_by, name, verdict.model).value for name in own}
    behind = [name for name, lead in leads.items() if lead is not None and lead <= 0]
    if behind:
        rival = audit.name(verdict.model)
        yield f"{audit.opening(behind, 'does', 'do')} not beat {rival} in {audit.criterion_in_words}."


def _unbounded(audit: Audit) -> Sentences:
    if "unbounded" in audit.get(audit.setting.decide_by, audit.subject).facts:
        yield (
            "The interval cannot be bounded: a few large amounts, weights or errors decide the result, and new rows "
            "may hold larger ones still."
        )


def _thin_data(audit: Audit) -> Sentences:
    """Warns of a rough interval, but only where a somewhat wider one would turn a clear result into a close call."""
    verdict = audit.verdict
    already_said = any(each.code == "few_positives" and each.status == "flagged" for each in audit.evidence.checks)
    if already_said or verdict.model is None or verdict.runner_up is None:
        return
    lead = audit.get(audit.setting.decide_by, verdict.option, verdict.runner_up)
    reason = lead.facts.get("approximate")
    if reason and audit.standing(verdict.runner_up) == "better" and abs(lead.number) < SAFE_LEAD * lead.noise:
        yield f"The lead is only just clear, and its interval is rough ({reason}). Confirm it on more rows."


def next_steps(
    audit: Audit, wording: TaskWording, urgent: list[str], options: list[Option], advice: list[str]
) -> Sentences:
    """Lists what to do next.

    The three lists come from the sections. Steps with a price are sorted by their gain, and come before those with
    none.
    """
    setting = audit.setting
    if suspicion := wording.leading_suspicion(audit):
        # All other advice would rest on the figures that are in doubt.
        yield f"{suspicion.fix} Then run the audit again."
        yield from urgent
        return
    if audit.verdict.model is None and can_decide(audit.evidence):
        yield from wording.steps_to_requirement(audit)
        yield from advice
        return
    if audit.verdict.model is None:
        yield "Mend the error above, and run the audit again."
        return
    yield from urgent
    yield from wording.first_steps(audit)
    if audit.verdict.challenger_is_likelier and audit.verdict.runner_up:
        rival = audit.name(audit.verdict.runner_up)
        yield f"Keep measuring {rival} beside it, and switch if the lead holds on new rows."
    # An incident has a step of its own, with the date.
    if audit.verdict.outcome == "dev_and_test_disagree" and not (audit.incident and urgent):
        yield _what_changed(audit)
    if any(each.code == "one_class" and each.dataset == setting.headline for each in audit.evidence.findings):
        yield f"Evaluate on rows with more than one outcome: {setting.headline} cannot tell models apart."
    yield from (each.text for each in sorted([*wording.options(audit), *options], key=lambda each: -each.gain))
    yield from wording.further_steps(audit)
    yield from advice
    if not setting.has_money:
        yield f"Add {wording.money_keys} to the spec to get this decision in money."


def _what_changed(audit: Audit) -> str:
    champion = audit.setting.champion
    headline = audit.setting.headline
    best_on_dev, *_ = ranked(audit.evidence, audit.setting.decide_by, audit.evidence.contenders, "dev")
    if audit.setting.model_of(best_on_dev) == champion:
        return f"Find out why {audit.name(best_on_dev)} led on dev and has fallen behind on {headline}."
    return f"Find out what changed between dev and {headline}."
