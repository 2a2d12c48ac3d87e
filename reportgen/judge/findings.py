"""Warnings that follow from the numbers."""

from collections.abc import Iterator

from reportgen.judge.brief import Brief, listed
from reportgen.judge.verdict import ranked
from reportgen.results.catalogue import APPROXIMATE
from reportgen.results.records import Finding

# So far below 0.5 that it is worth a word even when few rows leave the interval wide.
SUSPECT_AUC = 0.35


def findings(brief: Brief) -> Iterator[Finding]:
    for check in (_reversed_scores, _beaten_by_baseline, _odd_costs, _thin_data):
        for text in check(brief):
            yield Finding(level="warning", code=check.__name__.removeprefix("_"), text=text)
    for model in brief.setting.models:
        if model.kind == "raw":
            text = f"The scores of {model.name} are read as raw scores, not probabilities."
            yield Finding(level="note", code="raw_scores", text=text)


def _reversed_scores(brief: Brief) -> Iterator[str]:
    for model in brief.setting.models:
        auc = brief.get("roc_auc", model.name)
        if auc.value is not None and (auc.value < SUSPECT_AUC or (auc.high or 1) < 0.5):
            yield (
                f"AUC is below 0.5 for {model.name} ({model.source}); check that the score is for class "
                f'"{brief.setting.positive}", the positive one, or set its direction to lower.'
            )


def _beaten_by_baseline(brief: Brief) -> Iterator[str]:
    evidence = brief.evidence
    metric = evidence.budgeted("gain")
    baselines = [name for name in evidence.contenders if evidence.model(name).role == "baseline"]
    best = ranked(evidence, metric, baselines)[0]
    leads = {name: evidence.number(metric, name, best) for name in evidence.rankers if name not in baselines}
    meaning = {"all_negative": " (acting on nobody)", "all_positive": " (acting on everybody)"}.get(best, "")
    if best == "all_positive" and brief.setting.budget:
        meaning = " (acting at random)"
    for verb, plural, names in (
        ("loses to", "lose to", [name for name, lead in leads.items() if lead < 0]),
        ("only ties with", "only tie with", [name for name, lead in leads.items() if lead == 0]),
    ):
        if names:
            yield (
                f"On {brief.setting.headline}, {listed(names)} {plural if names[1:] else verb} the baseline "
                f"{best}{meaning} in {'money' if brief.setting.has_money else 'errors'}."
            )


def _odd_costs(brief: Brief) -> Iterator[str]:
    tp, fp, fn, tn = (brief.evidence.number(f"cost_{cell}") for cell in ("tp", "fp", "fn", "tn"))
    if fp == tn and fn == tp:
        yield "With these costs decisions do not matter: acting and not acting pay the same."
        return
    for mistake, right, regret in (
        ("false alarm", "true negative", fp - tn),
        ("miss", "true positive", fn - tp),
    ):
        if regret <= 0:
            yield (
                f"A {mistake} pays {'more than' if regret else 'as much as'} a {right}, so one action always "
                "wins. Check costs and benefits: money lost is a positive cost."
            )


def _thin_data(brief: Brief) -> Iterator[str]:
    notes = brief.get(brief.setting.decide_by, brief.subject).note.split("; ")
    if reason := next((note for note in notes if note.startswith(APPROXIMATE)), None):
        yield f"Treat the intervals as rough ({reason.removeprefix(APPROXIMATE + ': ')})."
