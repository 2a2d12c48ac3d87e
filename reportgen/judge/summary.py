"""The verdict in words, and what to do next."""

from reportgen.judge import multiclass, regression, slices
from reportgen.judge.advice import advise
from reportgen.judge.binary import summary as binary
from reportgen.judge.brief import Brief, Sentences
from reportgen.judge.verdict import excludes_zero
from reportgen.numerals import plain
from reportgen.results.catalogue import SAME_DECISIONS

WORTH = {"binary": binary.worth, "multiclass": multiclass.worth, "regression": regression.worth}
STEPS = {"binary": binary.budget_steps, "multiclass": multiclass.steps, "regression": regression.steps}
# The deciding metrics that those sentences give anyway.
SPOKEN = ("gain", "gain_within_budget", "error_rate", "average_cost", "rmse")


def headline(brief: Brief) -> str:
    verdict, setting, model = brief.verdict, brief.setting, brief.verdict.model
    if verdict.outcome == "dev_and_test_disagree":
        return f"No winner: dev picks {model}, but {verdict.runner_up} is better on {setting.headline}."
    if setting.task == "binary":
        return binary.headline(brief)
    verb, ranks = "Keep" if verdict.outcome == "champion_stays" else "Use", brief.evidence.model(model).ranks
    if not ranks and verb == "Use":
        return f"Use no model: none does better than {brief.evidence.model(model).source.partition(', and')[0]}."
    if setting.task == "multiclass" and setting.has_money:
        return f"{verb} {model}: it {multiclass.total(brief, model)}."
    if setting.task == "multiclass":
        return f"{verb} {model}: it gets {brief.value('accuracy', model)} of {setting.cases} right."
    return f"{verb} {model}: it misses {setting.target} by {brief.value('mae', model)} on average."


def explanation(brief: Brief) -> Sentences:
    metric, model = brief.setting.decide_by, brief.verdict.model
    yield from WORTH[brief.setting.task](brief)
    if metric not in SPOKEN:
        yield f"Models are ranked by {brief.in_words(metric)}: {brief.full(metric, model)} for {model}."
    yield from _lead(brief)
    yield from _against_champion(brief)
    yield from _how_chosen(brief)
    rows, waiting = brief.evidence.number("rows"), brief.evidence.number("unlabelled_rows")
    if waiting > rows / 20:
        share = ", and take their part of the budget" if brief.setting.budget else ""
        yield f"The figures are from the {plain(rows)} labelled rows; {plain(waiting)} more have no label yet{share}."


def _against_champion(brief: Brief) -> Sentences:
    verdict, champion = brief.verdict, brief.setting.champion
    if champion is None or champion in (verdict.model, verdict.runner_up):
        return
    if champion not in verdict.leaderboard:
        yield (
            f"The model in use, {champion}, failed, so nothing was compared with it: do not replace it on this report."
        )
    elif brief.standing(champion) == "better":
        margin = brief.figures.full(brief.advantage(brief.setting.decide_by, verdict.model, champion))
        yield f"It beats the model in use, {champion}, by {margin}."


def _lead(brief: Brief) -> Sentences:
    verdict, metric = brief.verdict, brief.setting.decide_by
    model, rival = verdict.model, verdict.runner_up
    if rival is None:
        yield f"It cannot be compared with another: their {brief.in_words(metric)} is undefined."
        return
    lead = brief.advantage(metric, model, rival)
    ahead = (lead.value or 0) >= 0
    margin = brief.figures.full(lead if ahead else brief.advantage(metric, rival, model))
    margin += (
        " a case"
        if metric in ("average_cost", "gain_per_case")
        else f" in {brief.in_words(metric)}"
        if brief.figures.unit(metric) == "quantity"
        else ""
    )
    standing, role = brief.standing(rival), "model in use" if rival == brief.setting.champion else "runner-up"
    if verdict.outcome == "dev_and_test_disagree":
        yield f"But {rival} beats it by {margin}."
    elif standing == "better":
        yield f"It clearly beats the {role}, {rival}, by {margin}."
    elif SAME_DECISIONS in lead.note:
        whom = brief.setting.task == "binary" and binary.one_action(brief, model)
        yield (
            f"{rival} would also {brief.setting.action} {whom}."
            if whom
            else f"{rival} makes the same decision on every row."
        )
    elif lead.value is None:
        yield f"It cannot be compared with {rival}: {brief.in_words(metric)} is undefined."
    else:
        allowance = " once all the comparisons are allowed for" if excludes_zero(lead) else ""
        who = f"Its lead over {rival}" if ahead else f"On {brief.setting.headline} {rival} is ahead, but its lead"
        yield f"{who}, {margin}, is too close to call{allowance}."


def _how_chosen(brief: Brief) -> Sentences:
    verdict, headline_set = brief.verdict, brief.setting.headline
    if verdict.outcome == "champion_stays":
        yield "No challenger clearly beats the model in use."
    elif verdict.picked_on == headline_set:
        yield "The choice was made on the evaluated rows, which flatters the winner a little."
    elif verdict.model != verdict.picked:
        yield f"The dev set preferred {verdict.picked}, which does not clearly beat {brief.setting.champion}."
    elif verdict.outcome != "dev_and_test_disagree":
        yield f"The choice was made on dev and measured on {headline_set}."


def next_steps(brief: Brief) -> Sentences:
    verdict, evidence, setting = brief.verdict, brief.evidence, brief.setting
    model, rival = verdict.model, verdict.runner_up
    if verdict.outcome == "dev_and_test_disagree":
        yield f"Find out how dev and {setting.headline} differ before choosing, then compare on fresh rows."
    elif setting.task == "binary":
        yield from binary.first_steps(brief)
    if any(each.code == "one_class" and setting.headline in each.text for each in evidence.findings):
        yield f"Evaluate on rows with more than one outcome: {setting.headline} cannot tell models apart."
    elif verdict.rows_to_settle:
        yield (
            f"To settle {model} against {rival}, evaluate on about {plain(verdict.rows_to_settle)} rows; "
            f"there are {plain(evidence.number('rows'))} now."
        )
    elif verdict.outcome == "too_close_to_call" and rival and evidence.model(model).ranks:
        yield f"These rows show no lead between {model} and {rival}: evaluate on more, or take the cheaper to run."
    if verdict.outcome != "dev_and_test_disagree":
        yield from STEPS[setting.task](brief)
    yield from slices.steps(brief)
    if advice := binary.ceiling(brief) or next(iter(advise(brief, brief.subject)), ""):
        yield advice
    if not setting.has_money:
        yield f"Add costs{' or benefits' * (setting.task == 'binary')} to the spec to get this decision in money."
