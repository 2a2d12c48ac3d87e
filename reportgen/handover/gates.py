"""The gates of a handed-over spec: the audit's own, held to the chosen model, and some to start from."""

from collections.abc import Iterator
from typing import Any

from reportgen.numerals import magnitude, rough
from reportgen.results.definitions import Definition
from reportgen.results.judged import Results
from reportgen.results.records import Metric
from reportgen.spec.monitoring import Gate
from reportgen.spec.schema import Spec

Keys = dict[str, Any]
# A floor lies this many standard errors from today's value, so that new rows seldom cross it by chance.
MARGIN = 4
LARGE_PSI = 0.25


def own_gates(spec: Spec, results: Results, champion: str) -> Iterator[Keys]:
    """One that fails today only warns. One that needs an analysis goes, as the analyses do."""
    for gate in spec.gates:
        definition = results.setting.define(gate.metric)
        keys = gate.model_dump(by_alias=True, exclude_defaults=True)
        if gate.model is None and not definition.of_a_set:
            if champion in (gate.beats, gate.versus) or not results.model(results.verdict.about).ranks:
                continue
            keys = {"metric": gate.metric, "model": champion} | keys
        if definition.analysis is None:
            yield keys | {"level": "warn"} if _fails(gate, results) else keys


def _fails(gate: Gate, results: Results) -> bool:
    """A baseline that was chosen has not been judged by the gates that name no model."""
    chosen = results.verdict.about
    is_of_a_set = results.setting.define(gate.metric).of_a_set
    model = gate.model or ("" if is_of_a_set else chosen)
    judged = [each for each in results.gates if (each.rule.metric, each.rule.model) == (gate.metric, model)]
    return not judged or any(each.outcome == "failed" for each in judged)


def suggested_gates(spec: Spec, results: Results, champion: str, *, are_reproduced: bool) -> list[Keys]:
    """On the metrics that the audit does not gate yet. They only warn unless the new spec gives today's figures."""
    gated = {gate.metric for gate in spec.gates} | (spec.metrics.keys() & {"psi"})
    is_model = results.model(results.verdict.about).ranks
    limits = _suggested_limits(results) if is_model else ()
    level = {} if are_reproduced else {"level": "warn"}
    return [{"metric": metric, "model": champion, **keys, **level} for metric, keys in limits if metric not in gated]


def _suggested_limits(results: Results) -> Iterator[tuple[str, Keys]]:
    setting = results.setting
    model = results.verdict.about
    deciding = results.get(setting.watched[0], model)
    if deciding.se:
        yield deciding.metric, _bound(deciding, setting.define(deciding.metric))
    score = results.get(setting.facts.slices_judged_by, model)
    if score.se:
        yield score.metric, {"max_drop": rough(score.se, 1)}
    yield "psi", {"max": LARGE_PSI, "level": "warn"}


def _bound(row: Metric, definition: Definition) -> Keys:
    margin = MARGIN * row.noise
    limit = round(row.number - definition.better * margin, 1 - magnitude(margin))
    # No share leaves its range, and a model that clearly gains should not come to lose.
    if definition.span == "share":
        limit = min(max(limit, 0.0), 1.0)
    elif row.is_clearly_above(0):
        limit = max(limit, 0.0)
    return {"min" if definition.better > 0 else "max": limit}
