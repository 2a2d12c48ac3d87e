"""What tells whether a set is whole: its empty cells, its repeated ids, and which of its rows have labels."""

from contextlib import suppress
from math import sqrt

import numpy as np
import pandas as pd
from scipy.special import ndtri

from reportgen.data.sample import in_sample
from reportgen.data.sets import DataSet, shared_rows
from reportgen.data.times import read_dates
from reportgen.errors import Refused
from reportgen.measure.eval_set import Measured
from reportgen.measure.study import Study
from reportgen.numerals import count, percent, plain
from reportgen.results.records import FIXED_SETS, Check, Finding
from reportgen.stats.arrays import Bools, Floats
from reportgen.stats.disclosure import FEWEST_ROWS

# A slice gets a row of its own when it has this much more of a feature's cells empty than the whole set.
EMPTIER = 0.05
# Labels are selective when a labelled row outscores an unlabelled one this much more, or less, than half of the time.
NOTABLE_LEAN = 0.03
FALSE_ALARMS = 0.002
# Fewer unlabelled rows than this share of the labelled ones cannot move a figure.
FEW_UNLABELLED = 0.01
MOST_COMPARED = 100_000


def measure(study: Study) -> Measured:
    for name in dict.fromkeys([*study.samples, *study.waiting]):
        if name == study.data.headline or name not in FIXED_SETS:
            yield from study.from_rows_in_hand(_empty_cells(study, name))
            yield from _repeated_ids(study, name)
    yield _selective_labels(study)


def _parts(study: Study, name: str) -> list[DataSet]:
    """The set's labelled rows and its others."""
    return [sets[name] for sets in (study.data.sets, study.data.waiting) if name in sets]


def _empty_cells(study: Study, name: str) -> Measured:
    parts = _parts(study, name)
    frames = [part.features.isna() for part in parts if part.features is not None]
    if not frames:
        return
    sample = {**study.waiting, **study.samples}[name]
    is_empty = pd.concat(frames, ignore_index=True)
    shares = is_empty.mean()
    for feature, share in shares.items():
        yield sample.row("empty_share", share, variant=str(feature))

    with_gaps = is_empty.loc[:, shares > 0]
    lasting = [column for column, sliced in parts[0].slices.items() if sliced.is_lasting and not with_gaps.empty]
    for column in lasting:
        sliced = (part.slices[column] for part in parts)
        names = np.concatenate([np.array(each.names, object)[each.codes] for each in sliced])
        by_slice = with_gaps.groupby(names)
        for within, of_slice in by_slice.mean()[by_slice.size() >= FEWEST_ROWS].iterrows():
            for feature, share in of_slice[of_slice > with_gaps.mean() + EMPTIER].items():
                yield sample.row("empty_share", share, variant=str(feature)).model_copy(update={"slice": within})


def _repeated_ids(study: Study, name: str) -> Measured:
    if study.spec.id is None or study.spec.group is not None:
        return
    data = _parts(study, name)[0]
    ids = data.distinct(study.spec)["id"]
    rows = data.rows_read
    repeats = min(ids.repeats, rows - 1)
    yield {**study.waiting, **study.samples}[name].row("repeated_share", repeats / rows)
    if repeats and name == study.data.headline and study.has_labels:
        about = "about " if ids.share < 1 else ""
        text = (
            f"The {plain(rows)} rows of {name} have only {about}{count(rows - repeats, 'distinct id')}. "
            "Intervals count each id once, but counts and money count every row."
        )
        if study.spec.population or study.spec.time:
            yield Finding(level="note", code="repeated_ids", text=text)
        else:
            text += f" If each id is one case, add population: {rows - repeats} to the spec."
            yield Finding(level="warning", code="repeated_ids", text=text)
    elif ids.share < 1 and name == study.data.headline:
        text = f"Repeated ids were looked for among a random {percent(ids.share)} of the ids of {name}."
        yield Finding(level="note", code="ids_sampled", text=text)


def _selective_labels(study: Study) -> Check:
    """Which rows have labels must not depend on their outcome. If it does, their scores differ too."""
    name = study.data.headline
    if not study.has_labels:
        return Check(code="selective_labels", status="not_applicable", text="It needs labelled rows.")
    data = study.data
    labelled = data.sets[name].rows_scored
    due, is_due = _of_labelled_days(study, data.waiting[name]) if name in data.waiting else (0, np.zeros(0, bool))
    if due <= FEW_UNLABELLED * labelled:
        return Check(code="selective_labels", status="not_applicable", text="Hardly any row lacks a label that is due.")

    predictors = study.lineup.predictors
    waiting_key = data.waiting_key(name)
    models = [each for each in predictors.values() if each.role == "model" and not each.constant]
    of_labelled = _is_compared(data.sets[name], study.spec.seed)
    of_waiting = _is_compared(data.waiting[name], study.spec.seed) & is_due
    if not (of_labelled.any() and of_waiting.any()):
        return Check(code="selective_labels", status="not_applicable", text="The sample has too few such rows.")
    pairs = [
        pair
        for outputs in (each.outputs for each in models if waiting_key in each.outputs)
        for pair in zip(_columns(outputs[name][of_labelled]), _columns(outputs[waiting_key][of_waiting]), strict=True)
    ]
    errors = -float(ndtri(FALSE_ALARMS / 2 / max(len(pairs), 1)))
    if not any(_differ(first, second, errors) for first, second in pairs):
        return Check(code="selective_labels", status="passed", text="Rows with and without labels score alike.")
    text = (
        f"In {name}, the {plain(labelled)} labelled rows score clearly unlike the "
        f"{count(due, 'row')} with no label, so figures from them do not hold for all. "
        "If one outcome is known sooner than another, set label_delay to the longer wait."
    )
    return Check(code="selective_labels", status="flagged", text=text)


def _is_compared(data: DataSet, seed: int) -> Bools:
    return in_sample(data.table, seed) & shared_rows(data.predictions, len(data.cases))


def _of_labelled_days(study: Study, waiting: DataSet) -> tuple[int, Bools]:
    """Counts and marks the unlabelled rows that are no younger than the labelled. Later days may differ anyway."""
    time = study.spec.time
    days = study.data.days.get(study.data.headline)
    if time and days and waiting.table.has(time):
        with suppress(Refused):
            is_due = read_dates(waiting.table, time) <= np.datetime64(days[1])
            return waiting.scored_until(time, days[1]), is_due
    return waiting.rows_scored, np.full(len(waiting.cases), True)


def _columns(outputs: Floats) -> Floats:
    """One for each class, of evenly spaced rows."""
    return np.atleast_2d(outputs[:: 1 + len(outputs) // MOST_COMPARED].T)


def _differ(first: Floats, second: Floats, errors: float) -> bool:
    """By the rank-sum test, with its variance taken from the ranks so that ties count."""
    ranks = pd.Series(np.concatenate([first, second])).rank(pct=True).to_numpy()
    lean = abs(ranks[: len(first)].mean() - ranks[len(first) :].mean())
    se = ranks.std(ddof=1) * sqrt(1 / len(first) + 1 / len(second))
    return bool(lean > max(NOTABLE_LEAN, errors * se))
