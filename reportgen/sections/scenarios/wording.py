"""Whether any scenario changes the choice."""

from collections import defaultdict

from reportgen.phrases import Sentences, listed
from reportgen.results.judged import Scenario
from reportgen.sections.scenarios.judging import scenarios
from reportgen.verdict.audit import Audit


def answer(audit: Audit) -> Sentences:
    if not audit.context.scenarios or audit.verdict.model is None:
        return

    def choice_of(scenario: Scenario) -> str:
        return scenario.instead or audit.name(scenario.model)

    audited, *others = scenarios(audit)
    changed = [each for each in others if choice_of(each) != choice_of(audited)]
    if changed:
        names_by_choice = defaultdict(list)
        for each in changed:
            names_by_choice[choice_of(each)].append(f'"{each.name}"')
        clauses = [f"{choice} in {listed(names)}" for choice, names in names_by_choice.items()]
        yield f"Yes: the choice is {'; '.join(clauses)}."
        if len(changed) < len(others):
            yield f"In the rest it is still {choice_of(audited)}."
    else:
        which = "every" if len(others) > 1 else "the"
        yield f"No: the choice is {choice_of(audited)} in {which} scenario."

    unsure = [f'"{each.name}"' for each in others if each.outcome == "too_close_to_call" and not each.instead]
    if unsure:
        where = "each of them" if len(unsure) == len(others) > 1 else listed(unsure)
        yield f"It is a close call in {where}: another choice would serve about as well."
