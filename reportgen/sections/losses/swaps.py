"""The rows on which a model and the champion differ, and the money in them, which adds up to the lead."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reportgen.measure.eval_set import EvalSet, Measured, Scored, Summed, of_headline
from reportgen.measure.study import Study
from reportgen.numerals import rough
from reportgen.results.records import Skipped
from reportgen.sections.losses.ceilings import could_show_an_amount
from reportgen.stats.arrays import Ints, dot
from reportgen.stats.disclosure import FEWEST_ROWS, is_few
from reportgen.stats.intervals import Estimate
from reportgen.summary.counts import Cells
from reportgen.summary.rows import ScoredRows
from reportgen.summary.sums import Sums

# Parts of a row that differ by less than this are the same.
ROUNDING = 1e-12


# A row that both models act on alike can still differ in whether it is reviewed.
SIDES = ("in", "out", "review")


class _Totals(NamedTuple):
    """The totals of one model against the champion, each split by side."""

    # A row weighs only as much as is swapped of it.
    cells: Cells
    saved: Sums
    # The rows on which anything is saved or lost.
    rows_that_differ: Ints


def rivals_of_champion(study: Study) -> list[str]:
    champion = study.today
    models = study.headline.models
    has_rivals = champion in models and len({champion, *study.deciders}) > 1
    return [name for name in models if name not in (champion, study.spec.champion)] if has_rivals else []


def declare_totals(study: Study, _: EvalSet) -> Callable[[ScoredRows], dict[str, _Totals]] | None:
    """Declares the totals of the rows on which each rival and the champion differ.

    Where every row gets an answer, a row is swapped in if the model loses less on it, and out if it loses more.
    """
    rivals = rivals_of_champion(study)
    if not rivals:
        return None
    champion = str(study.today)
    regrets = {model: study.regrets(model) for model in [champion, *rivals]}
    actions = {model: acted for model in regrets if (acted := study.acted(model))}

    def summarise(rows: ScoredRows) -> dict[str, _Totals]:
        its_regrets = regrets[champion](rows)
        its_actions = actions[champion](rows) if actions else None
        totals = {}
        for model in rivals:
            saved = its_regrets - regrets[model](rows)
            more = np.sign(saved) if its_actions is None else actions[model](rows) - its_actions
            side = np.where(np.abs(more) <= ROUNDING, 2, more < 0).astype(np.uint8)
            swapped = replace(rows.cases, weight=rows.cases.weight * np.where(side == 2, 1, np.abs(more)))
            totals[model] = _Totals(
                Cells.of(replace(rows, cases=swapped), side, len(SIDES)),
                Sums.of(rows, {"saved": saved}, by=(side, len(SIDES))),
                np.bincount(side[saved != 0], minlength=len(SIDES)),
            )
        return totals

    return summarise


TOTALS = Summed(declare_totals, of_headline)


def against_champion(study: Study) -> Measured:
    for model, totals in (study.headline.totals(TOTALS) or {}).items():
        yield from _of_model(study, model, totals)


def _of_model(study: Study, model: str, totals: _Totals) -> Measured:
    eval_set = study.headline
    counts = totals.cells.counts
    # Either side is the lead less the other, so both go if one has only a few rows.
    if any(is_few(counts.count(counts.values == side)) for side in (0, 1)):
        reason = f"Under {FEWEST_ROWS} rows differ from the champion's in one direction, which is too few to show."
        yield Skipped(section="swaps", model=model, reason=reason)
        return
    for number, side in enumerate(SIDES if study.review else SIDES[:2]):
        swapped = (counts.values == number) * 1.0
        if side != "review":
            yield eval_set.row(f"swapped_{side}", dot(swapped, counts.weight) * eval_set.scale, model)
        saved = totals.saved.per_weight("saved", number) * eval_set.population
        is_rough = could_show_an_amount(eval_set, int(totals.rows_that_differ[number]))
        gain = Estimate(rough(saved.value)).marked("rounded") if is_rough else Scored.of(saved).estimate
        yield eval_set.row(f"swapped_{side}_gain", gain, model)
        if side != "review" and study.acted(model) is not None and swapped.any():
            positive = counts.proportion(counts.truth == 1, swapped)
            yield eval_set.row(f"swapped_{side}_positive", positive, model)
