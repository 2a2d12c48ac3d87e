"""What a reader should know about the rows and the models before trusting the numbers."""

from math import ceil, sqrt

from reportgen.data.sets import DataSet
from reportgen.data.table import Table, name_key
from reportgen.measure.eval_set import Measured
from reportgen.measure.study import Study
from reportgen.models.scores import Predictor
from reportgen.numerals import count, percent, plain
from reportgen.results.records import Finding, Skipped
from reportgen.spec.schema import ROLES, TRAINING_ROLES
from reportgen.stats.intervals import Z

# Enough to give a precision to within ten points.
HELD_OUT = 100


def measure(study: Study) -> Measured:
    for sample in study.samples.values():
        yield sample.row("rows", sample.sizes.rows)
        yield sample.row("population", sample.population)
    for name, sample in {**study.waiting, **study.samples}.items():
        yield sample.row("unlabelled_rows", study.data.scored[name].left_out.unlabelled)
    yield from _left_out(study)
    if study.has_labels:
        yield from _dependence(study)
        yield from study.doubts()
    yield from _models(study)
    yield from _amounts_as_features(study)
    yield from _caveats(study)


def _caveats(study: Study) -> Measured:
    sets = study.data.scored.values()
    joined = [part.table for each in sets for parts in each.table.joined.values() for part in parts]
    tables = [each.table for each in sets] + joined
    sources: list[Table | DataSet | Predictor] = [*tables, *sets, *study.lineup.predictors.values()]
    # The sets of one file share its caveats.
    for caveat in dict.fromkeys(caveat for source in sources for caveat in source.caveats):
        yield Finding(level=caveat.level, code=caveat.code, text=caveat.text)


def _left_out(study: Study) -> Measured:
    for name in dict.fromkeys([*study.data.sets, *study.data.waiting]):
        if name == "train" and study.data.fold is not None:
            # These are another set's rows too.
            continue
        left_out = study.data.scored[name].left_out
        measured = study.samples[name].sizes.rows if name in study.samples else 0
        if left_out.unmatched:
            yield Finding(level="warning", code="no_stand_ins", text=_hold_out(name, left_out.unmatched), dataset=name)
            continue
        if left_out.treated and name in TRAINING_ROLES:
            text = f"Left out of {name}: {count(left_out.treated, 'treated row')}, for which nothing stands in."
            yield Finding(level="warning", code="treated_rows", text=text)
        if overdue := left_out.unlabelled - left_out.not_due:
            text = f"Left out of {name}: {count(overdue, 'row')} with no label."
            # A further set with no labels at all is there to be scored.
            is_to_score = not measured and name not in (study.data.headline, *ROLES)
            is_notable = overdue > measured / 20 and not is_to_score
            yield Finding(level="warning" if is_notable else "note", code="unlabelled_rows", text=text)
        if left_out.not_due:
            text = f"Left out of {name}: {count(left_out.not_due, 'row')} whose labels are not yet due."
            yield Finding(level="note", code="labels_not_due", text=text)
    for name, data in study.data.sets.items():
        sizes = study.samples[name].sizes
        if dropped := data.rows_read - sizes.rows:
            text = (
                f"Left out of {name}: {count(dropped, 'row')} with a missing prediction. "
                f"All models are compared on the {count(sizes.rows, 'shared row')}."
            )
            yield Finding(level="warning", code="dropped_rows", text=text)
        if sizes.has_one_outcome:
            text = f"The set {name} has {study.samples[name].lack_of_variety}, so it cannot tell models apart."
            yield Finding(level="warning", code="one_class", text=text, dataset=name)


def _dependence(study: Study) -> Measured:
    name = study.data.headline
    sizes = study.headline.sizes
    unit = sizes.unit
    if unit.copies > 1:
        text = (
            f"The set {name} seems to hold the same {plain(sizes.rows // unit.copies)} cases {unit.copies} times. "
            "Intervals count each once, but counts and money count every row."
        )
        if not study.spec.population:
            text += f" To count each case once, add population: {sizes.rows // unit.copies} to the spec."
        yield Finding(level="note" if study.spec.population else "warning", code="repeated_cases", text=text)
    elif unit.periods and (sizes.cluster_ids is not None or unit.starts) and sizes.fewest_units:
        units, noun = sizes.fewest_units
        text = (
            f"In {name}, the {unit.periods} differ by more than chance, so the intervals allow for that. "
            f"They rest on {plain(units)} {noun}, and not on {plain(sizes.rows)} independent rows."
        )
        yield Finding(level="note", code="periods_differ", text=text)


def _hold_out(name: str, unmatched: int) -> str:
    held_out = min(HELD_OUT, ceil(unmatched / 2))
    share = percent(round(held_out / unmatched, 3))
    points = round(100 * Z / 2 / sqrt(held_out))
    return (
        f"In {name}, {count(unmatched, 'treated row')} have no untreated rows with the same scores, so precision and "
        f"money cannot be measured. Hold out about {plain(held_out)} of them ({share}) "
        f"at random, untreated: that gives precision to within about {points} points."
    )


def _amounts_as_features(study: Study) -> Measured:
    """An amount is often known only after the outcome, and nobody chose to give it to the models."""
    spec = study.spec
    features = study.data.scored[study.data.headline].features
    is_fitted_here = any(each.recipe is not None for each in study.lineup.predictors.values())
    if features is None or not is_fitted_here or (spec.features and spec.features.include is not None):
        return
    amounts = set(map(name_key, spec.amount_columns))
    used = [f'"{name}"' for name in features.columns if name_key(name) in amounts]
    if used:
        text = (
            f"The models fitted here also read {' and '.join(used)}, from the costs and benefits, as features. "
            "Put any that is not known when deciding in features.exclude, or confirm them in features.include."
        )
        yield Finding(level="warning", code="amount_as_feature", text=text)


def _models(study: Study) -> Measured:
    for name, error in study.lineup.failures.items():
        yield Finding(level="error", code="model_failed", text=f"{name} failed and is left out: {error}")
    for name in study.rankers:
        predictor = study.lineup.predictors[name]
        for warning in predictor.warnings:
            yield Finding(level="note", code="fit_warning", text=f"While fitting {name}: {warning}")
        for absent in (each for each in study.samples if each not in predictor.outputs):
            yield Skipped(section="sets", model=name, reason=f"It has no predictions on {absent}. Add them there.")
    if (baseline := study.lineup.linear_baseline_name) not in {*study.lineup.predictors, *study.lineup.failures}:
        reason = "It needs a train set with more than one outcome, and features if no estimator is fitted."
        yield Skipped(section="baselines", model=baseline, reason=study.lineup.linear_baseline_obstacle or reason)
