"""What review earns, and whether more of it would pay."""

from reportgen.numerals import percent
from reportgen.phrases import Sentences
from reportgen.results.records import BudgetInfo
from reportgen.tasks.binary.rule_wording import earning
from reportgen.verdict.audit import Audit

# More capacity is advised when a review would earn this share of its price on top of that price.
NOTABLE_RETURN = 0.25
ROUNDING = 1e-9


def answer(audit: Audit) -> Sentences:
    review = audit.setting.review
    assert review is not None
    decision = audit.decision_for(audit.subject)
    name = audit.name(decision.model)
    errs = f"is wrong in {percent(review.error_rate)} of them" if review.error_rate else "is taken never to err"
    yield f"A review costs {audit.figures.money(review.cost)} a case, and the reviewer {errs}."
    if not decision.reviews:
        yield f"{audit.label(decision.model)} sends none to review: {_why_none(audit)}."
    elif audit.get("gain_from_review", decision.model).value is None:
        yield f"Deciding alone, {name} would miss the requirement."
    else:
        price = audit.value("review_price", decision.model)
        yield f"The reviews of {name} cost {price}. After that, review {earning(audit, decision.model)}."
    if review.capacity is not None and audit.get("share_worth_reviewing", decision.model).value:
        yield _capacity(audit, review.capacity)


def _why_none(audit: Audit) -> str:
    if audit.evidence.model(audit.subject).kind == "label":
        return "it gives decisions, which do not tell the doubtful cases from the rest"
    if audit.get("share_worth_reviewing", audit.subject).value:
        return "there is no capacity"
    return "at these prices, none of its scores is doubtful enough"


def _capacity(audit: Audit, capacity: BudgetInfo) -> str:
    wanted = audit.get("share_worth_reviewing", audit.subject)
    reviewed = audit.get("share_reviewed", audit.subject)
    if wanted.number <= reviewed.number + ROUNDING:
        return "The capacity covers every case that is worth reviewing, so more of it would earn nothing."
    shares = (
        f"{audit.figures.value(wanted)} are worth reviewing, and there is capacity for {audit.figures.value(reviewed)}"
    )
    return f"{shares}; {_one_more(audit, capacity)}."


def _one_more(audit: Audit, capacity: BudgetInfo) -> str:
    extra = audit.get("gain_per_extra_review", audit.subject)
    period = " a day" if capacity.per_day else ""
    amount = audit.figures.about(extra.with_value(abs(extra.number)))
    verb = "earn" if extra.number >= 0 else "lose"
    return f"one more review{period} would {verb} about {amount}{period}, after its price"


def advice(audit: Audit) -> Sentences:
    review = audit.setting.review
    extra = audit.get("gain_per_extra_review", audit.decision.model)
    if review and review.capacity and extra.value is not None and extra.value > NOTABLE_RETURN * review.cost:
        yield f"Consider more reviewers: {_one_more(audit, review.capacity)}."
