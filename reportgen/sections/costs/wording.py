"""How far the cost of a miss can move before another model pulls ahead."""

from reportgen.numerals import percent, plain
from reportgen.phrases import Sentences
from reportgen.results.records import Lead
from reportgen.sections.costs.terms import MULTIPLES, NOTABLE_SHORTFALL
from reportgen.verdict.audit import Audit


def answer(audit: Audit) -> Sentences:
    (held,) = [lead for lead in audit.evidence.leads if lead.model == audit.subject]
    stated = "what is stated" if audit.setting.has_money else "as much as a false alarm"
    name = audit.name(audit.subject)
    yield (
        f"While a miss costs {_span(held)} times {stated}, the models compare much as they do now: "
        f"with each at its best threshold, none gains {percent(NOTABLE_SHORTFALL)} on {name}."
    )
    beyond = " Beyond that range, the choice might too." if held.start or held.end else ""
    yield f"The threshold and the gain would change, though.{beyond}"


def _span(held: Lead) -> str:
    start = held.start or MULTIPLES[0]
    end = held.end or MULTIPLES[-1]
    return f"from {plain(float(start), 2)} to {plain(float(end), 2)}"
