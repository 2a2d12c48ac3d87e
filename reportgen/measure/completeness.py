"""What tells whether a set is whole: its empty cells, its repeated ids, and which of its rows have labels."""

from contextlib import suppress
from math import sqrt

import numpy as np
import pandas as pd
from scipy.special import ndtri

from reportgen.data.sets import DataSet
from reportgen.data.times import read_dates
from reportgen.errors import Refused
from reportgen.measure.sample import Measured
from reportgen.measure.study import Study
from reportgen.numerals import count, plain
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
    if study.streams:
        yield Check(code="selective_labels", status="not_applicable", text="It needs all rows in memory.")
        return
    for name in dict.fromkeys([*study.samples, *study.waiting]):
        if name == study.data.headline or name not in FIXED_SETS:
            yield from _empty_cells(study, name)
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
    table = _parts(study, name)[0].table
    if study.spec.id is None or study.spec.group is not None or not table.has(study.spec.id):
        return
    codes, cells = table.distinct(study.spec.id)
    blank = cells.iloc[0] == ""
    repeats = int(np.count_nonzero(codes >= blank)) - (len(cells) - blank)
    yield {**study.waiting, **study.samples}[name].row("repeated_share", repeats / len(codes))
    if repeats and name == study.data.headline and study.has_labels:
        text = (
            f"The {plain(len(codes))} rows of {name} have only {count(len(codes) - repeats, 'distinct id')}. "
            "Intervals count each id once, but counts and money count every row."
        )
        if study.spec.population or study.spec.time:
            yield Finding(level="note", code="repeated_ids", text=text)
        else:
            text += f" If each id is one case, add population: {len(codes) - repeats} to the spec."
            yield Finding(level="warning", code="repeated_ids", text=text)


def _selective_labels(study: Study) -> Check:
    """Which rows have labels must not depend on their outcome. If it does, their scores differ too."""
    name = study.data.headline
    if not study.has_labels:
        return Check(code="selective_labels", status="not_applicable", text="It needs labelled rows.")
    labelled = study.samples[name]
    is_due = _of_labelled_days(study) if name in study.waiting else np.array([], dtype=bool)
    if is_due.sum() <= FEW_UNLABELLED * labelled.cases.size:
        return Check(code="selective_labels", status="not_applicable", text="Hardly any row lacks a label that is due.")

    waiting = study.waiting[name].outputs
    models = [model for model in study.rankers if study.lineup.predictors[model].role == "model" and model in waiting]
    pairs = [
        pair
        for model in models
        for pair in zip(_columns(labelled.outputs[model]), _columns(waiting[model][is_due]), strict=True)
    ]
    errors = -float(ndtri(FALSE_ALARMS / 2 / max(len(pairs), 1)))
    if not any(_differ(first, second, errors) for first, second in pairs):
        return Check(code="selective_labels", status="passed", text="Rows with and without labels score alike.")
    text = (
        f"In {name}, the {plain(labelled.cases.size)} labelled rows score clearly unlike the "
        f"{count(int(is_due.sum()), 'row')} with no label, so figures from them do not hold for all. "
        "If one outcome is known sooner than another, set label_delay to the longer wait."
    )
    return Check(code="selective_labels", status="flagged", text=text)


def _of_labelled_days(study: Study) -> Bools:
    """Marks the unlabelled rows that are no younger than the labelled. Later days may differ for other reasons."""
    name = study.data.headline
    waiting = study.waiting[name]
    days = study.data.days.get(name)
    if study.spec.time and days and waiting.source.table.has(study.spec.time):
        with suppress(Refused):
            return read_dates(waiting.source.table, study.spec.time)[waiting.kept] <= np.datetime64(days[1])
    return np.ones(len(waiting.cases), dtype=bool)


def _columns(outputs: Floats) -> Floats:
    """One for each class, of evenly spaced rows."""
    return np.atleast_2d(outputs[:: 1 + len(outputs) // MOST_COMPARED].T)


def _differ(first: Floats, second: Floats, errors: float) -> bool:
    """By the rank-sum test, with its variance taken from the ranks so that ties count."""
    ranks = pd.Series(np.concatenate([first, second])).rank(pct=True).to_numpy()
    lean = abs(ranks[: len(first)].mean() - ranks[len(first) :].mean())
    se = ranks.std(ddof=1) * sqrt(1 / len(first) + 1 / len(second))
    return bool(lean > max(NOTABLE_LEAN, errors * se))
