"""Whether each model is too rigid or too flexible."""

from reportgen.numerals import percent
from reportgen.phrases import Sentences
from reportgen.sections.bias_variance.judging import Diagnosis, diagnosis
from reportgen.verdict.audit import Audit

# Where noise cannot be split off, variance is worth acting on from this share of the loss.
NOTABLE_VARIANCE = 0.2
OPENINGS: dict[Diagnosis, str] = {
    "bias": "{label} is too rigid",
    "variance": "{label} is too flexible",
    "noise": "Neither matters much for {name}",
    "unclear": "Neither clearly dominates for {name}",
}


def answer(audit: Audit) -> Sentences:
    model = audit.subject_with("refit_loss")
    if audit.get("refit_bias2", model).value is None:
        yield from _with_unknown_noise(audit, model)
    else:
        yield _with_known_noise(audit, model)
    yield from _other_models(audit, model)

    sweep = audit.evidence.drawn("refit_sweep")
    if sweep:
        best = min(sweep, key=lambda each: audit.evidence.number("refit_loss", each.model))
        yield f"At this size the loss is lowest at {best.label}."


def _share_of_loss(audit: Audit, part: str, model: str) -> str:
    """The parts themselves are in squared units, which mean little to a reader."""
    loss = audit.evidence.number("refit_loss", model)
    return percent(round(max(audit.evidence.number(part, model), 0) / loss, 2) if loss else 0)


def _with_known_noise(audit: Audit, model: str) -> str:
    variance = _share_of_loss(audit, "refit_variance", model)
    noise = _share_of_loss(audit, "refit_noise", model)
    if audit.get("refit_bias2", model).is_clearly_below(0):
        return (
            f"The stated noise looks too high: it would be {noise} of the loss of {audit.name(model)}, "
            f"and variance is {variance}."
        )
    opening = OPENINGS[diagnosis(audit.evidence, model)].format(label=audit.label(model), name=audit.name(model))
    bias = _share_of_loss(audit, "refit_bias2", model)
    return f"{opening}: bias is {bias} of its loss, variance {variance} and noise {noise}."


def _with_unknown_noise(audit: Audit, model: str) -> Sentences:
    loss = audit.evidence.number("refit_loss", model)
    share = audit.evidence.number("refit_variance", model) / loss if loss else 0.0
    yield f"Variance is {percent(round(share, 2))} of the loss of {audit.name(model)}."
    if share >= NOTABLE_VARIANCE:
        remedy = "Averaging or regularisation would cut it"
    else:
        remedy = "Steadying it can gain no more than that"
    yield f"{remedy}; the rest is bias² and noise, which cannot be told apart unless the noise is known."


def _other_models(audit: Audit, model: str) -> Sentences:
    others = [name for name in audit.evidence.having("refit_loss") if name != model]
    rigid = [name for name in others if diagnosis(audit.evidence, name) == "bias"]
    flexible = [name for name in others if diagnosis(audit.evidence, name) == "variance"]
    if rigid:
        yield f"{audit.opening(rigid, 'is', 'are')} too rigid: bias outweighs the variance."
    if flexible:
        yield f"{audit.opening(flexible, 'is', 'are')} too flexible: variance outweighs the bias."
