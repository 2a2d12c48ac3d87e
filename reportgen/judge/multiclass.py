"""The sentences of a multiclass task."""

from reportgen.judge.brief import Brief, Sentences, listed
from reportgen.judge.verdict import standings
from reportgen.numerals import percent, plain
from reportgen.results.records import Metric

# The commonest class hides the others when it has this many times an even share.
UNEVEN = 1.5


def total(brief: Brief, model: str) -> str:
    verb = "costs" if brief.evidence.number("profit", model) <= 0 else "earns"
    amount = brief.figures.size(brief.get("profit", model))
    return f"{verb} {amount} across {plain(brief.evidence.number('population'))} {brief.setting.cases}"


def worth(brief: Brief) -> Sentences:
    model, baseline = brief.verdict.model, brief.best_baseline
    who = model if brief.verdict.outcome == "dev_and_test_disagree" else "It"
    if brief.setting.has_money:
        yield from brief.cost_against_baseline(who)
    else:
        against = (
            f", against {brief.value('error_rate', baseline)} for {brief.best_baseline_in_words}" if baseline else ""
        )
        yield f"{who} gets {brief.full('error_rate', model)} wrong{against}."


def _worst_confusion(brief: Brief, model: str) -> Metric | None:
    """The mistake that costs most in all, or without costs the commonest."""

    def harm(row: Metric) -> float:
        def cost(predicted: str) -> float:
            return brief.evidence.get("class_cost", of=row.of_class, variant=predicted).value or 0

        return (row.value or 0) * (cost(row.variant) - cost(row.of_class) if brief.setting.has_money else 1)

    mistakes = [row for row in brief.evidence.every("confusion", model) if row.of_class != row.variant]
    return max(mistakes, key=harm, default=None)


def steps(brief: Brief) -> Sentences:
    model = brief.verdict.model
    if brief.setting.has_money and brief.evidence.model(model).kind == "probability" and model == brief.subject:
        yield f"Run {model} and give each case the class with the lowest expected cost, not the likeliest one."
    if worst := _worst_confusion(brief, brief.subject):
        kind = "costliest" if brief.setting.has_money else "commonest"
        yield f"Look at the {kind} mistake of {brief.subject}: taking {worst.of_class} for {worst.variant}."


def accuracy_trap(brief: Brief) -> Sentences:
    evidence = brief.evidence
    largest = max(evidence.every("prevalence"), key=lambda row: row.value or 0)
    share = largest.value or 0
    unproven = [name for name in evidence.rankers if (brief.get("accuracy", name).low or 0) <= share]
    if unproven or share * len(brief.setting.classes) > UNEVEN:
        yield f"Beware the accuracy trap: always answering {largest.of_class} is {percent(share)} accurate."
    if unproven:
        yield f"The accuracy of {listed(unproven)} is not clearly above that."


def classes(brief: Brief) -> Sentences:
    model, figures = brief.subject, brief.figures
    recalls = sorted(brief.evidence.every("recall", model), key=lambda row: row.value or 0)
    worst = _worst_confusion(brief, model)
    if worst is None:
        yield f"None: {model} gets every row right."
        return
    kind = "costliest" if brief.setting.has_money else "commonest"
    size = figures.value(worst)
    rows = f"rows with a total weight of {size}" if brief.setting.weighted else f"{size} of the rows"
    yield f"The {kind} mistake of {model} is taking {worst.of_class} for {worst.variant}, on {rows}."
    if recalls[1:]:
        yield (
            f"It finds {figures.full(recalls[0])} of {recalls[0].of_class}, its weakest class, "
            f"and {figures.value(recalls[-1])} of {recalls[-1].of_class}, its strongest."
        )


def ranking(brief: Brief) -> Sentences:
    models = [name for name in brief.evidence.rankers if brief.get("roc_auc", name).value is not None]
    if not models:
        yield "These rows cannot tell: they hold one class."
        return
    best = brief.best("roc_auc", models)
    others = [name for name in models if name != best]
    yield (
        f"{best} {'ranks best, with' if others else 'has'} an AUC of {brief.full('roc_auc', best)}, averaged over "
        "pairs of classes."
    )
    if close := [name for name, each in standings(brief.evidence, "roc_auc", best, others).items() if each != "better"]:
        yield f"Its lead over {listed(close)} is too close to call."
    if by_class := brief.evidence.every("roc_auc", best):
        hardest = min(by_class, key=lambda row: row.value or 0)
        yield f"The hardest class to tell from the rest is {hardest.of_class}, at {brief.figures.value(hardest)}."


def risk(brief: Brief) -> Sentences:
    model, evidence = brief.subject, brief.evidence
    if not brief.setting.has_money:
        yield f"The spec has no costs, so every error counts 1. {model} errs on {brief.full('error_rate', model)}."
    else:
        yield f"{model} {total(brief, model)}: a cost of {brief.full('average_cost', model)} each."
        if evidence.model(model).kind == "probability":
            yield (
                "Answering with its likeliest class instead would cost "
                f"{brief.value('average_cost_likeliest', model)} each."
            )
    yield from brief.risks_disagree("log_loss", "average_cost")
