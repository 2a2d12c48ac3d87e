"""Which features the model relies on, and how its output runs along them."""

from reportgen.numerals import percent, plain
from reportgen.phrases import Sentences, listed
from reportgen.results.records import Curve
from reportgen.verdict.audit import Audit

MOST_NAMED = 3


def answer(audit: Audit) -> Sentences:
    model = audit.subject_with("importance")
    yield from _importance(audit, model)
    for line in audit.evidence.drawn("shape", model):
        if line.y and min(line.y) < max(line.y):
            yield _range_along(audit, line)


def _importance(audit: Audit, model: str) -> Sentences:
    features = sorted(audit.evidence.every("importance", model), key=lambda row: -row.number)
    important = [row.variant for row in features if row.is_clearly_above(0)]
    leading = [row.variant for row in features[: min(MOST_NAMED, len(important))]]
    if not important:
        yield f"No single feature clearly matters to {audit.name(model)}: shuffling one leaves its loss within noise."
        return
    yield f"{audit.label(model)} relies most on {listed(leading)}."
    unsure = [name for name in leading if name not in important]
    if unsure:
        yield f"The figure for {listed(unsure)} could be chance."
    idle = len(features) - len(important)
    if idle:
        yield f"Shuffling does no clear harm for {plain(idle)} of the {plain(len(features))} features."


def _range_along(audit: Audit, line: Curve) -> str:
    is_quantity = audit.setting.facts.predicts_quantity

    def point(y: float) -> str:
        height = plain(y) if is_quantity else percent(round(y, 3))
        return f"{height} at {plain(line.x[line.y.index(y)])}"

    output = "prediction" if is_quantity else "probability"
    return f"Along {line.label}, its average {output} runs from {point(min(line.y))} to {point(max(line.y))}."
