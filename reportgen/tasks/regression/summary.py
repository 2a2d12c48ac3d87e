"""The sentences of a regression."""

from collections.abc import Iterator

from reportgen.monitor.advice import has_steady_sign
from reportgen.numerals import percent
from reportgen.phrases import Option, Sentences
from reportgen.verdict.audit import Audit
from reportgen.verdict.remarks import beside_baseline, cost_against_baseline, total, use_or_keep
from reportgen.verdict.wording import TaskWording, Warnings

# A band may miss its promise by this much before that is worth a warning, however many rows show it.
COVERAGE_SLACK = 0.02


class RegressionWording(TaskWording):
    def headline(self, audit: Audit) -> str:
        model = audit.decision.model
        if audit.setting.has_money:
            return use_or_keep(audit, total(audit, model), _and_shift(audit))
        if _judges_a_quantile(audit):
            covered = audit.value("quantile_coverage", model)
            return use_or_keep(audit, f"{covered} of the outcomes are at or under its prediction")
        return use_or_keep(audit, f"it misses {audit.setting.target} by {audit.value('mae', model)} on average")

    def worth(self, audit: Audit) -> Sentences:
        if audit.setting.has_money:
            yield from cost_against_baseline(audit)
        elif _judges_a_quantile(audit):
            loss = audit.full("pinball_loss", audit.decision.model) + beside_baseline(audit, "pinball_loss")
            yield f"The aim is {percent(_shared_quantile(audit))}. Its pinball loss is {loss}."
        else:
            yield f"Its RMSE is {audit.full('rmse', audit.decision.model)}{beside_baseline(audit, 'rmse')}."

    def spoken_metrics(self, audit: Audit) -> tuple[str, ...]:
        setting = audit.setting
        if setting.has_money:
            return (setting.shifted("average_cost"), "profit")
        return ("pinball_loss",) if _judges_a_quantile(audit) else ("rmse",)

    def first_steps(self, audit: Audit) -> Sentences:
        decision = audit.decision
        name = audit.name(decision.model)
        if decision.uses_model:
            yield f"Run {name}{_and_shift(audit)}."
        else:
            yield f"Predict {name}{_and_shift(audit)}, until a model beats that."

    def options(self, audit: Audit) -> Iterator[Option]:
        if not audit.setting.shifts_predictions:
            yield from _shift_advice(audit, audit.subject)

    def further_steps(self, audit: Audit) -> Sentences:
        model = audit.subject
        width = audit.get("interval_width", model)
        if model == audit.decision.model and width.value is not None and not band_falls_short(audit, model):
            centre = " (around the prediction before its shift)" if _and_shift(audit) else ""
            yield (
                f"To show how far a prediction may be off, quote its range{centre}. It is "
                f"{audit.figures.value(width)} wide on average, and {audit.value('interval_coverage', model)} of "
                "outcomes fell inside."
            )

    def warnings(self) -> Warnings:
        return {"narrow_bands": _narrow_bands, "missed_quantile": _missed_quantiles}


def _shared_quantile(audit: Audit) -> float:
    """That of every model, or else 0."""
    quantiles = {model.quantile or 0.0 for model in audit.setting.models if model.role == "model"}
    return quantiles.pop() if len(quantiles) == 1 else 0.0


def _judges_a_quantile(audit: Audit) -> bool:
    return audit.setting.decide_by == "pinball_loss" and _shared_quantile(audit) > 0


def shift_in_words(audit: Audit, model: str) -> str:
    """Such as "add 2.5 to every prediction", or nothing if there is no shift."""
    shift = audit.get("cheapest_shift", model)
    if not shift.value:
        return ""
    # One night's cheapest shift follows that night's luck.
    if audit.history and not audit.setting.shifts_predictions and not has_steady_sign(audit.history, shift):
        return ""
    size = audit.figures.size(shift)
    return f"add {size} to every prediction" if shift.value > 0 else f"take {size} off every prediction"


def _and_shift(audit: Audit) -> str:
    shift = shift_in_words(audit, audit.decision.model)
    return f" and {shift}" if shift and audit.setting.shifts_predictions else ""


def _shift_advice(audit: Audit, model: str) -> Iterator[Option]:
    gain = audit.get("gain_from_shift", model)
    if gain.is_clearly_above(0) and shift_in_words(audit, model):
        change = f"{shift_in_words(audit, model)} of {audit.name(model)}"
        yield Option(f"At these costs it pays to {change}: that saves {audit.figures.full(gain)}.", gain.number)


def band_falls_short(audit: Audit, model: str) -> bool:
    coverage = audit.get("interval_coverage", model)
    promise = audit.get("interval_level", model).value
    if promise is None:
        return False
    return coverage.is_clearly_below(promise) and coverage.number < promise - COVERAGE_SLACK


def _narrow_bands(audit: Audit) -> Sentences:
    for model in audit.evidence.rankers:
        if band_falls_short(audit, model) and audit.evidence.model(model).role == "model":
            promise = percent(audit.evidence.number("interval_level", model))
            coverage = audit.value("interval_coverage", model)
            yield f"The {promise} prediction band of {audit.name(model)} holds only {coverage} of the outcomes."


def _missed_quantiles(audit: Audit) -> Sentences:
    for model in audit.setting.models:
        if model.quantile is None:
            continue
        covered = audit.get("quantile_coverage", model.name)
        is_off = covered.is_clearly_below(model.quantile) or covered.is_clearly_above(model.quantile)
        if is_off and abs(covered.number - model.quantile) > COVERAGE_SLACK:
            yield (
                f"{audit.label(model.name)} should have {percent(model.quantile)} of the outcomes at or under its "
                f"prediction, and has {audit.figures.full(covered)}."
            )
