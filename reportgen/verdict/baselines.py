"""How the model stands against the baselines, in any task."""

from reportgen.phrases import Sentences
from reportgen.verdict.audit import Audit
from reportgen.verdict.standing import standings


def against_baselines(audit: Audit) -> Sentences:
    evidence = audit.evidence
    model = audit.subject
    metric = audit.setting.decide_by
    # Holm's adjustment is over every rival, so that this agrees with the verdict.
    rivals = [name for name in evidence.contenders if name != model and audit.get(metric, name).value is not None]
    standing = standings(evidence, metric, model, rivals)
    baselines = [name for name in rivals if evidence.model(name).role == "baseline"]
    if missing := [name for name in baselines if name in audit.verdict.missing_requirement]:
        baselines = [name for name in baselines if name not in missing]
        if not baselines:
            yield "No baseline meets the requirement."
            return
    ahead = [name for name in baselines if standing[name] == "worse"]
    close = [name for name in baselines if standing[name] == "too_close_to_call"]

    name = audit.name(model)
    if not baselines:
        yield f"No baseline has a {audit.in_words(metric)} to compare with."
    elif ahead:
        yield f"No: {name} is clearly worse than {audit.names(ahead)} in {audit.criterion_in_words}."
    elif close and (beaten := [each for each in baselines if each not in close]):
        yield (
            f"In part: in {audit.criterion_in_words}, {name} clearly beats {audit.names(beaten)}, "
            f"but cannot be told apart from {audit.names(close)}."
        )
    elif close:
        yield f"Not clearly: in {audit.criterion_in_words}, {name} cannot be told apart from {audit.names(close)}."
    else:
        yield f"Yes: in {audit.criterion_in_words}, {name} clearly beats {audit.names(baselines)}."
