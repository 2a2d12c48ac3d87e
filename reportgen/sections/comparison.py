"""Is the lead real? How the verdict's model stands against each of the others."""

from typing import Any

import altair as alt

from reportgen.numerals import Sentences
from reportgen.render.charts.bars import Whisker, whisker_chart
from reportgen.render.charts.plot import Chart
from reportgen.render.frame import looks
from reportgen.results.figures import Figures, printed_lead
from reportgen.results.judged import Results, Standing
from reportgen.results.records import Metric
from reportgen.sections.section import Section
from reportgen.verdict.audit import Audit
from reportgen.verdict.pick import Pool

# The words for each standing.


STANDINGS = {
    "better": "clearly better than",
    "worse": "clearly worse than",
    "too_close_to_call": "too close to call against",
}


def answer(audit: Audit) -> Sentences:
    deciding = [each for each in audit.verdict.comparisons if each.metric == audit.setting.decide_by]
    clauses = []
    for standing, phrase in STANDINGS.items():
        names = [each.versus for each in deciding if each.standing == standing]
        if names:
            clauses.append(f"{phrase} {audit.names(names)}")
    summary = "; ".join(clauses) or "the only one with a value"
    yield f"In {audit.criterion_in_words}, {audit.name(audit.verdict.about)} is {summary}."
    yield from _how_chosen(audit)


def _how_chosen(audit: Audit) -> Sentences:
    verdict = audit.verdict
    if verdict.model is None:
        return
    if verdict.missing_requirement:
        yield f"The requirement rules out {audit.names(verdict.missing_requirement)}."
    failing = [name for name in verdict.failing_gates if name not in (verdict.model, *verdict.missing_requirement)]
    if failing and not verdict.nothing_passes:
        yield f"The gates rule out {audit.names(failing)}."
    if verdict.nights > 1:
        yield f"These figures are tonight's, and the choice weighs {verdict.nights} nights."
    else:
        yield f"The choice weighs {verdict.picked_on} {'together' if verdict.used_dev else 'alone'}."
    rival = verdict.runner_up
    if verdict.close_call:
        yield from _merits(audit)
    if verdict.close_call and rival and audit.evidence.model(rival).ranks and not verdict.keeps_champion:
        yield "The winner of a close call has had some luck, so expect its figure to be a few per cent too good."


def _merits(audit: Audit) -> Sentences:
    """States the figures that settled a close call, since no table has them."""
    verdict = audit.verdict
    allowed = [name for name in audit.evidence.rankers if name not in verdict.failing_gates]
    close = [name for name in allowed if name == verdict.model or audit.standing(name) == "too_close_to_call"]
    if len(close) < 2 or not (verdict.used_dev and audit.setting.has_money):
        return
    pool = Pool.of(audit.evidence, close)
    if audit.figures.unit(audit.setting.decide_by) != "money" or not pool.uses_dev:
        return
    merits = [
        f"{audit.name(name)} {audit.figures.money(float(f'{pool.merit(name):.3g}'))}" for name in pool.best_first(close)
    ]
    yield f"On the two, they come to: {', '.join(merits)}."
    if pool.is_modelled:
        yield "Those are estimates that even out the luck of single rows, so they can differ from either set's count."


def view(results: Results) -> dict[str, Any]:
    verdict = results.verdict
    by_rival: dict[str, list[tuple[Metric, Standing]]] = {}
    for each in verdict.comparisons:
        lead = printed_lead(results, each.metric, verdict.about, each.versus)
        by_rival.setdefault(each.versus, []).append((lead, each.standing))
    return {"compared": list(dict.fromkeys(each.metric for each in verdict.comparisons)), "by_rival": by_rival}


def leads(results: Results) -> alt.LayerChart:
    metric = results.setting.decide_by
    verdict = results.verdict
    look = looks(results.setting)
    whiskers = [
        Whisker(results.setting.label(rival), printed_lead(results, metric, verdict.about, rival), look[rival].colour)
        for rival in verdict.leaderboard
    ]
    return whisker_chart(results, f"{Figures(results.setting).label(metric)}: the difference", whiskers)


SECTION = Section(
    key="comparison",
    question="Is the lead real?",
    answer=answer,
    view=view,
    charts={"leads": Chart(leads, "Paired differences with their 95% intervals")},
)
