"""The rows on which a model and the champion differ, and the money in them, which adds up to the lead."""

from collections.abc import Callable
from functools import partial

import numpy as np

from reportgen.measure.sample import Measured, Sample
from reportgen.measure.study import Study
from reportgen.numerals import rough
from reportgen.results.records import Skipped
from reportgen.sections.losses.ceilings import could_show_an_amount
from reportgen.stats.arrays import Bools, Floats, dot
from reportgen.stats.disclosure import FEWEST_ROWS, is_few
from reportgen.stats.intervals import Estimate

# Parts of a row that differ by less than this are the same.
ROUNDING = 1e-12


def against_champion(study: Study, champion: str) -> Measured:
    sample = study.headline
    return sample.gathered(partial(_of_model, study, champion), (name for name in sample.outputs if name != champion))


def _of_model(study: Study, champion: str, model: str) -> Measured:
    """Where every row gets an answer, a row is swapped in if the model loses less on it, and out if it loses more."""
    sample = study.headline
    regrets, its_regrets = study.regrets(model), study.regrets(champion)
    actions, its_actions = study.acted(model), study.acted(champion)
    saved = sample.once(lambda part: its_regrets(part)(slice(None)) - regrets(part)(slice(None)))
    more = sample.once(
        lambda part: (
            np.sign(saved(part)) if actions is None or its_actions is None else actions(part) - its_actions(part)
        )
    )

    def saved_on(side: str) -> Estimate:
        return _total(sample, lambda part: saved(part) * _is_on(side, more(part)))

    sides = ["in", "out", "review"] if study.review else ["in", "out"]
    tally, gains = sample.both(lambda: sample.tallied(more), lambda: sample.together(saved_on, sides))
    differences, cases = tally
    # Either side is the lead less the other, so both go if one has only a few rows.
    if any(is_few(cases.count(_is_on(side, differences))) for side in ("in", "out")):
        reason = f"Under {FEWEST_ROWS} rows differ from the champion's in one direction, which is too few to show."
        yield Skipped(section="swaps", model=model, reason=reason)
        return
    for side, gain in zip(sides, gains, strict=True):
        swapped = np.abs(differences) * _is_on(side, differences)
        if side != "review":
            yield sample.row(f"swapped_{side}", dot(swapped, cases.weight) * sample.scale, model)
        yield sample.row(f"swapped_{side}_gain", gain, model)
        if side != "review" and actions is not None and swapped.any():
            yield sample.row(f"swapped_{side}_positive", cases.proportion(cases.truth == 1, swapped), model)


def _is_on(side: str, more: Floats) -> Bools:
    """A row that both models act on alike can still differ in whether it is reviewed."""
    if side == "review":
        return np.abs(more) <= ROUNDING
    return more > ROUNDING if side == "in" else more < -ROUNDING


def _total(sample: Sample, amounts_of: Callable[[Sample], Floats]) -> Estimate:
    population = sample.population
    total, rows = sample.both(
        lambda: sample.mean(lambda part: amounts_of(part) * population),
        lambda: sample.summed(lambda part: int(np.count_nonzero(amounts_of(part)))),
    )
    if could_show_an_amount(sample, rows):
        return Estimate(rough(total.value)).marked("rounded")
    return sample.estimate(total)
