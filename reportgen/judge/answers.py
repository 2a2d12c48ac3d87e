"""The computed sentences that open each section."""

from collections.abc import Callable

from reportgen.judge import advice, analyses, multiclass, regression, slices
from reportgen.judge.binary import answers as binary
from reportgen.judge.brief import Brief, Sentences, listed
from reportgen.judge.verdict import standings


def _baselines(brief: Brief) -> Sentences:
    evidence, model, metric = brief.evidence, brief.subject, brief.setting.decide_by
    baselines = [name for name in evidence.contenders if evidence.model(name).role == "baseline" and name != model]
    rivals = [name for name in evidence.contenders if name != model and brief.get(metric, name).value is not None]
    standing = {name: each for name, each in standings(evidence, metric, model, rivals).items() if name in baselines}
    if not standing:
        yield f"No baseline has a {brief.in_words(metric)} to compare with."
    elif worse := [name for name, each in standing.items() if each == "worse"]:
        yield f"No: {model} is clearly worse than {listed(worse)} in {brief.currency}."
    elif close := [name for name, each in standing.items() if each != "better"]:
        yield f"Not clearly: in {brief.currency}, {model} cannot be told apart from {listed(close)}."
    else:
        yield f"Yes: in {brief.currency}, {model} clearly beats {listed(list(standing))}."
    if brief.setting.task != "regression":
        yield from (binary if brief.setting.task == "binary" else multiclass).accuracy_trap(brief)


def _comparison(brief: Brief) -> Sentences:
    verdict = brief.verdict
    phrases = {
        "better": "clearly better than",
        "worse": "clearly worse than",
        "too_close_to_call": "too close to call against",
    }
    deciding = [each for each in verdict.comparisons if each.metric == brief.setting.decide_by]
    clauses = [
        f"{phrase} {listed(names)}"
        for standing, phrase in phrases.items()
        if (names := [each.versus for each in deciding if each.standing == standing])
    ]
    yield f"In {brief.currency}, {verdict.model} is {'; '.join(clauses) or 'the only one with a value'}."


Answers = dict[str, Callable[[Brief], Sentences]]

OF_TASK: dict[str, Answers] = {
    "binary": {
        "ranking": binary.ranking,
        "worth": binary.worth,
        "budget": binary.budget,
        "costs": binary.costs,
        "calibration": binary.calibration,
    },
    "multiclass": {"classes": multiclass.classes, "ranking": multiclass.ranking, "worth": multiclass.risk},
    "regression": {"residuals": regression.residuals, "bands": regression.bands, "worth": regression.risk},
}
OF_ANALYSIS: Answers = {
    "learning_curve": advice.from_learning_curve,
    "bias_variance": analyses.bias_variance,
    "feature_selection": analyses.feature_selection,
    "imbalance": analyses.imbalance,
    "model_shape": analyses.model_shape,
}


def answers(brief: Brief) -> dict[str, tuple[str, ...]]:
    """A section appears in the report when it has an answer."""
    if not brief.evidence.rankers:
        return {}
    sections = {"baselines": _baselines, "comparison": _comparison, **OF_TASK[brief.setting.task]}
    sections |= {"slices": slices.answer} if brief.setting.slices else {}
    sections |= {"breakdown": advice.answer} | {name: OF_ANALYSIS[name] for name in brief.setting.analyses}
    return {name: tuple(answer(brief)) for name, answer in sections.items() if not brief.evidence.skips(name)}
