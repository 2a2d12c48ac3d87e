"""What the decision gains, whom it reaches, and where its threshold comes from."""

from collections.abc import Iterator

from reportgen.numerals import plain
from reportgen.phrases import Option, Sentences
from reportgen.tasks.binary.steps import NEGLIGIBLE_GAIN
from reportgen.tasks.binary.summary import action_of, against_doing_nothing
from reportgen.verdict.audit import Audit
from reportgen.verdict.decision import Decision
from reportgen.verdict.remarks import risks_disagree


def answer(audit: Audit) -> Sentences:
    decision = audit.decision_for(audit.subject)
    yield from _worth(audit, decision)
    yield from _reach(audit, decision)
    yield from _threshold(audit, decision)
    yield from _by_expected_gain(audit, decision.model)
    yield from risks_disagree(audit, "log_loss")


def options(audit: Audit) -> Iterator[Option]:
    model = audit.subject
    extra = audit.get("extra_gain_by_expected_gain", model)
    total = audit.get("gain_by_expected_gain", model)
    if not extra.is_clearly_above(0):
        return
    added = total.number - audit.decision.gain.number
    if added > NEGLIGIBLE_GAIN * abs(total.number):
        amount = (
            audit.figures.full(extra) if model == audit.decision.model else audit.figures.value(total.with_value(added))
        )
        text = (
            f"If the amounts are known before the outcome, have {audit.name(model)} rank by them too "
            f"(rank_by: expected_gain): that would add {amount}."
        )
        yield Option(text, added)


def _worth(audit: Audit, decision: Decision) -> Sentences:
    name = audit.name(decision.model)
    if not audit.setting.has_money:
        yield "The spec has no costs, so there is no sum of money to give, and every mistake counts 1."
        where = "At its threshold" if decision.has_operating_point else "Cut for plain accuracy"
        yield f"{where}, {name} gets {audit.figures.full(decision.row('error_rate'))} wrong."
        return
    is_recommended = decision.model == audit.verdict.model
    who = audit.label(decision.model) if is_recommended else f"The best model, {name}, is not recommended. It"
    if decision.share == 0 and not decision.reviews:
        yield f"{who} acts on nobody, so it gains nothing."
        return
    yield f"{who} {against_doing_nothing(audit, decision)}."
    if not is_recommended:
        yield f"It would {action_of(audit, decision)}."


def _reach(audit: Audit, decision: Decision) -> Sentences:
    precision = decision.row("precision")
    recall = decision.row("recall")
    if precision.value is not None and recall.value is not None:
        yield (
            f"Of the {audit.setting.cases} that it picks{'' if decision.has_operating_point else ' there'}, "
            f"{audit.figures.full(precision)} are positive, "
            f"and they are {audit.figures.full(recall)} of all the positives."
        )


def _threshold(audit: Audit, decision: Decision) -> Sentences:
    setting = audit.setting
    bayes = audit.evidence.bayes_threshold
    if bayes is not None and setting.has_money:
        ratio = plain(audit.evidence.number("miss_to_false_alarm", on=setting.cost_set))
        average = "On average a" if setting.per_row_costs else "A"
        has_other_rule = decision.budget_binds or setting.required or setting.review
        aside = f"{setting.set_aside}," if has_other_rule else ""
        yield (
            f"{average} miss costs {ratio} times as much as a false alarm, so{aside} acting pays once the true chance "
            f"of a positive passes {plain(bayes)}, the Bayes threshold."
        )
        if decision.rule.name == "smooth" and not has_other_rule and decision.threshold.value is not None:
            yield f"On dev, that chance is reached at a score of {decision.threshold.printed}."
    if decision.rule.is_cross_fitted:
        yield (
            "Its threshold is cross-fitted: the one shown comes from all rows, "
            "and the counts and money from held-out folds."
        )


def _by_expected_gain(audit: Audit, model: str) -> Sentences:
    extra = audit.get("extra_gain_by_expected_gain", model)
    if extra.value is None:
        return
    verb = "add" if extra.value >= 0 else "lose"
    amount = audit.figures.unsigned(extra, "losing {}", "adding {}")
    yield f"If the amounts are known in advance, ranking by expected gain instead of by score would {verb} {amount}."
