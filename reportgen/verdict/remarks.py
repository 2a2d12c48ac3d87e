"""Sentences that more than one task or section says."""

from reportgen.numerals import Sentences, listed, period, plain
from reportgen.results.records import Metric
from reportgen.verdict.audit import Audit
from reportgen.verdict.requirement import demands
from reportgen.verdict.standing import standings

DAYS_IN_A_MONTH = 365.25 / 12


def use_or_keep(audit: Audit, purpose: str, adjustment: str = "") -> str:
    """Writes the instruction of a task in which every case gets an answer."""
    decision = audit.decision
    name = audit.name(audit.setting.model_of(decision.model))
    if not decision.uses_model and not audit.verdict.keeps_champion:
        which = "none that passes the gates" if audit.verdict.gates_had_a_say else "none"
        return f"Use no model: {which} does better than {name}."
    if audit.verdict.action == "keep":
        return f"Keep {name} as it is."
    return f"{audit.verb} {name} and {adjustment}." if adjustment else f"{audit.verb} {name} to {purpose}."


def total(audit: Audit, model: str) -> str:
    """Writes a model's total, such as "its mistakes cost $900 across 5,000 cases"."""
    profit = audit.get(audit.setting.shifted("profit"), model)
    has_paid_hits = any(row.value and row.of_class == row.variant for row in audit.evidence.every("class_cost"))
    what = "its answers" if has_paid_hits else "its mistakes"
    parts = {
        what: True,
        "its price": audit.evidence.model(model).price,
        "its reviews": audit.decision_for(model).reviews,
    }
    what = listed([part for part, applies in parts.items() if applies])
    verb = "cost" if profit.number <= 0 else "earn"
    return f"{what} {verb} {audit.figures.size(profit)} across {all_cases(audit)}"


def per_case(audit: Audit, model: str) -> str:
    """Writes a model's average, such as "costs $0.18 (95%: $0.15 to $0.21) a case"."""
    cost = audit.get(audit.setting.shifted("average_cost"), model)
    verb = "costs" if cost.number >= 0 else "earns"
    return f"{verb} {audit.figures.unsigned(cost, 'earning {}', 'costing {}')} a case"


def all_cases(audit: Audit) -> str:
    """Says what the totals are for, such as "5,000 customers"."""
    return f"{plain(audit.evidence.number('population'))} {audit.setting.cases}"


def known_outcomes(audit: Audit) -> str:
    setting = audit.setting
    judged = setting.set_named(setting.headline)
    days, joined = judged.days, judged.outcomes
    dates = f" of {period(*days, audit.context.date)}" if days else ""
    scaled = f", scaled to {plain(audit.evidence.number('population'))}" if setting.scaled or setting.weighted else ""
    rows = audit.evidence.number("rows")
    outcomes = f"outcomes of {plain(rows)} {setting.cases}{dates}{scaled}."
    if joined is None or joined.absent is None or joined.found == joined.due - joined.withheld:
        return f"The known {outcomes}"
    labelled = joined.due - joined.withheld
    # The join is counted for the whole dataset, of which the judged set may be a part.
    among = "them" if rows == labelled else f"the {plain(labelled)} in the whole dataset"
    assumed = plain(labelled - joined.found)
    return f'The {outcomes} For {assumed} of {among}, none was recorded and "{joined.absent}" is assumed.'


def risks_disagree(audit: Audit, fitted_by: str) -> Sentences:
    """Says so if the loss that models are fitted by clearly favours another model than the decision does."""
    model = audit.subject
    models = [name for name in audit.evidence.rankers if audit.get(fitted_by, name).value is not None]
    if model not in models or audit.setting.decide_by == fitted_by:
        return
    best = audit.best(fitted_by, models)
    if best != model and audit.get(fitted_by, best, model).excludes_zero:
        yield (
            f"{audit.label(best)} has the better {audit.in_words(fitted_by)}, but the choice goes by "
            f"{audit.criterion_in_words}."
        )


def how_well_it_ranks(audit: Audit, models: list[str], qualifier: str = "") -> Sentences:
    """States the AUC of the report's model, and which of `models` clearly has a higher one."""
    model = audit.subject if audit.subject in models else audit.best("roc_auc", models)
    yield f"{audit.label(model)} has an AUC of {audit.full('roc_auc', model)}{qualifier}."
    if len(models) == 1:
        return
    # Holm's adjustment is over every rival, so that this agrees with the table of leads.
    rivals = [name for name in audit.evidence.contenders if name != model]
    standing = standings(audit.evidence, "roc_auc", model, rivals)
    ahead = [name for name in models if standing.get(name) == "worse"]
    if not ahead:
        yield "No other model clearly ranks better."
    elif audit.setting.decide_by == "roc_auc":
        yield f"{audit.opening(ahead, 'ranks', 'rank')} better."
    else:
        yield (
            f"{audit.opening(ahead, 'ranks', 'rank')} better over all the rows, "
            f"but the choice goes by {audit.criterion_in_words}."
        )


def calibration_faults(audit: Audit, bias: Metric, slope: Metric, tolerance: float = 0.0) -> list[str]:
    """Lists the clear ways in which predictions are off: on average, and in a slope that should be 1."""
    faults = []
    if bias.excludes_zero:
        side = "high" if bias.number > 0 else "low"
        faults.append(f"too {side} by {audit.figures.size(bias)} on average")
    is_extreme = slope.is_clearly_below(1 - tolerance)
    if is_extreme or slope.is_clearly_above(1 + tolerance):
        manner = "extreme" if is_extreme else "timid"
        faults.append(f"too {manner} (slope {audit.figures.value(slope)}, where 1 is right)")
    return faults


def required_in_words(audit: Audit) -> str:
    """Writes the requirement, such as "a recall of 90% and a false positive rate of at most 1%"."""
    clauses = []
    for demand in reversed(demands(audit.evidence, audit.verdict.option)):
        limit = audit.figures.exact(demand.row, demand.limit)
        clauses.append(f"{_a(audit.in_words(demand.metric))} of {'' if demand.is_floor else 'at most '}{limit}")
    return listed(clauses) + (" within the budget" if audit.setting.budget else "")


def _a(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def how_near(audit: Audit) -> Sentences:
    """Says how near the best model comes, when nothing meets the requirement."""
    model = audit.verdict.option
    wanted = list(reversed(demands(audit.evidence, model)))
    # A precision is little use without the recall that goes with it.
    metrics = dict.fromkeys([*(each.metric for each in wanted), "recall"])
    rows = {metric: audit.decision.row(metric) for metric in metrics}
    defined = {name: row for name, row in rows.items() if row.value is not None}
    reached = [f"{_a(audit.in_words(name))} of {audit.figures.value(row)}" for name, row in defined.items()]
    threshold = audit.decision.threshold
    where = f" at the threshold {threshold.printed}" if threshold.value is not None else ""
    yield f"The nearest is {audit.name(model)}, with {listed(reached or ['no row acted on'])}{where}."
    if not any(each.shortfall for each in wanted):
        yield f"That meets it on {audit.setting.headline}, but by too little to count on for new rows."
    yield "The figures below are for the thresholds that come nearest, and recommend none of them."


def against_baselines(audit: Audit) -> Sentences:
    evidence = audit.evidence
    model = audit.subject_as_decided
    metric = audit.setting.decide_by
    # Holm's adjustment is over every rival, so that this agrees with the verdict.
    rivals = [name for name in audit.verdict.leaderboard if name != model and audit.get(metric, name).value is not None]
    standing = standings(evidence, metric, model, rivals)
    baselines = [name for name in rivals if evidence.model(name).role == "baseline"]
    if missing := [name for name in baselines if name in audit.verdict.missing_requirement]:
        baselines = [name for name in baselines if name not in missing]
        if not baselines:
            yield "No baseline meets the requirement."
            return
    ahead = [name for name in baselines if standing[name] == "worse"]
    close = [name for name in baselines if standing[name] == "too_close_to_call"]

    name = audit.name(model)
    if not baselines:
        yield f"No baseline has a {audit.in_words(metric)} to compare with."
    elif ahead:
        yield f"No: {name} is clearly worse than {audit.names(ahead)} in {audit.criterion_in_words}."
    elif close and (beaten := [each for each in baselines if each not in close]):
        yield (
            f"In part: in {audit.criterion_in_words}, {name} clearly beats {audit.names(beaten)}, "
            f"but cannot be told apart from {audit.names(close)}."
        )
    elif close:
        yield f"Not clearly: in {audit.criterion_in_words}, {name} cannot be told apart from {audit.names(close)}."
    else:
        yield f"Yes: in {audit.criterion_in_words}, {name} clearly beats {audit.names(baselines)}."
